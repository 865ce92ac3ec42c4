from crosspgs.study.figure_plan import reweighting_figures
from crosspgs.study.reweighting_plan import TABLES


wildcard_constraints:
    trait="|".join(plan.traits),
    minority="|".join(plan.minorities),
    variants="all|genotyped",
    composition="minority|dual|dual_all|size_series",
    fold=r"\d+",
    part=r"\d+",


rule split_trait:
    input:
        samples=genotype_files[2],
        phenotypes=phenotypes,
        people=rules.check_people.output.people,
    output:
        "results/reweighting/traits/{trait}/split.npz",
    log:
        "results/logs/reweighting/{trait}/split.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(lambda input: 1000 + 10 * input.size_mb),
        runtime=scaled(30),
    params:
        trait=lambda wildcards: plan.traits[wildcards.trait],
        digest=lambda wildcards: digests["traits"].get(plan.traits[wildcards.trait]["name"]),
        folds=settings["reweighting"]["folds"],
        seed=settings["seed"],
        code=code("split_trait"),
    script:
        "../../scripts/split_trait.py"


rule fit_majority:
    input:
        genotypes=genotype_files,
        people=rules.check_people.output.people,
        variants="results/cohort/variants_{variants}.npz",
        split=rules.split_trait.output[0],
        glum=glum,
    output:
        "results/reweighting/traits/{trait}/{variants}/fold{fold}/majority.npz",
    log:
        "results/logs/reweighting/{trait}/{variants}/fold{fold}/majority.log",
    conda:
        "../../envs/crosspgs.yaml"
    threads: fit_threads(genotype_mb)
    resources:
        mem_mb=scaled(fit_memory(genotype_mb)),
        runtime=scaled(720),
    params:
        genotypes=lambda wildcards: cohort["genotypes"],
        job={"composition": "majority", "minorities": list(plan.minorities.values())},
        solver=solver,
        scope=settings["lasso"]["scope"],
        seed=settings["seed"],
        code=code("fit_training_set"),
    script:
        "../../scripts/fit_training_set.py"


use rule fit_majority as fit_composition with:
    output:
        "results/reweighting/traits/{trait}/{variants}/fold{fold}/{minority}/{composition}.{part}.npz",
    log:
        "results/logs/reweighting/{trait}/{variants}/fold{fold}/{minority}/{composition}.{part}.log",
    params:
        job=lambda wildcards: plan.job(
            wildcards.minority, wildcards.composition, int(wildcards.part)
        ),


rule evaluate_trait:
    input:
        people=rules.check_people.output.people,
        split=rules.split_trait.output[0],
        scores=lambda wildcards: list(plan.fit_files(wildcards.trait, "all")),
        genotyped=lambda wildcards: list(plan.fit_files(wildcards.trait, "genotyped")),
    output:
        **{name: f"results/reweighting/traits/{{trait}}/{name}.tsv" for name in TABLES},
    log:
        "results/logs/reweighting/{trait}/evaluate.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(lambda input: 1000 + 2 * input.size_mb),
        runtime=scaled(120),
    params:
        code=code("evaluate_trait"),
    script:
        "../../scripts/evaluate_trait.py"


rule collect_tables:
    input:
        **{
            name: expand(pattern, trait=list(plan.traits))
            for name, pattern in rules.evaluate_trait.output.items()
        },
    output:
        **{name: f"results/reweighting/{name}.tsv" for name in TABLES},
    log:
        "results/logs/reweighting/collect_tables.log",
    localrule: True
    conda:
        "../../envs/crosspgs.yaml"
    params:
        simulated=cohort["simulated"],
        traits=list(plan.traits),
        code=code("collect_tables"),
    script:
        "../../scripts/collect_tables.py"


targets += [*rules.collect_tables.output, rules.check_variants.output.flow]
figures |= reweighting_figures(settings)
