"""Genotype files, and arithmetic on their packed form."""
