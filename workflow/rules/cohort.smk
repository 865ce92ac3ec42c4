from crosspgs.pipeline.config import is_demo, target_cohort
from crosspgs.pipeline.cohort_plan import GenotypePlan, Size
from crosspgs.pipeline.reweighting_plan import ReweightingPlan

cohort = settings["cohort"]
converted = f"{settings['output']}/converted"
sources = {
    role: GenotypePlan(settings[role], Size(**facts[role]["sizes"]), converted, is_demo(settings))
    for role in ("cohort", "target", "map")
    if settings.get(role, {}).get("genotypes")
}
genotypes, size = sources["cohort"], sources["cohort"].size
plan = ReweightingPlan(settings, size, facts["cohort"].get("n_folds"))
conversions = {key: each for source in sources.values() for key, each in source.conversions.items()}
mapped = "<results>/cohort/projection.npz" if "map" in settings else []


wildcard_constraints:
    trait="|".join(plan.traits),
    role="cohort|target",


if conversions:

    rule convert_genotypes:
        """Copy a BGEN, VCF or BCF to a .pgen, once for all traits."""
        input:
            files=lambda wildcards: list(map(str, conversions[wildcards.name].fileset)),
            plink2=plink2,
        output:
            multiext("<results>/converted/{name}", ".pgen", ".pvar", ".psam", ".source"),
        threads: 4
        resources:
            **needs(mb=4 * size.tables_mb, minutes=size.minutes),
        params:
            field=lambda wildcards: conversions[wildcards.name].vcf_field,
            plink2=settings["plink2"],
        script:
            "../../scripts/convert_genotypes.py"


if "map" in settings:

    include: "map.smk"


rule check_people:
    """Decide who is in the study, and compute their PCs."""
    input:
        genotypes=genotypes.files,
        phenotypes=cohort["phenotypes"],
        mapped=mapped if cohort["pcs"] == "map" or not cohort["ancestry"]["column"] else [],
    output:
        people="<results>/cohort/people.npz",
        flow="<results>/cohort/sample_flow.tsv",
    threads: max(size.threads, 2)
    resources:
        **needs(mb=2 * size.tables_mb, minutes=size.minutes + size.n_people**2 / 2e9),
    params:
        genotypes=genotypes.source,
        cohort={key: cohort[key] for key in cohort if key not in ("variants", "build", "simulated")},
        seed=seed,
        digest=facts["cohort"].get("people"),
    script:
        "../../scripts/check_people.py"


rule check_variants:
    """Decide which variants the study may use."""
    input:
        genotypes=genotypes.files,
        people=rules.check_people.output.people,
        lists=[cohort["variants"][key] for key in ("keep", "info") if cohort["variants"][key]],
    output:
        variants="<results>/cohort/variants_all.npz",
        flow="<results>/cohort/variant_flow.tsv",
    threads: size.threads
    resources:
        **needs(mb=size.tables_mb, minutes=size.minutes),
    params:
        genotypes=genotypes.source,
        filters=cohort["variants"],
    script:
        "../../scripts/check_variants.py"


rule split_trait:
    """Read one trait, and draw its folds."""
    input:
        samples=genotypes.files[2],
        phenotypes=cohort["phenotypes"],
        people=rules.check_people.output.people,
    output:
        "<results>/cohort/traits/{trait}.npz",
    localrule: True
    params:
        trait=lambda wildcards: {
            key: plan.traits[wildcards.trait][key]
            for key in ("name", "type", "time", "levels", "covariates", "transform")
        },
        digest=lambda wildcards: facts["cohort"]["traits"].get(plan.traits[wildcards.trait]["name"]),
        folds=plan.n_folds,
        fold_column=settings["reweighting"]["fold_column"],
        sex_column=cohort["sex_column"],
        seed=seed,
    script:
        "../../scripts/split_trait.py"


trait_inputs = {
    "genotypes": genotypes.files,
    "people": rules.check_people.output.people,
    "split": rules.split_trait.output[0],
}
targets.append(rules.check_variants.output.flow)
reported["cohort"] = rules.check_people.output.flow
reported["variants"] = rules.check_variants.output.flow
