"""Compile the kernels on a toy problem, so that parallel jobs do not each wait for them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.ancestry.building import Reference, build_map
from crosspgs.ancestry.projection import project
from crosspgs.core.cohort import TrainingSet
from crosspgs.core.gwas import Gwas, LdReference
from crosspgs.core.threads import SERIAL
from crosspgs.core.traits import Kind, Trait
from crosspgs.io.genotypes.bed import encode_calls, write_bed
from crosspgs.io.genotypes.opening import open_genotypes
from crosspgs.linalg.products import missing_per_person
from crosspgs.methods.association.clumping import clump
from crosspgs.methods.lasso.api import lasso_grid, lasso_path
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.spike_slab.fitting import fit_spike_slab
from crosspgs.qc.relatedness import SECOND_DEGREE, read_fingerprints


def warm_up() -> None:
    """Check, fit and project a cohort that is just large enough to reach every hard-call kernel."""
    rng, n, p = np.random.default_rng(0), 1200, 3000
    variants = pd.DataFrame(
        {"chrom": 1, "id": ".", "pos": 10**4 * np.arange(1, p + 1), "alt": "A", "ref": "C"}
    )
    calls, y = (
        rng.choice(np.arange(4, dtype=np.int8), (p, n), p=[0.4, 0.4, 0.199, 0.001]),
        rng.integers(0, 2, n),
    )
    calls[:300] %= 3  # Complete calls have kernels of their own.
    with tempfile.TemporaryDirectory() as folder:
        write_bed(Path(folder, "toy.bed"), [encode_calls(calls)], variants, map(str, range(n)))
        genotypes, people = open_genotypes(Path(folder, "toy.bed")), np.arange(n)
        missing_per_person(genotypes, people, rows := np.arange(300))
        read_fingerprints(genotypes, people, np.arange(p)).pairs(SECOND_DEGREE, SERIAL)
        clump(genotypes, people, rows, rng.random(len(rows)))
        lasso_path(genotypes, y, family="binomial", n_lambdas=50)
        complete = np.where(np.arange(p) < 300, 1, np.inf)
        lasso_grid(genotypes, y, np.ones((n, 2)), penalty_factors=complete, n_lambdas=10)
        training = TrainingSet(
            genotypes,
            variants=rows,
            samples=people,
            groups=people % 2,
            validation=people % 5 == 0,
            trait=Trait("toy", Kind.QUANTITATIVE, y.astype(float)),
            covariates=np.empty((n, 0)),
            weights=np.ones((n, 1)),
        )
        reference = LdReference(genotypes, people, rows, signs=np.ones(len(rows)))
        gwas = Gwas("toy", rows, rng.normal(0, 3, len(rows)), np.full(len(rows), 1e4), reference)
        fit_spike_slab(training, SolverOptions(), rng, gwas=[gwas])
        genotypes.samples.assign(group=y).to_csv(labels := Path(folder, "labels.csv"), index=False)
        project(build_map(Reference(genotypes, "unknown", labels, "group"), n_pcs=2), genotypes)


if __name__ == "__main__":
    warm_up()
