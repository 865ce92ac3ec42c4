"""PLINK 2 binary files."""

import threading
from pathlib import Path

import numpy as np
import pgenlib

from crosspgs.errors import InputError
from crosspgs.genotypes.bed import encode_calls
from crosspgs.genotypes.kernels import DOSAGE_MISSING, DOSAGE_UNIT
from crosspgs.genotypes.metadata import read_samples, read_variants


class PgenFile:
    """A .pgen, read through pgenlib. Each ALT allele of a multi-allelic record is a variant."""

    def __init__(self, path: Path, variants_path: Path, samples_path: Path) -> None:
        self.path, self.variants_path, self.samples_path = path, variants_path, samples_path
        self.samples = read_samples(samples_path)
        records = read_variants(variants_path)
        n_alts = records["alt"].str.count(",").to_numpy() + 1
        self._records = np.repeat(np.arange(len(records), dtype=np.uint32), n_alts)
        self._alleles = np.arange(n_alts.sum()) - (np.cumsum(n_alts) - n_alts)[self._records] + 1
        self.variants = records
        self._offsets = None
        if n_alts.max() > 1:
            split = records.assign(alt=records["alt"].str.split(","))
            self.variants = split.explode("alt", ignore_index=True).astype({"alt": str})
            self._offsets = np.append(0, np.cumsum(n_alts + 1)).astype(np.uintp)
        self.n_samples, self.n_variants = len(self.samples), len(self.variants)
        self._local = threading.local()
        self.has_dosages = False
        self.read(np.array([self.n_variants - 1]))  # Finds a file that is cut short.
        self.has_dosages = _has_dosages(path, len(records))

    def read(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of .bed bytes or 16-bit dosages, and which are the variants asked for."""
        step = max(1, (1 << 18) // self.n_samples)  # Unpacked rows stay in the cache.
        try:
            parts = [self._read(variants[at : at + step]) for at in range(0, len(variants), step)]
        except RuntimeError as error:
            raise InputError(
                f"{self.path}: cannot be read with {self.variants_path.name} and "
                f"{self.samples_path.name} ({str(error).strip()}). A file is cut short or belongs "
                "to another set: copy them again."
            ) from None
        return np.concatenate(parts), np.arange(len(variants))

    def _read(self, variants: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "reader"):
            self._local.reader = pgenlib.PgenReader(
                bytes(self.path),
                raw_sample_ct=self.n_samples,
                variant_ct=int(self._records[-1]) + 1,
                allele_idx_offsets=self._offsets,
            )
        reader = self._local.reader
        read = reader.read_dosages if self.has_dosages else reader.read
        out = np.empty((len(variants), self.n_samples), np.float32 if self.has_dosages else np.int8)
        records, alleles = self._records[variants].tolist(), self._alleles[variants].tolist()
        for row, record, allele in zip(out, records, alleles, strict=True):
            read(record, row, allele)
        if self.has_dosages:
            return np.where(out < 0, DOSAGE_MISSING, out * DOSAGE_UNIT).astype(np.uint16)
        return encode_calls(out)


def _has_dosages(path: Path, n_records: int) -> bool:
    """Tell from the header's record types, which pgenlib does not expose."""
    with path.open("rb") as stream:
        header = stream.read(12)
        mode, control = header[2], header[11]
        if mode < 0x10:  # Fixed-width records.
            return mode > 2
        if not 4 <= control & 15 < 8:  # Record types too narrow for the dosage bits.
            return False
        blocks = range(0, n_records, 1 << 16)
        stream.seek(8 * len(blocks), 1)
        for start in blocks:
            size = min(1 << 16, n_records - start)
            if (np.frombuffer(stream.read(size), np.uint8) & 0x60).any():
                return True
            lengths, allele_counts = (control & 3) + 1, control >> 4 & 3
            flags = (size + 7) // 8 if control >> 6 == 3 else 0
            stream.seek(size * (lengths + allele_counts) + flags, 1)
    return False
