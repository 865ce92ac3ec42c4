"""`crosspgs init` and `crosspgs check`."""

import pytest
import yaml

from studies import STUDY, TRAIT, Study
from twins import crosspgs


@pytest.fixture
def study(tmp_path, monkeypatch):
    study = Study(tmp_path)
    monkeypatch.chdir(study.folder)
    return study


def check(study, text):
    (study.folder / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return crosspgs("check", "c.yaml")


def test_init_writes_a_config_that_lacks_only_its_files(tmp_path, monkeypatch):
    crosspgs("init", tmp_path / "new")
    monkeypatch.chdir(tmp_path / "new")
    assert (
        yaml.safe_load((tmp_path / "new/profiles/slurm/config.yaml").read_text())["executor"]
        == "slurm"
    )
    with pytest.raises(
        AssertionError, match=r"(?s)chr\{chrom\}\.pgen: no file.*phenotypes\.csv: cannot be read"
    ):
        crosspgs("check", "study.yaml")
    with pytest.raises(AssertionError, match="already exists"):
        crosspgs("init", tmp_path / "new")


def test_a_good_study_gets_its_counts_and_the_workflows_own_number_of_jobs(study):
    said = check(study, yaml.safe_dump(STUDY))
    counts = study.table["pop"].value_counts()
    assert [TRAIT, str(counts["EUR"]), str(counts["AFR"]), "0"] in [
        line.rsplit(None, 3) for line in said.splitlines()
    ]
    jobs = sum(int(line.split()[1]) for line in said.splitlines()[-2:])
    planned = study.run("--dry-run")
    drawing = sum(
        planned.count(f"rule {name}")
        for name in ("lehmann_", "recommended_", "html_report", "all:")
    )
    assert jobs == planned.count("jobid:") - drawing
    assert not (study.folder / "results").exists()


def test_every_problem_is_listed_at_once(study):
    bed = study.folder / "my data/chr2.bed"
    bed.write_bytes(bed.read_bytes()[:-9])
    study.table.assign(age=["old", *study.table["age"][1:]]).to_csv("my data/p.csv", index=False)
    ancestry = {"column": "pop", "majority": "EUR", "minorities": ["AFRR"]}
    cohort = STUDY["cohort"] | {"ancestry": ancestry, "covariates": ["age", "sexx"], "pc": 2}
    traits = [{"name": "hieght", "type": "quantitative"}, {"name": TRAIT, "type": "binary"}]
    with pytest.raises(AssertionError) as caught:
        check(study, yaml.safe_dump({"cohort": cohort, "traits": traits}))
    expected = [
        '"cohort.pc". Did you mean "pcs"',
        "chr2.bed: ",
        '"old" in line 2',
        'no column "sexx"',
    ]
    expected += ['"AFRR". Did you mean "AFR"', 'no column "hieght"', "binary trait"]
    assert [text for text in expected if text not in str(caught.value)] == []


@pytest.mark.parametrize(
    "save",
    [
        lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda t: f"---\n# Mine\n{t}\n\n",
    ],
)
def test_a_config_may_be_saved_in_any_way(study, save):
    text = yaml.safe_dump(STUDY)
    assert check(study, save(text)) == check(study, text)
    (study.folder / "c.yaml").write_bytes(
        saved if isinstance(saved := save(text), bytes) else saved.encode()
    )
    assert "rule all" in study.run("--dry-run", config="c.yaml")


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("traits: []\n", '"traits" is given again in line'),
        ("lasso:\n\tsolver: glum\n", "Indent with spaces"),
    ],
)
def test_yaml_mistakes_are_named(study, added, message):
    with pytest.raises(AssertionError, match=message):
        check(study, yaml.safe_dump(STUDY) + added)
    assert message in study.run(config="c.yaml", fails=True)
