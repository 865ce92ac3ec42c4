"""The steps from a trait's fold to its models, which `train` and a study's jobs share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from crosspgs.core.cohort import Cohort
from crosspgs.core.errors import NotEstimableError
from crosspgs.core.seeds import stream
from crosspgs.core.strategies import Sources, StrategyResult
from crosspgs.core.threads import thread_pool
from crosspgs.io.folders import versions
from crosspgs.io.maps import AncestryMap
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.recommended import Recommender, Results
from crosspgs.methods.sources import SourceFiles, refuse_overlap
from crosspgs.models.building import build_model
from crosspgs.models.space import Ancestry, learn_ancestry
from crosspgs.models.stored import Model
from crosspgs.qc.training import Fold


def checked_sources(cohort: Cohort, fold: Fold, files: SourceFiles, threads: int | None) -> Sources:
    """Read a trait's outside sources, and stop if any was made from the fold's training people."""
    with thread_pool(threads) as workers:
        sources = files.read(cohort.genotypes, cohort.variants, workers, rare=cohort.rare_variants)
        if sources.gwas or sources.scores:
            training = fold.training_set(cohort.genotypes, cohort.variants, fold.members)
            refuse_overlap(sources, files.scores, training, workers)
    return sources


def fit_fold(
    cohort: Cohort, fold: Fold, options: SolverOptions, sources: Sources, strategy: str | None
) -> Results:
    """Return one `strategy`'s results, or with none every strategy's, for each of the groups."""
    names, labels = fold.people.group_names.tolist(), fold.people.groups[fold.members]
    # Numbered from the largest down, so that the order in a config changes nothing.
    sizes = Counter(labels.tolist())
    present = sorted(sizes, key=lambda group: (-sizes[group], names[group]))
    numbers = np.zeros(len(names), int)
    numbers[present] = range(len(present))
    try:
        if not present:
            raise NotEstimableError("nobody has the trait")
        training = fold.training_set(
            cohort.genotypes, cohort.variants, fold.members, groups=numbers[labels]
        )
    except NotEstimableError as error:
        return {strategy or "recommended": [StrategyResult(reason=str(error))] * len(names)}
    streams = partial(stream, fold.seed, fold.split.name, fold.number)
    recommender = Recommender(training, [names[g] for g in present], options, streams, sources)
    results = recommender.make(strategy) if strategy else recommender.compare()
    # A group in which nobody has the trait is given the largest group's score.
    return {name: [own[number] for number in numbers] for name, own in results.items()}


@dataclass(frozen=True)
class ModelMaker:
    """Turns one fold's scores into calibrated models.

    Attributes:
        settings: The seed and the `cohort` section, or what stands for them. It names no file.
        map: The reference PCA by which a model places people, if not by the cohort's own axes.
    """

    cohort: Cohort
    fold: Fold
    settings: dict[str, Any]
    map: AncestryMap | None = None
    threads: int | None = None

    def of_groups(self, strategy: str, results: Sequence[StrategyResult]) -> Model:
        """Return the model that holds every group's score."""
        by_name = dict(zip(self.fold.people.group_names.tolist(), results, strict=True))
        scores = {name: each.score for name, each in by_name.items() if each.score}
        if not scores:
            raise NotEstimableError(results[0].reason)
        facts = {"training": strategy, "n": len(self.fold.members), **results[0].diagnostics}
        if "shares" in facts:
            facts["shares"] = {name: by_name[name].diagnostics["shares"] for name in scores}
        before = {name: by_name[name].out_of_sample for name in scores}
        return self._build(scores, before, facts)

    def of_one(self, result: StrategyResult, facts: dict[str, Any]) -> Model:
        """Return the model of one score for everyone."""
        if result.score is None:
            raise NotEstimableError(result.reason)
        return self._build(result.score, result.before_refit, facts)

    @cached_property
    def _cohort(self) -> Cohort:
        """The cohort with this trait's covariates, and its groups in an order no config sets."""
        return replace(self.cohort, people=self.fold.people.with_largest_group_first())

    @cached_property
    def _ancestry(self) -> Ancestry:
        return learn_ancestry(self._cohort, self.map, threads=self.threads)

    def _build(self, scores: Any, before_refit: Any, facts: dict[str, Any]) -> Model:
        fold = self.fold
        return build_model(
            self._cohort,
            fold.trait,
            fold.members,
            np.flatnonzero(fold.validation),
            scores,
            before_refit,
            description=describe_model(fold.split.name, self.settings)
            | {"training": _without_file_names(facts), "transform": fold.transform},
            ancestry=self._ancestry,
            covariate_columns=covariate_columns(self.settings["cohort"]),
            threads=self.threads,
        )


def _without_file_names(facts: dict[str, Any]) -> dict[str, Any]:
    """Take out the names of published scores, which are those of the user's files."""
    public = {key: value for key, value in facts.items() if key != "score_weights"}
    if "sources" in facts:
        public["sources"] = [
            row | {"source": "published"} if row["kind"] == "score" else row
            for row in facts["sources"]
        ]
    return public


def describe_model(trait: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return what every model says of itself."""
    return {
        "trait": trait,
        "build": settings["cohort"]["build"],
        "simulated": settings["cohort"]["simulated"],
        "provenance": {**versions(), "seed": settings["seed"], "config": settings},
    }


def covariate_columns(cohort: dict[str, Any]) -> dict[str, Any]:
    """Return what `score` needs to read a calibration's covariates from another table."""
    columns, sex = cohort["covariates"], (cohort["sex_column"] or "sex").casefold()
    sex_column = next((column for column in columns if column.casefold() == sex), None)
    return {"columns": columns, "sex_column": sex_column}
