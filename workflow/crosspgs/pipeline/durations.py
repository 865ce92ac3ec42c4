"""Rough CPU times, scaled from those of docs/performance.md. Fits are taken to be polygenic."""

from collections.abc import Mapping

from crosspgs.methods.spike_slab.sampling import VISIT_PEOPLE
from crosspgs.pipeline.cohort_plan import Size
from crosspgs.pipeline.reweighting_plan import ReweightingPlan
from crosspgs.pipeline.simulation_plan import SimulationPlan
from crosspgs.qc.markers import MAX_MARKERS

# Seconds for a billion calls.
_READING, _PCA, _PATH, _RECOMMENDED, _STORING = 1.0, 5.0, 1.5, 14.0, 3.0
_SPARSE_PATH = 0.25  # One of a simulation's grid.
_FURTHER_GAMMA = 0.4  # Of the first one's time.
_SERIES_PATHS = 8  # The size series takes as long as so many fits of the whole dual set.
_PAIR = 2e-8  # Seconds to tell that two people are strangers.
_STREAMED_MB = 2500  # A larger file is read again at each pass, which slows a fit by half.


def checks_seconds(size: Size) -> float:
    """Return the time of the checks on people and variants, with kinship and PCs."""
    markers = min(size.n_variants / 5, MAX_MARKERS)
    pca = _PCA * size.n_people * markers / 1e9
    return size.n_people * _READING * _per_person(size) + pca + _PAIR * size.n_people**2 / 2


def study_seconds(plan: ReweightingPlan, counts: Mapping[str, Mapping[str, int]]) -> float:
    """Return the time of all fits, given the people with each trait in each group, if known."""
    names = [trait["name"] for trait in plan.traits.values()]
    return sum(_trait_seconds(plan, counts.get(name, {})) for name in names)


def simulation_seconds(plan: SimulationPlan) -> float:
    """Return the time of all fits, which is most of it."""
    config = plan.config
    rhos = sum(len(each["rhos"]) for each in plan.architectures.values())
    draws = len(config["n_minority"]) * config["n_samples"] * config["n_traits"] * rhos
    paths = _SPARSE_PATH * len(config["gammas"]) + _RECOMMENDED * config["recommended"]
    return draws * paths * plan.size.n_people * _per_person(plan.size)


def _trait_seconds(plan: ReweightingPlan, counts: Mapping[str, int]) -> float:
    """Add up each fit's people, weighted by its seconds for a billion calls."""
    study, ancestry = plan.config["reweighting"], plan.config["cohort"]["ancestry"]
    everyone = sum(counts.values()) or plan.size.n_people
    majority = counts.get(ancestry["majority"], everyone) if plan.minorities else 0
    minorities = [counts.get(name, everyone / 10) for name in ancestry["minorities"] if majority]
    duals = [n + min(n * study["majority_per_minority"], majority) for n in minorities]
    grid = 1 + _FURTHER_GAMMA * (len(study["gammas"]) - 1)
    grids = grid * (sum(duals) + study["dual_all"] * (majority + sum(minorities[:1])))
    fold = _PATH * (majority + sum(minorities) + grids)
    fold += _RECOMMENDED * study["recommended"] * (everyone + VISIT_PEOPLE)
    series = _PATH * _SERIES_PATHS * study["size_series"] * sum(duals[:1])
    # Together, the folds train on everyone one time fewer than there are folds.
    tested = max(plan.n_folds - 1, 1) * (fold + series)
    final = study["final_models"] * (fold + _STORING * everyone)
    return (tested + final) * _per_person(plan.size)


def _per_person(size: Size) -> float:
    """Return one person's billions of calls, and more for those that are slower to work on."""
    return size.n_variants / 1e9 * (1 + size.dosages) * (1.5 if size.file_mb > _STREAMED_MB else 1)
