"""PLINK 1 binary files."""

from collections.abc import Iterable
from functools import cached_property
from io import BufferedReader, FileIO
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.core.errors import InputError
from crosspgs.io.genotypes.dosages import DOSAGE_MISSING, DOSAGE_UNIT
from crosspgs.io.genotypes.filesets import BED_MAGIC, Fileset, check_bed
from crosspgs.io.genotypes.metadata import read_samples, read_variants

_CODES = np.arange(256)[:, None] >> [0, 2, 4, 6] & 3  # The four people in each byte.


class BedFile:
    """A .bed. The .bim and .fam are parsed only when asked for."""

    has_dosages, knows_ref = False, True

    def __init__(self, path: Path, variants_path: Path, samples_path: Path) -> None:
        self.path, self.variants_path, self.samples_path = path, variants_path, samples_path
        self.n_variants, self.n_samples = check_bed(Fileset(path, variants_path, samples_path))

    @cached_property
    def samples(self) -> pd.DataFrame:
        """FID and IID of each person."""
        return _check_count(read_samples(self.samples_path), self.n_samples, self.samples_path)

    @cached_property
    def variants(self) -> pd.DataFrame:
        """The variants, with A1 as `alt`."""
        return _check_count(read_variants(self.variants_path), self.n_variants, self.variants_path)

    def read(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of .bed bytes, and which of them are the variants asked for."""
        width = (self.n_samples + 3) // 4
        first, span = (variants.min(), np.ptp(variants) + 1) if len(variants) else (0, 0)
        dense = span <= 4 * len(variants)  # One read of the whole stretch beats a read per variant.
        out = np.empty((span if dense else len(variants), width), np.uint8)
        stretches = [(first, out)] if dense else zip(variants.tolist(), out, strict=True)
        with BufferedReader(FileIO(self.path), 1024) as stream:  # A larger buffer reads far ahead.
            for variant, target in stretches:
                stream.seek(len(BED_MAGIC) + int(variant) * width)
                if stream.readinto(target.data) != target.nbytes:
                    raise InputError(f"{self.path}: the file changed while it was being read.")
        return out, variants - first if dense else np.arange(len(variants))


def _check_count(table: pd.DataFrame, expected: int, path: Path) -> pd.DataFrame:
    if len(table) != expected:
        raise InputError(f"{path}: has blank lines among its records. Remove them.")
    return table


def encode_calls(calls: np.ndarray) -> np.ndarray:
    """Turn int8 ALT counts (variants × people; -9 or 3 is missing) into .bed bytes."""
    padded = np.empty((len(calls), -(-calls.shape[1] // 4) * 4), np.int8)
    padded[:, calls.shape[1] :] = 2
    np.bitwise_and(calls, 3, out=padded[:, : calls.shape[1]])
    words = padded.view("<u4")
    words *= 0x01041040  # This gathers the low bits of four bytes in the top one.
    words >>= 24
    counts = words.astype(np.uint8)
    return ~counts & 0xAA | ~(counts ^ counts >> 1) & 0x55


def decode_calls(rows: np.ndarray, n_samples: int) -> np.ndarray:
    """Turn .bed bytes into int8 ALT counts, with -9 for missing."""
    table = np.array([2, -9, 1, 0], np.int8)[_CODES]
    return table.view(np.int32)[:, 0][rows].view(np.int8)[:, :n_samples]


def as_dosages(rows: np.ndarray, n_samples: int) -> np.ndarray:
    """Turn .bed bytes into 16-bit dosages."""
    table = np.array([2 * DOSAGE_UNIT, DOSAGE_MISSING, DOSAGE_UNIT, 0], np.uint16)[_CODES]
    return table.view(np.uint64)[:, 0][rows].view(np.uint16)[:, :n_samples]


def as_calls(dosages: np.ndarray) -> np.ndarray:
    """Turn 16-bit dosages into the .bed bytes of the nearest calls."""
    return encode_calls(((dosages + DOSAGE_UNIT // 2) // DOSAGE_UNIT).astype(np.int8))


def write_bed(
    path: Path, blocks: Iterable[np.ndarray], variants: pd.DataFrame, ids: Iterable[str]
) -> None:
    """Write blocks of .bed bytes, with the .bim and .fam that go beside them."""
    with path.open("wb") as stream:
        stream.write(BED_MAGIC)
        for block in blocks:
            stream.write(np.ascontiguousarray(block).data)
    columns = variants.assign(cm=0)[["chrom", "id", "cm", "pos", "alt", "ref"]]
    columns.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    path.with_suffix(".fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in ids))
