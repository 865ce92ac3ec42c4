"""The rounds of a run: what the chains pass over, when they learn, and what is averaged.

A round is one pass over every variant, from which the hyperparameters take a step, and then closer
passes over the likely variants, in blocks that span more of the genome.
"""

import logging
from dataclasses import dataclass

import numpy as np

from crosspgs.core.progress import progress
from crosspgs.core.seeds import stream
from crosspgs.core.threads import Workers
from crosspgs.methods.spike_slab.averages import disagreement, mean_effects
from crosspgs.methods.spike_slab.blocks import Blocks
from crosspgs.methods.spike_slab.chains import N_CHAINS, Chains
from crosspgs.methods.spike_slab.checkpoint import Checkpoint
from crosspgs.methods.spike_slab.people import PeopleSource
from crosspgs.methods.spike_slab.prior import Prior
from crosspgs.methods.spike_slab.sources import Source

log = logging.getLogger(__name__)

MAX_ERROR = 0.002  # Of the trait's variance: what the chains' disagreement may cost a score.
BLOCK, LIKELY_BLOCK = 120, 424  # Variants. Their edges seldom meet, so effects can cross either.
_ALL_LIKELY = 5000  # Up to so many variants, there is no telling the likely ones apart.
_MAX_LIKELY, _LIKELY_SHARE = 60_000, 0.1
_STEPS = 48  # Of a pass, at least: few enough blocks move at once that they hardly interfere.
_STEP_GENOTYPES = 6e8  # At most: they are held in memory during the step.
_SWEEPS, _LIKELY_SWEEPS = 2, 4  # At each visit. The first only catches up with the other blocks.
_SCOUTING = 3  # Rounds before the likely variants are chosen,
_WARM_UP = 9  # then for the hyperparameters to settle,
_HIDDEN = 5  # then averaged without the validation set,
_SETTLING = 1  # then to take in its trait values,
_AVERAGING, _EXTENSIONS = 10, 2  # and then averaged: as many again while the chains disagree.
# Up to so many genotypes a round takes under half a second, so the chains go on to agree better.
_CHEAP_GENOTYPES, _CHEAP_EXTENSIONS, _CHEAP_ERROR = 1e9, 5, MAX_ERROR / 10
VISIT_PEOPLE = 5000  # A visit to a variant costs about as much as its calls in so many people.
_JUDGING = 3  # The last rounds of the warm-up are averaged too, to judge each GWAS by.
_WARM_GAIN, _LATE_GAIN = 0.7, 0.3  # Shares of a Newton step, which is noisy.


def likely_count(n_variants: int) -> int:
    """Return how many of so many variants get the closer passes."""
    return int(np.clip(_LIKELY_SHARE * n_variants, min(n_variants, _ALL_LIKELY), _MAX_LIKELY))


def gram_bytes(n_variants: int, n_groups: int) -> int:
    """Return the memory that keeps every Gram matrix."""
    return _likely_bytes(n_variants, n_groups) + 4 * n_groups * BLOCK * (n_variants + BLOCK)


def _likely_bytes(n_variants: int, n_groups: int) -> int:
    return 4 * n_groups * LIKELY_BLOCK * (likely_count(n_variants) + LIKELY_BLOCK)


@dataclass(frozen=True)
class Progress:
    """All that a run has found beyond its chains' states. Every field is changed in place."""

    rounds: np.ndarray  # How many are done.
    steps: np.ndarray  # Of a pass over every variant, and of one over the likely ones.
    theta: np.ndarray
    likely: np.ndarray  # Marks those variants.
    imputed: np.ndarray  # Chains × the validation set's trait values.
    before_refit: np.ndarray  # Groups × variants mean effects.
    n_averaged: np.ndarray  # Rounds in the next two.
    theta_sum: np.ndarray
    scores_sum: np.ndarray


