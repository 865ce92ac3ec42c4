"""What `check` says to expect of a study: its counts, jobs, time, memory and disk."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crosspgs.pipeline.checking import check_study
from crosspgs.pipeline.cohort_plan import GenotypePlan, GwasPlan, Size
from crosspgs.pipeline.config import is_demo, load_config
from crosspgs.pipeline.durations import checks_seconds, simulation_seconds, study_seconds
from crosspgs.pipeline.reweighting_plan import ReweightingPlan
from crosspgs.pipeline.schema import COHORT_ANALYSES, Config
from crosspgs.pipeline.simulation_plan import SimulationPlan


class _Cost(NamedTuple):
    """What one stage of a study will take."""

    stage: str
    jobs: int
    memory_mb: float
    disk_mb: float
    cpu_seconds: float | None = None

    def cells(self) -> list[str]:
        sizes = (f"{max(mb / 1000, 0.1):.1f} GB" for mb in (self.memory_mb, self.disk_mb))
        return [self.stage, f"{self.jobs:,}", self._cpu_time(), *sizes]

    def _cpu_time(self) -> str:
        if self.cpu_seconds is None:
            return "-"
        minutes = (self.cpu_seconds + self.jobs) / 60  # A job takes a second to start.
        return f"{math.ceil(minutes)} min" if minutes < 120 else f"{minutes / 60:,.0f} h"


def forecast(path: Path) -> str:
    """Check a config file, and return its counts and the costs to expect."""
    config, facts = check_study(load_config(path))
    lines, costs = ["No problems found."], list(_simulation_costs(config))
    if unmatched := facts.get("unmatched"):
        lines.append(
            f"These can be read, and will be matched once the genotypes are converted: "
            f"{', '.join(unmatched)}."
        )
    if COHORT_ANALYSES & set(config["analyses"]):
        lines += ["", *_describe_cohort(config["cohort"], facts["cohort"])]
        costs[:0] = _cohort_costs(config, facts["cohort"])
    header = ["To expect, apart from figures", "Jobs", "CPU time", "Memory a job", "Disk"]
    return "\n".join([*lines, "", *_aligned([header, *(cost.cells() for cost in costs)])])


def _describe_cohort(cohort: Config, facts: dict[str, Any]) -> Iterator[str]:
    size, counts = Size(**facts["sizes"]), facts["counts"]
    yield f"{size.n_people:,} genotyped people and about {size.n_variants:,} variants."
    if cohort["people"]["exclude"]:
        yield f"{facts.get('excluded', 0):,} of them are excluded, and are not counted below."
    if counts:
        groups = list(next(iter(counts.values())))
        yield "People with each trait, before the genetic checks and any labelling by a map:"
        yield ""
        rows = (
            [trait, *_count_cells(own, facts["cases"].get(trait))] for trait, own in counts.items()
        )
        yield from _aligned([["", *groups], *rows])


def _count_cells(people: dict[str, int], cases: dict[str, int] | None) -> list[str]:
    return [f"{n:,} ({cases[group]:,} cases)" if cases else f"{n:,}" for group, n in people.items()]


def _cohort_costs(config: Config, facts: dict[str, Any]) -> Iterator[_Cost]:
    size, n_traits = Size(**facts["sizes"]), len(config["traits"])
    conversions = len(GenotypePlan(config["cohort"], size, "", is_demo(config)).conversions)
    yield _Cost(
        "cohort",
        jobs=2 + conversions + n_traits + 2 * ("map" in config),
        memory_mb=size.fit_mb(),
        disk_mb=size.file_mb * bool(conversions) + size.n_people * n_traits * 3e-5,
        cpu_seconds=checks_seconds(size),
    )
    if "reweighting" in config["analyses"]:
        plan = ReweightingPlan(config, size, facts.get("n_folds"))
        n_gammas = len(config["reweighting"]["gammas"])
        n_minorities = max(len(plan.minorities), 1)
        scores_mb = size.n_people * 80e-6 * (n_minorities * (n_gammas + 3) + 12)
        models_mb = min(size.n_variants, size.n_people) * 5e-5 * n_minorities * (n_gammas + 5)
        disk_mb = n_traits * (scores_mb + models_mb)
        seconds = study_seconds(plan, facts["counts"])
        yield _Cost("reweighting", plan.n_jobs, size.fit_mb(n_gammas), disk_mb, seconds)
    if "ancestry_score" in config["analyses"]:
        runs = n_traits * (1 + config["ancestry_score"]["majority_only"])
        disk_mb = runs * (size.n_variants * 4e-5 + 30)
        jobs = runs * (2 + GwasPlan(size, config["ancestry_score"]["gwas"]).n_parts) + 2
        yield _Cost("ancestry_score", jobs, size.fit_mb(), disk_mb)


def _simulation_costs(config: Config) -> Iterator[_Cost]:
    if "reweighting_simulation" in config["analyses"]:
        plan = SimulationPlan(config["reweighting_simulation"])
        memory_mb, seconds = plan.size.fit_mb(16), simulation_seconds(plan)
        yield _Cost("reweighting_simulation", plan.n_jobs, memory_mb, plan.disk_mb, seconds)
    if "ancestry_score_simulation" in config["analyses"]:
        jobs = math.ceil(config["ancestry_score_simulation"]["repetitions"] / 5)
        yield _Cost("ancestry_score_simulation", jobs, memory_mb=1000, disk_mb=1)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in rows
    ]
