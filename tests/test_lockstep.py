"""Linear paths that start in lockstep: optimality on dense copies, and the hand-over."""

import numpy as np
import pytest

from crosspgs import lasso_grid, lasso_path
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.lasso import checkpoint, lockstep, sieve, solver
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.gram_space import GramSpace
from crosspgs.methods.lasso.problem import Problem
from twins import assess, random_calls, random_trait, write_genotypes


@pytest.fixture
def finished_apart(monkeypatch):
    """For each path that left the lockstep, how many λ it had by then."""
    counts, trace = [], solver.trace_path
    monkeypatch.setattr(
        solver, "trace_path", lambda *args: counts.append(len(args[-1].solutions)) or trace(*args)
    )
    return counts


@pytest.fixture
def cohort(tmp_path, rng):
    calls = random_calls(rng, 1500, 900, missing=0)
    weightings = np.where(np.arange(1500)[:, None] < 200, [1.0, 3, 9, 27], 1)
    genotypes = write_genotypes(tmp_path / "g.bed", calls)
    return genotypes, calls, random_trait(rng, calls, n_causal=100), weightings


def worst_violation(paths, calls, y, weightings, **options):
    pairs = zip(paths, weightings.T, strict=True)
    return max(assess(path, calls, y, weights=own, **options)[1].max() for path, own in pairs)


