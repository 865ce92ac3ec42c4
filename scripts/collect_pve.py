"""Gather the ancestry-score simulation's repetitions, and summarise them."""

from crosspgs.evaluate.simulations import summarise_pve
from crosspgs.jobs import job
from crosspgs.tidy import read_tables, write_table

with job(snakemake):
    table = read_tables(snakemake.input)
    write_table(table, snakemake.output.pve)
    write_table(summarise_pve(table), snakemake.output.summary, digits=5)
