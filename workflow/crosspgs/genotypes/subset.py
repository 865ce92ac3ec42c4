"""A .bed of some people and variants, for other programs to read."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crosspgs.genotypes.bed import decode_calls, encode_calls, write_bed
from crosspgs.genotypes.kernels import DOSAGE_MISSING, DOSAGE_UNIT
from crosspgs.genotypes.opening import Genotypes


def read_calls(
    genotypes: Genotypes, samples: np.ndarray, variants: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield blocks of variants × people as int8 ALT counts, -9 if missing. Dosages are rounded."""
    step = max(1, (1 << 20) // genotypes.n_samples)
    for start in range(0, len(variants), step):
        source, rows = genotypes.read(variants[start : start + step])
        if genotypes.has_dosages:
            dosages = source[rows].take(samples, axis=1)
            rounded = np.rint(dosages / np.float32(DOSAGE_UNIT))
            yield np.where(dosages == DOSAGE_MISSING, -9, rounded).astype(np.int8)
        else:
            yield decode_calls(source[rows], genotypes.n_samples).take(samples, axis=1)


def write_subset(
    path: Path, genotypes: Genotypes, samples: np.ndarray, variants: np.ndarray
) -> None:
    """Write hard calls, with people and variants named by their order: any program reads those."""
    listed = genotypes.variants.iloc[variants].assign(id=np.arange(len(variants)), ref="A", alt="C")
    blocks = map(encode_calls, read_calls(genotypes, samples, variants))
    write_bed(path, blocks, listed, (f"p{number}" for number in range(len(samples))))
