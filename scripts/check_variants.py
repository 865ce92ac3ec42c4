"""Decide which variants the study may use."""

from crosspgs.cohort.people import People
from crosspgs.cohort.variants import check_variants
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job
from crosspgs.tidy import write_table

with job(snakemake) as threads:
    genotypes = open_genotypes(**snakemake.params.genotypes)
    people = People.load(snakemake.input.people)
    variants, flow = check_variants(genotypes, people, snakemake.params.filters, threads)
    variants.save(snakemake.output.variants)
    write_table(flow, snakemake.output.flow)
