"""What dosages and long-range LD cost the LASSO, and how much of a fit one core must do."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from cohorts import LONG_RANGE, cohort_file, imputed_files, write_biobank_problem
from crosspgs import open_genotypes
from crosspgs.core import threads
from crosspgs.core.cohort import TrainingSet
from crosspgs.core.seeds import stream
from crosspgs.core.traits import Kind, Trait
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.lasso.problem import Problem
from crosspgs.methods.lasso.result import LassoPath
from crosspgs.methods.lasso.solver import Solver
from crosspgs.methods.spike_slab.fitting import fit_spike_slab
from time_crosspgs import fit, time_fit

Rows = list[dict[str, Any]]
CORES = 32


def lambdas_to_select(inputs: Path, sizes: Sequence[int], bed: Path | None = None) -> list[int]:
    """Return how many λ of the default path it takes to select each of some numbers of variants.

    This untimed fit also fills the cache of compiled kernels.
    """
    stored, counts = np.load(inputs), list[int]()
    genotypes = open_genotypes(bed or str(stored["bed"]))
    problem = Problem.checked(
        (genotypes.n_samples, genotypes.n_variants),
        stored["traits"],
        stored["weightings"],
        covariates=stored["covariates"],
        family=str(stored["family"]),
    )

    def count(stretch: LassoPath) -> int | None:
        counts.extend(np.diff(stretch.coef.indptr))
        return 1 if counts[-1] >= max(sizes) else None

    with threads.thread_pool(2) as workers:
        matrix = GenotypeMatrix(
            genotypes, Layout(problem.samples, problem.groups()), workers=workers
        )
        Solver(matrix, problem, gram_memory=2 << 30).watch([[count]])
    return [int(np.abs(np.subtract(counts, size)).argmin()) + 1 for size in sizes]


def dosages(inputs: Path, seed: int, shrink: int) -> Rows:
    """Fit a .pgen with a tenth of its calls as dosages, and one of the nearest hard calls."""
    bed = cohort_file(20_000 // shrink, 30_000 // shrink)
    write_biobank_problem(inputs, bed, "gaussian", seed, 3000 // shrink)
    imputed, called = imputed_files(bed)
    lambdas_to_select(inputs, [5000 // shrink], called)  # For the kernels of hard calls.
    rows = []
    for end in lambdas_to_select(inputs, [1000 // shrink, 5000 // shrink], imputed):
        soft, hard = (time_fit(inputs, bed=path, n_lambdas=end) for path in (imputed, called))
        row = {
            "non_zero": soft.paths[0][0].coef[:, -1].nnz,
            "dosages_s": soft.seconds,
            "calls_s": hard.seconds,
            "time_ratio": soft.seconds / hard.seconds,
            "dosages_gb": soft.peak_gb,
            "calls_gb": hard.peak_gb,
            "memory_ratio": soft.peak_gb / hard.peak_gb,
        }
        rows.append(row)
    return rows


def long_range(inputs: Path, seed: int, shrink: int) -> Rows:
    """Fit one trait at the same λ, in 4 GB, with and without a region of long-range LD."""
    n_variants, region = 40_000 // shrink, 64 * LONG_RANGE.words
    bed = cohort_file(20_000 // shrink, n_variants, long_range=True)
    write_biobank_problem(inputs, bed, "gaussian", seed, 4000 // shrink)
    factors, rows = np.where(np.arange(n_variants) < region, np.inf, 1), []
    for end in lambdas_to_select(inputs, [2000 // shrink, 6000 // shrink]):
        whole = time_fit(inputs, n_lambdas=end, memory_mb=4000)
        [[path]] = whole.paths
        rest = time_fit(inputs, lambdas=path.lambdas, penalty_factors=factors, memory_mb=4000)
        row = {
            "non_zero": path.coef[:, -1].nnz,
            "in_region": path.coef[:region, -1].nnz,
            "with_s": whole.seconds,
            "without_s": rest.seconds,
            "ratio": whole.seconds / rest.seconds,
            "peak_gb": whole.peak_gb,
        }
        rows.append(row)
    return rows


class _Stopwatch(threads.Workers):
    """Cuts work up as for CORES threads, and runs it on one, timing each task."""

    def __init__(self) -> None:
        super().__init__(CORES)
        self.shared = self.waited = 0.0  # The tasks' time, and how long CORES would take over them.

    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if not self._idle or len(items) < 2:
            return [task(item) for item in items]
        self._idle, results, ticks = 0, [], [time.thread_time()]
        for item in items:
            results.append(task(item))
            ticks.append(time.thread_time())
        self._idle = CORES - 1
        self.shared += ticks[-1] - ticks[0]
        self.waited += max((ticks[-1] - ticks[0]) / CORES, np.diff(ticks).max())
        return results


def serial(inputs: Path, seed: int, shrink: int) -> Rows:
    """Find the share of a biobank's fit that is not shared among threads, by each method.

    The bound on the speed-up allows for uneven tasks, but not for Python's lock or for memory.
    """
    bed = cohort_file(50_000 // shrink, 500_000 // shrink, relatives=0.1)
    write_biobank_problem(inputs, bed, "gaussian", seed, 10_000 // shrink)
    problem, genotypes = dict(np.load(inputs)), open_genotypes(bed)
    people, weights = np.arange(genotypes.n_samples), problem["weightings"]
    training = TrainingSet(
        genotypes,
        np.arange(genotypes.n_variants),
        people,
        groups=np.unique(weights[:, 0], return_inverse=True)[1],
        validation=people % 5 == 0,
        trait=Trait("y", Kind.QUANTITATIVE, problem["traits"][:, 0]),
        covariates=problem["covariates"],
        weights=np.ones_like(weights),
    )
    fits: dict[str, Callable[[], object]] = {
        "lasso": partial(fit, **problem, n_lambdas=50),
        "spike-and-slab": partial(fit_spike_slab, training, SolverOptions(), stream(seed, "fit")),
    }
    return [{"method": method} | _time_tasks(run) for method, run in fits.items()]


def _time_tasks(run: Callable[[], object]) -> dict[str, Any]:
    with patch.object(threads, "Workers", return_value=(watch := _Stopwatch())):
        start = time.thread_time()
        run()
        total = time.thread_time() - start
    return {
        "cpu_s": total,
        "serial_share": 1 - watch.shared / total,
        f"speed_up_bound_{CORES}_cores": total / (total - watch.shared + watch.waited),
    }


COSTS = {"dosages": dosages, "long-range": long_range, "serial": serial}
