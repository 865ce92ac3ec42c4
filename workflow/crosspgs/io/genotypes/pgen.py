"""PLINK 2 binary files."""

import threading
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib

from crosspgs.io.genotypes.bed import encode_calls
from crosspgs.io.genotypes.filesets import Fileset
from crosspgs.io.genotypes.inspection import has_dosages, pgen_error
from crosspgs.io.genotypes.metadata import read_samples, read_variants

_CALLS_AT_ONCE = 1 << 18  # Unpacked, they stay in the cache.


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
        self._local, self._step = threading.local(), max(1, _CALLS_AT_ONCE // self.n_samples)
        self.has_dosages = False
        self.read(np.array([self.n_variants - 1]))  # Finds a file that is cut short.
        self.has_dosages = has_dosages(path, len(records))

    def read(self, variants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows of .bed bytes or 16-bit dosages, and which are the variants asked for."""
        if self.has_dosages:
            out = np.empty((len(variants), self.n_samples), np.uint16)
        else:
            out = np.empty((len(variants), -(-self.n_samples // 4)), np.uint8)
        try:
            for at in range(0, len(variants), self._step):
                out[at : at + self._step] = self._read(variants[at : at + self._step])
        except RuntimeError as error:
            fileset = Fileset(self.path, self.variants_path, self.samples_path)
            raise pgen_error(fileset, error) from None
        return out, np.arange(len(variants))

    def _read(self, variants: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "reader"):
            self._local.reader = pgenlib.PgenReader(
                bytes(self.path),
                raw_sample_ct=self.n_samples,
                variant_ct=int(self.records[-1]) + 1,
                allele_idx_offsets=self._offsets,
            )
            self._local.buffer = np.empty(self._step * self.n_samples, np.float32)
        reader, shape = self._local.reader, (len(variants), self.n_samples)
        # Unlike those of one variant, these calls let other threads run for long enough to help.
        read = reader.read_dosages_list if self.has_dosages else reader.read_list
        out = np.ndarray(shape, np.float32 if self.has_dosages else np.int8, self._local.buffer)
        records, alleles = self.records[variants], self.alleles[variants]
        edges = [0, *np.flatnonzero(np.diff(alleles)) + 1, len(variants)]
        for start, stop in pairwise(edges):
            read(records[start:stop], out[start:stop], alleles[start])
        if not self.has_dosages:
            return encode_calls(out)
        # From 512 to 1,024, a float's last bit is one step of a dosage. So its low 16 bits become
        # the dosage, and those of a missing call's -9 become three alleles.
        out += 768
        return out.view(np.uint32)


def _ref_from_ids(records: pd.DataFrame) -> str | None:
    """Tell the allele order from IDs of the form chrom:pos:REF:ALT."""
    some = records.iloc[:: len(records) // 1000 + 1]
    named = some["id"].str.upper().str.extract(r"^\w+[:_]\d+[:_](\w+?)[:_](\w+)$")
    for order, columns in (("first", ["ref", "alt"]), ("last", ["alt", "ref"])):
        if (named.to_numpy() == some[columns].to_numpy()).all(axis=1).mean() > 0.9:
            return order
    return None
