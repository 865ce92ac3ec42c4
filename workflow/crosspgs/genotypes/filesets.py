"""Which files a genotype path stands for, and the checks on them that need no numerics."""

from pathlib import Path
from typing import NamedTuple

from crosspgs.errors import InputError

BED_MAGIC = b"\x6c\x1b\x01"
_COMPANIONS = {
    ".bed": ([".bim"], [".fam"]),
    ".pgen": ([".pvar", ".pvar.zst", ".bim"], [".psam", ".fam"]),
}


class Fileset(NamedTuple):
    """Genotypes, with the files that name their variants and their people."""

    genotypes: Path
    variants: Path
    samples: Path


def find_filesets(pattern: str | Path) -> list[Fileset]:
    """Resolve a .bed or .pgen path, or its prefix. `{chrom}` in it stands for 1 to 22 and X."""
    if "{chrom}" not in str(pattern):
        return [_complete(_main_file(str(pattern)))]
    names = [*map(str, range(1, 23)), "X"]
    paths = [_main_file(str(pattern).replace("{chrom}", name)) for name in names]
    present = [number for number, path in enumerate(paths[:22]) if path.exists()]
    if not present:
        raise InputError(f"{pattern}: no file for any of chromosomes 1 to 22. Check the path.")
    if gaps := [paths[n] for n in range(present[0], present[-1]) if n not in present]:
        raise InputError(f"{gaps[0]}: no such file, though its neighbours are there. Restore it.")
    return [_complete(path) for path in paths if path.exists()]


def read_ids(path: Path) -> list[tuple[str, str]]:
    """Read each person's FID ("0" where there is none) and IID from a .fam or .psam."""
    lines = [line.split() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    has_fid = not any(fields[:1] == ["#IID"] for fields in lines[:100])
    people = [fields for fields in lines if fields and not fields[0].startswith("#")]
    if not people or min(map(len, people)) < 1 + has_fid:
        raise InputError(f"{path}: empty, or a line lacks its IDs. The file may be cut short.")
    return [(fields[0], fields[1]) if has_fid else ("0", fields[0]) for fields in people]


def check_bed(fileset: Fileset) -> tuple[int, int]:
    """Check that a .bed fits its .bim and .fam, and return the numbers of variants and people."""
    path = fileset.genotypes
    with path.open("rb") as stream:
        if stream.read(len(BED_MAGIC)) != BED_MAGIC:
            raise InputError(
                f"{path}: not a variant-major PLINK .bed file. Make one with plink2 --make-bed."
            )
    n_variants, n_samples = (each.read_bytes().strip().count(b"\n") + 1 for each in fileset[1:])
    size, expected = path.stat().st_size, len(BED_MAGIC) + n_variants * ((n_samples + 3) // 4)
    if size != expected:
        raise InputError(
            f"{path}: {size:,} bytes, but the {n_variants:,} variants in {fileset.variants.name} "
            f"and {n_samples:,} people in {fileset.samples.name} need {expected:,}. A file is cut "
            "short or belongs to another set: copy them again."
        )
    return n_variants, n_samples


def _main_file(name: str) -> Path:
    candidates = (Path(name + suffix).expanduser() for suffix in ("", ".pgen", ".bed"))
    return next((path for path in candidates if path.is_file()), Path(name))


def _complete(path: Path) -> Fileset:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the path of a .bed or .pgen.")
    if path.suffix not in _COMPANIONS:
        raise InputError(
            f"{path}: genotypes must be a .bed or .pgen. Convert others with plink2 --make-pgen."
        )
    found = []
    for suffixes in _COMPANIONS[path.suffix]:
        options = [path.with_suffix(suffix) for suffix in suffixes]
        if not (present := [option for option in options if option.is_file()]):
            raise InputError(f"{options[0]}: no such file. It must lie beside {path.name}.")
        found.append(present[0])
    return Fileset(path, *found)
