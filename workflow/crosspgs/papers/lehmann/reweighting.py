"""The paper's fits: one trait and fold, for one composition of the training set."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crosspgs.core.errors import ConvergenceError, NotEstimableError
from crosspgs.core.scores import LinearScore, weighted_sum
from crosspgs.core.strategies import StrategyResult
from crosspgs.evaluation.scores import FoldScore
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.lasso.validated import fit_validated
from crosspgs.methods.lasso.validation import Fit
from crosspgs.papers.lehmann.training_sets import MAJORITY, Compositions
from crosspgs.qc.training import Fold
from crosspgs.qc.variants import Variants
from crosspgs.stats.weighting import effective_size, importance_weights

log = logging.getLogger(__name__)

MAF_EDGES = (0.01, 0.05, 0.2)
MAF_BINS = ("[0, 1%]", "(1, 5%]", "(5, 20%]", "(20, 50%]")


@dataclass(frozen=True)
class _Paths:
    """A training set's fits at one γ: one for the genome or for each chromosome; or why none."""

    members: np.ndarray
    fits: Sequence[Fit]
    reason: str = ""


@dataclass(frozen=True)
class Fitter:
    """Fits the training sets of one fold, and scores its test people."""

    genotypes: Genotypes
    variants: Variants
    fold: Fold
    options: SolverOptions
    per_chromosome: bool = False

    def run(
        self,
        *,
        composition: str,
        minorities: list[int],
        gammas: Sequence[float] = (),
        ratio: int = 9,
        steps: Sequence[int] | None = None,
    ) -> list[FoldScore]:
        """Fit the `majority` for all `minorities`, or any other composition for one of them.

        `steps` numbers those of the size series to fit, if not all.
        """
        if composition == "majority":
            return self._fit_majority(minorities)
        [minority] = minorities
        sets, usable = Compositions(self.fold, minority, ratio), self.variants.usable[minority]
        if composition == "size_series":
            return self._fit_series(sets, steps)
        if composition == "minority":
            [paths] = self._fit(sets.members(composition), usable)
            return [self._test(composition, minority, paths)]
        by_gamma = zip(gammas, self._fit(sets.members(composition), usable, gammas), strict=True)
        return [self._test(composition, minority, paths, gamma) for gamma, paths in by_gamma]

    def _fit_majority(self, minorities: list[int]) -> list[FoldScore]:
        """Fit the majority score for each minority's variant list, once if the lists allow.

        A path that selected only variants on a shorter list is also that list's path.
        """
        members, results = Compositions(self.fold).members("majority"), []
        [shared] = self._fit(members, self.variants.usable[minorities].max(axis=0))
        for minority in minorities:
            paths, usable = shared, self.variants.usable[minority]
            if not all(usable[fit.ever_selected].all() for fit in shared.fits):
                [paths] = self._fit(members, usable)
            results.append(self._test("majority", minority, paths))
        return results

    def _fit_series(self, sets: Compositions, steps: Sequence[int] | None) -> list[FoldScore]:
        fitted: dict[bytes, _Paths] = {}  # Both series end in the whole dual set.
        series, results = list(sets.size_series().items()), []
        for (varied, fifths), members in [series[k] for k in steps] if steps else series:
            if (key := members.tobytes()) not in fitted:
                [fitted[key]] = self._fit(members, self.variants.usable[sets.minority])
            step = {"varied": varied, "fifths": fifths}
            results.append(self._test("size_series", sets.minority, fitted[key], 0.0, **step))
        return results

    def _fit(
        self, members: np.ndarray, usable: np.ndarray, gammas: Sequence[float] = (0,)
    ) -> list[_Paths]:
        variants = np.flatnonzero(usable)
        parts = self.variants.chromosomes[variants] * self.per_chromosome
        try:
            training = self.fold.training_set(self.genotypes, variants, members, gammas=gammas)
            by_part = [
                fit_validated(replace(training, variants=variants[parts == part]), self.options)
                for part in np.unique(parts).tolist() or [0]
            ]
        except (NotEstimableError, ConvergenceError) as error:
            log.warning('"%s", fold %d: no fit: %s', self.fold.split.name, self.fold.number, error)
            return [_Paths(members, [], str(error))] * len(gammas)
        return [_Paths(members, fits) for fits in zip(*by_part, strict=True)]

    def _test(
        self, strategy: str, minority: int, paths: _Paths, gamma: float | None = None, **more: Any
    ) -> FoldScore:
        people, tested = self.fold.people, self.fold.tested(MAJORITY, minority)
        groups = people.groups[paths.members]
        n_majority = int(np.sum(groups == MAJORITY))
        facts = {"n_minority": len(groups) - n_majority, "n_majority": n_majority, **more}
        if paths.reason:
            result = StrategyResult(reason=paths.reason, diagnostics=facts)
            values = np.empty((0, len(tested)))
        else:
            score = weighted_sum(paths.fits, np.ones(len(paths.fits)))
            result = StrategyResult(score, diagnostics=facts | _describe(paths.fits, groups, gamma))
            values = self._by_maf(score, minority, people.samples[tested])
        name = str(people.group_names[minority])
        return FoldScore(strategy, name, self.fold.number, result, tested, values, gamma)

    def _by_maf(self, score: LinearScore, minority: int, samples: np.ndarray) -> np.ndarray:
        """Return the whole score, and its part in each bin of minority and of majority MAF."""
        bins = np.searchsorted(
            MAF_EDGES, self.variants.maf[:, score.variants][[minority, MAJORITY]]
        )
        in_bin = [np.arange(len(MAF_BINS))[:, None] == own for own in bins]
        parts = np.vstack([np.ones(len(score.variants)), *in_bin])
        if not len(samples):
            return np.empty((len(parts), 0))
        layout = Layout(samples)
        matrix = GenotypeMatrix(self.genotypes, layout, score.variants, fills=score.means)
        return matrix.combine(parts * score.effects)[:, layout.slots]


def _describe(fits: Sequence[Fit], groups: np.ndarray, gamma: float | None) -> dict[str, Any]:
    weights = importance_weights(groups, np.array([gamma or 0.0]))
    facts = {
        "effective_n": float(effective_size(weights)[0]),
        "n_variants": sum(len(fit.variants) for fit in fits),
        "lambda": float(fits[0].curve[fits[0].best, 0]) if len(fits) == 1 else None,
        "at_path_end": any(fit.at_path_end for fit in fits),
        "note": "",
    }
    if facts["at_path_end"]:
        log.info("The best λ is the path's last; a smaller one might do better.")
    if gamma and 0 < np.sum(groups == MAJORITY) < np.sum(groups != MAJORITY):
        facts["note"] = "the minority is the larger group here, so γ weights it down"
    return facts
