"""Simulated genotypes, traits and the demo cohort."""
