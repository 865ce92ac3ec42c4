map_folder = settings["map"]["folder"] or "results/map"

if not settings["map"]["folder"]:

    rule build_map:
        """Make a map from the reference's variants that the cohort also has."""
        input:
            reference=sources["map"].files,
            genotypes=genotypes.files,
            labels=settings["map"]["labels"] or [],
        output:
            directory(map_folder),
        log:
            "results/logs/map/build.log",
        conda:
            "../../envs/crosspgs.yaml"
        threads: max(sources["map"].size.threads, 2)
        resources:
            mem_mb=scaled(size.tables_mb + 2 * sources["map"].size.tables_mb),
            runtime=scaled(sources["map"].size.minutes),
        params:
            reference=quietly(sources["map"].source),
            genotypes=quietly(genotypes.source),
            section=quietly(settings["map"]),
            seed=settings["seed"],
            code=code("build_map"),
        script:
            "../../scripts/build_map.py"


rule project_people:
    """Place the cohort, or the target, on the map."""
    input:
        genotypes=lambda wildcards: sources[wildcards.role].files,
        map=map_folder,
    output:
        projection="results/{role}/projection.npz",
        counts="results/{role}/map_counts.tsv",
    log:
        "results/logs/map/{role}.log",
    conda:
        "../../envs/crosspgs.yaml"
    threads: size.threads
    resources:
        mem_mb=scaled(max(source.size.tables_mb for source in sources.values())),
        runtime=scaled(size.minutes),
    params:
        genotypes=lambda wildcards: sources[wildcards.role].source,
        code=code("project_people"),
    script:
        "../../scripts/project_people.py"


targets.append("results/cohort/map_counts.tsv")
