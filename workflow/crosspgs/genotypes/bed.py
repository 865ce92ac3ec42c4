"""PLINK 1 binary files."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.errors import InputError
from crosspgs.genotypes.metadata import count_records, read_samples, read_variants

MAGIC = b"\x6c\x1b\x01"


class BedFile:
    """A memory map of a .bed. The .bim and .fam are parsed only when asked for."""

    has_dosages = False

    def __init__(self, path: Path, variants_path: Path, samples_path: Path) -> None:
        self.path, self.variants_path, self.samples_path = path, variants_path, samples_path
        self.n_samples, self.n_variants = count_records(samples_path), count_records(variants_path)
        with path.open("rb") as stream:
            if stream.read(3) != MAGIC:
                raise InputError(
                    f"{path}: not a variant-major PLINK .bed file. Make one with plink2 --make-bed."
                )
        shape = (self.n_variants, (self.n_samples + 3) // 4)
        size, expected = path.stat().st_size, 3 + shape[0] * shape[1]
        if size != expected or size == 3:
            raise InputError(
                f"{path}: {size:,} bytes, but the {self.n_variants:,} variants in "
                f"{variants_path.name} and {self.n_samples:,} people in {samples_path.name} need "
                f"{expected:,}. A file is cut short or belongs to another set: copy them again."
            )
        self._rows = np.asarray(np.memmap(path, np.uint8, "r", offset=3, shape=shape))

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
        return self._rows, variants


def _check_count(table: pd.DataFrame, expected: int, path: Path) -> pd.DataFrame:
    if len(table) != expected:
        raise InputError(f"{path}: has blank lines among its records. Remove them.")
    return table


def encode_calls(calls: np.ndarray) -> np.ndarray:
    """Turn int8 ALT counts (variants × people; -9 or 3 is missing) into .bed bytes."""
    padded = np.full((len(calls), -(-calls.shape[1] // 4) * 4), 2, np.int8)
    np.bitwise_and(calls, 3, out=padded[:, : calls.shape[1]])
    words = padded.view("<u4")
    words |= words >> 6
    words |= words >> 12
    counts = words.astype(np.uint8)
    return ~counts & 0xAA | ~(counts ^ counts >> 1) & 0x55


def decode_calls(rows: np.ndarray, n_samples: int) -> np.ndarray:
    """Turn .bed bytes into int8 ALT counts, with -9 for missing."""
    table = np.array([2, -9, 1, 0], np.int8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3]
    return table.view(np.int32)[:, 0][rows].view(np.int8)[:, :n_samples]


def write_bed(
    path: Path, blocks: Iterable[np.ndarray], variants: pd.DataFrame, ids: Iterable[str]
) -> None:
    """Write blocks of .bed bytes, with the .bim and .fam that go beside them."""
    with path.open("wb") as stream:
        stream.write(MAGIC)
        for block in blocks:
            stream.write(np.ascontiguousarray(block).data)
    columns = variants.assign(cm=0)[["chrom", "id", "cm", "pos", "alt", "ref"]]
    columns.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    path.with_suffix(".fam").write_text("".join(f"{name} {name} 0 0 0 -9\n" for name in ids))
