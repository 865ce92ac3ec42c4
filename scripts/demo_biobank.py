"""Give the demo biobank its traits and its missing calls."""

from crosspgs.files import atomic
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job
from crosspgs.simulate.demo import array_variants, simulate_phenotypes, write_with_missing_calls
from crosspgs.tidy import write_table

with job(snakemake):
    output, seed = snakemake.output, snakemake.params.seed
    genotypes = open_genotypes("results/demo/chr{chrom}.bed")
    write_table(simulate_phenotypes(genotypes, seed), output.phenotypes)
    with atomic(output.genotypes[0]) as bed, atomic(output.genotyped) as listed:
        write_with_missing_calls(genotypes, bed, seed)
        listed.write_text("\n".join(array_variants(genotypes)) + "\n")
