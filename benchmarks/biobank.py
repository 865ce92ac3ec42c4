"""Fit a polygenic trait in a biobank that is larger than the memory allowed."""

import logging
import resource
import time
from dataclasses import replace

import click
import numpy as np

from cohorts import cohort_file, phenotypes
from crosspgs import open_genotypes
from crosspgs.cohort.training import importance_weights
from crosspgs.genotypes.weights import apply_weights, weighted_sum
from crosspgs.lasso.route import Route
from crosspgs.lasso.validated import Training, fit_validated
from crosspgs.models.stacking import Tuning, refit_pretrained
from crosspgs.seeds import stream
from crosspgs.sparse_bayes.fitting import fit_spike_slab


@click.command()
@click.option("--people", default=50_000, show_default=True)
@click.option("--variants", default=500_000, show_default=True)
@click.option("--causal", default=10_000, show_default=True)
@click.option("--memory-mb", default=4000, show_default=True)
def main(people: int, variants: int, causal: int, memory_mb: int) -> None:
    """Time six γ of the LASSO, and then all that the recommended score adds, on two threads."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    bed = cohort_file(people, variants)
    table, genotypes = phenotypes(bed, causal), open_genotypes(bed)
    groups, rows, every = (
        table["pop"].eq("AFR").to_numpy(int),
        np.arange(people),
        np.arange(variants),
    )
    y, covariates = table[["y"]].to_numpy(), np.c_[groups, table.filter(regex=r"^c\d")]
    weights, route = (
        importance_weights(groups, np.linspace(0, 1, 6)),
        Route(threads=2, memory_mb=memory_mb),
    )
    dual = Training(rows, groups, rows % 5 == 0, y, covariates, weights)

    def report(name: str, start: float, more: object) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        click.echo(
            f"{name}: {time.perf_counter() - start:.0f} s, peak {peak:.2f} GB so far; {more}"
        )

    start = time.perf_counter()
    [fits] = fit_validated(genotypes, dual, every, route)
    report("Six γ", start, f"selected {[len(fit.variants) for fit in fits]}")

    start, unweighted, own = (
        time.perf_counter(),
        replace(dual, weightings=weights[:, :1]),
        rows[groups == 1],
    )
    [[everyone]] = fit_validated(genotypes, unweighted, every, route)
    minority = Training(own, 0 * own, own % 5 == 0, y[own], covariates[own, 1:], weights[own, :1])
    pretrained = refit_pretrained(genotypes, minority, everyone, every, route)
    spike = fit_spike_slab(genotypes, unweighted, every, route, stream(1, "chains"))
    scores = [*fits, everyone, pretrained, spike.scores[1]]
    kinds = [*["dual"] * 6, "everyone", "pretrained", "spike_slab"]
    shares = Tuning(minority, apply_weights(genotypes, own, scores)).shares(kinds)
    size = len(weighted_sum(scores, shares).variants)
    report("Recommended", start, f"{size} variants, shares {shares.round(2)}, {spike.facts}")


if __name__ == "__main__":
    main()
