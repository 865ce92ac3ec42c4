"""Steps of the library, beside their peers. Each takes a scale, 1 or 10, and a scratch folder."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohorts import cohort_file, phenotypes
from crosspgs import open_genotypes
from crosspgs.core.threads import Workers, thread_pool
from crosspgs.core.traits import Kind, Trait
from crosspgs.evaluation.metrics import Baseline
from crosspgs.evaluation.pooled import Pooled
from crosspgs.io.plink import Plink
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.linalg.products import missing_per_person
from crosspgs.methods.association.clumping import clump
from crosspgs.methods.association.scan import Scan
from crosspgs.qc.people import own_pcs
from crosspgs.qc.relatedness import SECOND_DEGREE, read_fingerprints
from lasso import Case, measure
from timing import run_timed

THREADS = 2


class Timing(NamedTuple):
    """Seconds for us and for any peer."""

    size: str
    ours: float
    peer: str = ""
    theirs: float = 0.0
    note: str = ""


def time_call(step: Callable[[Workers], object]) -> float:
    """Return a call's seconds."""
    with thread_pool(THREADS) as workers:
        start = time.perf_counter()
        step(workers)
        return time.perf_counter() - start


def time_plink(folder: Path, bed: Path, *words: object, program: str = "plink2") -> float:
    """Return a whole command's seconds."""
    resources = "--threads", THREADS, "--memory", 6000, "--silent"
    inputs = "--bfile", bed.with_suffix("")
    return run_timed(program, *inputs, *words, *resources, folder=folder).seconds


def cached_cohort(n: int, p: int, *, missing: bool = False) -> tuple[Path, str]:
    """Return a file that is in the page cache, and its size in words."""
    with (bed := cohort_file(n, p, missing=missing)).open("rb") as stream:
        while stream.read(1 << 24):
            pass
    return bed, f"{n:,} × {p:,}"


def quality_control(scale: int, folder: Path) -> Timing:
    """Count alleles and missing calls, by person and then by variant."""
    bed, size = cached_cohort(n := 10_000 * scale, p := 20_000, missing=True)

    def count(workers: Workers) -> object:
        genotypes, people = open_genotypes(bed), np.arange(n)
        missing = missing_per_person(genotypes, people, np.arange(p), workers)
        return missing, GenotypeMatrix(genotypes, Layout(people), workers=workers, memory=0)

    return Timing(size, time_call(count), "plink2", time_plink(folder, bed, "--freq", "--missing"))


def kinship(scale: int, folder: Path) -> Timing:
    """Find the relatives of the second degree."""
    bed, size = cached_cohort(n := 2_000 * scale, p := 20_000)

    def search(workers: Workers) -> object:
        fingerprints = read_fingerprints(open_genotypes(bed), np.arange(n), np.arange(p))
        return fingerprints.pairs(SECOND_DEGREE, workers)

    theirs = time_plink(folder, bed, "--make-king-table", "--king-table-filter", SECOND_DEGREE)
    return Timing(size, time_call(search), "plink2", theirs)


def pca(scale: int, folder: Path) -> Timing:
    """Find ten PCs."""
    bed, size = cached_cohort(n := 5_000 * scale, p := 5_000)
    ours = time_call(
        lambda workers: own_pcs(open_genotypes(bed), np.arange(n), np.arange(p), 10, 1, workers)
    )
    return Timing(size, ours, "plink2", time_plink(folder, bed, "--pca", 10, "approx"))


def fit(family: str, n_causal: int, scale: int, folder: Path) -> Timing:
    """Fit 40 λ of a weighted path with 23 covariates."""
    _, size = cached_cohort(n := 3_000 * scale, p := 20_000)
    case = Case(family, n_causal=n_causal, biobank=(n, p), n_lambdas=40)
    found = measure(case, 1, "dense", folder)
    note = f"{found['non_zero']:,.0f} selected"
    return Timing(size, found["crosspgs_s"], "adelie", found["adelie_s"], note)


def gwas(scale: int, folder: Path) -> Timing:
    """Test a quantitative trait with 22 covariates."""
    bed, size = cached_cohort(n := 5_000 * scale, p := 20_000)
    table = phenotypes(bed, 100)
    y, covariates = table["y"].to_numpy(), table.filter(regex=r"^c\d").to_numpy()
    scan = Scan(open_genotypes(bed), np.arange(n), y, covariates, False, np.arange(p))
    theirs = time_call(lambda _: scan.plink2(Plink(threads=THREADS)))
    return Timing(size, time_call(lambda _: scan.builtin(THREADS)), "plink2", theirs)


def clumping(scale: int, folder: Path) -> Timing:
    """Clump every variant at r² 0.01 within 250 kb."""
    bed, size = cached_cohort(n := 500, p := 100_000 * scale)
    ranks = np.random.default_rng(1).permutation(p) + 1
    p_values = pd.DataFrame({"SNP": open_genotypes(bed).variants["id"], "P": ranks / p})
    p_values.to_csv(folder / "p", sep=" ", index=False)

    def run(workers: Workers) -> object:
        return clump(open_genotypes(bed), np.arange(n), np.arange(p), -ranks, workers=workers)

    options = "--clump", "p", "--clump-p1", 1, "--clump-p2", 1, "--clump-r2", 0.01
    theirs = time_plink(folder, bed, *options, program="plink1.9")
    return Timing(size, time_call(run), "plink1.9", theirs)


def evaluation(scale: int, folder: Path) -> Timing:
    """Test 13 scores with 22 covariates, with all their intervals and differences."""
    n, rng = 40_000 * scale, np.random.default_rng(1)
    y, covariates, scores = rng.normal(size=n), rng.normal(size=(n, 22)), rng.normal(size=(n, 13))
    labels = [{"training": f"outside: {k}", "gamma": None} for k in range(13)]

    def run(_: Workers) -> object:
        baseline = Baseline(Trait("y", Kind.QUANTITATIVE, y), covariates)
        pooled = Pooled(baseline, labels, scores, np.arange(n) % 5, rng)
        return [*pooled.accuracy(), *pooled.comparisons()]

    return Timing(f"{n:,} people", time_call(run))
