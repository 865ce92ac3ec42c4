"""Fitting the spike-and-slab model to a cohort, to GWAS, or to both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crosspgs.core.cohort import TrainingSet
from crosspgs.core.errors import NotEstimableError
from crosspgs.core.gwas import Annotations, Gwas
from crosspgs.core.scores import LinearScore
from crosspgs.core.threads import Workers, thread_pool
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.spike_slab.checkpoint import Checkpoint, whiten_once
from crosspgs.methods.spike_slab.findings import Findings
from crosspgs.methods.spike_slab.memory import share_out
from crosspgs.methods.spike_slab.people import PeopleSource
from crosspgs.methods.spike_slab.prior import Prior
from crosspgs.methods.spike_slab.relevance import (
    NO_SIGNAL,
    NO_SIGNAL_ALONE,
    has_signal,
    least_related,
    remarks,
)
from crosspgs.methods.spike_slab.result import SpikeSlab
from crosspgs.methods.spike_slab.sampling import MAX_ERROR, Sampler
from crosspgs.methods.spike_slab.sources import Source
from crosspgs.methods.spike_slab.summaries import GwasSource
from crosspgs.methods.spike_slab.whitening import Whitened


def fit_spike_slab(
    training: TrainingSet,
    options: SolverOptions,
    rng: np.random.Generator,
    *,
    gwas: Sequence[Gwas] = (),
    annotations: Annotations | None = None,
) -> SpikeSlab:
    """Return a score for each group: without the validation set's trait values, and then with.

    A GWAS's variants are all in the model, but only the training set's are in the scores.
    """
    notes = {each.label: NO_SIGNAL for each in gwas if not has_signal(each)}
    gwas = [each for each in gwas if each.label not in notes]
    variants = _by_position(
        training.genotypes, [training.variants, *(each.variants for each in gwas)]
    )
    with thread_pool(options.threads) as workers:
        whitened = [whiten_once(each, options.checkpoints, workers) for each in gwas]
        budget = share_out(options.memory_mb, len(variants), training, whitened, annotations)
        people = PeopleSource(training, variants, workers, budget.genotypes)
        run = _Run(people.variants, annotations, _seed(rng), options, workers, budget.gram)
        outside = run.sources(gwas, whitened)
        while True:
            names: list[int | str] = [*people.hosts, *outside]
            sampler, checkpoint = run.warm_up([people, *outside.values()], len(outside))
            left_out = least_related(Findings(sampler).correlations(names))
            if sampler.is_averaging or not left_out:  # A resumed run has passed this test before.
                break
            notes |= left_out
            outside = {label: each for label, each in outside.items() if label not in left_out}
            del sampler  # Frees its Gram matrices for the next.
        fit = run.finish(sampler, checkpoint, names, people.means, people.units)
    return replace(
        fit,
        before_refit=[
            fit.before_refit[number].only(training.variants) for number in people.numbers
        ],
        scores=[fit.scores[number].only(training.variants) for number in people.numbers],
        notes=notes | remarks(fit.correlations),
    )


def fit_gwas_alone(
    genotypes: Genotypes,
    variants: np.ndarray,
    gwas: Sequence[Gwas],
    options: SolverOptions,
    rng: np.random.Generator,
    *,
    annotations: Annotations | None = None,
) -> SpikeSlab:
    """Return a score for each GWAS, in SDs of its trait, on `variants` (rows of `genotypes`)."""
    if lacking := [each.label for each in gwas if not np.isin(each.variants, variants).any()]:
        raise NotEstimableError(f"the GWAS of {', '.join(lacking)} has none of the variants")
    modelled = _by_position(genotypes, [each.variants for each in gwas])
    with thread_pool(options.threads) as workers:
        whitened = [whiten_once(each, options.checkpoints, workers) for each in gwas]
        budget = share_out(options.memory_mb, len(modelled), None, whitened, annotations)
        run = _Run(modelled, annotations, _seed(rng), options, workers, budget.gram)
        outside = run.sources(gwas, whitened)
        sampler, checkpoint = run.warm_up([*outside.values()], len(outside))
        means = np.concatenate([source.means for source in outside.values()])
        means = np.where(np.isnan(means), np.nanmean(means, axis=0), means)
        fit = run.finish(sampler, checkpoint, [*outside], means, np.ones(len(gwas)))
    scores = [score.only(variants) for score in fit.scores]
    return replace(
        fit,
        before_refit=scores,
        scores=scores,
        notes={each.label: NO_SIGNAL_ALONE for each in gwas if not has_signal(each)},
    )


@dataclass(frozen=True)
class _Run:
    """What every attempt at one fit shares. `variants` are the model's rows of the file."""

    variants: np.ndarray
    annotations: Annotations | None
    seed: int
    options: SolverOptions
    workers: Workers
    memory: int

    def sources(self, gwas: Sequence[Gwas], whitened: list[Whitened]) -> dict[str, Source]:
        """Return each GWAS's source, by its label."""
        return {
            each.label: GwasSource(own, np.median(each.n), self.variants, self.workers)
            for each, own in zip(gwas, whitened, strict=True)
        }

    def warm_up(self, sources: list[Source], n_gwas: int) -> tuple[Sampler, Checkpoint]:
        """Start a sampler, or resume it."""
        values = np.empty((len(self.variants), 0), np.float32)
        if self.annotations:
            values = self.annotations.values[self.variants].astype(np.float32, copy=False)
            ranges = np.ptp(values, axis=0)  # So that their units do not matter.
            values /= np.where(ranges > 0, ranges, 1)
        variances = np.concatenate([source.variances for source in sources])
        sizes = np.concatenate([source.sizes for source in sources])
        prior = Prior(variances, sizes, n_gwas, values)
        sampler = Sampler(sources, prior, self.seed, self.workers, self.memory)
        inputs = [np.array(self.seed), self.variants, variances, sizes, values]
        inputs += [array for source in sources for array in source.identity]
        checkpoint = Checkpoint(self.options.checkpoints, inputs)
        checkpoint.restore(sampler.state)
        sampler.warm_up(checkpoint)
        return sampler, checkpoint

    def finish(
        self,
        sampler: Sampler,
        checkpoint: Checkpoint,
        names: Sequence[int | str],
        means: np.ndarray,
        units: np.ndarray,
    ) -> SpikeSlab:
        """Average the chains, and return the scores of the first groups: one for each unit."""
        mean_effects, error = sampler.average(checkpoint)
        findings, order = Findings(sampler), np.argsort(self.variants)
        rows, means = self.variants[order], means[:, order]

        def scores(effects: np.ndarray) -> list[LinearScore]:
            return [
                LinearScore(rows, unit * effects[group, order].astype(float), means[group])
                for group, unit in enumerate(units)
            ]

        correlations = findings.correlations(names)
        first_pair = correlations[0]._asdict() if len(units) > 1 else {}
        facts = {name: first_pair.get(name, np.nan) for name in ("rho", "rho_low", "rho_high")}
        facts |= {"n_causal": findings.n_causal(), "explained": findings.explained()}
        facts |= {"chain_error": error, "converged": error <= MAX_ERROR}
        final = scores(mean_effects)
        found = sampler.progress
        return SpikeSlab(
            before_refit=scores(found.before_refit) if found.imputed.size else final,
            scores=final,
            facts=facts,
            correlations=correlations,
            enrichments=findings.enrichments([*self.annotations.names] if self.annotations else []),
            notes={},
        )


def _by_position(genotypes: Genotypes, lists: list[np.ndarray]) -> np.ndarray:
    """Merge lists of variants, with neighbours side by side however the file is ordered."""
    variants = np.unique(np.concatenate(lists))
    table = genotypes.variants[["chrom", "pos"]].iloc[variants]
    return variants[np.lexsort((table["pos"], pd.factorize(table["chrom"])[0]))]


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
