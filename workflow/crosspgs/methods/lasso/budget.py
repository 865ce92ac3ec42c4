"""How a fit shares out its memory, and how much it would like."""

from typing import NamedTuple

DEFAULT_MEMORY_MB = 4000
PATHS_AT_ONCE = 16  # Enough to keep a pass over the genotypes busy with arithmetic.
_START_UP = 600e6  # The interpreter, its libraries and the threads' buffers.
_FOR_GENOTYPES = 0.7
_SHARED = 450  # Variants in lockstep for each weighting. Past that, segments are the quicker.
_IMPUTED = 3  # Times the bytes of hard calls, if about a tenth of the calls are not whole.


class Budget(NamedTuple):
    """Bytes for packed genotypes, and for Gram blocks."""

    genotypes: int
    gram: int


def share_out(
    memory_mb: float, n_people: int, n_variants: int, n_paths: int, dosages: bool
) -> Budget:
    """Hold all the genotypes if they fit, and otherwise those of the working sets."""
    free = max(memory_mb * 1e6 - _fixed(n_people, n_variants, n_paths), 1e7)
    packed = _packed(n_people, n_variants, dosages)
    genotypes = packed if packed <= _FOR_GENOTYPES * free else free / 2
    return Budget(int(genotypes), int(free - genotypes))


def wanted_mb(n_people: int, n_variants: int, n_paths: int, dosages: bool) -> int:
    """Return the memory to ask for: enough to hold a small file, and to stream a large one."""
    working_set = min(n_people, n_variants, 100_000) / 2
    held = min(_packed(n_people, n_variants, dosages), 2e9) / _FOR_GENOTYPES
    held = max(held, 2 * _packed(n_people, working_set, False) * (_IMPUTED if dosages else 1))
    lasso = _fixed(n_people, n_variants, n_paths) + min(20 * working_set**2, 1e9)
    # The spike-and-slab model's states and Gram matrices, in three groups.
    sampler = _START_UP + 2100 * n_variants + 4300 * min(max(n_variants / 10, 5000), 60_000)
    return round((held + max(lasso, sampler)) / 1e6)


def lockstep_room(
    memory: int, n_weightings: int, n_groups: int, n_variants: int, threads: int
) -> tuple[int, int]:
    """Return how many variants a trait's paths may share in lockstep, and how many traits fit."""
    per_pair = 5 * n_groups + n_weightings // 2  # The Gram matrices, and each path's factor.
    screen = 600 * n_groups * n_variants
    for_two = (max(memory / 2 - screen, 0) / per_pair) ** 0.5
    limit = int(min(_SHARED * min(n_weightings, 16), for_two, n_variants))
    fitting = max(1, memory // (per_pair * limit**2 + screen))
    return limit, PATHS_AT_ONCE if fitting >= threads else fitting


def _fixed(n_people: int, n_variants: int, n_paths: int) -> float:
    paths = min(n_paths, PATHS_AT_ONCE)
    return _START_UP + n_variants * (400 + 200 * paths) + n_people * (1500 + 600 * paths)


def _packed(n_people: int, n_variants: float, dosages: bool) -> float:
    """Return the bytes of packed genotypes: for dosages, the most that they can take."""
    return n_variants * (n_people + 2048) * (2.4 if dosages else 0.25)
