"""The base side of Naret's method: the cohorts of one trait, their GWAS, and candidate scores."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.association.gwas import Gwas
from crosspgs.association.thresholding import THRESHOLDS, clump, split_by_threshold
from crosspgs.cohort.covariates import independent_columns
from crosspgs.cohort.folds import Split, shuffle_within, validation_fifth
from crosspgs.cohort.people import People
from crosspgs.cohort.transforms import Step, apply_transform, learn_transform
from crosspgs.errors import InputError, NotEstimableError
from crosspgs.genotypes.layout import Layout
from crosspgs.genotypes.matching import match_variants
from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.panel import Panel
from crosspgs.genotypes.plink import Plink, ProgramError
from crosspgs.genotypes.weights import Weights, weighted_sum
from crosspgs.lasso.route import Route
from crosspgs.lasso.validated import Training, fit_validated
from crosspgs.seeds import stream
from crosspgs.threads import thread_pool

log = logging.getLogger(__name__)

_SUMMARY = "chrom pos id effect_allele other_allele beta se log10_p frequency n"


@dataclass(frozen=True)
class BaseCohort:
    """One trait in the whole cohort, or in its majority: nine tenths train, and a tenth is held."""

    genotypes: Genotypes
    people: People
    split: Split
    mapped_pcs: np.ndarray  # Of everyone in the genotype file.
    majority_only: bool
    transform: list[str]
    seed: int

    @cached_property
    def pcs(self) -> np.ndarray:
        """The mapped PCs of the study's people."""
        return self.mapped_pcs[self.people.samples]

    @cached_property
    def strata(self) -> np.ndarray:
        """Each person's group and case status, as one number."""
        return 2 * self.people.groups + (self.split.binary & (self.split.y == 1))

    @cached_property
    def roles(self) -> tuple[np.ndarray, np.ndarray]:
        """The base's people, and the held tenth in an order that deals evenly into folds."""
        known = np.flatnonzero(np.isfinite(self.split.y + self.pcs[:, 0]))
        order = shuffle_within(known, self.strata, stream(self.seed, "base", str(self.split.trait)))
        held = np.arange(len(order)) % 10 == 4
        wanted = (self.people.groups[order] == 0) | (not self.majority_only)
        return np.sort(order[wanted & ~held]), order[wanted & held]

    @cached_property
    def steps(self) -> list[Step]:
        """The trait's transform, learnt in the base."""
        base = self.roles[0]
        names = self.transform if len(base) > 1 else []
        return learn_transform(names, self.split.y[base], self.people.sex[base])

    @cached_property
    def y(self) -> np.ndarray:
        """Everyone's transformed trait."""
        return apply_transform(self.steps, self.split.y, self.people.sex)

    def gwas(self, variants: np.ndarray, method: str, plink: Plink, bolt: str) -> pd.DataFrame:
        """Test `variants` beside the covariates and mapped PCs. Too few people give no rows."""
        base, binary = self.roles[0], bool(self.split.binary)
        y, covariates = self.y[base], np.c_[self.people.given, self.pcs][base]
        if len(y) < 2 * covariates.shape[1] + 20 or not np.ptp(y):
            log.warning('"%s": too few people or cases for a GWAS.', self.split.trait)
            return pd.DataFrame(columns=_SUMMARY.split()).astype({"id": str, "log10_p": float})
        study = Gwas(self.genotypes, self.people.samples[base], y, covariates, binary, variants)
        try:
            if method == "bolt":
                return study.bolt(bolt, np.sort(self.people.markers), plink)
            return study.plink2(plink) if method == "plink2" else study.builtin(plink.threads)
        except ProgramError as error:
            raise InputError(
                f'The GWAS of "{self.split.trait}" failed. {error} Try another ancestry_score.gwas.'
            ) from None

    def clumped(
        self,
        summary: pd.DataFrame,
        reference: Genotypes | None,
        rules: dict[str, Any],
        threads: int,
    ) -> list[Weights]:
        """Return what each of THRESHOLDS adds, with LD from `reference` or the base."""
        samples = self.people.samples[self.roles[0]]
        summary = summary[~(summary["info"] < rules["min_info"])].reset_index(drop=True)
        [own] = match_variants([summary], self.genotypes)
        log.info("Summary statistics in the cohort: %s.", own.summary())
        if len(summary) and np.count_nonzero(own.signs) < min(100, len(summary) / 10):
            raise InputError(
                f'The summary statistics of "{self.split.trait}" do not fit the cohort: '
                f"{own.summary()}. They need its genome build, or rsIDs on both sides."
            )
        source, rows = (
            (reference, match_variants([summary], reference)[0].rows)
            if reference
            else (self.genotypes, own.rows)
        )
        found = np.flatnonzero((own.rows >= 0) & (rows >= 0))
        log10_p, window = summary["log10_p"].to_numpy(), round(1000 * rules["clump_kb"])
        with thread_pool(threads) as workers:
            people = np.arange(reference.n_samples) if reference else samples
            options = {"r2": rules["clump_r2"], "window": window, "workers": workers}
            owners = clump(source, people, rows[found], log10_p[found], **options)
            index = found[np.unique(owners)]
            index = index[np.argsort(own.rows[index])]
            panel = Panel(
                self.genotypes, Layout(samples), own.rows[index], workers=workers, memory=0
            )
        effects = (summary["beta"].to_numpy() * own.signs)[index]
        return split_by_threshold(
            Weights(panel.variants, effects, panel.means), log10_p[index], THRESHOLDS
        )

    def lasso(self, variants: np.ndarray, route: Route) -> list[Weights]:
        """Return a LASSO score, with λ chosen on a fifth of the base."""
        base, rng = self.roles[0], stream(self.seed, "base lasso", str(self.split.trait))
        held_out = np.isin(base, validation_fifth(base, self.strata, rng))
        covariates = np.c_[self.people.given, self.pcs][base]
        covariates = covariates[:, independent_columns(covariates[~held_out])]
        people = self.people.samples[base], np.zeros_like(base), held_out
        weights = np.ones((len(base), 1))
        training = Training(
            *people, self.y[base, None], covariates, weights, bool(self.split.binary)
        )
        try:
            return [fit_validated(self.genotypes, training, variants, route)[0][0]]
        except NotEstimableError as error:
            log.warning('"%s" has no LASSO score: %s.', self.split.trait, error)
            return [weighted_sum([], [])]