@pytest.mark.parametrize("seed", range(16))
def test_random_grids_meet_the_kkt_conditions(tmp_path, finished_apart, seed):
    rng = np.random.default_rng(seed)
    n, p, n_groups = rng.integers(300, 2000), rng.integers(20, 1200), seed % 3 + 1
    calls = random_calls(rng, n, p, missing=0)
    calls[:, rng.integers(p, size=p // 5)] = calls[:, rng.integers(p, size=p // 5)]
    calls[:, rng.integers(p)] = 2
    genotypes, groups = write_genotypes(tmp_path / "g.bed", calls), rng.integers(n_groups, size=n)
    weightings = rng.lognormal(0, 1.5, (n_groups, rng.integers(2, 7)))
    weightings[1:, 0] *= seed % 2  # The first weighting may leave groups out.
    traits = np.column_stack([random_trait(rng, calls) + seed * groups for _ in range(2)])
    options = {
        "covariates": rng.normal(size=(n, seed % 4)) * 10 + 50,
        "offset": rng.normal(size=n) * (seed % 5 == 0),
        "penalty_factors": rng.choice([0.5, 1, 3, np.inf], p) if seed % 4 == 3 else np.ones(p),
    }
    grid = lasso_grid(genotypes, traits, weightings[groups], n_lambdas=35, **options)
    assert not finished_apart
    for y, paths in zip(traits.T, grid, strict=True):
        assert worst_violation(paths, calls, y, weightings[groups], **options) < 4e-4
        alone = lasso_path(genotypes, y, weights=weightings[groups, -1], n_lambdas=35, **options)
        np.testing.assert_allclose(paths[-1].lambdas, alone.lambdas, rtol=1e-6)


@pytest.mark.parametrize("lambdas", [[0.01], [50, 20], [0.02, 9, 0.2, 0.02, 0.005, 1e-5]])
def test_any_given_lambdas_are_solved(cohort, lambdas):
    genotypes, calls, y, weightings = cohort
    [paths] = lasso_grid(genotypes, y, weightings, lambdas=lambdas)
    assert all(path.lambdas.tolist() == lambdas for path in paths)
    assert worst_violation(paths, calls, y, weightings) < 1e-3


def test_a_path_with_nearly_as_many_effects_as_people_ends(tmp_path, rng):
    calls, weightings = (
        random_calls(rng, 300, 900),
        np.c_[np.ones(300), np.arange(300) % 2 * 26 + 1],
    )
    y, genotypes = (
        random_trait(rng, calls, n_causal=100),
        write_genotypes(tmp_path / "g.bed", calls),
    )
    [paths] = lasso_grid(genotypes, y, weightings)
    assert paths[0].coef[:, -1].nnz > 200
    assert worst_violation(paths, calls, y, weightings) < 1e-3


def test_paths_that_outgrow_the_lockstep_are_finished_apart(cohort, monkeypatch, finished_apart):
    genotypes, calls, y, weightings = cohort
    monkeypatch.setattr(solver, "lockstep_room", lambda *_: (200, 1))
    [paths] = lasso_grid(genotypes, y, weightings, n_lambdas=50)
    assert len(finished_apart) == 4
    assert 0 < min(finished_apart) <= max(finished_apart) < 50
    assert [len(path.lambdas) for path in paths] == [50] * 4
    assert worst_violation(paths, calls, y, weightings) < 1e-3


def test_a_poor_forecast_costs_only_time(cohort, monkeypatch):
    genotypes, calls, y, weightings = cohort
    monkeypatch.setattr(lockstep, "_LIKELY", np.inf)
    monkeypatch.setattr(lockstep, "_NEAR", 1)
    [paths] = lasso_grid(genotypes, y, weightings, n_lambdas=40)
    assert [len(path.lambdas) for path in paths] == [40] * 4
    assert worst_violation(paths, calls, y, weightings) < 1e-3


def test_a_trait_that_the_covariates_explain_selects_nothing(cohort):
    genotypes, _, y, weightings = cohort
    [paths] = lasso_grid(genotypes, y, weightings, covariates=2 * y + 1)
    assert [(len(path.lambdas), path.coef.nnz) for path in paths] == [(1, 0)] * 4


@pytest.mark.parametrize("n_penalised", [0, 3])
def test_free_variants_may_leave_few_or_none_to_select(cohort, n_penalised):
    genotypes, calls, y, weightings = cohort
    factors, common = np.full(900, np.inf), np.flatnonzero(calls.std(axis=0) > 0.5)[::20]
    factors[common[:2]], factors[common[2:][:n_penalised]] = 0, 1
    [paths] = lasso_grid(genotypes, y, weightings, penalty_factors=factors, lambdas=[0.1, 0.001])
    assert paths[0].coef[:, -1].nnz == 2 + n_penalised
    assert worst_violation(paths, calls, y, weightings, penalty_factors=factors) < 1e-3


def test_threads_change_nothing(cohort):
    genotypes, _, y, weightings = cohort
    for traits in (y, np.c_[y, y[::-1]]):
        grids = [lasso_grid(genotypes, traits, weightings, threads=t, n_lambdas=40) for t in (1, 3)]
        np.testing.assert_array_equal(*(grid[-1][2].coef.toarray() for grid in grids))


def test_a_watcher_sees_each_lambda_once_and_can_end_its_path(cohort, tmp_path, monkeypatch):
    genotypes, _, y, weightings = cohort
    problem = Problem.checked((1500, 900), y, weightings, n_lambdas=45)
    matrix = GenotypeMatrix(genotypes, Layout(problem.samples, problem.groups()))
    monkeypatch.setattr(solver, "lockstep_room", lambda *_: (300, 1))
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    [whole] = lasso_grid(genotypes, y, weightings, n_lambdas=45)
    for _ in ("fresh", "resumed"):
        seen = [[] for _ in whole]
        watchers = [lambda stretch, own=own: own.extend(stretch.lambdas) for own in seen]
        watchers[0] = lambda stretch, own=seen[0]: own.extend(stretch.lambdas[:3]) or 3
        solver.Solver(matrix, problem, 10**9, tmp_path / "checkpoints").watch([watchers])
        for own, path, length in zip(seen, whole, (3, 45, 45, 45), strict=True):
            np.testing.assert_allclose(own, path.lambdas[:length], rtol=1e-6)


@pytest.mark.parametrize("max_axes", [3, sieve.MAX_AXES])
def test_the_sieve_clears_no_variant_that_is_past_its_penalty(cohort, rng, monkeypatch, max_axes):
    genotypes, calls, y, _ = cohort
    monkeypatch.setattr(sieve, "MAX_AXES", max_axes)
    groups, multipliers = 1 * (np.arange(1500) < 200), rng.random((5, 2))
    layout = Layout(np.arange(1500), groups)
    design = Design(GenotypeMatrix(genotypes, layout), np.empty((1500, 0)), np.ones(900))
    space = GramSpace(design, layout.spread(y[None])[0], multipliers)
    space.admit(used := rng.permutation(900)[:60])
    screen, weights = sieve.Sieve(space), multipliers[:, groups]
    for _ in range(4):
        effects = rng.normal(0, 0.05, (5, 60))
        left = y - effects @ calls[:, used].T
        left -= np.average(left, axis=1, weights=weights, keepdims=True)
        gradients, residuals = weights * left @ calls, space.residuals(np.arange(5), effects)
        np.testing.assert_allclose(residuals.gradients, gradients[:, used], atol=1e-3)
        lambdas = np.quantile(np.abs(gradients), 0.98, axis=1)
        pressure = np.abs(gradients / lambdas[:, None]).max(axis=0)
        suspects = screen.suspects(residuals, lambdas, known=used[:0])
        assert set(np.flatnonzero(pressure > 1)) <= set(suspects)
        assert max_axes == 3 or pressure[suspects].min() > 0.8
