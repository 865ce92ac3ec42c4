"""Which variants a study may use, for each minority. No trait is seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosspgs.core.cohort import RARE_MAF, Cohort, People
from crosspgs.core.errors import InputError
from crosspgs.core.records import Record
from crosspgs.core.threads import thread_pool
from crosspgs.io.genotypes.metadata import AUTOSOMES
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.tables import Table, read_list
from crosspgs.io.values import parse_numbers
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.stats.hardy_weinberg import exact_p


@dataclass(frozen=True)
class Variants(Record):
    """The p variants of the file, in each of the study's groups."""

    maf: np.ndarray  # groups × p
    usable: np.ndarray  # groups × p: may be used when that group is the minority
    chromosomes: np.ndarray  # p
    passing_qc: np.ndarray  # p: passes the filters that do not depend on frequency

    def cohort(self, genotypes: Genotypes, people: People) -> Cohort:
        """Return the people, with the variants that a score for all their groups may use."""
        usable = self.usable[studied_groups(people)].any(axis=0)
        rare = self.passing_qc & ~usable & (self.maf.max(axis=0) < RARE_MAF)
        return Cohort(genotypes, people, np.flatnonzero(usable), np.flatnonzero(rare))


def check_variants(
    genotypes: Genotypes, people: People, rules: dict[str, Any], threads: int | None
) -> tuple[Variants, pd.DataFrame]:
    """Apply a config's `cohort.variants`, and return the result and a count of each loss."""
    genotypes.require_allele_order()
    with thread_pool(threads) as workers:
        matrix = GenotypeMatrix(
            genotypes, Layout(people.samples, people.groups), workers=workers, memory=0
        )
    minor = np.minimum(matrix.sums, 2 * matrix.called - matrix.sums)
    maf, table = minor / np.maximum(2 * matrix.called, 1), genotypes.variants
    chromosomes = (
        pd.Index(AUTOSOMES + ["X"] * rules["use_x"]).get_indexer(table["chrom"]).astype(np.int8) + 1
    )
    in_equilibrium = _in_equilibrium(matrix, rules["min_hwe_p"]) | (chromosomes == 23)
    steps = {
        "in the files": True,
        "on other chromosomes": chromosomes > 0,
        "not on the list": listed_variants(genotypes, rules["keep"]) if rules["keep"] else True,
        "imputation quality": ~(_quality(table, rules["info"]) < rules["min_info"]),
        "rare in both groups": np.maximum(maf, maf[0]) >= rules["min_maf"],
        "allele count": np.minimum(minor, minor[0]) >= rules["min_allele_count"],
        "Hardy-Weinberg": in_equilibrium & in_equilibrium[0],
    }
    usable, rows = np.ones(maf.shape, bool), []
    for step, passed in steps.items():
        before, usable = usable.sum(axis=1), usable & passed
        if step == "imputation quality":
            passing_qc = usable[0]
        for group in studied_groups(people):
            name, had, left = people.group_names[group], before[group], usable[group].sum()
            if not left:
                raise InputError(
                    f'The filter "{step}" leaves no variant for {name}. Relax cohort.variants.'
                )
            rows.append((step, name, had - left, left))
    flow = pd.DataFrame(rows, columns=["step", "minority", "dropped", "remaining"])
    return Variants(maf, usable, chromosomes, passing_qc & in_equilibrium.all(axis=0)), flow


def studied_groups(people: People) -> list[int]:
    """Return the groups in which being common earns a variant its place, beside the first group."""
    return list(range(1, len(people.group_names) - people.has_others)) or [0]


def listed_variants(genotypes: Genotypes, path: str | Path) -> np.ndarray:
    """Mark the variants whose IDs are in a file."""
    listed = genotypes.variants["id"].isin({words[0] for words in read_list(path)}).to_numpy()
    if not listed.any():
        raise InputError(
            f"{path}: none of its IDs is in the genotypes. Use the .bim or .pvar's IDs."
        )
    return listed


def _quality(variants: pd.DataFrame, path: str | None) -> np.ndarray:
    if path is None:
        return variants["info"].to_numpy()
    table = Table(path, ["ID"], ["INFO"])
    quality = variants["id"].map(
        dict(zip(table["ID"].cells, parse_numbers(table["INFO"]), strict=True))
    )
    if quality.isna().all():
        raise InputError(
            f"{path}: none of its IDs is in the genotypes. Use the .bim or .pvar's IDs."
        )
    return quality.fillna(variants["info"]).to_numpy()


def _in_equilibrium(matrix: GenotypeMatrix, least_p: float) -> np.ndarray:
    if not least_p:
        return np.ones(matrix.sums.shape, bool)
    if matrix.genotypes.has_dosages:
        raise InputError("config: min_hwe_p needs hard calls, and these are dosages. Set it to 0.")
    counts = np.array([matrix.called, matrix.sums, 2 * matrix.sums - matrix.squares], np.int64)
    return exact_p(*counts.reshape(3, -1)).reshape(matrix.sums.shape) >= least_p
