"""Compile the kernels on a toy problem, so that parallel jobs do not each wait for them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.ancestry.building import Reference, build_map
from crosspgs.ancestry.projection import project
from crosspgs.genotypes.bed import encode_calls, write_bed
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.lasso.api import lasso_path
from crosspgs.lasso.route import Route
from crosspgs.lasso.validated import Training
from crosspgs.sparse_bayes.fitting import fit_spike_slab


def warm_up() -> None:
    """Fit and project a cohort that is just large enough to reach every hard-call kernel."""
    rng, n, p = np.random.default_rng(0), 1200, 3000
    variants = pd.DataFrame(
        {"chrom": 1, "id": ".", "pos": 10**4 * np.arange(1, p + 1), "alt": "A", "ref": "C"}
    )
    calls, y = (
        rng.choice(np.arange(4, dtype=np.int8), (p, n), p=[0.4, 0.4, 0.199, 0.001]),
        rng.integers(0, 2, n),
    )
    with tempfile.TemporaryDirectory() as folder:
        write_bed(Path(folder, "toy.bed"), [encode_calls(calls)], variants, map(str, range(n)))
        genotypes, people = open_genotypes(Path(folder, "toy.bed")), np.arange(n)
        lasso_path(genotypes, y, family="binomial", n_lambdas=50)
        training = Training(
            people, people % 2, people < 0, y[:, None], np.empty((n, 0)), np.ones((n, 1))
        )
        fit_spike_slab(genotypes, training, np.arange(300), Route(), rng)
        genotypes.samples.assign(group=y).to_csv(labels := Path(folder, "labels.csv"), index=False)
        project(build_map(Reference(genotypes, "unknown", labels, "group"), n_pcs=2), genotypes)


if __name__ == "__main__":
    warm_up()