class Sampler:
    """A run over some sources, of which a cohort's people can only be the first.

    `memory` is the bytes for Gram matrices.
    """

    def __init__(
        self, sources: list[Source], prior: Prior, seed: int, workers: Workers, memory: int
    ) -> None:
        self.chains, self.prior = Chains(sources, workers), prior
        self._sources, self._seed, self._workers = sources, seed, workers
        self._people = sources[0] if isinstance(sources[0], PeopleSource) else None
        n_groups, m = self.chains.draws.effects.shape[1:]
        self._likely: Blocks | None = None
        self._likely_memory = min(memory, _likely_bytes(m, n_groups))
        self._every = Blocks(sources, np.arange(m), BLOCK, memory - self._likely_memory)
        n_people = self._people.sizes.sum() if self._people else 0
        self._is_cheap = m * (n_people + VISIT_PEOPLE) <= _CHEAP_GENOTYPES
        n_hidden = len(self._people.hidden) if self._people else 0
        self.progress = Progress(
            rounds=np.array(0),
            steps=np.array([max(_STEPS, int(m * n_people / _STEP_GENOTYPES)), _STEPS]),
            theta=prior.start.copy(),
            likely=np.zeros(m, bool),
            imputed=np.zeros((N_CHAINS, n_hidden), np.float32),
            before_refit=np.zeros((n_groups, m), np.float32),
            n_averaged=np.array(0),
            theta_sum=np.zeros(len(prior.start)),
            scores_sum=np.zeros((len(prior.start), prior.n_stretches)),
        )
        self._warm = _SCOUTING + _WARM_UP
        self._revealed = self._warm + _HIDDEN if n_hidden else 0
        self._settled = self._revealed + _SETTLING if self._revealed else self._warm

    @property
    def state(self) -> list[np.ndarray]:
        """The arrays that decide the rest of the run."""
        return [*vars(self.progress).values(), *self.chains.draws, *self.chains.residuals]

    @property
    def is_averaging(self) -> bool:
        """Whether the run has gone past its warm-up."""
        return bool(self.progress.rounds > self._warm)

    def warm_up(self, checkpoint: Checkpoint) -> None:
        """Bring the chains and the hyperparameters to where the posterior is."""
        self._run_to(self._warm, checkpoint, "Spike-and-slab warm-up")

    def average(self, checkpoint: Checkpoint) -> tuple[np.ndarray, float]:
        """Sample until the chains agree. Return groups × variants effects, and the disagreement."""
        extensions, wanted = _EXTENSIONS, MAX_ERROR
        if self._is_cheap:
            extensions, wanted = _CHEAP_EXTENSIONS, _CHEAP_ERROR
        for extension in range(1, extensions + 2):
            if (last := self._settled + extension * _AVERAGING) < self.progress.rounds:
                continue
            self._run_to(last, checkpoint, "Spike-and-slab")
            halves = self._halves()
            if (error := disagreement(self.chains, halves, self._parts())) <= wanted:
                break
        if error > MAX_ERROR:
            log.warning("The spike-and-slab chains disagree by %.2g of the variance.", error)
        return halves.mean(axis=0), error

    def _run_to(self, last: int, checkpoint: Checkpoint, title: str) -> None:
        for number in progress(range(self.progress.rounds, last), title):
            self._prepare(number)
            self._round(number)
            self.progress.rounds[...] = number + 1
            checkpoint.save_if_due(self.state)

    def _prepare(self, number: int) -> None:
        """Do what comes between one phase and the next."""
        found = self.progress
        if number == _SCOUTING:
            found.likely[self._choose_likely()] = True
        if number >= _SCOUTING and self._likely is None:
            variants = np.flatnonzero(found.likely)
            self._likely = Blocks(self._sources, variants, LIKELY_BLOCK, self._likely_memory)
            for source in self._sources:
                source.hold(variants)
        if self._people and number and number == self._revealed:
            found.before_refit[:] = self._halves().mean(axis=0)
            self._people.reveal(self.chains.residuals[0], found.imputed)
        if number in (self._warm - _JUDGING, self._warm, self._settled):
            self.chains.forget()
            found.n_averaged[...], found.theta_sum[:], found.scores_sum[:] = 0, 0, 0

    def _round(self, number: int) -> None:
        found, rng = self.progress, stream(self._seed, number)
        slabs = self.prior.slabs(found.theta)
        passes = [(self._every, _SWEEPS), (self._likely, _LIKELY_SWEEPS)]
        for tier, (blocks, sweeps) in enumerate(passes):
            if blocks is None:
                continue
            if self._people and number < self._revealed:
                self._people.impute(self.chains.residuals[0], found.imputed, rng)
            found.steps[tier] = self.chains.advance(
                blocks, slabs, rng, steps=int(found.steps[tier]), sweeps=sweeps, learns=not tier
            )
        scores = self.prior.scores(slabs, self.chains.draws)
        found.n_averaged[...] += 1
        found.theta_sum[:] += found.theta
        found.scores_sum[:] += scores
        if number:  # At first, the noise still includes all that the variants explain.
            gain = _WARM_GAIN if number < self._warm else _LATE_GAIN
            found.theta[:] = self.prior.improve(found.theta, scores, gain)

    def _choose_likely(self) -> np.ndarray:
        """Return the variants that seem to have effects, and those most associated with the trait.

        The second kind includes those in LD with the first, which may be their true places.
        """
        m = len(self.progress.likely)
        chi2 = np.zeros(m)
        for variants in self._parts():
            for source in self._sources:
                products = source.gradients(source.load(variants), source.y[None])[0]
                squares = source.sizes[:, None] * source.variances[:, variants]
                chi2[variants] += np.sum(products**2 / (squares + 1), axis=0)
        expected = self.prior.widths @ self.chains.draws.chances
        ranks = [np.argsort(np.argsort(-each, kind="stable")) for each in (chi2, expected)]
        return np.argsort(np.minimum(*ranks), kind="stable")[: likely_count(m)]

    def _halves(self) -> np.ndarray:
        return mean_effects(self.chains, self._every, self.prior.widths, self._workers)

    def _parts(self) -> list[np.ndarray]:
        """Split all the variants into parts that can be loaded at once."""
        m = len(self.progress.likely)
        return np.array_split(np.arange(m), min(self.progress.steps[0], len(self._every)))
