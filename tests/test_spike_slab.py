"""The spike-and-slab model, on a cohort's people, on GWAS, and on both."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

import twins
from crosspgs.core.errors import NotEstimableError
from crosspgs.core.gwas import Annotations, Gwas, LdReference
from crosspgs.core.strategies import Sources
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.lasso.validated import fit_validated
from crosspgs.methods.sources import load_sources, save_sources
from crosspgs.methods.spike_slab import checkpoint, sampling
from crosspgs.methods.spike_slab.fitting import fit_gwas_alone, fit_spike_slab
from crosspgs.methods.spike_slab.gibbs import NULL
from crosspgs.methods.spike_slab.regions import Panel
from crosspgs.methods.spike_slab.visits import Draws, Slabs, Visit, visit_blocks

OPTIONS = SolverOptions(threads=1)
N_VARIANTS, SEGMENT = 1600, 200
COHORT, REFERENCE, TESTED, OUTSIDE = np.split(np.arange(9000), [600, 1000, 3000])


def fit(training, options=OPTIONS, **sources):
    return fit_spike_slab(training, options, np.random.default_rng(1), **sources)


def linked_calls(rng, n, p):
    """People × variants, whose LD fades with distance and ends with each segment."""
    hidden = rng.standard_normal((p, 2, n), np.float32)
    for j in np.flatnonzero(np.arange(p) % SEGMENT):
        hidden[j] = 0.95 * hidden[j - 1] + 0.312 * hidden[j]
    return (hidden > rng.uniform(-1, 1, (p, 1, 1))).sum(axis=1, dtype=np.int8).T


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    calls = linked_calls(np.random.default_rng(5), 9000, N_VARIANTS)
    genotypes = twins.write_genotypes(tmp_path_factory.mktemp("genome") / "g.bed", calls)
    return SimpleNamespace(genotypes=genotypes, x=(calls - calls.mean(axis=0)).astype(np.float32))


def trait(genome, rng, n_causal=40, h2=0.3, chances=None):
    causal = rng.choice(N_VARIANTS, n_causal, replace=False, p=chances)
    genetic = genome.x[:, causal] @ rng.normal(size=n_causal)
    genetic *= h2**0.5 / genetic.std()
    return genetic, genetic + (1 - h2) ** 0.5 * rng.normal(size=len(genetic))


def gwas_of(genome, y, label="EUR", people=OUTSIDE):
    x, own, variants = genome.x[people], y[people] - y[people].mean(), np.arange(N_VARIANTS)
    r = own.astype(np.float32) @ x / x.std(axis=0) / own.std() / len(own)
    reference = LdReference(genome.genotypes, REFERENCE, variants, np.ones(N_VARIANTS))
    z = r * np.sqrt(len(own) / (1 - r**2))
    return Gwas(label, variants, z.astype(float), np.full(N_VARIANTS, float(len(own))), reference)


def accuracy(genome, genetic, score):
    """The score's squared correlation with the genetic values of the test people."""
    values = genome.x[TESTED][:, score.variants] @ score.effects
    return np.corrcoef(values, genetic[TESTED])[0, 1] ** 2


def exact_posterior(x, y, prior):
    """Enumerate every variant's slab. Return the mean effects and the log marginal likelihood."""
    design, logs, means = np.block([[x[0], 0 * x[0]], [0 * x[1], x[1]]]), [], []
    for slabs in map(np.array, product(range(len(prior.widths) + 1), repeat=x.shape[2])):
        widths = np.append(0, prior.widths)[slabs] * prior.variant_widths
        odds = np.where(slabs, prior.odds[slabs - 1] * prior.variant_odds, 1)
        effects = np.kron(prior.covariance, np.diag(widths))
        covariance = design @ effects @ design.T + np.diag(np.repeat([1, 2], x.shape[1]))
        logs.append(np.log(odds).sum() + stats.multivariate_normal.logpdf(y, cov=covariance))
        means.append(effects @ design.T @ np.linalg.solve(covariance, y))
    return special.softmax(logs) @ means, special.logsumexp(logs)


