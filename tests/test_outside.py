"""Outside GWAS: alignment, the checks against LD, and overlap with the cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import twins
from crosspgs import InputError, open_genotypes
from crosspgs.core.cohort import Cohort
from crosspgs.core.scores import LinearScore
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.outside.alignment import load_gwas, read_gwas, save_gwas
from crosspgs.methods.outside.ld_people import LdPeople, choose_ld
from crosspgs.methods.outside.neighbours import find_outliers
from crosspgs.methods.outside.overlap import check_overlap, estimate_overlap
from crosspgs.methods.outside.windows import correlations

N_GWAS, N_PEOPLE, N_VARIANTS = 2000, 3000, 3000
STUDIED, OTHERS = np.arange(N_GWAS), np.arange(N_GWAS, N_PEOPLE)
CONTRADICTED = "z unlike its LD neighbours'"


def linked_calls(rng, n, p):
    """People × variants whose haplotypes are a thresholded autoregression."""
    latent = rng.standard_normal((p, 2 * n), np.float32)
    for j, r in enumerate(rng.choice([0.999, 0.99, 0.95, 0.3], p - 1, p=[0.4, 0.3, 0.2, 0.1]), 1):
        latent[j] = r * latent[j - 1] + np.sqrt(1 - r**2) * latent[j]
    cuts = np.repeat(norm.ppf(rng.uniform(0.04, 0.96, p // 5)), 5)
    return (latent < cuts[:, None]).reshape(p, n, 2).sum(axis=2).T.astype(float)


class World:
    def __init__(self, folder):
        self.folder, self.calls = (
            folder,
            linked_calls(np.random.default_rng(1), N_PEOPLE, N_VARIANTS),
        )
        self.genotypes = twins.write_genotypes(folder / "all.bed", self.calls)
        self.ld = LdPeople(self.genotypes, OTHERS[:500], "others")

    def trait(self, rng, n_causal=300, h2=0.5):
        genetic = self.calls[:, rng.choice(N_VARIANTS, n_causal)] @ rng.laplace(size=n_causal)
        genetic = (genetic - genetic.mean()) / genetic.std()
        return np.sqrt(h2) * genetic + np.sqrt(1 - h2) * rng.normal(size=N_PEOPLE)

    def summary(self, y):
        x, y = (
            self.calls[STUDIED] - self.calls[STUDIED].mean(axis=0),
            y[STUDIED] - y[STUDIED].mean(),
        )
        squares = (x**2).sum(axis=0)
        beta = y @ x / squares
        se = np.sqrt((y @ y - beta**2 * squares) / (N_GWAS - 2) / squares)
        return pd.DataFrame(
            {
                "rsid": self.genotypes.variants["id"],
                "effect_allele": "G",
                "other_allele": "A",
                "beta": beta,
                "standard_error": se,
                "effect_allele_frequency": self.calls[STUDIED].mean(axis=0) / 2,
                "n": N_GWAS,
            }
        )

    def read(self, table, variants=None, ld=None, **options):
        table.to_csv(self.folder / "gwas.tsv", sep="\t", index=False)
        variants = np.arange(N_VARIANTS) if variants is None else variants
        inputs = self.folder / "gwas.tsv", "EUR", self.genotypes, variants
        return read_gwas(*inputs, ld=ld or self.ld, **options)

    def training(self, y, samples):
        return replace(twins.training_set(self.genotypes, y[samples]), samples=samples)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("outside"))


@pytest.fixture
def table(world, rng):
    return world.summary(world.trait(rng))


def z_of(table):
    return (table["beta"] / table["standard_error"]).to_numpy()


@pytest.mark.parametrize("dosages", [False, True])
def test_window_correlations_are_numpys(world, rng, tmp_path, dosages):
    calls = world.calls[:300, :60].copy()
    calls[rng.random(calls.shape) < 0.02] = np.nan
    calls = twins.blurred(rng, calls) if dosages else calls
    genotypes = twins.write_genotypes(tmp_path / "some.pgen", calls)
    found = correlations(GenotypeMatrix(genotypes, Layout(np.arange(300))), np.arange(60))
    np.testing.assert_allclose(found, np.corrcoef(twins.imputed(calls).T), atol=0.005)
    assert np.linalg.eigvalsh(found).min() > -1e-9


def test_a_gwas_is_aligned_however_it_is_written(world, table, rng):
    z, swapped = z_of(table), rng.random(N_VARIANTS) < 0.5
    table.loc[swapped, ["effect_allele", "other_allele"]] = "A", "G"
    table.loc[swapped, "beta"] *= -1
    table.loc[swapped, "effect_allele_frequency"] = 1 - table["effect_allele_frequency"]
    table["info"] = np.where(np.arange(N_VARIANTS) < 7, 0.3, 0.99)
    extra = [table[100:105].assign(beta=9.0, n=50), table[:3].assign(rsid=["x", "y", "z"])]
    written = pd.concat([table, *extra]).sample(frac=1, random_state=1)
    gwas = world.read(written, variants=np.arange(N_VARIANTS - 20))
    np.testing.assert_allclose(gwas.z, z[gwas.variants], atol=1e-6)
    assert (np.diff(gwas.variants) > 0).all()
    assert list(gwas.dropped.values())[:4] == [3, 20, 7, 5]
    assert len(gwas) + sum(gwas.dropped.values()) == len(written)
    assert len(gwas) > N_VARIANTS - 35
    assert not gwas.notes


def test_what_is_rare_in_the_cohort_is_kept_if_common_in_the_gwas(world, table):
    rare = np.arange(20)
    table.loc[:4, "effect_allele_frequency"] = 0.005
    gwas = world.read(table, variants=np.arange(30, N_VARIANTS), rare=rare)
    assert gwas.variants[gwas.variants < 30].tolist() == rare[5:].tolist()


def test_a_reference_may_have_other_variants_order_and_alleles(world, table, rng, tmp_path):
    order, swapped = rng.permutation(N_VARIANTS)[:2500], rng.random(2500) < 0.5

    def change(calls, bim):
        twins.swap_alleles(calls, bim, swapped)
        calls[:, 0] = 1

    other = twins.copy_of(world.folder / "all", tmp_path / "ld.bed", OTHERS[:500], order, change)
    gwas = world.read(table, ld=choose_ld("EUR", given=other))
    np.testing.assert_array_equal(order[gwas.ld.variants], gwas.variants)
    np.testing.assert_array_equal(gwas.ld.signs < 0, swapped[gwas.ld.variants])
    assert gwas.dropped["not in the LD reference"] == 500
    assert order[0] not in gwas.variants
    assert len(gwas) > 2490
    save_gwas(gwas, tmp_path / "saved.npz")
    again = load_gwas(tmp_path / "saved.npz", other)
    assert (again.label, again.dropped, again.notes) == (gwas.label, gwas.dropped, gwas.notes)
    np.testing.assert_equal(vars(again.ld), vars(gwas.ld))
    np.testing.assert_equal([again.variants, again.z, again.n], [gwas.variants, gwas.z, gwas.n])


@pytest.mark.parametrize("n_varies", [False, True])
def test_flipped_signs_are_dropped_and_little_else(world, table, rng, n_varies):
    shares = rng.uniform(0.5 if n_varies else 1, 1, N_VARIANTS)
    z = np.sqrt(shares) * z_of(table) + np.sqrt(1 - shares) * rng.normal(size=N_VARIANTS)
    flipped = rng.choice(np.flatnonzero(abs(z) > 3), 25, replace=False)
    z[flipped] *= -1
    se = table["standard_error"] / np.sqrt(shares)
    gwas = world.read(table.assign(beta=z * se, standard_error=se, n=N_GWAS * shares))
    assert np.isin(flipped, gwas.variants).sum() <= 3
    assert len(gwas) >= N_VARIANTS - 25 - 5


def test_a_large_effect_is_no_outlier(world, rng):
    for causal in rng.choice(N_VARIANTS, 3):
        x = world.calls[:, causal]
        gwas = world.read(world.summary(x / x.std() + rng.normal(size=N_PEOPLE)))
        assert causal in gwas.variants
        assert gwas.dropped[CONTRADICTED] <= 5
    z = np.array([0, 40.0, -1])
    assert not find_outliers(np.eye(3), z, np.full(3, 1e5), np.full(3, 100), 500).any()


def test_a_missing_n_is_inferred(world, table, rng):
    without = table.drop(columns="n")
    for given in (without, without.drop(columns="effect_allele_frequency")):
        gwas = world.read(given)
        assert np.median(gwas.n) == pytest.approx(N_GWAS, rel=0.1)
        assert "from its standard errors" in gwas.notes[0]
    in_other_units = without.assign(
        beta=table["beta"] * 50, standard_error=table["standard_error"] * 50
    )
    z_only = without[["rsid", "effect_allele", "other_allele"]].assign(z=z_of(table))
    for given in (in_other_units, z_only):
        gwas = world.read(given)
        assert N_GWAS / 4 < np.median(gwas.n) < N_GWAS * 4
        assert "from the strength of its signal" in gwas.notes[0]
        np.testing.assert_allclose(gwas.z, z_of(table)[gwas.variants], atol=1e-6)
    shares = rng.choice([1, 0.6, 0.2], N_VARIANTS, p=[0.7, 0.2, 0.1])
    gwas = world.read(
        without.assign(standard_error=table["standard_error"] / shares**0.5), n=N_GWAS
    )
    assert gwas.dropped["under half the median N"] == np.sum(shares == 0.2)
    np.testing.assert_allclose(gwas.n, N_GWAS * shares[gwas.variants], rtol=0.2)


def test_the_user_is_told_of_frequencies_that_do_not_fit(world, table, rng):
    own = table["effect_allele_frequency"]
    drifted = rng.beta(4 * own, 4 * (1 - own)).clip(0.01, 0.99)
    se = 1 / np.sqrt(2 * drifted * (1 - drifted) * N_GWAS)
    other = table.assign(effect_allele_frequency=drifted, beta=z_of(table) * se, standard_error=se)
    for given in (other, other.drop(columns="effect_allele_frequency")):
        assert "do not fit its LD reference" in world.read(given).notes[0]
    clean = world.read(table)
    minor = world.read(table.assign(effect_allele_frequency=np.minimum(own, 1 - own)))
    reverse = world.read(table.assign(effect_allele_frequency=1 - own))
    per_sd = world.read(table.assign(beta=z_of(table) / 45, standard_error=1 / 45))
    for gwas in (minor, reverse, per_sd):
        assert len(gwas) >= len(clean) - 3
    assert not minor.notes + per_sd.notes
    assert "those of the other allele" in reverse.notes[0]


def test_a_gwas_of_other_variants_is_refused(world, table):
    with pytest.raises(InputError, match=r"gwas.tsv: few of its variants are in .*genome builds"):
        world.read(table.assign(rsid="x" + table["rsid"]))
    with pytest.raises(InputError, match=r"no variant is left \(INFO under 0.6: 3,000\)"):
        world.read(table.assign(info=0.1))


def test_ld_comes_from_the_best_source_at_hand(world):
    genotypes, labels = world.genotypes, np.repeat(["AFR", "EAS", "EUR"], 1000)
    people = twins.people(np.repeat([0, 1, 2], [400, 100, 10]), ("EUR", "AFR", "SAS"))
    sources = {"cohort": Cohort(genotypes, people, np.arange(9)), "reference": genotypes}
    found = {label: choose_ld(label, **sources, reference_labels=labels) for label in labels[::999]}
    assert {label: len(each) for label, each in found.items()} == {
        "AFR": 1000,
        "EAS": 1000,
        "EUR": 400,
    }
    assert len(choose_ld("AFR", cohort=sources["cohort"])) == 100
    assert len(choose_ld("EUR", given=genotypes, **sources)) == N_PEOPLE
    with pytest.raises(InputError, match=r"there are 10 in the cohort's SAS people.*--ld SAS="):
        choose_ld("SAS", **sources)
    with pytest.raises(InputError, match=r"none has that label \(the labels are AFR, EUR, SAS\)"):
        choose_ld("eur", **sources)


def test_overlap_is_measured_and_stops_the_run(world, rng):
    y = world.trait(rng, h2=0.1)
    gwas = world.read(world.summary(y))
    [half] = estimate_overlap(gwas, world.training(y, np.arange(1000, 3000)))
    assert half.share == pytest.approx(0.5, abs=0.2)
    for z in (gwas.z, -gwas.z):
        with pytest.raises(
            InputError, match=r"mine: the cohort's people \(about \d+% of one group"
        ):
            check_overlap(replace(gwas, z=z), "mine", world.training(y, STUDIED))


def test_a_score_fitted_in_the_cohort_stops_the_run(world, rng):
    y, x = world.trait(rng, h2=0.1), world.calls[:1000] - world.calls[:1000].mean(axis=0)
    ridge = np.linalg.solve(x @ x.T + 1000 * np.eye(1000), y[:1000]) @ x
    score = LinearScore(np.arange(N_VARIANTS), ridge, world.calls.mean(axis=0))
    with pytest.raises(InputError, match="mine: the cohort's people, or their close relatives"):
        check_overlap(score, "mine", world.training(y, np.arange(1000)))
    check_overlap(score, "mine", world.training(y, np.arange(1000, 3000)))


@pytest.mark.parametrize("n_causal", [1, 10, 300, 3000])
def test_heritable_traits_of_other_people_raise_no_alarm(world, rng, n_causal):
    for _ in range(2):
        y = world.trait(rng, n_causal, h2=0.9)
        [found] = estimate_overlap(world.read(world.summary(y)), world.training(y, OTHERS))
        assert not found.is_clear


def test_real_gwas_in_a_real_reference(data):
    genotypes = open_genotypes(data / "1kg-eur-chr22" / "1000G_eur_chr22.bed")
    inputs, ld = (
        ("EUR", genotypes, np.arange(genotypes.n_variants)),
        choose_ld("EUR", given=genotypes),
    )
    height = read_gwas(data / "1kg-eur-chr22" / "ukb_height_chr22.fastGWA.gz", *inputs, ld=ld)
    assert len(height) > 0.995 * genotypes.n_variants
    assert not height.notes
    bmi = read_gwas(data / "summary-statistics" / "eas_bmi_chr22.tsv.gz", *inputs, ld=ld)
    assert len(bmi) > 7000
    assert "its allele frequencies do not fit its LD reference" in bmi.notes[0]
