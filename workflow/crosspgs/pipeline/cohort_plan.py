"""A cohort's files as the workflow's rules see them, and the resources that its size calls for."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from crosspgs.io.genotypes.filesets import Fileset, find_filesets
from crosspgs.methods.lasso.budget import wanted_mb

_READING_KEYS = ("bgen_ref", "bgen_sample", "vcf_field", "chain", "fasta", "frequencies")


@dataclass(frozen=True)
class Size:
    """Some genotypes' dimensions."""

    n_people: int
    n_variants: int
    dosages: bool = False

    @property
    def is_vast(self) -> bool:
        """Whether a fit takes so long that a job should hold few: from half a UK Biobank array."""
        return self.n_people * self.n_variants >= 2e11

    @property
    def threads(self) -> int:
        """Jobs of a minute or less do better side by side than sharing cores."""
        calls = self.n_people * self.n_variants
        return 16 if self.is_vast else 1 if calls < 4e9 else 2 if calls < 2e10 else 8

    @property
    def minutes(self) -> int:
        """A generous time limit for a fit. One that overruns resumes where it was, with more."""
        return min(20 + round(self.n_people * self.n_variants / 2e8 / self.threads), 1440)

    @property
    def tables_mb(self) -> int:
        """The memory of a step that streams genotypes, and holds tables of people and variants."""
        return round(1000 + self.n_variants * 1e-3 + self.n_people * 8e-3)

    @property
    def file_mb(self) -> int:
        """The size of an uncompressed copy."""
        return round(self.n_people * self.n_variants * (2 if self.dosages else 0.25) / 1e6)

    def fit_mb(self, n_paths: int = 1) -> int:
        """Return the memory for a fit."""
        return wanted_mb(self.n_people, self.n_variants, n_paths, self.dosages)


@dataclass(frozen=True)
class GwasPlan:
    """The jobs that share the variants of one GWAS, by some `method`."""

    size: Size
    method: str

    @property
    def n_parts(self) -> int:
        """BOLT-LMM's time goes to one model of the whole genome, which cannot be shared."""
        calls = self.size.n_people * self.size.n_variants
        return 1 if self.method == "bolt" else min(1 + int(calls / 2.5e10), 100)

    @property
    def part(self) -> Size:
        """The dimensions of one job's share."""
        return replace(self.size, n_variants=self.size.n_variants // self.n_parts)

    @property
    def minutes(self) -> int:
        """A job's time limit. It cannot resume, and so gets more than a fit."""
        return self.part.minutes * (2 * self.part.threads + 2 if self.method == "bolt" else 4)


def reading_options(section: dict[str, Any]) -> dict[str, Any]:
    """Return what a section of a config says of how to open its genotypes."""
    options = {key: section[key] for key in _READING_KEYS if section[key]}
    return {"path": section["genotypes"], **options}


class Conversion(NamedTuple):
    """A fileset to convert, and the field to read if it is a VCF."""

    fileset: Fileset
    vcf_field: str | None


@dataclass(frozen=True)
class GenotypePlan:
    """The genotypes of one section of a config. `simulated` ones do not exist yet."""

    section: dict[str, Any]
    size: Size
    converted: str  # The folder for copies of foreign formats.
    simulated: bool = False

    @property
    def source(self) -> dict[str, Any]:
        """The arguments of `open_genotypes`."""
        return reading_options(self.section) | {"cache": self.converted}

    @cached_property
    def filesets(self) -> list[Fileset]:
        """The user's own files."""
        if self.simulated:
            path = Path(self.section["genotypes"])
            return [Fileset(path, path.with_suffix(".bim"), path.with_suffix(".fam"))]
        return find_filesets(self.section["genotypes"], self.section["bgen_sample"])

    @cached_property
    def conversions(self) -> dict[str, Conversion]:
        """The filesets to convert, by the names of their copies."""
        return {
            each.converted(self.converted).genotypes.stem: Conversion(
                each, self.section["vcf_field"]
            )
            for each in self.filesets
            if each.is_foreign
        }

    @cached_property
    def files(self) -> list[str]:
        """The files that rules read, three to a fileset."""
        ready = (
            each.converted(self.converted) if each.is_foreign else each for each in self.filesets
        )
        return [str(path) for fileset in ready for path in fileset]