def test_the_chains_find_the_exact_posterior_and_its_gradient(rng):
    x = rng.normal(size=(2, 20, 1)) + rng.normal(size=(2, 20, 3)) * [0.2, 0.3, 0.6]
    y = x[:, :, 0] * [[0.9], [0.5]] + rng.normal(size=(2, 20))
    prior = Slabs(
        widths=np.array([0.01, 0.1, 0.5]),
        odds=np.array([0.1, 0.05, 0.3]),
        variant_widths=np.array([0.7, 1.4, 1.0]),
        variant_odds=np.array([0.5, 2.0, 1.0]),
        covariance=np.array([[1, 0.5], [0.5, 0.7]]),
    )
    draws = Draws(
        effects=np.zeros((4, 2, 3), np.float32),
        slabs=np.full((4, 3), NULL, np.int8),
        drawn_sums=np.zeros((2, 2, 3), np.float32),
        mean_sums=np.zeros((2, 2, 3), np.float32),
        counts=np.zeros(3, np.int32),
        chances=np.zeros((3, 3), np.float32),
        slopes=np.zeros((3, 3), np.float32),
    )
    gradients = np.tile(np.einsum("gij,gi->gj", x, y), (4, 1, 1)).astype(np.float32, order="C")
    precisions, seeds = np.repeat([[1], [0.5]], 3, axis=1), rng.integers(0, 2**63, (1, 4), "u8")
    visit = Visit(np.arange(3), gradients, precisions, seeds, sweeps=30_000, learns=True)
    visit_blocks(visit, (x.mT @ x)[None].astype(np.float32), 0, prior, draws)
    means, likelihood = exact_posterior(x, y.ravel(), prior)
    for sums in (draws.drawn_sums, draws.mean_sums):
        np.testing.assert_allclose((sums.sum(0) / 4 / draws.counts).ravel(), means, atol=0.004)
    for slope, nudge in zip(draws.slopes.sum(1), ([1, 0, 0, 0], [0, 0.5, 0.5, 0]), strict=False):
        nudged = prior._replace(covariance=prior.covariance + 1e-5 * np.reshape(nudge, (2, 2)))
        change = exact_posterior(x, y.ravel(), nudged)[1] - likelihood
        assert slope == pytest.approx(change / 1e-5, abs=0.01)


@pytest.mark.parametrize(("binary", "dosages"), [(False, True), (True, False)])
def test_it_beats_the_lasso_on_the_right_scale(tmp_path, rng, binary, dosages):
    calls = twins.random_calls(rng, 5000, 500, missing=0.005)
    calls = twins.blurred(rng, calls) if dosages else calls
    genotypes, x = twins.write_genotypes(tmp_path / "g.pgen", calls), twins.imputed(calls)
    groups, age = np.repeat([0, 1, 2], [2990, 10, 2000]), rng.normal(size=5000)
    effects = 0.9 * rng.normal(size=60) + 0.4 * rng.normal(size=(3, 60))
    genetic = np.vecdot((x - x.mean(0))[:, rng.choice(500, 60, replace=False)], effects[groups])
    genetic *= 0.8 / genetic.std()
    y = genetic + 0.5 * age + groups / 4
    y = 1.0 * (y + rng.logistic(size=5000) > 1) if binary else y + rng.normal(size=5000)
    rows, tested = np.arange(4000), np.arange(4000, 5000)
    covariates = np.c_[age, groups == 1, groups == 2][rows]
    training = twins.training_set(genotypes, y[rows], groups[rows], covariates, binary=binary)
    found, [lasso] = fit(training), fit_validated(training, OPTIONS)
    early, ours, theirs = (
        x[tested][:, score.variants] @ score.effects
        for score in (found.before_refit[2], found.scores[2], lasso)
    )
    r = np.corrcoef(genetic[tested], [early, ours, theirs])[0, 1:]
    assert min(r[:2]) > r[2]
    assert np.polyfit(ours, genetic[tested], 1)[0] == pytest.approx(1, abs=0.25)
    assert found.facts["converged"]
    assert [row[:2] for row in found.correlations] == [(0, 2)]
    np.testing.assert_array_equal(found.scores[1].effects, found.scores[0].effects)


