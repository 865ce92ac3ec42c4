"""From a file of summary statistics to a `Gwas` on a cohort's variants.

No trait of the cohort is read, so that one result serves every fold.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosspgs.core.cohort import RARE_MAF
from crosspgs.core.errors import InputError
from crosspgs.core.gwas import Gwas, LdReference
from crosspgs.core.records import Record
from crosspgs.core.threads import SERIAL, Workers
from crosspgs.io.genotypes.metadata import as_effects
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.summary_statistics import read_summary
from crosspgs.methods.outside.checks import Findings, check_against_ld
from crosspgs.methods.outside.frequencies import are_minor
from crosspgs.methods.outside.ld_people import LdPeople
from crosspgs.variants.matching import match_variants

MIN_INFO = 0.6  # Below it, imputed dosages no longer have the LD of the genotypes.
# Of the smaller list of variants. Two arrays share more; two builds share less, by chance.
_LEAST_MATCHED = 0.05


def read_gwas(
    path: str | Path,
    label: str,
    genotypes: Genotypes,
    variants: np.ndarray,
    *,
    ld: LdPeople,
    rare: ArrayLike = (),
    n: float | None = None,
    columns: Mapping[str, str] | None = None,
    workers: Workers = SERIAL,
) -> Gwas:
    """Read a GWAS, keep what lies at the usable `variants` of a cohort, and check it against LD.

    Args:
        label: The ancestry of its people.
        rare: Further variants, too rare in the cohort to be usable. They are kept if common in the
            GWAS's people. Without them, their signals would be put down to their neighbours.
        n: The sample size, where the file lacks it. Without either, it is inferred.
        columns: Header names by role, for a layout that is not recognised.
    """
    found = Findings(str(path), label, read_summary(path, columns, n=n, ancestry=label))
    _match_to_cohort(found, genotypes, variants, rare)
    _match_to_reference(found, genotypes, ld)
    check_against_ld(found, ld, workers)
    table = found.table
    reference = LdReference(
        ld.genotypes, ld.samples, table["ld_row"].to_numpy(), table["ld_sign"].to_numpy()
    )
    return Gwas(
        label,
        variants=table["row"].to_numpy(),
        z=table["z"].to_numpy(),
        n=table["n"].to_numpy(),
        ld=reference,
        dropped=found.dropped,
        notes=tuple(found.notes),
    )


def _match_to_cohort(
    found: Findings, genotypes: Genotypes, variants: np.ndarray, rare: ArrayLike
) -> None:
    """Leave one row for each usable variant, in the cohort's order and for its ALT allele."""
    stated = found.table["frequency"].where(lambda each: (each > 0) & (each < 1))
    frequency = stated * np.nan if are_minor(stated) else stated
    [matches] = match_variants([found.table.assign(frequency=frequency)], genotypes)
    if np.count_nonzero(matches.signs) < _LEAST_MATCHED * min(len(stated), genotypes.n_variants):
        raise InputError(
            f"{found.path}: few of its variants are in {genotypes.name}: {matches.summary()}. "
            "If the genome builds differ, give rsIDs in both, or a chain file."
        )
    found.table = pd.DataFrame(
        {
            "row": matches.rows,
            "z": found.table["z"] * matches.signs,
            "se": found.table["se"].where(found.table["se"] > 0),
            "n": found.table["n"].where(found.table["n"] > 0),
            "info": found.table["info"],
            "frequency": 0.5 + matches.signs * (frequency - 0.5),
            "minor_frequency": np.minimum(stated, 1 - stated),
            "heterozygosity": 2 * stated * (1 - stated),
            "is_rare": np.isin(matches.rows, rare),
        }
    )
    found.drop("not in the cohort", matches.rows < 0)
    may_be_common = found.table["is_rare"] & ~(found.table["minor_frequency"] < RARE_MAF)
    wanted = found.table["row"].isin(variants) | may_be_common
    found.drop("not among the cohort's usable variants", ~wanted)
    found.drop(f"INFO under {MIN_INFO}", found.table["info"] < MIN_INFO)
    found.table = found.table.sort_values(["row", "n"], ascending=[True, False])
    found.drop("repeated", found.table["row"].duplicated())


def _match_to_reference(found: Findings, genotypes: Genotypes, ld: LdPeople) -> None:
    """Match by the cohort's names for the variants, which are fuller than many a GWAS's."""
    rows = found.table["row"].to_numpy()
    named = as_effects(genotypes.variants.iloc[rows]).reset_index(drop=True)
    ld_rows, signs = rows, np.ones(len(rows), int)
    if ld.genotypes is not genotypes:
        named["frequency"] = found.table["frequency"].to_numpy()
        [matches] = match_variants([named], ld.genotypes)
        ld_rows, signs = matches.rows, matches.signs
    places = {"chrom": pd.factorize(named["chrom"])[0], "pos": named["pos"].to_numpy()}
    found.table = found.table.assign(ld_row=ld_rows, ld_sign=signs, **places)
    absent = (ld_rows < 0) | found.table["ld_row"].duplicated()
    if (lost := found.drop("not in the LD reference", absent)) > 0.5:
        found.note(
            f"{lost:.0%} of the variants that it shares with the cohort are not in its LD "
            "reference, and are dropped. Denser genotypes for LD would keep them."
        )


@dataclass(frozen=True)
class _Saved(Record):
    variants: np.ndarray
    z: np.ndarray
    n: np.ndarray
    ld_samples: np.ndarray
    ld_variants: np.ndarray
    ld_signs: np.ndarray
    facts: np.ndarray  # The label, counts and notes, as JSON.


def save_gwas(gwas: Gwas, path: str | Path) -> None:
    """Write an .npz, for the later steps of a run."""
    facts = np.array(json.dumps([gwas.label, gwas.dropped, gwas.notes]))
    ld = gwas.ld
    _Saved(gwas.variants, gwas.z, gwas.n, ld.samples, ld.variants, ld.signs, facts).save(path)


def load_gwas(path: str | Path, ld_genotypes: Genotypes) -> Gwas:
    """Read what `save_gwas` wrote, given the genotypes that its LD came from."""
    saved = _Saved.load(path)
    label, dropped, notes = json.loads(str(saved.facts))
    ld = LdReference(ld_genotypes, saved.ld_samples, saved.ld_variants, saved.ld_signs)
    return Gwas(label, saved.variants, saved.z, saved.n, ld, dropped, tuple(notes))
