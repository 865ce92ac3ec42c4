"""PLINK 2 binary files."""

import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib

from crosspgs.errors import InputError
from crosspgs.genotypes.bed import encode_calls
from crosspgs.genotypes.kernels import DOSAGE_MISSING, DOSAGE_UNIT
from crosspgs.genotypes.metadata import read_samples, read_variants


class PgenFile:
    """A .pgen, read through pgenlib. Each ALT allele of a multi-allelic record is a variant.

    In a copy of a BGEN, the true REF may be the `ref` "first" or "last" allele, or unknown (None).
    """

    def __init__(
        self, path: Path, variants_path: Path, samples_path: Path, ref: str | None = "first"
    ) -> None:
        self.path, self.variants_path, self.samples_path = path, variants_path, samples_path
        self.variants = records = read_variants(variants_path)
        kinds, alts = pd.factorize(records["alt"])
        n_alts = np.array([alt.count(",") + 1 for alt in alts])[kinds]
        # Each variant's record, and the allele of it that is counted.
        self.records = np.repeat(np.arange(len(records), dtype=np.uint32), n_alts)
        self.alleles = np.arange(n_alts.sum()) - (np.cumsum(n_alts) - n_alts)[self.records] + 1
        self._offsets = None
        if n_alts.max() > 1:
            split = records.assign(alt=records["alt"].str.split(","))
            self.variants = split.explode("alt", ignore_index=True).astype({"alt": str})
            self._offsets = np.append(0, np.cumsum(n_alts + 1)).astype(np.uintp)
        ref = ref or _ref_from_ids(records)
        self.knows_ref = ref is not None
        if ref == "last":
            self.variants = records.assign(ref=records["alt"], alt=records["ref"])
            self.alleles[:] = 0
        self.samples = read_samples(samples_path)
        self.n_variants, self.n_samples = len(self.variants), len(self.samples)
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
                variant_ct=int(self.records[-1]) + 1,
                allele_idx_offsets=self._offsets,
            )
        reader = self._local.reader
        read = reader.read_dosages if self.has_dosages else reader.read
        out = np.empty((len(variants), self.n_samples), np.float32 if self.has_dosages else np.int8)
        records, alleles = self.records[variants].tolist(), self.alleles[variants].tolist()
        for row, record, allele in zip(out, records, alleles, strict=True):
            read(record, row, allele)
        if self.has_dosages:
            return np.where(out < 0, DOSAGE_MISSING, out * DOSAGE_UNIT).astype(np.uint16)
        return encode_calls(out)


def _ref_from_ids(records: pd.DataFrame) -> str | None:
    """Tell the allele order from IDs of the form chrom:pos:REF:ALT."""
    some = records.iloc[:: len(records) // 1000 + 1]
    named = some["id"].str.upper().str.extract(r"^\w+[:_]\d+[:_](\w+?)[:_](\w+)$")
    for order, columns in (("first", ["ref", "alt"]), ("last", ["alt", "ref"])):
        if (named.to_numpy() == some[columns].to_numpy()).all(axis=1).mean() > 0.9:
            return order
    return None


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
