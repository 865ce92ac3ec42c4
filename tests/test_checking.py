"""`crosspgs init` and `crosspgs check`."""

import numpy as np
import pytest
import yaml

from configs import resolve_config
from crosspgs.pipeline.cohort_plan import GwasPlan, Size
from crosspgs.pipeline.durations import study_seconds
from crosspgs.pipeline.reweighting_plan import ReweightingPlan
from studies import STUDY, TRAIT, Study, changed
from twins import crosspgs, plink2, random_calls, write_genotypes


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


def test_a_vast_cohorts_fits_are_shared_among_more_jobs():
    config = resolve_config(STUDY)
    small, vast = (ReweightingPlan(config, Size(n, 800_000)) for n in (50_000, 500_000))

    def jobs(plan, composition):
        count = sum(f"fold1/AFR/{composition}." in file for file in plan.test_files(*plan.traits))
        return [plan.job("AFR", composition, part) for part in range(count)]

    [whole] = jobs(small, "size_series")
    assert [job["steps"] for job in jobs(vast, "size_series")] == [[k] for k in whole["steps"]]
    assert max(len(job["gammas"]) for job in jobs(vast, "dual")) <= 2
    assert max(vast.size.minutes, GwasPlan(vast.size, "plink2").minutes) < 180
    assert study_seconds(vast, {}) == pytest.approx(10 * study_seconds(small, {}), rel=0.1)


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


def write_effects(study, name, n_matching):
    """Write 77 variants' effects, which serve as a score and as summary statistics."""
    bim = (study.folder / "my data/chr1.bim").read_text().splitlines()[:77]
    lines = ["rsID\tchr_name\tchr_position\teffect_allele\tother_allele\tbeta\tse"]
    for n, (chrom, rsid, _, pos, alt, ref) in enumerate(map(str.split, bim)):
        place = (rsid, chrom, pos) if n < n_matching else (f"absent{n}", "9", pos)
        lines.append("\t".join([*place, alt, ref, "0.1", "0.05"]))
    (study.folder / name).write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("as_vcf", [False, True])
def test_scores_gwas_and_lists_must_be_readable_and_fit(study, as_vcf):
    write_effects(study, "good.tsv", 77)
    write_effects(study, "poor.tsv", 1)
    write_effects(study, "poor.gwas", 1)
    for name in ("junk.tsv", "junk.gwas", "keep.txt", "typed.txt"):
        (study.folder / name).write_text("nothing useful\n")
    traits = [
        {"name": name, "type": "quantitative", "summary_statistics": gwas, "scoring_files": scores}
        for name, gwas, scores in [
            (
                TRAIT,
                "poor.gwas",
                [{"file": "good.tsv", "columns": {"weight": "beta"}}, "poor.tsv", "junk.tsv"],
            ),
            ("age", "junk.gwas", []),
        ]
    ]
    config = changed(STUDY, "cohort", variants={"keep": "keep.txt"}, covariates=[])
    if as_vcf:
        plink2("--bfile", "my data/chr1", "--export", "vcf", "--out", "g")
        config = changed(config, "cohort", genotypes="g.vcf")
    config = changed(config, "reweighting", genotyped_variants="typed.txt") | {"traits": traits}
    config |= {"analyses": ["reweighting", "ancestry_score"], "ancestry_score": {"gwas": "builtin"}}
    with pytest.raises(AssertionError) as caught:
        check(study, yaml.safe_dump(config | {"map": {"genotypes": "my data/chr1.bed"}}))
    said = str(caught.value)
    expected = ["poor.tsv: 1 of 77", "poor.gwas: does not fit", "junk.tsv", "junk.gwas"]
    expected += ["keep.txt: none of its IDs", "typed.txt: none of its IDs"]
    assert [text for text in expected if text not in said] == []
    assert "Error" in said
    assert "good.tsv" not in said[said.index("Error") :]
    assert not list(study.folder.glob(".crosspgs*"))


def test_excluded_people_are_counted(study):
    gone = study.table.query("pop == 'AFR'")[:30]
    (study.folder / "gone.txt").write_text("\n".join(gone["IID"]))
    said = check(study, yaml.safe_dump(changed(STUDY, "cohort", people={"exclude": "gone.txt"})))
    assert "30 of them are excluded" in said
    assert f" {(study.table['pop'] == 'AFR').sum() - 30} " in said


def test_only_the_file_of_x_may_lack_people(study):
    calls, ids = random_calls(np.random.default_rng(1), 880, 10), list(study.table["IID"][:880])
    write_genotypes(study.folder / "my data/chrX.bed", calls, "X", ids=ids)
    assert "No problems" in check(study, yaml.safe_dump(STUDY))
    write_genotypes(study.folder / "my data/chr3.bed", calls, 3, ids=ids)
    with pytest.raises(AssertionError, match=r"chr3\.fam: lacks 20 of the people"):
        check(study, yaml.safe_dump(STUDY))
