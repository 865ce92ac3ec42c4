"""Whole commands, start-up included. Each takes a scale, 1 or 10, and a scratch folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import crosspgs
from cohorts import cohort_file, phenotypes
from crosspgs.ancestry.labels import describe_groups, grow_forest
from crosspgs.io.genotypes.metadata import as_effects
from crosspgs.io.maps import AncestryMap
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.models.stored import Model
from steps import THREADS, Timing, cached_cohort, time_call, time_plink
from timing import CROSSPGS, Cost, run_timed

_VARIANTS, _PCS, _MODELS = 100_000, 40, 20


def _apply(folder: Path, bed: Path, *words: object) -> Cost:
    options = "--genotypes", bed, "--threads", THREADS, "--out", "out.tsv"
    return run_timed(*CROSSPGS, *words, *options, folder=folder, quiet=True)


def _described(bed: Path) -> pd.DataFrame:
    genotypes = crosspgs.open_genotypes(bed)
    means = GenotypeMatrix(genotypes, Layout(np.arange(2000, 4000))).means
    return as_effects(genotypes.variants).assign(frequency=np.clip(means / 2, 0.01, 0.99))


def _plink_score(
    folder: Path, bed: Path, variants: pd.DataFrame, weights: np.ndarray, *modifiers: str
) -> float:
    table = variants[["id", "effect_allele"]].join(pd.DataFrame(weights.T))[weights.any(axis=0)]
    table.to_csv(folder / "weights", sep="\t", index=False, float_format="%.7g")
    names = {"id": "#ID", "other_allele": "REF", "effect_allele": "ALT", "frequency": "ALT_FREQS"}
    variants[list(names)].rename(columns=names).to_csv(folder / "freq", sep="\t", index=False)
    score = "--score", "weights", "header", "cols=scoresums", *modifiers
    columns = "--score-col-nums", f"3-{2 + len(weights)}"
    return time_plink(folder, bed, *score, *columns, "--read-freq", "freq")


def _random_map(variants: pd.DataFrame, rng: np.random.Generator) -> AncestryMap:
    """Return a map of five groups, whose axes mean nothing."""
    n, names = 2500, [*"ABCDE"]
    loadings = np.linalg.qr(rng.normal(size=(len(variants), _PCS)))[0].T
    scores, labels = rng.normal(size=(n, _PCS)) + np.c_[np.arange(n) % 5], np.resize(names, n)
    groups, populations = describe_groups(scores, labels, labels)
    description = {"build": "GRCh37", "n_people": n, "groups": groups, "populations": populations}
    return AncestryMap(
        description | {"eigenvalues": [1.0] * _PCS, "shrinkage": [1.0] * _PCS},
        variants,
        np.ascontiguousarray(loadings, np.float32),
        proxies=variants[:0].assign(variant=0, r=0),
        forest=grow_forest(scores, labels, names, 1),
    )


def projection(scale: int, folder: Path) -> Timing:
    """Project on 40 PCs."""
    bed, size = cached_cohort(10_000 * scale, _VARIANTS)
    (space := _random_map(_described(bed), np.random.default_rng(1))).save(folder / "map")
    ours = _apply(folder, bed, "project", "--map", "map")
    theirs = _plink_score(folder, bed, space.variants, space.loadings, "variance-standardize")
    called = time_call(lambda _: crosspgs.project(folder / "map", bed, threads=THREADS))
    return Timing(size, ours.seconds, "plink2", theirs, f"{called:.1f} s from Python")


def scoring(scale: int, folder: Path) -> Timing:
    """Apply 20 models of 10,000 variants each, and compare the scores."""
    (bed, size), rng = cached_cohort(10_000 * scale, _VARIANTS), np.random.default_rng(1)
    variants, weights = _described(bed), np.zeros((_MODELS, _VARIANTS))
    names = [f"m{number}" for number in range(_MODELS)]
    for name, row in zip(names, weights, strict=True):
        row[rng.choice(_VARIANTS, 10_000, replace=False)] = rng.normal(0, 0.002, 10_000).round(7)
        table = variants.assign(weight=row)[row != 0]
        Model({"trait": "y", "build": "GRCh37"}, table).save(folder / name)
    ours = _apply(folder, bed, "score", "--model", *names)
    theirs = _plink_score(folder, bed, variants, weights)
    found = pd.read_csv(folder / "out.tsv", sep="\t").filter(like="pgs").to_numpy()
    expected = pd.read_csv(folder / "plink2.sscore", sep="\t").to_numpy()[:, -_MODELS:]
    return Timing(size, ours.seconds, "plink2", theirs, f"within {abs(found - expected).max():.0e}")


def training(scale: int, folder: Path) -> Timing:
    """Train the recommended score of two groups."""
    bed, size = cached_cohort(3_000 * scale, 20_000)
    phenotypes(bed, 300).to_csv(table := folder / "p.csv", index=False)
    ours = _apply(folder, bed, "train", "--phenotypes", table, "--trait", "y", "--group", "pop")
    called = time_call(lambda _: crosspgs.train(bed, table, "y", group="pop", threads=THREADS))
    return Timing(size, ours.seconds, note=f"{called:.1f} s from Python")


def checking(scale: int, folder: Path) -> Timing:
    """Run `crosspgs check` on 15 traits."""
    _write_study(folder, n := 50_000 * scale, 15)
    ours = run_timed(*CROSSPGS, "check", "study.yaml", folder=folder, quiet=True)
    return Timing(f"{n:,} people", ours.seconds)


def planning(scale: int, folder: Path) -> Timing:
    """Check the inputs and plan a study of five minorities, in a dry run."""
    _write_study(folder, 10_000, n_traits := 15 * scale)
    command = *CROSSPGS, "run", "--dry-run", "--configfile", "study.yaml"
    return Timing(f"{n_traits} traits", run_timed(*command, folder=folder, quiet=True).seconds)


def _write_study(folder: Path, n: int, n_traits: int) -> None:
    rng, groups = np.random.default_rng(1), ["EUR", "AFR", "AMR", "CSA", "EAS", "MID"]
    table = pd.DataFrame(rng.normal(size=(n, n_traits)).round(3)).add_prefix("t")
    people = {
        "IID": [f"id{i}" for i in range(n)],
        "pop": rng.choice(groups, n),
        "age": rng.integers(40, 70, n),
        "sex": rng.integers(1, 3, n),
    }
    table.join(pd.DataFrame(people)).to_csv(folder / "p.csv", index=False)
    cohort = {
        "genotypes": str(cohort_file(n, 400)),
        "phenotypes": "p.csv",
        "covariates": ["age", "sex"],
        "ancestry": {"column": "pop", "majority": groups[0], "minorities": groups[1:]},
    }
    traits = [{"name": name, "type": "quantitative"} for name in table]
    (folder / "study.yaml").write_text(yaml.safe_dump({"cohort": cohort, "traits": traits}))
