"""Run some repetitions of every scenario of the ancestry-score simulation."""

from crosspgs.jobs import job
from crosspgs.study.ancestry_simulation import simulate_pve
from crosspgs.tidy import write_table

with job(snakemake):
    params = snakemake.params
    write_table(simulate_pve(params.repetitions, params.scale, params.seed), snakemake.output[0])
