"""One cohort's genotypes, whatever files hold them."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.bed import BedFile, decode_calls, encode_calls
from crosspgs.genotypes.filesets import find_filesets
from crosspgs.genotypes.kernels import DOSAGE_MISSING, DOSAGE_UNIT
from crosspgs.genotypes.pgen import PgenFile


def open_genotypes(path: str | Path) -> "Genotypes":
    """Open a .bed or .pgen, or one per chromosome if `path` holds `{chrom}`."""
    return Genotypes(
        [
            (BedFile if fileset.genotypes.suffix == ".bed" else PgenFile)(*fileset)
            for fileset in find_filesets(path)
        ]
    )


class Genotypes:
    """The variants of one or more files, for the people of the first, in its order."""

    def __init__(self, files: list[BedFile | PgenFile]) -> None:
        self.files = files
        self.n_samples = files[0].n_samples
        self._starts = np.cumsum([0, *(file.n_variants for file in files)])
        self.n_variants = int(self._starts[-1])
        self.has_dosages = any(file.has_dosages for file in files)
        self.row_bytes = 2 * self.n_samples if self.has_dosages else (self.n_samples + 3) // 4
        self._orders = [None, *(_align(file, files[0]) for file in files[1:])]

    @property
    def samples(self) -> pd.DataFrame:
        """FID and IID of each person, as text."""
        return self.files[0].samples

    @cached_property
    def variants(self) -> pd.DataFrame:
        """chrom, pos, id, ref, alt and info (imputation quality) of each variant."""
        return pd.concat([file.variants for file in self.files], ignore_index=True)

    def read(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of .bed bytes or 16-bit dosages, and which are the variants asked for."""
        owners = np.searchsorted(self._starts, variants, side="right") - 1
        if len(variants) and owners.min() == owners.max():
            return self._read_file(owners[0], variants)
        dtype = np.uint16 if self.has_dosages else np.uint8
        out = np.empty((len(variants), self.row_bytes), np.uint8).view(dtype)
        for owner in np.unique(owners):
            source, rows = self._read_file(owner, variants[owners == owner])
            out[owners == owner] = source[rows]
        return out, np.arange(len(variants))

    def _read_file(self, owner: int, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        file, order = self.files[owner], self._orders[owner]
        source, rows = file.read(variants - self._starts[owner])
        if order is None and file.has_dosages == self.has_dosages:
            return source, rows
        values = source[rows] if file.has_dosages else decode_calls(source[rows], file.n_samples)
        values = values if order is None else values.take(order, axis=1)
        if not self.has_dosages:
            values = encode_calls(values)
        elif not file.has_dosages:
            dosages = values.astype(np.uint16) * DOSAGE_UNIT
            values = np.where(values < 0, DOSAGE_MISSING, dosages)
        return values, np.arange(len(variants))


def _align(file: BedFile | PgenFile, first: BedFile | PgenFile) -> np.ndarray | None:
    """Return where the first file's people are in this one, or None if in the same places."""
    if file.samples.equals(first.samples):
        return None
    keys = ["IID"] if first.samples["IID"].is_unique else ["FID", "IID"]
    theirs, ours = (pd.MultiIndex.from_frame(each.samples[keys]) for each in (file, first))
    if not theirs.is_unique or not ours.isin(theirs).all():
        raise InputError(
            f"{file.samples_path}: does not list each of the {len(ours):,} people in "
            f"{first.samples_path.name} once. Keep the same people in every file (plink2 --keep)."
        )
    return theirs.get_indexer(ours)
