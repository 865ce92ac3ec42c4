"""Narrow the study's variants to those that were genotyped."""

from dataclasses import replace

from crosspgs.cohort.variants import Variants, listed_variants
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job

with job(snakemake):
    variants = Variants.load(snakemake.input.variants)
    listed = listed_variants(open_genotypes(**snakemake.params.genotypes), snakemake.input.listed)
    replace(variants, usable=variants.usable & listed).save(snakemake.output[0])
