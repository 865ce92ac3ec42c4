"""Fit a polygenic trait in a biobank that is larger than the memory allowed."""

import logging
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from cohorts import cohort_file, phenotypes
from crosspgs import open_genotypes
from crosspgs.cohort.training import importance_weights
from crosspgs.genotypes.weights import Weights, apply_weights, weighted_sum
from crosspgs.lasso.route import Route
from crosspgs.lasso.validated import Training, fit_validated
from crosspgs.models.stacking import Tuning, refit_pretrained
from crosspgs.seeds import stream
from crosspgs.sparse_bayes.fitting import fit_spike_slab

GAMMAS = np.linspace(0, 1, 6)


@dataclass(frozen=True)
class Biobank:
    """Everyone in a file, with their traits and covariates."""

    bed: Path
    table: pd.DataFrame
    route: Route

    def training(self) -> Training:
        """Return the dual set, with a weighting for each γ."""
        groups, rows = self.table["pop"].eq("AFR").to_numpy(int), np.arange(len(self.table))
        y, covariates = self.table[["y"]].to_numpy(), self.table.filter(regex=r"^c\d")
        weights = importance_weights(groups, GAMMAS)
        return Training(rows, groups, rows % 5 == 0, y, np.c_[groups, covariates], weights)

    def six_gammas(self) -> list[Weights]:
        """Fit the paper's dual scores."""
        genotypes = open_genotypes(self.bed)
        every = np.arange(genotypes.n_variants)
        return [*fit_validated(genotypes, self.training(), every, self.route)[0]]

    def recommended(self, duals: list[Weights]) -> list[Weights]:
        """Fit the three further candidates, and stack them with the dual scores."""
        genotypes, dual = open_genotypes(self.bed), self.training()
        every, own = np.arange(genotypes.n_variants), np.flatnonzero(dual.groups)
        unweighted = replace(dual, weightings=dual.weightings[:, :1])
        columns = dual.traits[own], dual.covariates[own, 1:], unweighted.weightings[own]
        minority = Training(own, 0 * own, dual.held_out[own], *columns)
        [[everyone]] = fit_validated(genotypes, unweighted, every, self.route)
        pretrained = refit_pretrained(genotypes, minority, everyone, every, self.route)
        spike = fit_spike_slab(genotypes, unweighted, every, self.route, stream(1, "chains"))
        scores = [*duals, everyone, pretrained, spike.scores[1]]
        kinds = [*["dual"] * len(duals), "everyone", "pretrained", "spike_slab"]
        shares = Tuning(minority, apply_weights(genotypes, own, scores)).shares(kinds)
        logging.info("Shares %s, with %s.", shares.round(2), spike.facts)
        return [weighted_sum(scores, shares)]


def _measured(job: Callable[[], list[Weights]]) -> list[Weights]:
    start, scores = time.perf_counter(), job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    sizes = [len(score.variants) for score in scores]
    click.echo(f"{time.perf_counter() - start:.0f} s and {peak:.2f} GB, for {sizes} variants")
    return scores


def _alone(function: Callable[..., Any], *arguments: object) -> Any:
    """Call it in a process of its own, as the workflow would, so that it has its own peak."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@click.command()
@click.option("--people", default=50_000, show_default=True)
@click.option("--variants", default=500_000, show_default=True)
@click.option("--causal", default=10_000, show_default=True)
@click.option("--memory-mb", default=4000, show_default=True)
def main(people: int, variants: int, causal: int, memory_mb: int) -> None:
    """Time six γ of the LASSO, and then all that the recommended score adds, on two threads."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    bed, route = _alone(cohort_file, people, variants), Route(threads=2, memory_mb=memory_mb)
    biobank = Biobank(bed, _alone(phenotypes, bed, causal), route)
    duals = _alone(_measured, biobank.six_gammas)
    _alone(_measured, partial(biobank.recommended, duals))


if __name__ == "__main__":
    main()
