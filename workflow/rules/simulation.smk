from crosspgs.study.figure_plan import simulation_figures
from crosspgs.study.simulation_plan import SimulationPlan

simulation = settings["reweighting_simulation"]
with plain_errors():
    simulation_plan = SimulationPlan(simulation)
genetic_map = simulation["genetic_map"] or []

if simulation_plan.downloads_map:
    genetic_map = f"results/reweighting_simulation/{genetic_map}.txt"

    rule download_genetic_map:
        output:
            genetic_map,
        log:
            "results/logs/reweighting_simulation/download_genetic_map.log",
        localrule: True
        conda:
            "../../envs/crosspgs.yaml"
        params:
            name=simulation["genetic_map"],
        script:
            "../../scripts/download_genetic_map.py"


rule simulate_segment:
    input:
        genetic_map=genetic_map,
    output:
        temp(plink_files("results/reweighting_simulation/segments/{segment}")),
    log:
        "results/logs/reweighting_simulation/segment{segment}.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(2000 + 100 * min(simulation["segment_mb"], simulation["length_mb"])),
        runtime=scaled(240),
    params:
        ends=lambda wildcards: simulation_plan.segments[int(wildcards.segment)],
        sizes=simulation_plan.population_sizes,
        seed=settings["seed"],
        code=code("simulate_segment"),
    script:
        "../../scripts/simulate_segment.py"


rule join_segments:
    input:
        [
            plink_files(f"results/reweighting_simulation/segments/{number}")
            for number in range(len(simulation_plan.segments))
        ],
    output:
        plink_files("results/reweighting_simulation/genotypes"),
    log:
        "results/logs/reweighting_simulation/join_segments.log",
    conda:
        "../../envs/crosspgs.yaml"
    resources:
        mem_mb=scaled(1500),
        runtime=scaled(60),
    params:
        code=code("join_segments"),
    script:
        "../../scripts/join_segments.py"


rule fit_simulation:
    input:
        genotypes=rules.join_segments.output,
        glum=glum,
    output:
        "results/reweighting_simulation/fits/{architecture}/n{n_minority}_s{sample}_b{batch}.tsv",
    log:
        "results/logs/reweighting_simulation/{architecture}/n{n_minority}_s{sample}_b{batch}.log",
    conda:
        "../../envs/crosspgs.yaml"
    threads: fit_threads(simulation_plan.genotype_mb)
    resources:
        mem_mb=scaled(fit_memory(simulation_plan.genotype_mb)),
        runtime=scaled(240),
    params:
        settings=lambda wildcards: simulation_plan.fit_settings(
            wildcards.architecture, int(wildcards.batch)
        ),
        solver=solver,
        seed=settings["seed"],
        code=code("fit_simulation"),
    script:
        "../../scripts/fit_simulation.py"


rule collect_gaps:
    input:
        expand(
            rules.fit_simulation.output,
            architecture=list(simulation_plan.architectures),
            n_minority=simulation["n_minority"],
            sample=range(1, simulation["n_samples"] + 1),
            batch=range(len(simulation_plan.trait_batches)),
        ),
    output:
        gaps="results/reweighting_simulation/gaps.tsv",
        summary="results/reweighting_simulation/summary.tsv",
    log:
        "results/logs/reweighting_simulation/collect_gaps.log",
    localrule: True
    conda:
        "../../envs/crosspgs.yaml"
    params:
        code=code("collect_gaps"),
    script:
        "../../scripts/collect_gaps.py"


rule reproduction:
    input:
        summary=rules.collect_gaps.output.summary,
    output:
        "results/reproduction.md",
    log:
        "results/logs/reproduction.log",
    localrule: True
    conda:
        "../../envs/crosspgs.yaml"
    params:
        simulation=simulation,
        scaled_down=simulation_plan.scaled_down,
        code=code("reproduction"),
    script:
        "../../scripts/reproduction.py"


targets += rules.collect_gaps.output
figures |= simulation_figures(simulation, simulation_plan.scaled_down)
