"""The headline results: each group's out-of-fold scores, pooled and tested once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crosspgs.core.intervals import Z
from crosspgs.core.privacy import is_small
from crosspgs.core.traits import Kind
from crosspgs.evaluation.bins import shareable_bins
from crosspgs.evaluation.metrics import Baseline, Effect, discrimination
from crosspgs.evaluation.names import in_paper, is_outside
from crosspgs.stats.bootstrap import Bootstrap, Terms, bootstrap, design_effects

Row = dict[str, Any]

RATIO_NAMES = {Kind.BINARY: "odds_ratio", Kind.TIME_TO_EVENT: "hazard_ratio"}
DISCRIMINATION_NAMES = {Kind.BINARY: "auc", Kind.TIME_TO_EVENT: "c_index"}
# The columns that `Pooled.accuracy` adds to a score's accuracy.
MEASURES = [
    f"{name}{end}"
    for name in (
        *("calibration_slope", "auc", "odds_ratio_per_sd", "hazard_ratio_per_sd", "c_index"),
        *("auc_covariates", "auc_with_score", "c_index_covariates", "c_index_with_score"),
    )
    for end in ("", "_low", "_high")
]
# Each test person also trained the other folds' scores, which resampling does not see. This much
# more variance, for a score that the group trained alone, brings benchmarks/intervals.py near 95%.
_REUSE = 0.3
_CALIBRATED = ("majority", "minority", "recommended")


def with_ends(name: str, values: np.ndarray) -> Row:
    """Name an estimate and the two ends of its interval."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def wald(value: float, se: float) -> np.ndarray:
    """Return an estimate and the two ends of its normal interval."""
    return value + Z * se * np.array([0, -1, 1])


