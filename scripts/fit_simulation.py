"""Fit and test every ρ and γ of some simulated traits, on one draw of people."""

from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import fitting_job
from crosspgs.study.simulation import Settings, simulate_gaps
from crosspgs.tidy import write_table

with fitting_job(snakemake) as route:
    params, wildcards = snakemake.params, snakemake.wildcards
    settings = Settings(
        **params.settings,
        n_minority=int(wildcards.n_minority),
        sample=int(wildcards.sample),
        seed=params.seed,
    )
    gaps = simulate_gaps(open_genotypes(snakemake.input.genotypes[0]), settings, route)
    write_table(gaps, snakemake.output[0])
