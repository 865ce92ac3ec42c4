"""A fitting job's result: its scores in the test fold."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crosspgs.files import atomic

MAF_EDGES = (0.01, 0.05, 0.2)
MAF_BINS = ("[0, 1%]", "(1, 5%]", "(5, 20%]", "(20, 50%]")


@dataclass(frozen=True)
class FoldScores:
    """One fit, described by `label`, in some test people.

    `values` is 9 × people: the whole score, its four parts by minority MAF, and its four by
    majority MAF. It has no rows if the fit could not be made, and `label["reason"]` says why.
    """

    label: dict[str, Any]
    people: np.ndarray
    values: np.ndarray


def save_scores(scores: list[FoldScores], path: str | Path) -> None:
    """Write a job's scores atomically."""
    arrays: dict[str, Any] = {"labels": json.dumps([each.label for each in scores])}
    for number, each in enumerate(scores):
        arrays[f"people{number}"], arrays[f"values{number}"] = each.people, each.values
    with atomic(path) as staged:
        np.savez(staged, **arrays)


def load_scores(paths: Iterable[str | Path]) -> list[FoldScores]:
    """Read what `save_scores` wrote, for several jobs."""
    scores = []
    for path in paths:
        with np.load(path) as arrays:
            for number, label in enumerate(json.loads(str(arrays["labels"]))):
                scores.append(
                    FoldScores(label, arrays[f"people{number}"], arrays[f"values{number}"])
                )
    return scores
