"""Time one call, the first in its process, from the .bed to the finished paths."""

import pickle
import sys
import time
from pathlib import Path

import numpy as np

from crosspgs import lasso_grid, open_genotypes

problem = dict(np.load(sys.argv[1]))
start = time.perf_counter()
paths = lasso_grid(
    open_genotypes(str(problem["bed"])),
    problem["traits"],
    problem["weightings"],
    covariates=problem["covariates"],
    family=str(problem["family"]),
    threads=2,
    n_lambdas=int(sys.argv[3]),
)
seconds = time.perf_counter() - start
status = Path("/proc/self/status").read_text()
peak_kb = int(status.split("VmHWM:")[1].split()[0])
Path(sys.argv[2]).write_bytes(pickle.dumps((seconds, peak_kb / 1e6, paths)))
