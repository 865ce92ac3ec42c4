"""`train`, from Python and from the command line."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import crosspgs
import twins
from biobanks import World
from configs import resolve_config
from crosspgs import InputError, load_model, train
from crosspgs.qc.loading import PEOPLE_RULES, VARIANT_RULES

QUICK = {"pcs": 2, "threads": 1}


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    world, folder = World(), tmp_path_factory.mktemp("bank")
    genotypes, table = world.cohort(folder / "g.bed", {"AFR": 300, "EUR": 700, "": 60})
    new, truth = world.cohort(folder / "new.bed", {"AFR": 1000}, "new")
    world.cohort(folder / "ld.bed", {"EUR": 400}, "ld")
    world.write_gwas(folder / "gwas.tsv", genotypes.variants)
    world.write_score(folder / "score.txt", genotypes.variants, noise=0.02)

    def accuracy(model):
        return model.score(new)["pgs"].corr(truth["genetic"])

    return SimpleNamespace(folder=folder, genotypes=genotypes, table=table, accuracy=accuracy)


@pytest.mark.parametrize(
    ("trait", "options", "groups"),
    [
        ("LDL", {"group": "ancestry", "covariates": ["age", "sex"]}, ["EUR", "AFR", "other"]),
        ("LDL", {"transform": "inverse_normal"}, ["all"]),
        ("asthma", {"binary": True, "group": "ancestry"}, ["EUR", "AFR", "other"]),
        ("CAD", {"time": "years", "covariates": ["age"]}, ["all"]),
        ("LDL", {"group": "ancestry", "strategy": "pretrained"}, ["EUR", "AFR", "other"]),
    ],
)
def test_any_cohort_and_trait_gives_a_model_that_predicts(bank, trait, options, groups):
    model = train(bank.genotypes, bank.table, trait, **options, **QUICK)
    assert model.groups == groups
    assert bank.accuracy(model) > 0.7


def test_the_command_a_table_and_arrays_give_one_model(bank, tmp_path):
    files = "--genotypes", bank.folder / "g.bed", "--phenotypes", bank.folder / "g.csv"
    options = "--trait", "LDL", "--group", "ancestry", "--covariates", "age,sex", "--pcs", 2
    twins.crosspgs("train", *files, *options, "--threads", 2, "--out", tmp_path / "model")
    table, stored = bank.table, load_model(tmp_path / "model")
    shuffled = table.sample(frac=1, random_state=1).set_index("IID")
    columns = {"group": table["ancestry"], "covariates": table[["age", "sex"]]}
    for model in (
        train(
            bank.genotypes, shuffled, "LDL", group="ancestry", covariates=["age", "sex"], **QUICK
        ),
        train(bank.genotypes, table["LDL"].to_numpy(), "LDL", **columns, **QUICK),
    ):
        pd.testing.assert_frame_equal(model.weights, stored.weights, check_dtype=False, atol=1e-7)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_outside_sources_help_a_small_cohort(bank):
    few = bank.table.query("ancestry == 'AFR'")
    gwas = {"gwas": {"EUR": bank.folder / "gwas.tsv"}, "ld": {"EUR": bank.folder / "ld.bed"}}
    alone, with_gwas, with_score = (
        train(bank.genotypes, few, "LDL", **sources, **QUICK)
        for sources in ({}, gwas, {"scores": bank.folder / "score.txt"})
    )
    assert min(map(bank.accuracy, (with_gwas, with_score))) > bank.accuracy(alone) + 0.05
    assert "score.txt" not in str(with_score.description)


def test_a_gwas_needs_no_cohort(bank, tmp_path):
    inputs = "--gwas", f"EUR={bank.folder / 'gwas.tsv'}", "--ld", f"EUR={bank.folder / 'ld.bed'}"
    twins.crosspgs("train", *inputs, "--threads", 1, "--out", tmp_path / "model")
    assert bank.accuracy(load_model(tmp_path / "model")) > 0.85


def test_a_real_gwas_in_ld_of_another_ancestry_is_fitted_with_a_warning(data, tmp_path):
    gwas = data / "summary-statistics" / "eas_bmi_chr22.tsv.gz"
    inputs = (
        "--gwas",
        f"EAS={gwas}",
        "--ld",
        f"EAS={data / '1kg-eur-chr22' / '1000G_eur_chr22.bed'}",
    )
    said = twins.crosspgs("train", *inputs, "--threads", 1, "--out", tmp_path / "model")
    assert "its allele frequencies do not fit its LD reference" in " ".join(said.split())
    assert len(load_model(tmp_path / "model").weights) > 7000


def test_a_model_of_the_same_people_is_refused_and_one_of_others_is_not(bank, tmp_path):
    halves = bank.table[::2], bank.table[1::2]
    train(bank.genotypes, halves[0], "LDL", strategy="everyone", **QUICK).save(tmp_path / "half")
    for table in (halves[0], bank.table):
        with pytest.raises(InputError, match="was trained on people of this cohort"):
            train(bank.genotypes, table, "LDL", scores=tmp_path / "half", **QUICK)
    assert (
        bank.accuracy(train(bank.genotypes, halves[1], "LDL", scores=tmp_path / "half", **QUICK))
        > 0.8
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trait": "ldl2"}, 'Did you mean "LDL"'),
        ({"trait": None}, "Give phenotypes and a trait"),
        ({"covariates": ["LDL"]}, "both the trait and a covariate"),
        ({"binary": True, "time": "years"}, "either binary or a time to event"),
        ({"strategy": "spike"}, 'Did you mean "spike_slab"'),
        ({"transform": "log"}, 'no transform "log"'),
        ({"ld": {"EUR": "g.bed"}}, "no GWAS of that label"),
        ({"phenotypes": np.arange(5.0)}, "a value for each of the 1,060 genotyped people"),
    ],
)
def test_mistakes_are_named(bank, monkeypatch, options, message):
    monkeypatch.chdir(bank.folder)
    with pytest.raises(InputError, match=message):
        train(bank.genotypes, **{"phenotypes": bank.table, "trait": "LDL", **QUICK, **options})


def test_the_checks_are_a_studys_but_for_relatives():
    config = {
        "cohort": {"genotypes": "g", "phenotypes": "p"},
        "traits": [{"name": "y", "type": "binary"}],
    }
    cohort = resolve_config(config)["cohort"]
    assert cohort["variants"] == VARIANT_RULES
    assert cohort["people"] | {"max_kinship": None} == PEOPLE_RULES


def test_every_public_name_loads():
    assert all(getattr(crosspgs, name).__name__ == name for name in crosspgs.__all__)
