"""Write the shares of one trait's GWAS as one file of GWAS-SSF."""

from crosspgs.io.gwas_ssf import write_summary
from crosspgs.io.tidy import read_tables
from crosspgs.pipeline.ancestry_jobs import base_of
from crosspgs.pipeline.jobs import job

with job(snakemake):
    metadata = base_of(snakemake).describe_gwas(snakemake.params.build, snakemake.params.method)
    write_summary(read_tables(snakemake.input.parts), snakemake.output.summary, metadata)
