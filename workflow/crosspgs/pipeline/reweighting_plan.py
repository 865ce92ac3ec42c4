"""The jobs of a cohort study, worked out from its config."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from crosspgs.core.names import slug
from crosspgs.papers.lehmann import SIZE_SERIES
from crosspgs.pipeline.cohort_plan import Size
from crosspgs.pipeline.config import gwas_entries, named_file
from crosspgs.pipeline.schema import shareable

TABLES = """metrics accuracy comparisons recommendations calibration distance stack spike_slab
    size_series genotyped_metrics decomposition score_variance counts correlations enrichments
    sources strategies covariates""".split()  # noqa: SIM905

REPORTED_TABLES = """recommendations accuracy comparisons counts covariates spike_slab correlations
    strategies sources enrichments""".split()  # noqa: SIM905


@dataclass(frozen=True)
class ReweightingPlan:
    """Names and groupings for a resolved config."""

    config: dict[str, Any]
    size: Size
    given_folds: int | None = None  # How many the checks found in the user's column, if any.

    @property
    def n_folds(self) -> int:
        """The number of test folds."""
        return self.given_folds or self.config["reweighting"]["folds"]

    @cached_property
    def traits(self) -> dict[str, dict[str, Any]]:
        """Each trait's entry in the config, by slug."""
        names = [trait["name"] for trait in self.config["traits"]]
        return {slug(trait["name"], among=names): trait for trait in self.config["traits"]}

    @cached_property
    def minorities(self) -> dict[str, int]:
        """Each minority's group number, by slug. There are none without a majority."""
        ancestry = self.config["cohort"]["ancestry"]
        names = ancestry["minorities"] if ancestry["majority"] else []
        return {slug(name, among=names): number for number, name in enumerate(names, 1)}

    def gammas(self, composition: str) -> list[list[float]]:
        """Return the γ of each job of a composition."""
        study = self.config["reweighting"]
        if not composition.startswith("dual"):
            return [[]]
        gammas = sorted(study["gammas"])
        step = study["gammas_per_job"] or (2 if self.size.is_vast else len(gammas))
        return [gammas[start : start + step] for start in range(0, len(gammas), step)]

    def job(self, minority: str, composition: str, part: int) -> dict[str, Any]:
        """Return what one fitting job needs from the config."""
        job = {"composition": composition, "minorities": [self.minorities[minority]]}
        if composition in ("dual", "size_series"):
            job["ratio"] = self.config["reweighting"]["majority_per_minority"]
        if composition == "size_series":
            return {**job, "steps": self._series_steps[part]}
        return {**job, "gammas": self.gammas(composition)[part]}

    def paper_files(self, trait: str, fold: int | str, variants: str = "all") -> Iterator[str]:
        """Yield the paper's strategies in one fold, on `all` or on `genotyped` variants."""
        if not self.minorities:
            return
        folder, first = _folder(trait, variants, fold), next(iter(self.minorities))
        jobs = list(product(self.minorities, ("minority", "dual")))
        if (
            variants == "all"
            and self.config["reweighting"]["dual_all"]
            and self._in_supplements(trait)
        ):
            jobs.append((first, "dual_all"))
        yield f"{folder}/majority.npz"
        for minority, composition in jobs:
            for part in range(len(self.gammas(composition))):
                yield f"{folder}/{minority}/{composition}.{part}.npz"

    def fold_files(self, trait: str, fold: int) -> Iterator[str]:
        """Yield the outputs of all the strategies in one fold. Fold 0 gives the final models."""
        yield from self.paper_files(trait, fold)
        if self.config["reweighting"]["recommended"]:
            yield f"{_folder(trait, 'all', fold)}/recommended.npz"

    def test_files(self, trait: str) -> Iterator[str]:
        """Yield all that is tested on all variants."""
        for fold in range(1, self.n_folds + 1):
            yield from self.fold_files(trait, fold)
            if self.minorities and self.config["reweighting"]["size_series"]:
                first = next(iter(self.minorities))
                for part in range(len(self._series_steps)):
                    yield f"{_folder(trait, 'all', fold)}/{first}/size_series.{part}.npz"
        if self.traits[trait]["scoring_files"]:
            yield f"<results>/reweighting/traits/{trait}/outside.npz"

    def sources_folder(self, trait: str) -> list[str]:
        """Return that of a trait's outside sources, if it has any."""
        entry = self.traits[trait]
        has_any = gwas_entries(entry) or entry["scoring_files"] or self.config["annotations"]
        return [f"<results>/reweighting/traits/{trait}/sources"] if has_any else []

    def outside(self, trait: str) -> dict[str, Any]:
        """Return what the config says of those sources."""
        entry = self.traits[trait]
        ancestries = {gwas["ancestry"] for gwas in gwas_entries(entry)}
        return {
            "gwas": gwas_entries(entry),
            "ld": {label: path for label, path in self.config["ld"].items() if label in ancestries},
            "scores": [named_file(each) for each in entry["scoring_files"]],
            "annotations": self.config["annotations"],
        }

    def model_settings(self, trait: str, analysis: str) -> dict[str, Any]:
        """Return what a trait's models record of the config, with its own covariates."""
        settings = shareable(self.config, "cohort", analysis, "lasso")
        if (covariates := self.traits[trait]["covariates"]) is not None:
            settings["cohort"]["covariates"] = covariates
        return settings

    def discovery_gwas(self, trait: str) -> dict[str, Any] | None:
        """Return the file, if any, that the ancestry score takes in place of its own GWAS."""
        given = self.traits[trait]["summary_statistics"]
        return named_file(given) if isinstance(given, str | dict) else None

    def genotyped_files(self, trait: str) -> Iterator[str]:
        """Yield all that is tested on the genotyped variants."""
        if self.config["reweighting"]["genotyped_variants"] and self._in_supplements(trait):
            for fold in range(1, self.n_folds + 1):
                yield from self.paper_files(trait, fold, "genotyped")

    @property
    def n_jobs(self) -> int:
        """How many jobs fit, evaluate and store."""
        study = self.config["reweighting"]
        return 1 + sum(
            1
            + len([*self.test_files(trait), *self.genotyped_files(trait)])
            + len(self.sources_folder(trait))
            + study["final_models"] * (1 + len([*self.fold_files(trait, 0)]))
            + study["fold_models"] * self.n_folds
            for trait in self.traits
        )

    @property
    def _series_steps(self) -> list[list[int]]:
        """The steps of the size series that each of its jobs fits."""
        steps = range(len(SIZE_SERIES))
        return [[step] for step in steps] if self.size.is_vast else [[*steps]]

    def _in_supplements(self, trait: str) -> bool:
        chosen = self.config["reweighting"]["supplement_traits"]
        return chosen is None or self.traits[trait]["name"] in chosen


def _folder(trait: str, variants: str, fold: int | str) -> str:
    return f"<results>/reweighting/traits/{trait}/{variants}/fold{fold}"
