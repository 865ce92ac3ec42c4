"""Test a share of the variants in one trait's base."""

import numpy as np

from crosspgs.core.privacy import rounded_count
from crosspgs.io.tidy import write_long_table
from crosspgs.pipeline.ancestry_jobs import base_of
from crosspgs.pipeline.jobs import job, plink_of
from crosspgs.qc.variants import Variants

with job(snakemake):
    params, base = snakemake.params, base_of(snakemake)
    passing = np.flatnonzero(Variants.load(snakemake.input.variants).passing_qc)
    variants = np.array_split(passing, params.n_parts)[int(snakemake.wildcards.share)]
    summary = base.gwas(variants, params.method, plink_of(snakemake), params.bolt)
    summary = summary.assign(n=summary["n"].map(rounded_count))
    write_long_table(summary, snakemake.output[0], digits=17)
