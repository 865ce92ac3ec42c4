"""Decide who is in the study, and compute their PCs."""

from crosspgs.cohort.people import check_people
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.genotypes.plink import Plink
from crosspgs.jobs import job, recorded_path
from crosspgs.tidy import write_table

with job(snakemake) as threads:
    params = snakemake.params
    program = params.plink2 or recorded_path(snakemake.input.plink2) or "plink2"
    plink = Plink(str(program), threads, snakemake.resources.mem_mb * 2 // 3)
    genotypes = open_genotypes(params.cohort["genotypes"])
    people, flow = check_people(genotypes, params.cohort, plink, params.seed)
    people.save(snakemake.output.people)
    write_table(flow, snakemake.output.flow)
