"""Slow, plainly right versions of the fast routines, and small cohorts to try them on."""

import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pgenlib
from click.testing import CliRunner
from scipy.special import expit

from crosspgs import open_genotypes
from crosspgs.cli import main
from crosspgs.core.cohort import People, TrainingSet
from crosspgs.core.traits import Kind, Trait
from crosspgs.methods.lasso.problem import Problem
from crosspgs.methods.lasso.reference import reference_path, reference_python


def random_calls(rng, n, p, missing=0.0):
    """People × variants with strong LD, duplicates, rare and constant variants; NaN is missing."""
    frequencies = rng.choice([0.01, 0.05, 0.3, 0.5, 0.97], p)
    haplotypes = rng.random((2, n, p)) < frequencies
    for j in range(1, p):
        if (redrawn := rng.choice([0.0, 0.01, 0.2, 1.0, 1.0])) < 1:
            copied = rng.random((2, n)) >= redrawn
            haplotypes[:, :, j] = np.where(copied, haplotypes[:, :, j - 1], haplotypes[:, :, j])
    calls = haplotypes.sum(axis=0).astype(float)
    calls[:, p // 2] = 0
    calls[rng.random((n, p)) < missing] = np.nan
    return calls


def write_genotypes(path, calls, chroms="1", ids=None, info=None):
    """Write a .bed bit by bit, or a .pgen through pgenlib, and open it."""
    n, p = calls.shape
    ids = [f"id{i}" for i in range(n)] if ids is None else ids
    names = {"#CHROM": chroms, "ID": [f"rs{j}" for j in range(p)], "CM": 0}
    variants = pd.DataFrame({**names, "POS": 1000 * np.arange(1, p + 1), "ALT": "G", "REF": "A"})
    if path.suffix == ".bed":
        codes = np.select([calls == 2, calls == 1, calls == 0], [0, 2, 3], 1).T
        codes = np.pad(codes, ((0, 0), (0, -n % 4))).reshape(p, -1, 4)
        path.write_bytes(b"\x6c\x1b\x01" + (codes @ [1, 4, 16, 64]).astype(np.uint8).tobytes())
        variants.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
        path.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in ids))
        return open_genotypes(path)
    values = np.ascontiguousarray(np.nan_to_num(calls, nan=-9).T)
    dosages = bool((values % 1).any())
    with pgenlib.PgenWriter(bytes(path), n, variant_ct=p, dosage_present=dosages) as writer:
        for row in values:
            writer.append_dosages(row) if dosages else writer.append_biallelic(row.astype(np.int8))
    variants = variants[["#CHROM", "POS", "ID", "REF", "ALT"]]
    variants = variants if info is None else variants.assign(INFO=[f"AF=0.1;R2={r}" for r in info])
    variants.to_csv(path.with_suffix(".pvar"), sep="\t", index=False)
    path.with_suffix(".psam").write_text("#IID\n" + "".join(f"{name}\n" for name in ids))
    return open_genotypes(path)


def people(groups, names=("EUR", "AFR"), **fields):
    """A file's first people, unrelated, with no covariates or PCs unless given."""
    n, nothing = len(groups), np.empty((len(groups), 0))
    plain = People(
        samples=np.arange(n),
        groups=np.asarray(groups, int),
        group_names=np.array(names),
        user_covariates=nothing,
        user_covariate_names=np.array([], str),
        pcs=nothing,
        age=np.full(n, np.nan),
        sex=np.full(n, np.nan),
        families=np.arange(n),
        markers=np.empty(0, int),
        n_minorities=len(names) - 1,
    )
    return replace(plain, **fields)


def training_set(genotypes, y, groups=None, covariates=None, weights=None, binary=False, every=5):
    """The file's first people, of whom one in `every` is in the validation set."""
    people = np.arange(len(y))
    return TrainingSet(
        genotypes,
        variants=np.arange(genotypes.n_variants),
        samples=people,
        groups=0 * people if groups is None else groups,
        validation=people % every == 0,
        trait=Trait("y", Kind.BINARY if binary else Kind.QUANTITATIVE, y),
        covariates=np.empty((len(y), 0)) if covariates is None else covariates,
        weights=np.ones((len(y), 1)) if weights is None else weights,
    )


