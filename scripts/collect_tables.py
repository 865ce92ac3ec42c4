"""Join the traits' tables."""

from crosspgs.jobs import job
from crosspgs.tidy import read_tables, write_table

with job(snakemake):
    for name, path in snakemake.output.items():
        table = read_tables(snakemake.input[name])
        write_table(table.assign(simulated=snakemake.params.simulated), path)
