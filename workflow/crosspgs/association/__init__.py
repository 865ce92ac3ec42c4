"""GWAS, summary statistics, and clumping and thresholding."""
