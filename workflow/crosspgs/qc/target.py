"""An external target cohort, cleared of the discovery cohort's duplicates and relatives."""

import logging

import numpy as np
import pandas as pd

from crosspgs.core.cohort import People
from crosspgs.core.threads import Workers
from crosspgs.io.genotypes.metadata import as_effects
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.genotypes.subset import read_calls
from crosspgs.qc.kinship import WORD, Fingerprints
from crosspgs.qc.relatedness import (
    DUPLICATE,
    MIN_MARKERS_FOR_DUPLICATES,
    NEAR_DUPLICATE,
    are_clear_duplicates,
    choose_for_kinship,
    why_no_kinship,
)
from crosspgs.variants.matching import match_variants

log = logging.getLogger(__name__)

_PALINDROMES = ["AT", "TA", "CG", "GC"]


def drop_relatives_of_base(
    target: tuple[Genotypes, People],
    base: tuple[Genotypes, People],
    max_kinship: float | None,
    workers: Workers,
) -> tuple[People, pd.DataFrame]:
    """Return the target's remaining people, and this step's rows of its sample flow."""
    people, (markers, fingerprints) = target[1], _joint_fingerprints(target, base)
    if reason := why_no_kinship(base[0], markers):
        pairs = fingerprints.pairs(NEAR_DUPLICATE, workers, robust=False, between=len(people))
        if len(markers) < MIN_MARKERS_FOR_DUPLICATES or not (pairs and are_clear_duplicates(pairs)):
            pairs = None
        threshold, note = DUPLICATE, f"duplicates only: {reason}"
    else:
        threshold, note = max_kinship or DUPLICATE, ""
        pairs = fingerprints.pairs(threshold, workers, between=len(people))
    lost = np.zeros(len(people), bool)
    if pairs:
        lost[pairs.above(threshold)[:, 0]] = True
    else:
        note = f"skipped: {reason or 'nearly everyone looks related'}"
    if note:
        log.warning("Relatives across the cohorts: %s.", note)
    dropped, remaining = (
        np.bincount(people.groups[part], minlength=len(people.group_names))
        for part in (lost, ~lost)
    )
    flow = {"group": people.group_names, "dropped": dropped, "remaining": remaining, "note": note}
    return people[~lost], pd.DataFrame({"step": "relatives of the base", **flow})


def _joint_fingerprints(
    target: tuple[Genotypes, People], base: tuple[Genotypes, People]
) -> tuple[np.ndarray, Fingerprints]:
    """Return the base's markers that both have, and the target's calls followed by the base's."""
    (genotypes, people), (base_genotypes, base_people) = target, base
    table = as_effects(base_genotypes.variants.iloc[base_people.markers])
    [matches] = match_variants([table], genotypes)
    # With no frequencies to go by, an A/T or C/G marker could be on either strand.
    clear = ~(table["effect_allele"] + table["other_allele"]).isin(_PALINDROMES)
    shared = np.flatnonzero((matches.rows >= 0) & clear)
    found = shared[
        choose_for_kinship(base_genotypes, base_people.samples, base_people.markers[shared])
    ]
    markers = base_people.markers[found]
    swapped = np.split(matches.signs[found, None] < 0, range(WORD, len(found), WORD))
    blocks = (
        np.hstack([np.where(turn & (theirs >= 0), 2 - theirs, theirs), ours])
        for theirs, ours, turn in zip(
            read_calls(genotypes, people.samples, matches.rows[found], WORD),
            read_calls(base_genotypes, base_people.samples, markers, WORD),
            swapped,
            strict=False,
        )
    )
    return markers, Fingerprints.of(blocks, len(people) + len(base_people), len(found))
