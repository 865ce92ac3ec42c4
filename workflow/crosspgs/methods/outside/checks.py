"""The checks of a GWAS against its LD reference, each of which counts what it drops."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crosspgs.core.cohort import RARE_MAF
from crosspgs.core.errors import InputError
from crosspgs.core.threads import Workers
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.methods.outside import frequencies, sample_sizes
from crosspgs.methods.outside.ld_people import LdPeople
from crosspgs.methods.outside.neighbours import find_outliers
from crosspgs.methods.outside.windows import MEMORY, correlations, mean_ld_score, split_windows
from crosspgs.variants.ld import thin

MIN_COPIES = 5  # Of the minor allele in the reference.
MIN_CALL_RATE = 0.8
_PEOPLE = 1024  # Enough to check by, and a million variants then take 256 MB.
# A clean GWAS loses under 1% to each check, in a reference of 400 people of its own ancestry.
_MANY_LOST = 0.05


@dataclass
class Findings:
    """The variants of a GWAS that are left, what was dropped, and what the user should know."""

    path: str
    label: str
    table: pd.DataFrame
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def drop(self, reason: str, failing: pd.Series | np.ndarray) -> float:
        """Drop the variants marked, and return their share. Stop if none is left."""
        self.dropped[reason], self.table = int(failing.sum()), self.table[~failing]
        if self.table.empty:
            listed = "; ".join(f"{why}: {count:,}" for why, count in self.dropped.items() if count)
            raise InputError(
                f"{self.path}: no variant is left ({listed}). The GWAS, its LD reference and the "
                "cohort must have common variants in common."
            )
        return float(failing.mean())

    def note(self, text: str) -> None:
        """Tell the user something of this GWAS. Notes are shared, and so name no file."""
        self.notes.append(f"The {self.label} GWAS: {text}")


def check_against_ld(found: Findings, ld: LdPeople, workers: Workers) -> None:
    """Check a table whose `z` and `frequency` are for the cohort's ALT, and complete its `n`."""
    layout = Layout(thin(ld.samples, _PEOPLE))
    rows, n_reference = found.table["ld_row"].to_numpy(), int(layout.sizes[0])
    matrix = GenotypeMatrix(ld.genotypes, layout, rows, workers=workers, memory=MEMORY)
    found.table = found.table.assign(
        place=np.arange(len(matrix)),
        reference_frequency=0.5 + found.table["ld_sign"] * (matrix.means - 1) / 2,
        minor_copies=np.minimum(matrix.means, 2 - matrix.means) * matrix.called[0],
    )
    # Σ(x − mean)² is about the number of copies, unless all are heterozygous or dosages are flat.
    flat = matrix.moments()[1][0] ** 2 < MIN_COPIES / 2
    poor = (matrix.called[0] < MIN_CALL_RATE * n_reference) | flat
    least = np.maximum(MIN_COPIES, found.table["is_rare"] * RARE_MAF * 2 * n_reference)
    found.drop(
        "rare or poorly called in the LD reference", (found.table["minor_copies"] < least) | poor
    )
    _complete_sizes(found, matrix)
    found.drop("under half the median N", found.table["n"] < found.table["n"].median() / 2)
    _check_frequencies(found, ld)
    _check_neighbours(found, matrix, workers)


def _complete_sizes(found: Findings, matrix: GenotypeMatrix) -> None:
    if found.table["n"].count():
        total = found.table["n"].max()
    else:
        places = found.table["place"].to_numpy()
        windows = [places[window] for window in split_windows(found.table)]
        total, how = sample_sizes.infer_total(found.table, mean_ld_score(matrix, windows))
        found.note(f"it gives no sample size, so {total:,.0f} was inferred {how}.")
    found.table = found.table.assign(n=sample_sizes.per_variant(found.table, total))


def _check_frequencies(found: Findings, ld: LdPeople) -> None:
    stated, reference = found.table["frequency"], found.table["reference_frequency"]
    if not stated.count():
        stated, reference = found.table["minor_frequency"], np.minimum(reference, 1 - reference)
    elif frequencies.are_reversed(stated, reference):
        stated = 1 - stated
        found.note(
            "its frequencies are those of the other allele. If its allele columns are "
            "misnamed, every effect has the wrong sign: check which is the effect allele."
        )
    fst = frequencies.fst(stated, reference, len(ld))
    far = (stated - reference).abs() > frequencies.MAX_DIFFERENCE
    lost = found.drop("frequency unlike the LD reference's", far)
    lost_by_sd = found.drop(
        "standard error unlike its frequency and N", frequencies.implausible_sds(found.table)
    )
    if fst > frequencies.MAX_FST or lost > _MANY_LOST:
        found.note(
            f"its allele frequencies do not fit its LD reference (Fst {fst:.2f}; "
            f"{lost:.0%} of variants differ by over {frequencies.MAX_DIFFERENCE} and are dropped). "
            "They are probably of different ancestries. Give LD from people like the GWAS's."
        )
    elif lost_by_sd > _MANY_LOST:
        found.note(
            f"the allele frequencies that its standard errors imply do not fit its LD reference "
            f"({lost_by_sd:.0%} of variants are dropped). Either they are of different "
            "ancestries, or N varies more than the file says."
        )


def _check_neighbours(found: Findings, matrix: GenotypeMatrix, workers: Workers) -> None:
    table, n_reference = found.table, int(matrix.layout.sizes[0])
    places, n, copies = (table[name].to_numpy() for name in ("place", "n", "minor_copies"))
    z = (table["z"] * table["ld_sign"] / np.sqrt(1 + table["z"] ** 2 / n)).to_numpy()
    outliers = np.zeros(len(table), bool)

    def check(window: np.ndarray) -> None:
        correlated = correlations(matrix, places[window])
        outliers[window] = find_outliers(
            correlated, z[window], n[window], copies[window], n_reference
        )

    workers.map(check, split_windows(table))
    if (lost := found.drop("z unlike its LD neighbours'", outliers)) > _MANY_LOST:
        found.note(
            f"{lost:.0%} of its z-scores contradict its LD reference, and are dropped. Check "
            "its effect alleles, and that the two are of one ancestry."
        )
