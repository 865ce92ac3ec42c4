"""Which files a genotype path stands for."""

from pathlib import Path
from typing import NamedTuple

from crosspgs.errors import InputError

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
