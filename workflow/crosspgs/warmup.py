"""Compile the kernels on a toy problem, so that parallel jobs do not each wait for them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.genotypes.bed import encode_calls, write_bed
from crosspgs.genotypes.layout import Layout
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.genotypes.panel import Panel
from crosspgs.lasso.api import lasso_path


def warm_up() -> None:
    """Fit a logistic path whose working set is large enough to reach every kernel."""
    rng, n, p = np.random.default_rng(0), 1200, 3000
    variants = pd.DataFrame({"chrom": 1, "id": ".", "pos": range(p), "alt": "A", "ref": "C"})
    calls = encode_calls(rng.integers(0, 3, (p, n), np.int8))
    with tempfile.TemporaryDirectory() as folder:
        write_bed(Path(folder, "toy.bed"), [calls], variants, map(str, range(n)))
        genotypes = open_genotypes(Path(folder, "toy.bed"))
        lasso_path(genotypes, rng.integers(0, 2, n), family="binomial", n_lambdas=50)
        Panel(genotypes, Layout(np.arange(n))).missing_per_person()


if __name__ == "__main__":
    warm_up()
