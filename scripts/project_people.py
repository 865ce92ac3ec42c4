"""Place everyone in a genotype file on the map."""

from crosspgs.ancestry.projection import project
from crosspgs.ancestry.stored import load_map
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job
from crosspgs.tidy import write_table

with job(snakemake) as threads:
    genotypes = open_genotypes(**snakemake.params.genotypes)
    projection = project(load_map(snakemake.input.map), genotypes, threads=threads)
    projection.save(snakemake.output.projection)
    write_table(projection.summary(), snakemake.output.counts)
