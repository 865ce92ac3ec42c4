"""Fit and test every ρ and γ of some simulated traits, on one draw of people."""

from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job, recorded_path
from crosspgs.lasso.validated import Route
from crosspgs.study.simulation import Settings, simulate_gaps
from crosspgs.tidy import write_table

with job(snakemake) as threads:
    params, wildcards = snakemake.params, snakemake.wildcards
    settings = Settings(
        **params.settings,
        n_minority=int(wildcards.n_minority),
        sample=int(wildcards.sample),
        seed=params.seed,
    )
    route = Route(**params.solver, glum_python=recorded_path(snakemake.input.glum), threads=threads)
    gaps = simulate_gaps(open_genotypes(snakemake.input.genotypes[0]), settings, route)
    write_table(gaps, snakemake.output[0])
