"""The recommended score: candidates, joined by non-negative shares learnt on tuning people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosspgs.cohort.covariates import orthonormal_basis
from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.weights import Weights, apply_weights, weighted_sum
from crosspgs.lasso.route import Route
from crosspgs.lasso.validated import Training, fit_validated

# What the shares are before the tuning people have their say, and how far they may plausibly move.
_EXPECTED = {"spike_slab": 0.7, "pretrained": 0.15, "everyone": 0.15}
_SHARE_SD = _TOTAL_SD = 0.2
_KEPT = 0.5  # How much of the pretrained score a refit takes as given.


def refit_pretrained(
    genotypes: Genotypes, group: Training, everyone: Weights, variants: np.ndarray, route: Route
) -> Weights:
    """Fit one group with half of everyone's score as an offset, and its variants penalised less."""
    factors = np.full(genotypes.n_variants, 1 / (1 - _KEPT))
    factors[everyone.variants] = 1
    offset = _KEPT * apply_weights(genotypes, group.samples, [everyone])[0]
    training = replace(group, offset=offset - offset.mean(), factors=factors)
    [[fit]] = fit_validated(genotypes, training, variants, route)
    return weighted_sum([fit, everyone], [1, _KEPT])


class Tuning:
    """Some candidate scores in one group's tuning people, on whom none of them was fitted."""

    def __init__(self, group: Training, scores: np.ndarray) -> None:
        # The covariates are fitted on the whole group, to spare the few tuning people.
        enough = len(group.samples) > 3 * group.covariates.shape[1]
        basis = orthonormal_basis(group.covariates if enough else group.covariates[:, :0])
        both = np.c_[group.traits[:, 0], scores.T]
        both -= basis @ (basis.T @ both)
        variance = max(both[:, 0].var(), 1e-300)
        # Divided by its variance, a binary residual is on the scores' logit scale.
        both[:, 0] /= variance if group.binomial else 1
        both *= np.sqrt(variance if group.binomial else 1 / variance)
        self._y, self._scores = both[group.held_out, 0], both[group.held_out, 1:]

    def best(self, among: Sequence[int]) -> int:
        """Return the candidate with the least error."""
        errors = ((self._y[:, None] - self._scores[:, among]) ** 2).sum(axis=0)
        return among[int(errors.argmin())]

    def shares(self, kinds: Sequence[str]) -> np.ndarray:
        """Return the likeliest non-negative shares, under a normal prior.

        Candidates of one kind, such as the dual scores of each γ, have one share's freedom in all.
        """
        from scipy.optimize import nnls  # Slow to import.

        expected = np.array([_EXPECTED.get(kind, 0.01) / kinds.count(kind) for kind in kinds])
        expected /= expected.sum()
        counts = Counter(kinds)
        firmness = np.sqrt([counts[kind] for kind in kinds]) / _SHARE_SD
        errors = self._y - self._scores @ expected
        noise = np.sqrt((errors @ errors + 10) / (len(errors) + 10))
        rows = [self._scores / noise, np.diag(firmness), np.full(len(kinds), 1 / _TOTAL_SD)]
        targets = [self._y / noise, firmness * expected, [1 / _TOTAL_SD]]
        return nnls(np.vstack(rows), np.concatenate(targets))[0]
