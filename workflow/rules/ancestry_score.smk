from crosspgs.pipeline.cohort_plan import GwasPlan
from crosspgs.pipeline.figure_plan import ancestry_figures

naret = settings["ancestry_score"]
gwas_plan = GwasPlan(size, naret["gwas"])
naret_tables = ("pve", "pcs", "summary", "gwas_points")
tested = "target" if "target" in settings else "cohort"
tested_roles = list(dict.fromkeys(["cohort", tested]))


wildcard_constraints:
    base="all|majority",
    share=r"\d+",


if "target" in settings:

    rule check_target:
        """Check the target's people, and drop the cohort's duplicates and relatives."""
        input:
            target=sources["target"].files,
            genotypes=genotypes.files,
            phenotypes=settings["target"]["phenotypes"],
            people=rules.check_people.output.people,
            mapped="<results>/target/projection.npz",
        output:
            people="<results>/target/people.npz",
            flow="<results>/target/sample_flow.tsv",
        threads: max(size.threads, 2)
        resources:
            **needs(
                mb=size.tables_mb + 2 * sources["target"].size.tables_mb,
                minutes=size.minutes + size.n_people**2 / 2e9,
            ),
        params:
            target=sources["target"].source,
            genotypes=genotypes.source,
            cohort=target_cohort(settings),
            seed=seed,
            digest=facts["target"]["people"],
        script:
            "../../scripts/check_target.py"

    reported["target"] = rules.check_target.output.flow


rule describe_cohorts:
    """Bin the cohorts on the map, and compute the tested cohort's own PCs."""
    input:
        genotypes=sources[tested].files,
        map=map_folder,
        people=expand("<results>/{role}/people.npz", role=tested_roles),
        mapped=expand("<results>/{role}/projection.npz", role=tested_roles),
    output:
        positions="<results>/ancestry_score/positions.tsv",
        own_pcs="<results>/ancestry_score/own_pcs.npy",
    threads: size.threads
    resources:
        **needs(mb=sources[tested].size.fit_mb(), minutes=size.minutes),
    params:
        genotypes=sources[tested].source,
        simulated=cohort["simulated"],
        seed=seed,
    script:
        "../../scripts/describe_cohorts.py"


base_inputs = {**trait_inputs, "mapped": mapped}


rule gwas:
    """Test a share of the variants in one trait's base."""
    input:
        **base_inputs,
        variants=rules.check_variants.output.variants,
        plink2=plink2,
    output:
        temp("<results>/ancestry_score/traits/{trait}/{base}/gwas_{share}.tsv"),
    threads: gwas_plan.part.threads
    resources:
        **needs(mb=2 * size.tables_mb, minutes=gwas_plan.minutes),
    params:
        genotypes=genotypes.source,
        seed=seed,
        n_parts=gwas_plan.n_parts,
        method=naret["gwas"],
        bolt=naret["bolt"],
        plink2=settings["plink2"],
    script:
        "../../scripts/gwas.py"


rule join_gwas:
    """Write the shares as one file of GWAS-SSF."""
    input:
        **base_inputs,
        parts=expand(rules.gwas.output, share=range(gwas_plan.n_parts), allow_missing=True),
    output:
        summary="<results>/ancestry_score/traits/{trait}/{base}/gwas.tsv.gz",
        metadata="<results>/ancestry_score/traits/{trait}/{base}/gwas.tsv.gz-meta.yaml",
    resources:
        **needs(mb=2 * size.tables_mb, minutes=size.minutes),
    params:
        genotypes=genotypes.source,
        seed=seed,
        method=naret["gwas"],
        build=cohort["build"],
    script:
        "../../scripts/join_gwas.py"


rule predict_target:
    """Make one trait's PGS and ancestry score, calibrate them, and test them."""
    input:
        **base_inputs,
        variants=rules.check_variants.output.variants,
        map=map_folder,
        summary=lambda wildcards: (
            []
            if naret["pgs"] == "lasso" or plan.discovery_gwas(wildcards.trait)
            else rules.join_gwas.output.summary.format(**wildcards)
        ),
        reference=sources["map"].files if naret["ld"] == "map" else [],
        target=[
            f"<results>/target/{name}.npz"
            for name in ("people", "projection")
            if "target" in settings
        ],
        own_pcs=rules.describe_cohorts.output.own_pcs,
        glum=glum,
    output:
        **{
            name: f"<results>/ancestry_score/traits/{{trait}}/{{base}}/{name}.tsv"
            for name in naret_tables
        },
        model=directory("<results>/ancestry_score/models/{trait}/{base}"),
    threads: size.threads
    resources:
        **needs(mb=max(size.fit_mb(), 1500 + 2 * size.tables_mb), minutes=size.minutes),
    params:
        genotypes=genotypes.source,
        seed=seed,
        trait=lambda wildcards: plan.traits[wildcards.trait]
        | {"scoring_files": [], "summary_statistics": plan.discovery_gwas(wildcards.trait)},
        reference=sources["map"].source if naret["ld"] == "map" else None,
        target=(
            (sources["target"].source, settings["target"]["phenotypes"])
            if "target" in settings
            else None
        ),
        digest=lambda wildcards: facts[tested]["traits"].get(plan.traits[wildcards.trait]["name"]),
        settings=lambda wildcards: plan.model_settings(wildcards.trait, "ancestry_score"),
        solver=solver,
    script:
        "../../scripts/predict_target.py"


rule collect_ancestry_tables:
    """Join the traits' tables."""
    input:
        **per_trait(
            {name: rules.predict_target.output[name] for name in naret_tables},
            trait=[name for name, trait in plan.traits.items() if not trait["time"]],
            base=(
                ["all", "majority"]
                if naret["majority_only"] and cohort["ancestry"]["majority"]
                else ["all"]
            ),
        ),
    output:
        **{name: f"<results>/ancestry_score/{name}.tsv" for name in naret_tables},
    localrule: True
    params:
        simulated=cohort["simulated"],
    script:
        "../../scripts/collect_tables.py"


targets += rules.collect_ancestry_tables.output
figures |= ancestry_figures()
for name in ("pve", "summary"):
    reported[name] = rules.collect_ancestry_tables.output[name]
