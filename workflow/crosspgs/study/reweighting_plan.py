"""The jobs of a cohort study, worked out from its config."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from crosspgs.cohort.selection import select_traits
from crosspgs.errors import InputError, suggest

TABLES = (
    "metrics",
    "accuracy",
    "size_series",
    "genotyped_metrics",
    "decomposition",
    "score_variance",
    "counts",
)


def slug(name: str) -> str:
    """Return a name that is safe in a path, and distinct even where case is ignored."""
    if re.fullmatch(r"[a-z0-9_]{1,40}|[A-Z0-9_]{1,40}", name):
        return name if name == name.lower() else f"{name}-"
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40]
    return f"{readable or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class ReweightingPlan:
    """Names and groupings for a resolved config."""

    config: dict[str, Any]

    def __post_init__(self) -> None:
        names = [trait["name"] for trait in self.traits.values()]
        for name in self.config["reweighting"]["supplement_traits"] or []:
            if name not in names:
                raise InputError(
                    f'config: supplement trait "{name}" is not a trait. {suggest(name, names)}'
                )

    @cached_property
    def traits(self) -> dict[str, dict[str, str]]:
        """Each trait's name and type, by slug."""
        traits = self.config["traits"]
        if "trait_selection" in self.config:
            traits = select_traits(traits, self.config["trait_selection"])
        return {slug(trait["name"]): trait for trait in traits}

    @cached_property
    def minorities(self) -> dict[str, int]:
        """Each minority's group number, by slug."""
        names = self.config["cohort"]["ancestry"]["minorities"]
        return {slug(name): number for number, name in enumerate(names, 1)}

    def gammas(self, composition: str) -> list[list[float]]:
        """Return the γ of each job of a composition."""
        study = self.config["reweighting"]
        if not composition.startswith("dual"):
            return [[]]
        gammas = sorted(study["gammas"])
        step = study["gammas_per_job"] or len(gammas)
        return [gammas[start : start + step] for start in range(0, len(gammas), step)]

    def job(self, minority: str, composition: str, part: int) -> dict[str, Any]:
        """Return what one fitting job needs from the config."""
        job = {"composition": composition, "minorities": [self.minorities[minority]]}
        if composition in ("dual", "size_series"):
            job["ratio"] = self.config["reweighting"]["majority_per_minority"]
        return {**job, "gammas": self.gammas(composition)[part]}

    def fit_files(self, trait: str, variants: str) -> Iterator[str]:
        """Yield the outputs of a trait's fitting jobs, on `all` or on `genotyped` variants."""
        study, first = self.config["reweighting"], next(iter(self.minorities))
        chosen = study["supplement_traits"]
        in_supplements = chosen is None or self.traits[trait]["name"] in chosen
        if variants == "genotyped" and not (study["genotyped_variants"] and in_supplements):
            return
        jobs = list(product(self.minorities, ("minority", "dual")))
        if variants == "all" and study["size_series"]:
            jobs.append((first, "size_series"))
        if variants == "all" and study["dual_all"] and in_supplements:
            jobs.append((first, "dual_all"))
        for fold in range(1, study["folds"] + 1):
            folder = f"results/reweighting/traits/{trait}/{variants}/fold{fold}"
            yield f"{folder}/majority.npz"
            for minority, composition in jobs:
                for part in range(len(self.gammas(composition))):
                    yield f"{folder}/{minority}/{composition}.{part}.npz"
