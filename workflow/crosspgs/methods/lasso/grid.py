"""Many paths on one set of genotypes, run in step so that they share their heavy work."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from crosspgs.core.threads import SERIAL, Workers
from crosspgs.linalg.jit import aligned_zeros
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.path import Path, Working
from crosspgs.methods.lasso.segments import Segments
from crosspgs.methods.lasso.sketch import Pass

_WORTH_SHARING = 5e7  # Genotypes in a working set, whose products keep many threads busy.


def run_paths(
    design: Design, paths: Sequence[Path], blocks: Sequence[Segments], tick: Callable[[], None]
) -> None:
    """Run paths to their ends, given the Gram blocks that each shares, and `tick` between steps.

    One pass over the genotypes serves the KKT checks of them all.
    """
    requests: dict[int, Pass | Working] = {}
    working: dict[int, Working] = {}

    def resume(item: tuple[int, Any]) -> None:
        number, reply = item
        try:
            requests[number] = paths[number].send(reply)
        except StopIteration:
            requests.pop(number, None)
            working.pop(number, None)

    replies: list[tuple[int, Any]] = [(number, None) for number in range(len(paths))]
    while True:
        _workers_for(design, len(replies), working.values()).map(resume, replies)
        waiting = sorted(requests.items())
        tick()
        # Paths that only need Gram blocks go first, so that the others gather for one pass.
        if sets := {n: wish for n, wish in waiting if isinstance(wish, Working)}:
            working.update(sets)
            design.matrix.hold(_union(working.values()))
            for shared in {blocks[number] for number, wish in sets.items() if wish.shares_blocks}:
                own = [wish for number, wish in working.items() if blocks[number] is shared]
                shared.require(_union(own), max(wish.caution for wish in own))
            replies = [(number, None) for number in sets]
        elif passes := {n: wish.directions for n, wish in waiting if isinstance(wish, Pass)}:
            replies = list(zip(passes, _one_pass(design, list(passes.values())), strict=True))
        else:
            return


def _workers_for(design: Design, n_paths: int, wishes: Iterable[Working]) -> Workers:
    """Run paths side by side, unless a few large ones do better with all the threads in turn."""
    workers = design.matrix.workers
    largest = max((len(wish.variants) for wish in wishes), default=0) * design.layout.width
    return SERIAL if n_paths < 2 * workers.threads and largest > _WORTH_SHARING else workers


def _union(wishes: Iterable[Working]) -> np.ndarray:
    wanted = np.sort(np.concatenate([wish.variants for wish in wishes]))
    return wanted[np.diff(wanted, prepend=-1) > 0]


def _one_pass(design: Design, parts: list[np.ndarray]) -> list[np.ndarray]:
    ends = np.cumsum([len(part) for part in parts])
    directions = np.concatenate(parts, out=aligned_zeros((ends[-1], design.layout.width), np.int8))
    return np.split(design.matrix.correlate(directions), ends[:-1])