def test_an_infinitesimal_trait_is_predicted_as_well_as_by_gblup(genome, rng):
    genetic, y = trait(genome, rng, n_causal=N_VARIANTS, h2=0.4)
    x, own = genome.x[:2000:2].astype(float), y[:2000:2]
    ridge = 0.6 / 0.4 * x.var(axis=0).sum()
    effects = np.linalg.solve(x @ x.T + ridge * np.eye(len(x)), own - own.mean()) @ x
    gblup = SimpleNamespace(variants=np.arange(N_VARIANTS), effects=effects)
    found = fit(twins.training_set(genome.genotypes, y[:2000])[np.arange(0, 2000, 2)])
    assert accuracy(genome, genetic, found.scores[0]) > 0.97 * accuracy(genome, genetic, gblup)


def test_the_validation_set_plays_no_part_before_the_refit(genome, rng):
    y = trait(genome, rng)[1][COHORT]
    training = twins.training_set(genome.genotypes, y, COHORT % 2, rng.normal(size=(len(y), 2)))
    training = replace(training, variants=np.arange(400))
    other = replace(training.trait, values=np.where(training.validation, 50 - y, y))
    first, second = fit(training), fit(replace(training, trait=other))
    np.testing.assert_array_equal(first.before_refit[1].effects, second.before_refit[1].effects)
    assert not np.array_equal(first.scores[1].effects, second.scores[1].effects)
    whole = fit(replace(training, validation=np.zeros(len(y), bool)))
    np.testing.assert_array_equal(whole.before_refit[0].effects, whole.scores[0].effects)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make the genome large enough for steps of many blocks, and for some variants to be likely."""
    for name, value in {"BLOCK": 16, "LIKELY_BLOCK": 40, "_ALL_LIKELY": 300, "_STEPS": 8}.items():
        monkeypatch.setattr(sampling, name, value)
    monkeypatch.setattr("crosspgs.methods.spike_slab.people._SLOTS", 200)


@pytest.mark.usefixtures("small_blocks")
def test_threads_memory_and_interruptions_change_nothing(genome, rng, tmp_path, monkeypatch):
    y = trait(genome, rng)[1]
    training = twins.training_set(genome.genotypes, y[COHORT], COHORT % 2)
    training, gwas = replace(training, variants=np.arange(640)), [gwas_of(genome, y)]
    expected = fit(training, gwas=gwas)
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    rounds, do_round = [], sampling.Sampler._round

    def fail_once_each(sampler, number):
        rounds.append(number)
        if number in (2, 14, 22) and rounds.count(number) == 1:
            raise KeyboardInterrupt
        do_round(sampler, number)

    monkeypatch.setattr(sampling.Sampler, "_round", fail_once_each)
    for threads, memory_mb in ((1, 4000), (3, 1), (2, 4000)):
        with pytest.raises(KeyboardInterrupt):
            fit(training, SolverOptions(True, None, threads, memory_mb, tmp_path), gwas=gwas)
    found = fit(training, SolverOptions(threads=1, checkpoints=tmp_path), gwas=gwas)
    assert len(rounds) == len(set(rounds)) + 3
    np.testing.assert_array_equal(found.before_refit[1].effects, expected.before_refit[1].effects)
    np.testing.assert_array_equal(found.scores[1].effects, expected.scores[1].effects)
    assert (found.facts, found.correlations) == (expected.facts, expected.correlations)


@pytest.mark.usefixtures("small_blocks")
def test_ancestry_that_is_left_in_the_trait_does_not_unsettle_the_chains(tmp_path, rng):
    ancestry = rng.integers(0, 2, 1200)
    calls = rng.binomial(2, rng.uniform(0.1, 0.9, (2, 1000))[ancestry])
    genetic = 1.5 * ancestry + 0.3 * calls[:, ::100].sum(axis=1)
    y = (genetic + rng.normal(size=1200))[:800]
    [score] = fit(twins.training_set(twins.write_genotypes(tmp_path / "g.bed", calls), y)).scores
    assert np.std(genetic[800:] - calls[800:] @ score.effects) < 0.4 * genetic.std()


def test_each_pair_of_groups_has_an_interval_that_covers(genome, rng):
    groups, covered, widths = np.arange(3000) % 3, [], []
    for draw in range(12):
        truth = np.array([[0.95, 0.3, 0.4], [0.8, 0.8, 0.6], [1.0, 0.0, 0.0]][draw % 3])
        upper = np.zeros((3, 3))
        upper[np.triu_indices(3, 1)] = truth
        effects = rng.multivariate_normal(np.zeros(3), np.eye(3) + upper + upper.T, 120).T
        genetic = np.vecdot(genome.x[:3000, rng.choice(1000, 120, replace=False)], effects[groups])
        y = genetic / genetic.std() + rng.normal(size=3000)
        training = twins.training_set(genome.genotypes, y, groups)
        training = replace(training, variants=np.arange(1000), validation=groups < 0)
        _, _, _, low, high = np.transpose(fit(training).correlations)
        covered += list((low <= truth) & (truth <= high + 1e-9))
        widths += list(high - low)
    assert np.mean(covered) >= 0.88
    assert np.mean(widths) < 0.6


def test_a_trait_that_cannot_be_fitted_is_refused(genome):
    with pytest.raises(NotEstimableError, match="too few fitting people: 16"):
        fit(twins.training_set(genome.genotypes, np.arange(20.0)))
    with pytest.raises(NotEstimableError, match="the trait does not vary"):
        fit(twins.training_set(genome.genotypes, np.ones(100)))


def test_regions_end_where_ld_does(genome):
    panel = Panel(LdReference(genome.genotypes, REFERENCE, np.arange(1000), np.ones(1000)))
    assert [region.start for region in panel.regions()] == list(range(0, 1000, SEGMENT))


@pytest.fixture(scope="module")
def study(genome):
    genetic, y = trait(genome, np.random.default_rng(3))
    training, gwas = twins.training_set(genome.genotypes, y[COHORT]), gwas_of(genome, y)
    alone, joint = (fit(training, gwas=given) for given in ([], [gwas]))
    return SimpleNamespace(
        genetic=genetic, y=y, training=training, gwas=gwas, alone=alone, joint=joint
    )


def test_a_gwas_brings_most_of_what_its_people_would(genome, study):
    assert accuracy(genome, study.genetic, study.alone.scores[0]) < 0.75
    assert accuracy(genome, study.genetic, study.joint.scores[0]) > 0.85
    [row] = study.joint.correlations
    assert (row.group, row.other, study.joint.notes) == (0, "EUR", {})
    assert row.rho > 0.8


def test_a_signal_that_the_cohort_lacks_is_not_put_down_to_its_neighbours(genome, study, tmp_path):
    lacking = 700
    y = study.y + 0.5 * genome.x[:, lacking] * (np.arange(len(study.y)) >= OUTSIDE[0])
    calls = twins.read_matrix(genome.genotypes)
    calls[COHORT, lacking] = 0
    genotypes = twins.write_genotypes(tmp_path / "g.bed", calls)
    usable = np.delete(np.arange(N_VARIANTS), lacking)
    training, gwas = (
        replace(study.training, genotypes=genotypes, variants=usable),
        gwas_of(genome, y),
    )
    [whole], [cut] = (fit(training, gwas=[each]).scores for each in (gwas, gwas[usable]))
    assert lacking not in whole.variants
    ours, theirs = (np.abs(each.effects[lacking - 5 : lacking + 5]).sum() for each in (whole, cut))
    assert ours < theirs / 4


def test_one_wild_trait_value_does_no_harm(genome, study):
    y = np.where(COHORT == 7, 999, study.y[COHORT])
    found = fit(twins.training_set(genome.genotypes, y))
    ours, best = (accuracy(genome, study.genetic, each.scores[0]) for each in (found, study.alone))
    assert ours > 0.93 * best


def test_a_reversed_gwas_serves_as_well_and_is_reported(genome, study):
    found = fit(study.training, gwas=[replace(study.gwas, z=-study.gwas.z)])
    assert accuracy(genome, study.genetic, found.scores[0]) > 0.85
    assert "signs reversed" in found.notes["EUR"]


def test_cheap_chains_go_on_until_they_agree_closely(study):
    assert study.alone.facts["chain_error"] <= sampling.MAX_ERROR / 10


def test_a_fold_takes_the_ld_that_was_prepared_for_all(study, tmp_path, monkeypatch):
    save_sources(Sources(gwas=[study.gwas]), tmp_path / "sources", threads=1)
    monkeypatch.delattr(checkpoint, "whiten")
    prepared = load_sources(tmp_path / "sources", [study.gwas.ld.genotypes])
    found = fit(study.training, gwas=prepared.gwas)
    np.testing.assert_array_equal(found.scores[0].effects, study.joint.scores[0].effects)


@pytest.mark.parametrize(("h2", "note"), [(1e-9, "than chance"), (0.3, "seem unrelated")])
def test_a_useless_gwas_costs_nothing_and_is_reported(genome, study, rng, h2, note):
    useless = gwas_of(genome, trait(genome, rng, h2=h2)[1], "AFR")
    for others, expected in (([], study.alone), ([study.gwas], study.joint)):
        found = fit(study.training, gwas=[useless, *others])
        np.testing.assert_array_equal(found.scores[0].effects, expected.scores[0].effects)
        assert list(found.notes) == ["AFR"]
        assert note in found.notes["AFR"]


def test_uneven_sample_sizes_gaps_and_a_reference_in_other_alleles(genome, study, rng, tmp_path):
    half, fewer = gwas_of(genome, study.y, people=OUTSIDE[::2]), rng.random(N_VARIANTS) < 0.5
    z, n = (np.where(fewer, getattr(half, name), getattr(study.gwas, name)) for name in "zn")
    calls, signs = twins.read_matrix(genome.genotypes)[REFERENCE], rng.choice([-1, 1], N_VARIANTS)
    swapped = twins.write_genotypes(tmp_path / "ld.bed", (1 + signs * (calls - 1))[:, ::-1])
    rows = np.arange(N_VARIANTS)[::-1]
    reference = LdReference(swapped, np.arange(len(REFERENCE)), rows, signs)
    gwas = replace(study.gwas, z=z, n=n, ld=reference)[rng.random(N_VARIANTS) < 0.9]
    found, clean = fit(study.training, gwas=[gwas]), study.joint
    ours, best = (accuracy(genome, study.genetic, each.scores[0]) for each in (found, clean))
    assert ours > 0.92 * best


def test_gwas_alone_give_scores_in_sds_of_the_trait(genome, study, rng):
    halves = [gwas_of(genome, study.y, label, OUTSIDE[k::2]) for k, label in enumerate("AB")]
    halves[1] = halves[1][halves[1].variants % 10 > 0]
    found = fit_gwas_alone(genome.genotypes, np.arange(N_VARIANTS), halves, OPTIONS, rng)
    for score in found.scores:
        assert accuracy(genome, study.genetic, score) > 0.82
        slope = np.polyfit(genome.x[:, score.variants] @ score.effects, study.genetic, 1)[0]
        assert slope == pytest.approx(1, abs=0.15)
        means = twins.read_matrix(genome.genotypes)[REFERENCE].mean(axis=0)
        np.testing.assert_allclose(score.means, means)
    assert found.facts["rho"] > 0.85


def test_a_gwas_of_one_variant_gives_its_effect(genome, study, rng):
    gwas = study.gwas[np.abs(study.gwas.z).argmax()[None]]
    [score] = fit_gwas_alone(genome.genotypes, np.arange(N_VARIANTS), [gwas], OPTIONS, rng).scores
    slope = np.polyfit(genome.x[OUTSIDE, gwas.variants[0]], study.y[OUTSIDE], 1)[0]
    assert score.effects == pytest.approx([slope], rel=0.15)


def test_annotations_are_learnt_and_help(genome, rng):
    values = (rng.random((N_VARIANTS, 3)) < [0.05, 0.3, 0]).astype(np.float32)
    chances = np.where(values[:, 0], 0.7 / values[:, 0].sum(), 0.3 / (1 - values[:, 0]).sum())
    genetic, y = trait(genome, rng, n_causal=60, h2=0.5, chances=chances / chances.sum(dtype=float))
    training = twins.training_set(genome.genotypes, y[:1000])
    annotations = Annotations(np.array(["coding", "random", "empty"]), values * [1, 500, 1])
    plain, found = fit(training), fit(training, annotations=annotations)
    coding, random, empty = found.enrichments
    assert 2 < coding.low < 12 < coding.high
    assert random.low < 1 < random.high
    assert np.isnan(empty.enrichment)
    before, after = (accuracy(genome, genetic, each.scores[0]) for each in (plain, found))
    assert after > 1.02 * before
