"""Time one call, the first in its process, from the genotype file to the finished paths."""

import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crosspgs import lasso_grid, open_genotypes
from timing import ENVIRONMENT


class Timed(NamedTuple):
    """A call's `paths[t][k]`, and what it cost."""

    seconds: float
    peak_gb: float
    paths: list[list[Any]]


def time_fit(inputs: Path, **options: Any) -> Timed:
    """Fit a problem in a process of its own, with `options` in place of its arguments."""
    exchange = inputs.with_suffix(".pickle")
    exchange.write_bytes(pickle.dumps(dict(np.load(inputs)) | options))
    subprocess.run([sys.executable, __file__, exchange], check=True, env=ENVIRONMENT)
    return Timed(*pickle.loads(exchange.read_bytes()))


def fit(bed: Path, family: str, threads: int = 2, **arguments: Any) -> list[list[Any]]:
    """Fit the problem that `save_problem` stored."""
    return lasso_grid(open_genotypes(str(bed)), family=str(family), threads=threads, **arguments)


if __name__ == "__main__":
    problem = pickle.loads(Path(sys.argv[1]).read_bytes())
    start = time.perf_counter()
    paths = fit(**problem)
    seconds = time.perf_counter() - start
    peak_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    Path(sys.argv[1]).write_bytes(pickle.dumps((seconds, peak_kb / 1e6, paths)))
