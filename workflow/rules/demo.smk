rule demo_chromosome:
    """Simulate one chromosome of the demo."""
    output:
        temp(plink_files("results/demo/chr{chrom}")),
    log:
        "results/logs/demo/chr{chrom}.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(1500),
        runtime=scaled(30),
    params:
        sizes=settings["demo"]["sizes"],
        length_mb=settings["demo"]["length_mb"],
        seed=settings["seed"],
        code=code("demo_chromosome"),
    script:
        "../../scripts/demo_chromosome.py"


rule demo_biobank:
    """Make the demo biobank, its traits, and a reference cohort."""
    input:
        [
            plink_files(f"results/demo/chr{chrom + 1}")
            for chrom in range(settings["demo"]["chromosomes"])
        ],
    output:
        genotypes=plink_files("results/demo/biobank"),
        reference=plink_files("results/demo/reference"),
        phenotypes="results/demo/phenotypes.tsv",
        labels="results/demo/reference.tsv",
        genotyped="results/demo/genotyped.txt",
    log:
        "results/logs/demo/biobank.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(1500),
        runtime=scaled(30),
    params:
        seed=settings["seed"],
        code=code("demo_biobank"),
    script:
        "../../scripts/demo_biobank.py"
