"""The packed kernels, against dense numpy."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from crosspgs.core.threads import Workers
from crosspgs.linalg.gram import GramBlocks
from crosspgs.linalg.jit import CPU_FEATURES
from crosspgs.linalg.kernels import projected_gram
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.linalg.products import apply_effects, missing_per_person
from crosspgs.linalg.transposed import apply_dense
from twins import blurred, imputed, random_calls, write_genotypes


def random_panel(folder, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(10, 1500), rng.integers(2, 400)
    calls = random_calls(rng, n, p, missing=0.03 * (seed % 2))
    if seed % 3 == 2:  # From no dosages at a variant, to nothing else.
        calls = np.where(rng.random((n, p)) < rng.random(p) ** 2, blurred(rng, calls), calls)
    genotypes = write_genotypes(folder / ("g.pgen" if seed % 3 else "g.bed"), calls)
    samples = rng.permutation(n)[: rng.integers(6, n + 1)]
    variants = np.sort(rng.permutation(p)[: rng.integers(p // 2, p + 1)])
    groups = rng.permutation(len(samples)) % rng.integers(1, 4)
    options = {"workers": Workers(seed % 4 + 1), "memory": 0 if seed % 5 == 4 else 1 << 30}
    matrix = GenotypeMatrix(genotypes, Layout(samples, groups), variants, **options)
    return rng, matrix, calls[samples][:, variants], groups


@pytest.mark.parametrize("seed", range(18))
def test_products(tmp_path, seed):
    rng, matrix, calls, groups = random_panel(tmp_path, seed)
    x, layout = imputed(calls), matrix.layout
    columns, effects = rng.normal(size=(seed + 1, len(x))), rng.normal(size=(seed + 1, len(matrix)))
    np.testing.assert_allclose(matrix.correlate(layout.spread(columns)), columns @ x, atol=1e-6)
    np.testing.assert_allclose(matrix.combine(effects)[:, layout.slots], effects @ x.T, atol=1e-10)
    missing = missing_per_person(matrix.genotypes, layout.samples, matrix.variants, matrix.workers)
    np.testing.assert_array_equal(missing, np.isnan(calls).sum(axis=1))
    for group, span in enumerate(layout.spans):
        rounded, every = np.floor(x[groups == group] * 63 + 0.5) / 63, np.arange(len(matrix))
        np.testing.assert_allclose(matrix.gram(every, every, span), rounded.T @ rounded)
        np.testing.assert_allclose(matrix.sums[group], np.nansum(calls[groups == group], axis=0))


@pytest.mark.parametrize("seed", range(6))
def test_a_gram_matrix_with_covariates_projected_out(tmp_path, seed):
    rng, matrix, calls, groups = random_panel(tmp_path, seed)
    span, slots = matrix.layout.spans[0], matrix.layout.slots[groups == 0]
    x = np.floor(imputed(calls)[groups == 0] * 63 + 0.5) / 63
    digits, steps = np.zeros((6, span.stop), np.int8), rng.random(6) / 1000
    digits[:, slots] = rng.integers(-127, 128, (6, len(slots)))
    along = (steps[:, None] * digits[:, slots]).reshape(2, 3, -1).sum(axis=0) @ x
    out = np.empty((len(matrix), len(matrix)), np.float32)
    projected_gram(*matrix.load(np.arange(len(matrix))), 0, digits, steps, out)
    np.testing.assert_allclose(out, x.T @ x - along.T @ along, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("n", "p"), [(1, 5), (1030, 2100), (2500, 40)])
def test_dense_scores_of_everyone(tmp_path, rng, n, p):
    calls = random_calls(rng, n, p, missing=0.03)
    genotypes, variants = write_genotypes(tmp_path / "g.bed", calls), rng.integers(0, p, p)
    effects, if_missing, x = rng.normal(size=(5, p)), rng.normal(size=(3, p)), calls[:, variants].T
    for scores, gaps in (
        apply_dense(genotypes, variants, effects, if_missing, Workers(2)),
        apply_effects(genotypes, None, variants, effects, if_missing, Workers(2)),
    ):
        np.testing.assert_allclose(scores, effects @ np.nan_to_num(x), atol=1e-6 * p**0.5)
        np.testing.assert_allclose(gaps, if_missing @ np.isnan(x), atol=1e-10)


@pytest.mark.parametrize("dosages", [False, True])
def test_a_streamed_matrix_holds_a_changing_set(tmp_path, rng, dosages):
    calls = random_calls(rng, 600, 120, missing=0.02)
    calls = np.where(rng.random(calls.shape) < 0.2 * dosages, blurred(rng, calls), calls)
    genotypes, layout = write_genotypes(tmp_path / "g.pgen", calls), Layout(np.arange(600))
    matrix = GenotypeMatrix(genotypes, layout, memory=30_000 if dosages else 10_000)
    for _ in range(12):
        matrix.hold(wanted := rng.permutation(120)[: rng.integers(1, 90)])
        np.testing.assert_allclose(
            matrix.unpack(wanted)[:, layout.slots].T, imputed(calls)[:, wanted]
        )


@pytest.mark.parametrize("fill", [0, 0.3])
def test_every_dosage_unpacks_exactly_and_to_its_nearest_byte(tmp_path, rng, fill):
    dosages = rng.permutation(np.append(np.arange(32769) / 16384, [np.nan] * 31)).reshape(-1, 2)
    genotypes, layout = write_genotypes(tmp_path / "g.pgen", dosages), Layout(np.arange(16400))
    matrix, x = GenotypeMatrix(genotypes, layout, fills=np.full(2, fill)), dosages.T
    x[np.isnan(x)] = fill
    np.testing.assert_array_equal(matrix.unpack(np.arange(2))[:, layout.slots], x)
    as_bytes = matrix.unpack_stripes(np.arange(2), np.arange(0, layout.width, 256))
    np.testing.assert_array_equal(as_bytes[:, layout.slots], np.floor(63 * x + 0.5))


def test_mostly_whole_dosages_are_held_in_under_six_bits(tmp_path, rng):
    calls = random_calls(rng, 2048, 50)
    calls = np.where(rng.random(calls.shape) < 0.1, blurred(rng, calls), calls)
    genotypes = write_genotypes(tmp_path / "g.pgen", calls)
    matrix = GenotypeMatrix(genotypes, Layout(np.arange(2048)), memory=calls.size * 6 // 8)
    genotypes.read = None
    np.testing.assert_allclose(matrix.combine(np.ones((1, 50))).sum(), calls.sum())


@pytest.mark.parametrize("seed", range(6))
def test_scores_in_bytes_are_exact_for_the_effects_as_rounded(tmp_path, seed):
    rng, matrix, calls, _ = random_panel(tmp_path, seed)
    effects, scores = rng.normal(size=(seed + 1, len(matrix))), matrix.layout.zeros(seed + 1)
    rounded = matrix.combine_bytes(effects, np.arange(len(matrix)), scores, digits := seed % 4 + 1)
    x = np.floor(imputed(calls) * 63 + 0.5) / 63
    np.testing.assert_allclose(scores[:, matrix.layout.slots], rounded @ x.T, atol=1e-10)
    np.testing.assert_allclose(rounded, effects, atol=5 / 254**digits, rtol=0)


def test_the_largest_products_of_whole_calls_do_not_overflow(tmp_path):
    genotypes = write_genotypes(tmp_path / "g.bed", np.full((8192, 300), 2))
    matrix = GenotypeMatrix(genotypes, Layout(np.arange(8192)))
    assert (matrix.correlate(np.full((3, 8192), -127, np.int8)) == -254 * 8192).all()
    matrix.combine_bytes(np.ones((1, 300)), np.arange(300), scores := matrix.layout.zeros(1))
    np.testing.assert_allclose(scores, 600, rtol=1e-6)
    assert (matrix.gram(np.arange(7), np.arange(9), slice(0, 8192)) == 4 * 8192).all()


def test_gram_blocks_follow_a_changing_set(tmp_path):
    rng, matrix, x, groups = random_panel(tmp_path, 6)
    blocks = GramBlocks(matrix, matrix.layout.spread(np.ones((1, len(x)))))
    for _ in range(8):
        wanted = rng.permutation(len(matrix))[: rng.integers(1, len(matrix))]
        blocks.require(wanted)
        rows = blocks.locate(wanted)
        for group, gram in enumerate(blocks.gram):
            centred = x[groups == group][:, wanted] - x[groups == group][:, wanted].mean(axis=0)
            np.testing.assert_allclose(gram[np.ix_(rows, rows)], centred.T @ centred, atol=1e-3)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(
    ("name", "features"),
    [("x86-64", ""), ("haswell", "sse2 avx2 fma"), ("skylake-avx512", "sse2 avx2 fma avx512bw")],
)
def test_products_on_older_processors(tmp_path, name, features):
    if not CPU_FEATURES.issuperset(features.split()):
        pytest.skip("this processor is older still")
    features = ",".join(f"+{feature}" for feature in features.split())
    environment = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    cases = [f"{__file__}::test_products[{seed}]" for seed in (1, 5, 6)]
    cases.append(f"{__file__}::test_the_largest_products_of_whole_calls_do_not_overflow")
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 't'}", *cases]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
