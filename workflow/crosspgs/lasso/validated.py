"""Validated fits: filter the variants, solve on most people, and choose λ on the rest."""

import logging
from dataclasses import dataclass

import numpy as np

from crosspgs.errors import NotEstimableError
from crosspgs.genotypes.layout import Layout
from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.panel import Panel
from crosspgs.lasso.budget import share_out
from crosspgs.lasso.problem import Problem
from crosspgs.lasso.reference import reference_path
from crosspgs.lasso.route import Route
from crosspgs.lasso.solver import Solver
from crosspgs.lasso.validation import Fit, Validation
from crosspgs.threads import thread_pool

log = logging.getLogger(__name__)

MIN_MAF = 0.001
MAX_MISSING = 0.05
MIN_PEOPLE = 10


@dataclass(frozen=True)
class Training:
    """n people, of whom some are held out to choose λ, with T traits and K weightings."""

    samples: np.ndarray  # n rows of the genotype file
    groups: np.ndarray  # n ancestry groups, numbered from 0
    held_out: np.ndarray  # n
    traits: np.ndarray  # n × T
    covariates: np.ndarray  # n × q
    weightings: np.ndarray  # n × K
    binomial: bool = False
    offset: np.ndarray | None = None  # n
    factors: np.ndarray | None = None  # A penalty factor for each variant of the file.
    filtered: bool = True  # Drop the variants that are too rare or too often missing in this set.


def fit_validated(
    genotypes: Genotypes, training: Training, variants: np.ndarray, route: Route
) -> list[list[Fit]]:
    """Return `fits[t][k]`, from the sorted `variants` that pass the training set's filters."""
    _check_size(training)
    if not len(variants):
        raise NotEstimableError("no variant passes the filters")
    fitting, held_out = ~training.held_out, training.held_out
    with thread_pool(route.threads) as workers:
        layouts = [
            Layout(training.samples[part], training.groups[part]) for part in (fitting, held_out)
        ]
        n_paths = training.traits.shape[1] * training.weightings.shape[1]
        sizes = len(fitting), len(variants), n_paths, genotypes.has_dosages
        budget = share_out(route.memory_mb, *sizes)
        shares = [
            int(budget.genotypes * layout.width / sum(x.width for x in layouts))
            for layout in layouts
        ]
        panel = Panel(genotypes, layouts[0], variants, workers=workers, memory=shares[0])
        held = Panel(
            genotypes, layouts[1], variants, workers=workers, fills=panel.fills, memory=shares[1]
        )
        usable = variants[usable_variants(panel, held)] if training.filtered else variants
        factors = np.full(genotypes.n_variants, np.inf)
        factors[usable] = 1 if training.factors is None else training.factors[usable]
        offset = np.zeros(len(fitting)) if training.offset is None else training.offset
        if np.isinf(factors).all():
            raise NotEstimableError("no variant passes the training set's filters")
        problem = Problem.checked(
            (genotypes.n_samples, genotypes.n_variants),
            training.traits[fitting],
            training.weightings[fitting],
            samples=training.samples[fitting],
            covariates=training.covariates[fitting],
            offset=offset[fitting],
            penalty_factors=factors,
            family="binomial" if training.binomial else "gaussian",
        )
        options = {"binomial": training.binomial, "early_stop": route.early_stop}
        covariates, weightings = training.covariates[held_out], training.weightings[held_out]
        validations = [
            [
                Validation(held, y, covariates, offset[held_out], weights, **options)
                for weights in weightings.T
            ]
            for y in np.ascontiguousarray(training.traits[held_out].T)
        ]
        if route.glum_python is None:
            Solver(panel, problem, budget.gram, route.checkpoints).watch(validations)
        else:
            for t, k in np.ndindex(len(validations), weightings.shape[1]):
                reference_path(route.glum_python, genotypes, problem, t, k, validations[t][k])
    return [[validation.fit() for validation in row] for row in validations]


def _check_size(training: Training) -> None:
    for name, part in (("fitting", ~training.held_out), ("validation", training.held_out)):
        weights = training.weightings[part]
        least = MIN_PEOPLE + training.covariates.shape[1] if name == "fitting" else 2
        if (n := np.count_nonzero(weights, axis=0).min()) < least:
            raise NotEstimableError(f"too few {name} people: {n}, where {least} are needed")
        y = training.traits[part]
        if training.binomial and not ((y.T @ weights > 0) & ((1 - y).T @ weights > 0)).all():
            raise NotEstimableError(f"no cases, or no controls, among the {name} people")


def usable_variants(*panels: Panel) -> np.ndarray:
    """Keep variants with MAF ≥ 0.1% in the training set and at most 5% missing in each group."""
    n_groups = max(len(panel.layout.sizes) for panel in panels)
    sums, called, missing = np.zeros((3, n_groups, len(panels[0])))
    for panel in panels:
        for total, own in ((sums, panel.sums), (called, panel.called), (missing, panel.missing)):
            total[: len(own)] += own
    minor = np.minimum(sums.sum(0), 2 * called.sum(0) - sums.sum(0))
    complete = (missing <= MAX_MISSING * (called + missing)).all(axis=0)
    usable = complete & (minor >= MIN_MAF * 2 * called.sum(0))
    losses = len(usable), (~complete).sum(), (complete & ~usable).sum()
    log.info("Of %d variants, %d are too often missing in this set and %d too rare.", *losses)
    return usable
