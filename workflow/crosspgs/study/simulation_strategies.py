"""The training strategies of the reweighting simulation, for a minority and a majority."""

import logging
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosspgs.cohort.regression import risk
from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.weights import Weights, apply_weights, weighted_sum
from crosspgs.lasso.route import Route
from crosspgs.lasso.validated import Training, fit_validated
from crosspgs.lasso.validation import Fit
from crosspgs.models.stacking import Tuning, refit_pretrained
from crosspgs.sparse_bayes.fitting import fit_spike_slab

log = logging.getLogger(__name__)

WEIGHT_RATIO = 9  # A minority person weighs 9^γ majority people, at every minority size.


class Fitted(NamedTuple):
    """One strategy's score and intercept, for the minority and for the majority."""

    training: str
    gamma: float
    scores: list[Weights]
    intercepts: list[float]
    at_path_end: bool = False


@dataclass(frozen=True)
class Strategies:
    """The two groups' training people, of whom every fifth is held out, and everyone's traits."""

    genotypes: Genotypes
    members: list[np.ndarray]
    traits: np.ndarray
    binary: bool
    variants: np.ndarray
    route: Route

    def papers(self, gammas: list[float]) -> list[list[Fitted]]:
        """Return each trait's dual scores, and its score from the minority alone."""
        duals, alone = self._fit([0, 1], slice(None), gammas), self._fit([0], slice(None), [0])
        return [
            [
                *(_fitted("dual", gamma, fit) for gamma, fit in zip(gammas, dual, strict=True)),
                _fitted("minority", np.nan, own),
            ]
            for dual, [own] in zip(duals, alone, strict=True)
        ]

    def recommended(
        self, trait: int, papers: list[Fitted], rng: np.random.Generator
    ) -> list[Fitted]:
        """Return one trait's pretrained, spike-and-slab and recommended scores."""
        start, column = time.perf_counter(), slice(trait, trait + 1)
        # With two groups, the LASSO on everyone is the dual score at γ = 0.
        unweighted = [each.scores[0] for each in papers if each.gamma == 0]
        everyone = (unweighted or self._fit([0, 1], column, [0])[0])[0]
        groups = [self._training([group], column) for group in (0, 1)]
        pretrained = refit_pretrained(
            self.genotypes, groups[0], everyone, self.variants, self.route
        )
        spike = fit_spike_slab(
            self.genotypes, self._training([0, 1], column), self.variants, self.route, rng
        )
        kinds = [*(each.training for each in papers), "everyone", "pretrained", "spike_slab"]
        found = []
        for number, group in enumerate(groups):
            new = [everyone if number else pretrained, spike.scores[number]]
            scores = [*(each.scores[number] for each in papers), everyone, *new]
            values = apply_weights(self.genotypes, group.samples, scores)
            shares = Tuning(group, values).shares(kinds)
            intercepts = [self._intercept(group, each) for each in (*values[-2:], shares @ values)]
            found.append(zip([*new, weighted_sum(scores, shares)], intercepts, strict=True))
        log.info("Recommended score in %.1f s, with %s.", time.perf_counter() - start, spike.facts)
        return [
            Fitted(name, np.nan, [minority[0], majority[0]], [minority[1], majority[1]])
            for name, minority, majority in zip((*kinds[-2:], "recommended"), *found, strict=True)
        ]

    def predict(self, fitted: list[Fitted], group: int, people: np.ndarray) -> np.ndarray:
        """Return strategies × people, with the fitted intercepts and nothing refitted."""
        eta = apply_weights(self.genotypes, people, [each.scores[group] for each in fitted])
        eta += np.c_[[each.intercepts[group] for each in fitted]]
        return risk(eta) if self.binary else eta

    def _fit(self, groups: list[int], traits: slice, gammas: list[float]) -> list[list[Fit]]:
        return fit_validated(
            self.genotypes, self._training(groups, traits, gammas), self.variants, self.route
        )

    def _training(
        self, chosen: list[int], traits: slice, gammas: list[float] | None = None
    ) -> Training:
        members = [self.members[group] for group in chosen]
        samples = np.concatenate(members)
        groups = np.repeat(np.arange(len(members)), [len(each) for each in members])
        return Training(
            samples,
            groups,
            held_out=np.concatenate([np.arange(len(each)) % 5 == 4 for each in members]),
            traits=self.traits[samples, traits],
            covariates=1.0 * (groups[:, None] == np.arange(1, len(members))),
            weightings=np.where(groups[:, None] == 0, WEIGHT_RATIO ** np.array(gammas or [0]), 1.0),
            binomial=self.binary,
        )

    def _intercept(self, group: Training, score: np.ndarray) -> float:
        """Return the one that gives a score the group's mean."""
        mean = group.traits.mean()
        if not self.binary:
            return mean - score.mean()
        intercept = np.log(mean / (1 - mean)) - score.mean()
        for _ in range(20):
            intercept += (mean - risk(intercept + score).mean()) / (mean * (1 - mean))
        return intercept


def _fitted(training: str, gamma: float, fit: Fit) -> Fitted:
    intercepts = [fit.intercept, fit.intercept + fit.covariate_coef.sum()]
    return Fitted(training, gamma, [fit, fit], intercepts, fit.at_path_end)
