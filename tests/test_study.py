"""The cohort study's splits, training sets and fits."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest
from statsmodels.api import OLS, PHReg, add_constant

import twins
from biobanks import World
from crosspgs.core.cohort import People
from crosspgs.core.strategies import Sources
from crosspgs.core.traits import Kind, Trait
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.summary_statistics import read_summary
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.lasso.validated import fit_traits
from crosspgs.papers.lehmann.matching import match_people
from crosspgs.papers.lehmann.recommending import compare_strategies
from crosspgs.papers.lehmann.reweighting import Fitter
from crosspgs.papers.lehmann.tables import TraitTables
from crosspgs.papers.lehmann.training_sets import Compositions
from crosspgs.papers.naret.discovery import BaseCohort
from crosspgs.qc.folds import split_people
from crosspgs.qc.training import Fold
from crosspgs.qc.variants import Variants
from crosspgs.stats.weighting import effective_size, importance_weights
from twins import imputed, random_calls, random_trait, write_genotypes

N, P = 1500, 240


@pytest.fixture
def people(rng):
    groups = rng.permutation(np.repeat([0, 1, 2], [1300, 100, 100]))
    age, sex = rng.integers(40, 70, N).astype(float), rng.integers(0, 2, N).astype(float)
    return twins.people(
        groups,
        ["EUR", "AFR", "EAS"],
        user_covariates=np.c_[age, sex],
        user_covariate_names=np.array(["age", "sex"]),
        age=age,
        sex=sex,
        markers=np.arange(P),
    )


@pytest.fixture
def calls(rng):
    return random_calls(rng, N, P, missing=0.005)


@pytest.fixture
def study(tmp_path, calls, people):
    frequencies = np.array([np.nanmean(calls[people.groups == g], axis=0) / 2 for g in range(3)])
    maf = np.minimum(frequencies, 1 - frequencies)
    usable, chromosomes = np.maximum(maf, maf[0]) >= 0.01, np.repeat([1, 2], P // 2)
    variants = Variants(maf, usable, chromosomes, np.ones(P, bool))
    return Study(write_genotypes(tmp_path / "g.bed", calls), variants, people)


@dataclass
class Study:
    """The jobs of a study, in one process."""

    genotypes: Genotypes
    variants: Variants
    people: People
    per_chromosome: bool = False

    def split(self, y, kind="quantitative", times=None, n_folds=5, **options):
        trait = Trait("y", Kind(kind), np.asarray(y, float), times)
        return split_people(self.people, trait, n_folds=n_folds, seed=1, **options)

    def run(self, split, composition, fold=1, minorities=(1,), **more):
        fold, options = Fold.of(self.people, split, fold, 1), SolverOptions(threads=1)
        fitter = Fitter(self.genotypes, self.variants, fold, options, self.per_chromosome)
        return fitter.run(
            composition=composition, minorities=list(minorities), gammas=[0, 1], **more
        )

    def everything(self, split, fold=1):
        minorities = self.people.minorities
        papers = self.run(split, "majority", fold, minorities) if minorities else []
        for minority, composition in product(minorities, ("minority", "dual")):
            papers += self.run(split, composition, fold, [minority])
        cohort = self.variants.cohort(self.genotypes, self.people)
        fold, options = Fold.of(self.people, split, fold, 1), SolverOptions(threads=1)
        return [*papers, *compare_strategies(cohort, fold, papers, Sources(), options)]

    def tables(self, split, scores=None):
        if scores is None:
            scores = [each for fold in split.test_folds for each in self.everything(split, fold)]
        return TraitTables(self.people, split, 1).tables(scores)


def test_folds_are_even_within_groups_and_case_status(study, people, rng):
    y = np.where(rng.random(N) < 0.1, np.nan, rng.random(N) < 0.2)
    split = study.split(y, "binary")
    assert ((split.folds == 0) == np.isnan(y)).all()
    for group, status in np.ndindex(3, 2):
        stratum = (people.groups == group) & (y == status)
        assert np.ptp(np.bincount(split.folds[stratum], minlength=6)[1:]) <= 1
        assert abs(split.validation[1, stratum].sum() - (split.folds[stratum] != 1).sum() / 5) <= 1
    assert not (split.training[1:] & (split.folds == np.c_[1:6])).any()
    assert (split.validation <= split.training).all()


@pytest.mark.parametrize("given", [False, True])
def test_no_family_is_on_both_sides_of_any_split(study, people, rng, given):
    families = rng.integers(0, 700, N)
    study.people = replace(people, families=families)
    split = study.split(rng.normal(size=N), given_folds=rng.integers(0, 6, N) if given else None)
    for fold in split.test_folds:
        training, validation = split.training[fold], split.validation[fold]
        assert not set(families[training]) & set(families[split.folds == fold])
        assert not set(families[training & ~validation]) & set(families[validation])
        assert validation.sum() == pytest.approx(training.sum() / 5, rel=0.1)
        assert given or training.sum() == pytest.approx(0.8 * N, rel=0.02)


def test_matching_is_exact_on_sex_and_near_on_age(rng):
    age, sex = rng.integers(40, 70, 5000).astype(float), rng.integers(0, 2, 5000).astype(float)
    age[:50] = rng.integers(42, 55, 50)
    chosen = match_people(np.arange(50), np.arange(50, 5000), age, sex, 9, rng)
    assert len(set(chosen)) == 450
    assert sex[chosen].sum() == 9 * sex[:50].sum()
    assert np.abs(np.sort(age[chosen]) - np.sort(np.repeat(age[:50], 9))).max() <= 1


def test_training_sets_avoid_the_test_fold_and_nest(study, people, rng):
    split = study.split(rng.normal(size=N))
    sets = Compositions(Fold.of(people, split, 2, 1))
    dual, series = sets.members("dual"), sets.size_series()
    assert np.bincount(people.groups[dual]).tolist() == [720, 80]
    assert split.validation[2, dual].sum() == 160
    for members in [*map(sets.members, ("majority", "minority", "dual_all")), *series.values()]:
        assert not (split.folds[members] == 2).any()
    for varied, step in (("minority", 16), ("majority", 144)):
        for fifths in range(5):
            assert set(series[varied, fifths]) < set(series[varied, fifths + 1])
            assert abs(len(series[varied, fifths]) - (800 - step * (5 - fifths))) <= 1


def test_a_step_of_the_size_series_is_the_same_in_a_job_of_its_own(study, calls, rng):
    split = study.split(random_trait(rng, calls))
    whole, [alone] = (study.run(split, "size_series", steps=steps) for steps in (None, [9]))
    assert (len(whole), alone.label) == (12, whole[9].label)
    np.testing.assert_array_equal(alone.values, whole[9].values)


def test_weights_follow_equation_9():
    weights = importance_weights(np.repeat([0, 1], [90, 10]), np.array([0, 0.5, 1]))
    np.testing.assert_allclose(weights[-1] / weights[0], [1, 3, 9])
    np.testing.assert_allclose(weights.mean(axis=0), 1)
    np.testing.assert_allclose(effective_size(weights)[[0, 2]], [100, 36])


def survival(rng, calls):
    times = rng.exponential(np.exp(-random_trait(rng, calls) / 2))
    return {"y": times < 1, "kind": "time_to_event", "times": np.minimum(times, 1)}


@pytest.mark.parametrize("kind", ["transformed", "binary", "time_to_event"])
def test_the_test_folds_trait_values_reach_no_fit(study, calls, rng, kind):
    if kind == "transformed":
        split = study.split(random_trait(rng, calls), transform=["sex_residual", "inverse_normal"])
    elif kind == "binary":
        split = study.split(random_trait(rng, calls, binary=True), kind)
    else:
        split = study.split(**survival(rng, calls))
    tested = split.folds == 1
    spoilt = replace(split, values=np.where(tested, 1 - split.values, split.values))
    if len(split.times):
        spoilt = replace(spoilt, times=np.where(tested, 0.01, split.times))
    both = [study.everything(each) + study.run(each, "size_series") for each in (split, spoilt)]
    assert sum(each.strategy == "recommended" and each.values.any() for each in both[0]) == 3
    for honest, other in zip(*both, strict=True):
        np.testing.assert_array_equal(honest.values, other.values)


def test_a_real_trait_is_predicted_and_a_permuted_one_has_no_winner(study, calls, rng):
    y = random_trait(rng, calls)
    for trait, real in ((y, True), (rng.permutation(y), False)):
        tables = study.tables(study.split(trait, n_folds=2))
        answers = tables["recommendations"]
        assert sorted(answers["group"]) == ["AFR", "EAS", "EUR"]
        assert ((answers["low"] > 0) == real).all()
        assert real or not answers["winner"].any()
        assert tables["stack"]["share"].min() >= 0


def test_a_transform_takes_effect_in_the_fits_and_the_tests(study, calls, rng):
    y = random_trait(rng, calls)

    def accuracy(values, **options):
        split = study.split(values, n_folds=2, **options)
        scores = [each for fold in (1, 2) for each in study.run(split, "majority", fold)]
        return study.tables(split, scores)["accuracy"]["accuracy"][1]

    assert accuracy(np.exp(3 * y)) < 0.1
    assert accuracy(np.exp(3 * y), transform=["inverse_normal"]) == pytest.approx(
        accuracy(y), abs=0.02
    )


def test_a_time_to_event_gets_the_hazard_ratio_of_statsmodels(study, people, calls, rng):
    split = study.split(**survival(rng, calls), n_folds=1, given_folds=rng.integers(0, 2, N))
    [score] = study.run(split, "majority")
    row = study.tables(split, [score])["accuracy"].query("test_group == 'EUR'").iloc[0]
    inside = people.groups[score.people] == 0
    tested, covariates = score.people[inside], people.covariates[score.people[inside]]
    added = OLS(score.values[0, inside], add_constant(covariates)).fit().resid
    columns = np.c_[covariates, added / added.std()]
    theirs = PHReg(split.times[tested], columns, split.values[tested]).fit()
    assert row["hazard_ratio_per_sd"] == pytest.approx(np.exp(theirs.params[-1]), rel=1e-4)
    assert row["hazard_ratio_per_sd"] > 1.3
    assert row["c_index_with_score"] > row["c_index_covariates"] + 0.05


def test_one_majority_fit_serves_each_minority_as_its_own_would(study, calls, rng):
    split = study.split(random_trait(rng, calls))
    together = study.run(split, "majority", minorities=(1, 2))
    for minority, shared in enumerate(together, 1):
        [own] = study.run(split, "majority", minorities=(minority,))
        np.testing.assert_allclose(shared.values, own.values, atol=2e-3)


@pytest.mark.parametrize("per_chromosome", [False, True])
def test_scores_predict_and_their_parts_add_up(study, calls, rng, per_chromosome):
    split, study.per_chromosome = study.split(random_trait(rng, calls)), per_chromosome
    scores = [each for fold in split.test_folds for each in study.run(split, "dual", fold)]
    for each in scores:
        np.testing.assert_allclose(each.values[1:5].sum(axis=0), each.values[0], atol=1e-9)
        np.testing.assert_allclose(each.values[5:].sum(axis=0), each.values[0], atol=1e-9)
    accuracy = study.tables(split, scores)["accuracy"]
    assert accuracy["n"].tolist() == [100, 100, 1300, 1300]
    assert 0.4 < accuracy["accuracy"][2] < 0.55  # The heritability is 0.5.


def test_a_group_with_three_cases_is_missing_with_its_reason(study, people, calls, rng):
    y = random_trait(rng, calls, binary=True)
    y[people.groups == 1] = np.arange(100) < 3
    y[people.sex == 0] = np.nan  # A one-sex trait, too.
    split = study.split(y, "binary")
    scores = [each for name in ("majority", "minority") for each in study.run(split, name)]
    metrics = study.tables(split, scores)["metrics"]
    assert metrics["partial_r2"].notna().tolist() == [False, True, False, False]
    assert (metrics["partial_r2"].isna() == (metrics["reason"] != "")).all()


@pytest.mark.parametrize("binary", [False, True])
def test_the_early_stop_picks_a_model_as_good_as_the_full_paths(tmp_path, rng, binary):
    calls = random_calls(rng, 4000, 1600)
    genotypes, x = write_genotypes(tmp_path / "g.bed", calls), imputed(calls)[1500:]
    traits = np.array([random_trait(rng, calls, binary, k) for k in (3, 10, 30, 100, 300)]).T
    groups = (np.arange(N) < 300).astype(int)
    weights = importance_weights(groups, np.array([0.0, 1.0]))
    training = twins.training_set(
        genotypes, traits[:N, 0], groups, groups[:, None], weights, binary
    )
    batch = [replace(training.trait, values=y) for y in traits[:N].T]
    r2, steps = np.zeros((2, 5, 2)), np.zeros(2)
    for early in (0, 1):
        fits = fit_traits(training, batch, SolverOptions(early_stop=bool(early)))
        for t, k in np.ndindex(5, 2):
            score = x[:, fits[t][k].variants] @ fits[t][k].effects
            r2[early, t, k] = np.corrcoef(score, traits[N:, t])[0, 1] ** 2
            steps[early] += len(fits[t][k].curve)
    assert (r2[0] - r2[1]).mean() < 0.001
    assert steps[1] < 0.8 * steps[0]


def test_a_covariate_level_seen_only_in_the_test_fold_and_an_empty_score(study, people, rng):
    split = study.split(rng.normal(size=N))
    level = (split.folds == 1) & (np.arange(N) % 20 == 0)
    names = np.array(["age", "sex", "site=x"])
    split = replace(split, covariates=np.c_[split.covariates, level], covariate_names=names)
    [score] = study.run(split, "majority")
    for each in (score, replace(score, values=0 * score.values)):
        r2 = study.tables(split, [each])["metrics"].query("test_group == 'EUR'")["partial_r2"]
        assert r2.between(0, 0.3 * each.values.any()).all()


@pytest.mark.parametrize(
    ("known", "kind"), [(0, "quantitative"), (1, "binary"), (4, "quantitative")]
)
def test_a_group_with_next_to_nobody_stops_nothing(study, people, calls, rng, known, kind):
    y = random_trait(rng, calls, kind == "binary")
    y[np.flatnonzero(people.groups == 1)[known:]] = np.nan
    answers = study.tables(study.split(y, kind, n_folds=2))["recommendations"].set_index("group")
    assert answers.loc["AFR", "verdict"].startswith("Not estimable")
    assert answers.loc["EUR", "low"] > 0


def test_people_of_no_listed_group_are_tested_as_a_group(study, people, calls, rng):
    names = np.array(["EUR", "AFR", "other"])
    study.people = replace(people, group_names=names, n_minorities=1, has_others=True)
    tables = study.tables(study.split(random_trait(rng, calls), n_folds=2))
    others = tables["accuracy"].query("test_group == 'other'").set_index("training")
    assert (others.loc[["majority", "recommended"], "low"] > 0).all()
    assert "other" not in set(tables["decomposition"]["minority"])


def test_an_outside_gwas_is_clumped_among_the_variants_that_pass_the_filters(tmp_path, rng, people):
    world = World(n_variants=P)
    genotypes, table = world.cohort(tmp_path / "g.bed", {"EUR": N})
    world.write_gwas(tmp_path / "gwas.tsv", genotypes.variants)
    trait = Trait("y", Kind.QUANTITATIVE, table["LDL"].to_numpy())
    split = split_people(people, trait, n_folds=2, seed=1)
    base = BaseCohort(genotypes, people, split, rng.normal(size=(N, 2)), False, seed=1)
    rules, passing = {"min_info": 0.8, "clump_kb": 1, "clump_r2": 0.5}, np.arange(0, P, 2)
    steps = base.clumped(read_summary(tmp_path / "gwas.tsv"), passing, None, rules, threads=1)
    assert sorted(np.concatenate([step.variants for step in steps])) == passing.tolist()
