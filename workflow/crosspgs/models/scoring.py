"""Applying stored models and scoring files to any cohort."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.ancestry.projection import Projection, project
from crosspgs.cohort.phenotypes import Phenotypes
from crosspgs.cohort.regression import risk
from crosspgs.cohort.values import parse_covariate, parse_sex
from crosspgs.errors import InputError
from crosspgs.genotypes.layout import Layout
from crosspgs.genotypes.matching import Matches, match_variants
from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.products import blocks
from crosspgs.genotypes.weights import Weights, apply_weights
from crosspgs.models.calibration import normalise
from crosspgs.models.exports import read_scoring_file
from crosspgs.models.stored import Model, load_model
from crosspgs.threads import thread_pool

log = logging.getLogger(__name__)

MIN_OVERLAP = 0.75


@dataclass(frozen=True)
class Scores:
    """A table with a row per person, and one with a row per model on how its variants matched."""

    people: pd.DataFrame
    matches: pd.DataFrame


def open_models(paths: Sequence[str | Path]) -> dict[str, Model]:
    """Open model folders and scoring files, named by as much of their paths as tells them apart."""
    parts = [Path(path).absolute().parts for path in dict.fromkeys(map(Path, paths))]
    depth = next(n for n in range(1, 999) if len({each[-n:] for each in parts}) == len(set(parts)))
    return {
        "/".join(each[-depth:]).removesuffix(".gz").removesuffix(".txt"): (
            load_model(path) if (path := Path(*each)).is_dir() else Model(*read_scoring_file(path))
        )
        for each in parts
    }


def score_models(
    models: dict[str, Model],
    genotypes: Genotypes,
    covariates: str | Path | None = None,
    *,
    min_overlap: float = MIN_OVERLAP,
    threads: int | None = None,
) -> Scores:
    """Score everyone. Predictions use a table of `covariates`, or else their training means."""
    values, report = raw_scores(models, genotypes, min_overlap=min_overlap, threads=threads)
    projections: dict[bytes, Projection] = {}
    columns: dict[str, np.ndarray] = {}
    for (name, model), pgs in zip(models.items(), values, strict=True):
        own = {"pgs": pgs}
        if model.map:
            if (key := hashlib.sha256(model.map.loadings.tobytes()).digest()) not in projections:
                projections[key] = project(model.map, genotypes, threads=threads)
            own |= _with_ancestry(model, pgs, projections[key], genotypes, covariates)
        columns |= {f"{k}_{name}" if len(models) > 1 else k: v for k, v in own.items()}
    return Scores(genotypes.id_columns().join(pd.DataFrame(columns)), report)


def raw_scores(
    models: dict[str, Model],
    genotypes: Genotypes,
    *,
    min_overlap: float = MIN_OVERLAP,
    threads: int | None = None,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Return models × people of Σ weight × effect alleles, and the report on matching.

    A missing call or an absent variant counts as the model's frequency, or as 0 if it has none.
    """
    tables = [model.weights for model in models.values()]
    matches = match_variants(tables, genotypes)
    report = [
        _check_overlap(*item, own, min_overlap)
        for item, own in zip(models.items(), matches, strict=True)
    ]
    aligned, constants = zip(*map(align, tables, matches), strict=True)
    with thread_pool(threads) as workers:
        values = apply_weights(genotypes, None, aligned, workers) + np.c_[list(constants)]
    for row, table, own in zip(values, tables, matches, strict=True):
        if "bend" in table:
            row += table["base"].sum() + _bends(table, own, genotypes)
    return values, pd.DataFrame(report)


def align(table: pd.DataFrame, matches: Matches) -> tuple[Weights, float]:
    """Return a table's weights per copy of the cohort's ALT, and the constant that is left."""
    weights, found, signs = table["weight"].to_numpy(float), matches.rows >= 0, matches.signs
    expected = 2 * table["frequency"].fillna(0).to_numpy(float)
    means = np.where(signs > 0, expected, 2 - expected)
    constant = weights @ np.where(found, 1 - signs, expected)
    return Weights(matches.rows[found], (weights * signs)[found], means[found]), float(constant)


def _check_overlap(name: str, model: Model, matches: Matches, least: float) -> dict[str, object]:
    """Report the share of variants found, and of the variance that they would add if unlinked."""
    table, found = model.weights, matches.rows >= 0
    frequencies = table["frequency"].fillna(0.3).to_numpy(float)
    weights = table["weight"].abs() + (table["bend"].abs() / 2 if "bend" in table else 0)
    variances = weights.to_numpy(float) ** 2 * frequencies * (1 - frequencies)
    by_count = found.mean() if len(found) else 1.0
    by_variance = variances[found].sum() / variances.sum() if variances.any() else by_count
    said = f"{name}: {matches.summary()}, with {by_variance:.1%} of the score's variance."
    if by_variance < least:
        raise InputError(
            f"{said} At least {least:.0%} is needed. Its genome build is "
            f"{model.description['build']}, and a cohort on another build needs rsIDs. If the "
            "variants are simply absent, impute them, or lower --min-overlap."
        )
    log.info("%s", said)
    shares = {"overlap_by_count": by_count, "overlap_by_variance": by_variance}
    facts = {"model": name, "variants": len(table), "matched": int(found.sum()), **shares}
    return facts | {"other_build": matches.other_build, **matches.counts()}


def _bends(table: pd.DataFrame, matches: Matches, genotypes: Genotypes) -> np.ndarray:
    """Return what the dominant and recessive variants add for a second effect allele."""
    chosen = np.flatnonzero((matches.rows >= 0) & (table["bend"].abs() > 1e-12))
    layout, total = Layout(np.arange(genotypes.n_samples)), np.zeros(genotypes.n_samples)
    for part, panel in blocks(genotypes, layout, matches.rows[chosen], size=1 << 20):
        panel.fills = np.ones(len(panel))
        excess = (panel.unpack(np.arange(len(panel))) - 1) * matches.signs[chosen[part], None]
        total += (table["bend"].to_numpy()[chosen[part]] @ np.maximum(excess, 0))[layout.slots]
    return total


def _with_ancestry(
    model: Model,
    pgs: np.ndarray,
    projection: Projection,
    genotypes: Genotypes,
    covariates: str | Path | None,
) -> dict[str, np.ndarray]:
    ancestry, fit = model.description["ancestry"], model.description["calibration"]
    score = projection.pcs @ ancestry["pcas"]
    eta = fit["intercept"] + fit["pgs"] * pgs + fit["ancestry_score"] * score
    known = _read_covariates(covariates, genotypes, fit) if covariates else {}
    for name, term in fit["covariates"].items():
        eta += term["effect"] * np.nan_to_num(known.get(name, term["mean"]), nan=term["mean"])
    return {
        "ancestry_score": score,
        "prediction": risk(eta) if model.description["family"] == "binomial" else eta,
        "z": normalise(pgs, projection.pcs, ancestry),
        "label": projection.labels,
    }


def _read_covariates(path: str | Path, genotypes: Genotypes, fit: dict) -> dict[str, list[float]]:
    table, known = Phenotypes(path, genotypes.ids, fit["columns"]), {}
    for name in fit["columns"]:
        if name == fit["sex_column"]:
            known[name] = parse_sex(table[name])
        else:
            known |= parse_covariate(table[name], list(fit["covariates"]))
    return known
