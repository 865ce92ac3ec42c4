"""The ancestry-score study's rows for one trait and base, and the cohorts' places on the map."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from crosspgs.ancestry.stored import AncestryMap
from crosspgs.association.thresholding import THRESHOLDS
from crosspgs.errors import NotEstimableError
from crosspgs.evaluate.variance_explained import f_statistic
from crosspgs.study.ancestry_target import Prediction

log = logging.getLogger(__name__)

Row = dict[str, Any]
_COLUMNS = {
    "pve": "test_group model n pve mse as_p h2 h2_se reason",
    "pcs": "pcs n_pcs fold pve reason",
    "summary": "type transform n n_base f_statistic n_tested n_significant lambda_gc threshold n_variants reason",
    "gwas_points": "chrom pos log10_p expected",
}
_BINS, _MIN_PER_BIN = 45, 5


def trait_tables(
    prediction: Prediction, summary: pd.DataFrame | None, own_pcs: np.ndarray, heritability: bool
) -> dict[str, pd.DataFrame]:
    """Return each table by name. What cannot be estimated has a row with the reason."""
    base = prediction.base
    [h2] = _or_reason(lambda: [prediction.heritability()]) if heritability else [{}]
    [chosen] = _or_reason(lambda: [_describe_score(prediction)])
    everyone = np.concatenate(base.roles)
    facts = {
        "type": "binary" if base.split.binary else "quantitative",
        "transform": ", ".join(base.transform) or "none",
        "n": len(everyone),
        "n_base": len(base.roles[0]),
        "f_statistic": f_statistic(base.split.y[everyone], base.people.groups[everyone]),
    }
    contents = {
        "pve": [h2 | {"reason": ""} | row for row in _or_reason(prediction.variance_explained)],
        "pcs": _or_reason(lambda: prediction.pcs_compared(own_pcs)),
        "summary": [facts | chosen | _describe_gwas(summary)],
        "gwas_points": [] if summary is None else _gwas_points(summary),
    }
    keys = {"trait": str(base.split.trait), "base": "majority" if base.majority_only else "all"}
    return {
        name: pd.DataFrame(rows).assign(**keys).reindex(columns=[*keys, *_COLUMNS[name].split()])
        for name, rows in contents.items()
    }


def map_positions(
    ancestry_map: AncestryMap, cohorts: dict[str, tuple[np.ndarray, np.ndarray]], majority: str
) -> pd.DataFrame:
    """Return binned densities of each cohort's PCs and majority flags, and the map's groups."""
    groups, populations = (ancestry_map.description[key] for key in ("groups", "populations"))
    pcs = next(iter(cohorts.values()))
    centre = np.nanmean(pcs[0][pcs[1]], axis=0)
    nearest = min(groups, key=lambda group: np.linalg.norm(group["mean"] - centre), default={})
    within = [each for each in populations if each["group"] == nearest.get("name")]
    views = [("everyone", (0, min(1, len(centre) - 1)), groups)]
    views.append((majority, _separating(within, len(centre)), within or [nearest] * bool(nearest)))
    rows = []
    for cohort, (pcs_of_all, in_majority) in cohorts.items():
        for view, axes, marked in views:
            label = {"cohort": cohort, "view": view, "pc_x": axes[0] + 1, "pc_y": axes[1] + 1}
            points = pcs_of_all[:, axes] if view == "everyone" else pcs_of_all[in_majority][:, axes]
            rows += [label | row for row in _densities(points[~np.isnan(points[:, 0])])]
            for each in marked:
                (x, y), (width, height) = (np.take(each[key], axes) for key in ("mean", "sd"))
                rows.append(
                    label
                    | {
                        "group": each["name"],
                        "x": x,
                        "y": y,
                        "width": 4 * width,
                        "height": 4 * height,
                    }
                )
    columns = "cohort view pc_x pc_y group x y width height share"
    return pd.DataFrame(rows).reindex(columns=columns.split())


def _or_reason(rows: Callable[[], Iterable[Row]]) -> list[Row]:
    try:
        return list(rows())
    except NotEstimableError as error:
        log.warning("Not estimable: %s.", error)
        return [{"reason": str(error)}]


def _describe_score(prediction: Prediction) -> Row:
    threshold = THRESHOLDS[prediction.calibration.choice] if len(prediction.steps) > 1 else None
    return {"threshold": threshold, "n_variants": len(prediction.score.variants)}


def _describe_gwas(summary: pd.DataFrame | None) -> Row:
    if summary is None or not len(summary):
        return {}
    inflation = chdtri(1, 10 ** -min(summary["log10_p"].median(), 300)) / chdtri(1, 0.5)
    significant = (summary["log10_p"] > -np.log10(5e-8)).sum()
    return {"n_tested": len(summary), "n_significant": significant, "lambda_gc": inflation}


def _gwas_points(summary: pd.DataFrame) -> pd.DataFrame:
    """Keep the 5,000 strongest associations, and as many of the rest."""
    ranked = summary.sort_values("log10_p", ascending=False)
    ranked["expected"] = -np.log10((np.arange(len(ranked)) + 0.5) / max(len(ranked), 1))
    return pd.concat([ranked[:5000], ranked[5000 :: len(ranked) // 5000 + 1]])


def _separating(populations: list[Row], n_pcs: int) -> tuple[int, int]:
    """Return the two PCs on which the populations differ most, or else the third and fourth."""
    if len(populations) < 2 or n_pcs < 2:
        return max(min(2, n_pcs - 2), 0), min(3, n_pcs - 1)
    means, sds = (np.array([each[key] for each in populations]) for key in ("mean", "sd"))
    first, second = np.sort(np.argsort(-means.var(axis=0) / (sds**2).mean(axis=0))[:2])
    return int(first), int(second)


def _densities(points: np.ndarray) -> Iterator[Row]:
    """Yield the share of people in each bin that holds several."""
    if len(points) < 50:
        return
    ranges = np.quantile(points, [0.001, 0.999], axis=0).T.round(1) + [-0.1, 0.1]  # noqa: RUF005
    counts, xs, ys = np.histogram2d(*points.T, int(min(_BINS, len(points) ** 0.5 / 2)), ranges)
    width, height = xs[1] - xs[0], ys[1] - ys[0]
    for i, j in np.argwhere(counts >= _MIN_PER_BIN):
        place = {"x": xs[i] + width / 2, "y": ys[j] + height / 2, "width": width, "height": height}
        yield place | {"share": float(f"{counts[i, j] / len(points):.1g}")}
