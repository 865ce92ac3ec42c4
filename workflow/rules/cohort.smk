from pathlib import Path

from crosspgs.cohort.check import check_cohort_once
from crosspgs.genotypes.filesets import find_filesets
from crosspgs.genotypes.plink import Plink
from crosspgs.study.reweighting_plan import ReweightingPlan

cohort = settings["cohort"]
bioconda_plink2 = "results/tools/plink2.txt" if under_conda and not settings["plink2"] else []

with plain_errors():
    plan = ReweightingPlan(settings)
    if not bioconda_plink2:
        Plink(settings["plink2"] or "plink2")
    if "demo" in settings and cohort["genotypes"] in rules.demo_biobank.output:
        genotype_files, phenotypes = rules.demo_biobank.output.genotypes, cohort["phenotypes"]
        digests, genotype_mb = {"traits": {}}, 0
    else:
        # Jobs follow digests of the columns that they read, and not the table's date.
        memo = Path(".snakemake", "crosspgs-inputs.json")
        digests = check_cohort_once(cohort, list(plan.traits.values()), memo)
        genotype_files = [
            str(path) for files in find_filesets(cohort["genotypes"]) for path in files
        ]
        genotype_mb = sum(Path(path).stat().st_size for path in genotype_files[::3]) / 1e6
        phenotypes = ancient(cohort["phenotypes"])


rule check_people:
    input:
        genotypes=genotype_files,
        phenotypes=phenotypes,
        plink2=bioconda_plink2,
    output:
        people="results/cohort/people.npz",
        flow="results/cohort/sample_flow.tsv",
    log:
        "results/logs/cohort/check_people.log",
    conda:
        "../../envs/crosspgs.yaml"
    threads: 8
    resources:
        mem_mb=scaled(fit_memory(genotype_mb)),
        runtime=scaled(720),
    params:
        cohort={key: cohort[key] for key in cohort if key not in ("variants", "build", "simulated")},
        plink2=settings["plink2"],
        seed=settings["seed"],
        digest=digests.get("people"),
        code=code("check_people"),
    script:
        "../../scripts/check_people.py"


rule check_variants:
    input:
        genotypes=genotype_files,
        people=rules.check_people.output.people,
        lists=[cohort["variants"][key] for key in ("keep", "info") if cohort["variants"][key]],
    output:
        variants="results/cohort/variants_all.npz",
        flow="results/cohort/variant_flow.tsv",
    log:
        "results/logs/cohort/check_variants.log",
    conda:
        "../../envs/crosspgs.yaml"
    threads: fit_threads(genotype_mb)
    resources:
        mem_mb=scaled(fit_memory(genotype_mb)),
        runtime=scaled(240),
    params:
        genotypes=lambda wildcards: cohort["genotypes"],
        filters=cohort["variants"],
        code=code("check_variants"),
    script:
        "../../scripts/check_variants.py"


rule keep_genotyped_variants:
    input:
        genotypes=genotype_files,
        variants=rules.check_variants.output.variants,
        listed=settings["reweighting"]["genotyped_variants"] or [],
    output:
        "results/cohort/variants_genotyped.npz",
    log:
        "results/logs/cohort/keep_genotyped_variants.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(fit_memory(genotype_mb)),
        runtime=scaled(30),
    params:
        genotypes=lambda wildcards: cohort["genotypes"],
        code=code("keep_genotyped_variants"),
    script:
        "../../scripts/keep_genotyped_variants.py"
