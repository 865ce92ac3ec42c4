"""The workflow, run as users run it, from a copy of the repository that tests may edit."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import yaml

from conftest import ROOT
from crosspgs.tidy import read_table
from twins import random_calls, random_trait, write_genotypes

TRAIT = "=LDL (mmol/L); $x$"
STUDY = {
    "cohort": {
        "genotypes": "my data/chr{chrom}.bed",
        "phenotypes": "my data/p.csv",
        "covariates": ["age", "sex"],
        "pcs": 2,
        "ancestry": {"column": "pop", "majority": "EUR", "minorities": ["AFR"]},
    },
    "traits": [{"name": TRAIT, "type": "quantitative"}],
    "reweighting": {"gammas": [0, 1], "folds": 2},
}


class Study:
    def __init__(self, folder):
        self.folder, self.library = folder / "a study", folder / "clone" / "workflow"
        for name in ("workflow", "scripts", "envs", "config"):
            shutil.copytree(ROOT / name, folder / "clone" / name)
        rng = np.random.default_rng(1)
        calls = random_calls(rng, 900, 200, missing=0.002)
        (self.folder / "my data").mkdir(parents=True)
        for chrom, part in enumerate(np.hsplit(calls, 2), 1):
            ids = write_genotypes(self.folder / f"my data/chr{chrom}.bed", part, chrom).samples
        self.table = ids.assign(
            pop=rng.choice(["EUR", "AFR"], 900, p=[0.75, 0.25]),
            age=rng.integers(40, 70, 900),
            sex=rng.choice(["M", "F"], 900),
            **{TRAIT: random_trait(rng, calls)},
        )
        self.table.to_csv(self.folder / "my data/p.csv", index=False)

    def run(self, *arguments, config=STUDY, fails=False):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "crosspgs", "run", *arguments, "--configfile=study.yaml"]
        environment = os.environ | {"PYTHONPATH": str(self.library)}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def pending(self, **options):
        """Return the rules that would run."""
        output = self.run("--dry-run", **options)
        return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}

    def pending_after_edit(self, module):
        path = self.library / "crosspgs" / module
        original = path.read_text()
        path.write_text(original + "\nEDITED = True\n")
        try:
            return self.pending()
        finally:
            path.write_text(original)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("workflow"))
    study.run()
    return study


def test_a_study_makes_its_tables_and_figures(study):
    metrics = read_table(study.folder / "results/reweighting/metrics.tsv")
    assert set(metrics["trait"]) == {TRAIT}
    assert len(metrics.query("training in ['majority', 'minority', 'dual']")) == 4 * 2 * 2
    assert metrics["partial_r2"].mean() > 0.2
    for name in ("fig3", "fig4", "fig5", "fig6", "table1", "tableS1"):
        for kind in ("pdf", "png", "tsv"):
            assert (study.folder / f"results/figures/lehmann_{name}.{kind}").stat().st_size
    assert not (study.folder / "results/demo").exists()
    assert not any("id12" in path.read_text() for path in study.folder.glob("results/**/*.tsv"))


def test_a_second_run_does_nothing(study):
    assert study.pending() == set()


def test_a_change_to_a_figure_reruns_it_alone(study):
    assert study.pending_after_edit("figures/lehmann_fig3.py") == {"lehmann_fig3"}


def test_a_change_to_the_solver_reruns_the_fits(study):
    pending = study.pending_after_edit("lasso/batch.py")
    assert {"fit_majority", "fit_composition", "lehmann_fig4"} <= pending
    assert not {"check_people", "split_trait"} & pending


def test_a_new_trait_and_column_leave_the_others_alone(study):
    study.table.assign(ill=np.arange(900) % 3 == 0)[::-1].to_csv(study.folder / "my data/p.csv")
    assert study.pending() == set()
    config = STUDY | {"traits": [*STUDY["traits"], {"name": "ill", "type": "binary"}]}
    planned = re.findall(r"wildcards: .*trait=([^,\s]+)", study.run("--dry-run", config=config))
    assert set(planned) == {"ill"}


def test_a_corrected_value_reruns_its_trait(study):
    corrected = study.table.copy()
    corrected.loc[5, TRAIT] += 1
    corrected.to_csv(study.folder / "my data/p.csv", index=False)
    pending = study.pending()
    study.table.to_csv(study.folder / "my data/p.csv", index=False)
    assert "split_trait" in pending
    assert "check_people" not in pending


def test_bad_input_stops_before_any_job(tmp_path):
    study = Study(tmp_path)
    cohort = STUDY["cohort"] | {"covariates": ["agee"]}
    config = STUDY | {"cohort": cohort, "traits": [{"name": "age", "type": "binary"}]}
    output = study.run(config=config, fails=True)
    assert 'no column "agee". Did you mean "age"' in output
    assert 'binary trait "age" has' in output
    assert "Traceback" not in output
    assert not (study.folder / "results").exists()


def test_the_glum_route_and_split_gammas_give_the_same_metrics(study, tmp_path):
    other, table = Study(tmp_path), "results/reweighting/metrics.tsv"
    reweighting = STUDY["reweighting"] | {"gammas_per_job": 1, "size_series": False}
    other.run(table, config=STUDY | {"lasso": {"solver": "glum"}, "reweighting": reweighting})
    ours, theirs = (read_table(each.folder / table) for each in (study, other))
    both = theirs.merge(ours, on=["training", "gamma", "fold", "test_group"])
    assert len(both) >= 16
    np.testing.assert_allclose(both["partial_r2_x"], both["partial_r2_y"], atol=2e-3)


def test_the_wheel_carries_the_workflow(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    study = Study(tmp_path)
    study.library = tmp_path / "site"
    simulation = {"length_mb": 0.2, "n_majority": 300, "n_minority": [100], "n_test": 100}
    simulation |= {"n_traits": 2, "n_samples": 1, "rhos": [0.7], "gammas": [0, 1]}
    config = {"analyses": ["reweighting_simulation"], "reweighting_simulation": simulation}
    study.run("lehmann_fig2", config=config)
    assert len(read_table(study.folder / "results/reweighting_simulation/gaps.tsv")) == 2 * 3 * 2
    assert (study.folder / "results/figures/lehmann_fig2.pdf").exists()
