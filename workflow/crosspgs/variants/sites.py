"""The other alleles of a multi-allelic site, whether its record is split or not.

A row counts one ALT, and all else as REF. So REF's copies are two minus those of every ALT.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosspgs.variants.spellings import Spellings, equal_keys


@dataclass(frozen=True)
class Corrections:
    """What to add to one row's count of an effect allele: constant + coefficient × ALT count."""

    wanted: np.ndarray
    rows: np.ndarray
    coefficients: np.ndarray
    constants: np.ndarray


def correct_for_other_alleles(
    spellings: Spellings, wanted: np.ndarray, entries: np.ndarray, signs: np.ndarray
) -> Corrections:
    """Return the corrections for the `wanted` variants, given the entries that they matched."""
    which, theirs = neighbours(spellings, entries)
    if not len(which):
        return Corrections(which, which, np.empty(0), np.empty(0))
    found = _compare(spellings, entries[which], theirs, counts_alt=signs[which] > 0)
    found["wanted"] = wanted[which]
    # A row is a second probe, or an indel's mirror image, if any of its spellings shows it.
    repeats = found.groupby(["wanted", "row"])["repeats"].transform("any").to_numpy(bool)
    found = found[found["counts"] & ~repeats].drop_duplicates(["wanted", "row"])
    found = found.drop_duplicates(["wanted", "allele", "ref", "mnp"])  # Two probes count once.
    columns = "wanted", "row", "coefficient", "constant"
    return Corrections(*(found[name].to_numpy() for name in columns))


def _compare(
    spellings: Spellings, ours: np.ndarray, theirs: np.ndarray, counts_alt: np.ndarray
) -> pd.DataFrame:
    """Say what each of `theirs` does to the count of the effect allele that `ours` gives."""
    cohort, alleles = spellings.cohort, spellings.alleles
    effect = np.where(counts_alt, cohort.alt[ours], cohort.ref[ours])
    other = np.where(counts_alt, cohort.ref[ours], cohort.alt[ours])
    ref, alt = cohort.ref[theirs], cohort.alt[theirs]
    our_indel = alleles.length[effect] != alleles.length[other]
    their_indel = alleles.length[ref] != alleles.length[alt]
    snps = ~our_indel & ~their_indel
    same = ((ref == effect) & (alt == other)) | ((ref == other) & (alt == effect))
    in_mnp = _one_record(spellings, ours, theirs) & cohort.trimmed[theirs]

    # Once split and trimmed, the alleles of a tandem repeat do not share their REF.
    takes_alt = ((ref == effect) & (snps | ~counts_alt)) | (our_indel & their_indel & ~counts_alt)
    takes_ref = snps & (alt == effect) & ~same  # PLINK 1 puts a rare REF in ALT's column.
    adds = same & counts_alt & in_mnp  # Two MNPs hold the same SNP.
    # An indel that dbSNP lists apart can lie on the same haplotype, so it takes no copy away.
    ids = (cohort.id[cohort.source[entries]] for entries in (ours, theirs))
    apart = ~snps & spellings.distinct_rsids(*ids)
    real = ~(alleles.is_unknown[alt] | alleles.is_unknown[ref] | alleles.is_symbolic[alt])
    return pd.DataFrame(
        {
            "row": cohort.source[theirs],
            "counts": (takes_alt | takes_ref | adds) & real & ~apart,
            "repeats": same & ~in_mnp,
            "coefficient": np.where(takes_alt, -1, 1),
            "constant": np.where(takes_ref, -2, 0),
            "allele": np.where(takes_ref, ref, alt),
            "ref": np.where(takes_ref, alt, ref),
            "mnp": np.where(in_mnp, cohort.alt[cohort.source[theirs]], -1),
        }
    )


def neighbours(spellings: Spellings, entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the places in `entries` with the entries of other rows at the same position."""
    cohort = spellings.cohort
    # Where positions are unknown, the rows of a site still share their ID.
    sites = np.where((cohort.place < 0) & (cohort.id >= 0), 1 << 62 | cohort.id, cohort.place)
    which, theirs = equal_keys(sites[entries], sites)
    others = cohort.source[entries[which]] != cohort.source[theirs]
    return which[others], theirs[others]


def _one_record(spellings: Spellings, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Mark the entries whose rows, as written, are two ALT alleles of one REF."""
    cohort = spellings.cohort
    first, second = cohort.source[ours], cohort.source[theirs]
    same_ref = (cohort.place[first] == cohort.place[second]) & (
        cohort.ref[first] == cohort.ref[second]
    )
    return same_ref & (cohort.alt[first] != cohort.alt[second])
