"""From one trait's test scores to its rows of the study's tables."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.evaluate.metrics import Baseline, Estimate
from crosspgs.evaluate.scores import MAF_BINS, FoldScores

log = logging.getLogger(__name__)

Row = dict[str, Any]
STRATEGY = ["minority", "training", "gamma"]
_RESULT = ["fold", "test_group", "n", "partial_r2", "reason", "n_minority", "n_majority"]
_FIT = ["effective_n", "lambda", "n_variants", "at_path_end", "note"]


class Evaluation:
    """Tests one trait's scores in the majority and in the minority that each was made for."""

    def __init__(self, people: People, split: Split) -> None:
        self._people, self._split = people, split
        self._names: list[str] = people.group_names.tolist()
        self._baseline = cache(self._fit_baseline)

    def tables(
        self, scores: list[FoldScores], genotyped: list[FoldScores]
    ) -> dict[str, pd.DataFrame]:
        """Return each table by name. `genotyped` are scores from the genotyped variants alone."""
        series = [each for each in scores if each.label["training"] == "size_series"]
        main = [each for each in scores if each.label["training"] != "size_series"]
        parts = [*STRATEGY, "fold", "test_group", "maf_group", "maf_bin", "partial_r2", "reason"]
        contents = {
            "metrics": (self._metrics(main), [*STRATEGY, *_RESULT, *_FIT]),
            "accuracy": (
                self._accuracy(main),
                [*STRATEGY, "test_group", "n", "accuracy", "reason"],
            ),
            "size_series": (
                self._metrics(series),
                ["minority", "varied", "fifths", *_RESULT, *_FIT],
            ),
            "genotyped_metrics": (self._metrics(genotyped), [*STRATEGY, *_RESULT, *_FIT]),
            "decomposition": (self._decomposition(main), parts),
            "score_variance": (
                self._variances(main),
                [*STRATEGY, "fold", "test_group", "variance_ratio"],
            ),
            "counts": (self._counts(), ["type", "group", "n", "cases"]),
        }
        trait = str(self._split.trait)
        tables = {
            name: pd.DataFrame(list(rows)).assign(trait=trait).reindex(columns=["trait", *columns])
            for name, (rows, columns) in contents.items()
        }
        if len(reasons := tables["metrics"].query("partial_r2.isna()")["reason"]):
            message = '"%s": %d of %d partial r² values are missing, as in "%s". See accuracy.tsv.'
            log.warning(message, trait, len(reasons), len(tables["metrics"]), reasons.iloc[0])
        return tables

    def _members(self, group: str, fold: int | None) -> np.ndarray:
        in_fold = self._split.folds == fold if fold else self._split.folds > 0
        return np.flatnonzero(in_fold & (self._people.groups == self._names.index(group)))

    def _fit_baseline(self, group: str, fold: int | None) -> Baseline:
        members, binary = self._members(group, fold), bool(self._split.binary)
        return Baseline(self._split.y[members], self._people.covariates[members], binary=binary)

    def _by_group(self, scores: list[FoldScores]) -> Iterator[tuple[Row, np.ndarray]]:
        """Yield each score's label and its values, in each of its two test groups."""
        for each in scores:
            for group in (each.label["minority"], self._names[0]):
                inside = self._people.groups[each.people] == self._names.index(group)
                yield {**each.label, "test_group": group, "n": inside.sum()}, each.values[:, inside]

    def _partial_r2(self, row: Row, values: np.ndarray, part: int) -> Row:
        if not len(values):
            return {**row, "partial_r2": np.nan}
        value, reason = self._baseline(row["test_group"], row["fold"]).partial_r2(values[part])
        return {**row, "partial_r2": value, "reason": reason}

    def _metrics(self, scores: list[FoldScores]) -> Iterator[Row]:
        return (self._partial_r2(row, values, 0) for row, values in self._by_group(scores))

    def _decomposition(self, scores: list[FoldScores]) -> Iterator[Row]:
        for row, values in self._by_group(scores):
            bins = product((row["minority"], self._names[0]), MAF_BINS)
            for part, (group, name) in enumerate(bins, 1):
                yield {**self._partial_r2(row, values, part), "maf_group": group, "maf_bin": name}

    def _variances(self, scores: list[FoldScores]) -> Iterator[Row]:
        variances = [
            (row, values[0].var() if values.size else np.nan)
            for row, values in self._by_group(scores)
        ]
        reference = {
            (row["minority"], row["fold"]): variance
            for row, variance in variances
            if row["training"] == "majority" and row["test_group"] == self._names[0]
        }
        for row, variance in variances:
            unit = reference.get((row["minority"], row["fold"])) or np.nan
            yield {**row, "variance_ratio": variance / unit}

    def _accuracy(self, scores: list[FoldScores]) -> Iterator[Row]:
        """Pool each strategy's out-of-fold scores, standardised within folds, for one test."""
        strategies = defaultdict(list)
        for row, values in self._by_group(scores):
            strategies[*(row[key] for key in STRATEGY), row["test_group"]].append((row, values))
        for (*_, group), folds in strategies.items():
            members = self._members(group, None)
            pooled = np.zeros(len(members))
            for row, values in folds:
                if values.size and values[0].std() > 1e-12 * np.abs(values[0]).max():
                    in_fold = self._split.folds[members] == row["fold"]
                    pooled[in_fold] = (values[0] - values[0].mean()) / values[0].std()
            failed = [row["reason"] for row, values in folds if not len(values)]
            estimate = (
                Estimate(np.nan, failed[0])
                if failed
                else self._baseline(group, None).accuracy(pooled)
            )
            yield {
                **folds[0][0],
                "n": len(members),
                "accuracy": estimate.value,
                "reason": estimate.reason,
            }

    def _counts(self) -> Iterator[Row]:
        kind = "binary" if self._split.binary else "quantitative"
        for group in self._names:
            y = self._split.y[self._members(group, None)]
            yield {
                "type": kind,
                "group": group,
                "n": len(y),
                "cases": y.sum() if self._split.binary else np.nan,
            }