def blurred(rng, calls):
    """Turn calls into dosages that plink2 can store exactly."""
    return np.round(np.clip(calls + rng.normal(0, 0.1, calls.shape), 0, 2) * 16384) / 16384


def imputed(calls):
    called = np.maximum(np.isfinite(calls).sum(axis=0), 1)
    return np.where(np.isnan(calls), np.nansum(calls, axis=0) / called, calls)


def random_trait(rng, calls, binary=False, n_causal=10):
    genetic = imputed(calls)[:, rng.choice(calls.shape[1], n_causal)] @ rng.normal(size=n_causal)
    y = (genetic - genetic.mean()) / (genetic.std() + 1e-9) + rng.normal(size=len(calls))
    return (y > np.quantile(y, 0.7)).astype(float) if binary else y


def assess(
    path, calls, y, covariates=None, weights=None, offset=0, penalty_factors=1, family="gaussian"
):
    """Return each λ's objective, and its largest KKT violation as a share of λ."""
    x, beta = imputed(calls), path.coef.toarray()
    z = np.empty((len(y), 0)) if covariates is None else covariates
    w = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    eta = (x @ beta + z @ path.covariate_coef.T + path.intercept).T + offset
    binary = family == "binomial"
    loss = np.logaddexp(0, eta) - y * eta if binary else (y - eta) ** 2 / 2
    residuals = w * (y - (expit(eta) if binary else eta))
    penalties = np.outer(path.lambdas, np.minimum(penalty_factors, 1e100) * np.ones(x.shape[1]))
    gradients, beta = residuals @ x, beta.T
    excess = np.where(
        beta == 0, abs(gradients) - penalties, abs(gradients - penalties * np.sign(beta))
    )
    fixed = np.c_[np.ones(len(y)), (z - z.mean(axis=0)) / np.maximum(z.std(axis=0), 1e-9)]
    worst = np.maximum(excess.max(axis=1), abs(residuals @ fixed).max(axis=1))
    return loss @ w + (penalties * abs(beta)).sum(axis=1), worst / path.lambdas


def read_matrix(genotypes):
    """Return people × variants as the file has them, with NaN for missing."""
    source, rows = genotypes.read(np.arange(genotypes.n_variants))
    if genotypes.has_dosages:
        return np.where(source[rows] == 49152, np.nan, source[rows] / 16384).T
    codes = (source[rows][:, :, None] >> np.array([0, 2, 4, 6], np.uint8) & 3).reshape(
        len(rows), -1
    )
    return np.array([2, np.nan, 1, 0])[codes[:, : genotypes.n_samples]].T


def plink2(*arguments, program="plink2"):
    command = [program, *map(str, arguments), "--threads", "1", "--memory", "1000"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def glum_path(genotypes, y, weights=None, **options):
    """Return glum's solution at each λ."""
    problem = Problem.checked((genotypes.n_samples, genotypes.n_variants), y, weights, **options)
    solutions = []
    reference_path(reference_python(), genotypes, problem, 0, 0, solutions.append)
    return solutions


def crosspgs(*arguments):
    """Run a command in this process, and return what it printed."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def copy_of(prefix, out, people=slice(None), variants=slice(None), change=None):
    """Copy part of a .bed fileset. `change(calls, bim)` may edit both in place."""
    calls = read_matrix(open_genotypes(prefix))[people][:, variants]
    options = {"sep": r"\s+", "header": None, "dtype": str}
    bim = pd.read_csv(f"{prefix}.bim", **options).iloc[variants].reset_index(drop=True)
    if change:
        change(calls, bim)
    write_genotypes(
        out, calls, ids=pd.read_csv(f"{prefix}.fam", **options)[1].iloc[people].tolist()
    )
    bim.to_csv(out.with_suffix(".bim"), sep="\t", header=False, index=False)
    return open_genotypes(out)


def swap_alleles(calls, bim, chosen):
    calls[:, chosen] = 2 - calls[:, chosen]
    bim.loc[chosen, [4, 5]] = bim.loc[chosen, [5, 4]].to_numpy()


def flip_strands(bim, chosen):
    bim.loc[chosen, [4, 5]] = bim.loc[chosen, [4, 5]].map(
        dict(zip("ACGT", "TGCA", strict=True)).get
    )