@dataclass(frozen=True)
class Pooled:
    """Several scores in one group.

    Attributes:
        labels: Describe each score, and start each of its rows.
        values: People × scores.
        folds: Each person's test fold.
        families: A number that relatives share. Without it, nobody is related.
    """

    baseline: Baseline
    labels: list[Row]
    values: np.ndarray
    folds: np.ndarray
    rng: np.random.Generator
    families: np.ndarray | None = None

    def accuracy(self) -> Iterator[Row]:
        """Yield each score's accuracy with its interval, and the MEASURES of the trait's kind."""
        size = {"n": np.nan if is_small(len(self.folds)) else len(self.folds)}
        for k, label in enumerate(self.labels):
            if k not in self.usable:
                yield label | size | {"reason": label.get("reason") or self._effects[k].reason}
                continue
            low, high = self._bootstrap.interval(self.usable.index(k))
            row = {"accuracy": self._accuracies[k], "low": low, "high": high, "reason": ""}
            yield label | size | row | self._measures(k)

    def comparisons(self) -> Iterator[Row]:
        """Yield each score less each other. `joint` ends hold for all of one's at once."""
        for place, k in enumerate(self.usable if len(self.usable) > 1 else []):
            others = [other for other in range(len(self.usable)) if other != place]
            for other, ends in zip(others, self._bootstrap.differences(place, others), strict=True):
                rival = self.usable[other]
                row = {
                    "versus": self.labels[rival]["training"],
                    "versus_gamma": self.labels[rival].get("gamma"),
                    "difference": self._accuracies[k] - self._accuracies[rival],
                }
                yield self.labels[k] | row | ends._asdict()

    def calibration(self) -> Iterator[Row]:
        """Yield the predicted and observed mean in bins of each score, beyond the covariates."""
        baseline = self.baseline
        for k in self.usable:
            if self.labels[k]["training"] not in _CALIBRATED:
                continue
            predicted = baseline.adjust(self._centred[:, k])
            bins = shareable_bins(predicted, baseline.trait)
            predicted = baseline.shift(predicted)
            for number, people in enumerate(bins, 1):
                observed = baseline.residuals[people]
                row = {"bin": number, "predicted": predicted[people].mean()}
                row |= {"observed": observed.mean(), "se": observed.std() / np.sqrt(len(people))}
                yield self.labels[k] | row

    def partial_r2(self, k: int) -> np.ndarray:
        """Return a score's partial r², which has no sign, and the two ends of its interval."""
        low, high = self._bootstrap.interval(self.usable.index(k))
        return np.array([self._effects[k].r ** 2, max(low, -high, 0), max(high, -low)])

    def widening(self, k: int) -> float:
        """Return the factor on a standard error that took a score's people to be independent."""
        return float(np.sqrt(self._inflation(k) * self._design_effects[self.usable.index(k)]))

    def _measures(self, k: int) -> Row:
        baseline, widening = self.baseline, self.widening(k)
        trait, added = baseline.trait, baseline.adjust(self._scaled[:, k])
        if added.std() < 1e-9:
            return {}
        calibration = baseline.effect(self._centred[:, k])
        row = with_ends("calibration_slope", wald(calibration.slope, widening * calibration.se))
        if not trait.kind.has_cases:
            return row
        effect = self._effects[k]
        per_sd = np.exp(added.std() * wald(effect.slope, widening * effect.se))
        row |= with_ends(f"{RATIO_NAMES[trait.kind]}_per_sd", per_sd)
        rankings = {"": added, "_covariates": baseline.predictor, "_with_score": effect.predictor}
        for suffix, ranking in rankings.items():
            value, se = discrimination(trait, np.asarray(ranking))
            ends = np.clip(wald(value, widening * se), 0, 1)
            row |= with_ends(DISCRIMINATION_NAMES[trait.kind] + suffix, ends)
        return row

    @cached_property
    def _centred(self) -> np.ndarray:
        """The values, less their mean in each fold."""
        centred = np.zeros(self.values.shape)
        for fold in np.unique(self.folds):
            own = self.values[self.folds == fold]
            varies = own.std(axis=0) > 1e-12 * np.abs(own).max(axis=0)
            centred[self.folds == fold] = (own - own.mean(axis=0)) * varies
        return centred

    @cached_property
    def _scaled(self) -> np.ndarray:
        """The same, with a variance of 1 in each fold, since each fold has its own model."""
        scaled = self._centred.copy()
        for fold in np.unique(self.folds):
            sd = scaled[self.folds == fold].std(axis=0)
            scaled[self.folds == fold] /= np.where(sd > 0, sd, 1)
        return scaled

    @cached_property
    def _effects(self) -> list[Effect]:
        return [self.baseline.effect(score) for score in self._scaled.T]

    @cached_property
    def _accuracies(self) -> list[float]:
        return [self.baseline.accuracy(score).value for score in self._scaled.T]

    @cached_property
    def usable(self) -> list[int]:
        """The scores that were fitted, and can be tested."""
        pairs = enumerate(zip(self.labels, self._effects, strict=True))
        return [k for k, (label, effect) in pairs if not (label.get("reason") or effect.reason)]

    @cached_property
    def _families(self) -> np.ndarray:
        return np.arange(len(self.folds)) if self.families is None else self.families

    def _terms(self) -> Terms:
        return self.baseline.terms(self._scaled[:, self.usable])

    @cached_property
    def _design_effects(self) -> np.ndarray:
        return design_effects(self._terms(), self._families)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        r = np.array([self._effects[k].r for k in self.usable])
        inflation = np.array([self._inflation(k) for k in self.usable])
        return bootstrap(self._terms(), r, inflation, self._families, self.rng)

    def _inflation(self, k: int) -> float:
        """Return the true variance over the resampled one, which ignores covariates and reuse."""
        reuse = _REUSE * _own_share(self.labels[k]) if np.ptp(self.folds) else 0
        return len(self.folds) / self.baseline.df * (1 + reuse)


def _own_share(label: Row) -> float:
    """Return the test group's share of a score's squared training weights, or 1 if unknown."""
    training = label["training"]
    if is_outside(training):
        return 0.0
    if not (in_paper(training) or training == "everyone") or "n_minority" not in label:
        return 1.0
    sizes = np.array([label["n_minority"], label["n_majority"]], float)
    squared_weights = sizes * np.maximum(sizes, 1) ** (-2 * (label["gamma"] or 0))
    own = squared_weights[int(label["test_group"] != label["minority"])]
    return own / squared_weights.sum() if squared_weights.any() else 1.0
