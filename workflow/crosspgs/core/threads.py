"""The cores and memory at hand, and one pool of threads for kernels that release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from crosspgs.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """Runs tasks side by side. A task may ask for more, and is helped by any idle threads."""

    def __init__(self, threads: int = 1) -> None:
        self.threads, self._idle = threads, threads - 1
        self._pool, self._lock = ThreadPoolExecutor(threads), threading.Lock()

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return `task(item)` for each item, in order."""
        with self._lock:
            self._idle -= (n_helpers := max(min(self._idle, len(items) - 1), 0))
        if not n_helpers:
            return [task(item) for item in items]
        results: dict[int, Result] = {}
        queue = iter(range(len(items)))

        def drain() -> None:
            try:
                for position in queue:
                    results[position] = task(items[position])
            finally:
                for _ in queue:  # After an error or an interrupt, start nothing more.
                    pass
                self._count_idle(1)

        helpers = [self._pool.submit(drain) for _ in range(n_helpers)]
        try:
            drain()
            for helper in helpers:
                if helper.cancel():  # Waiting for one that has not started could last for ever.
                    self._count_idle(1)
                else:
                    helper.result()
        finally:
            self._count_idle(-1)
        return [results[position] for position in range(len(items))]

    def split(
        self, task: Callable[[slice], object], size: int, *, grain: int, most: int | None = None
    ) -> None:
        """Share `range(size)` out in slices of a multiple of `grain`, and at most `most`."""
        step = max(1, -(-size // (max(self._idle + 1, 1) * grain))) * grain
        step = min(step, most or step)
        self.map(task, [slice(start, min(start + step, size)) for start in range(0, size, step)])

    def _count_idle(self, change: int) -> None:
        with self._lock:
            self._idle += change


SERIAL = Workers()


@contextmanager
def thread_pool(threads: int | None) -> Iterator[Workers]:
    """Yield workers, one per available core by default, with BLAS held to one thread.

    A threaded BLAS would compete with them, and its rounding would depend on the core count.
    """
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}. Use 1 or more.")
    with _blas().limit(limits=1):
        yield Workers(threads or available_cores())


def available_cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def available_memory_mb(root: Path = Path("/")) -> int:
    """Return the memory that this process may fill: the machine's, or its cgroup's if less.

    Containers and SLURM jobs are cgroups. `root` is where /proc and /sys are found.
    """
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *_cgroup_limits(root)]) // 10**6


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Yield the limits, in bytes, of this process's cgroups and of all above them."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers:  # Version 2 has one tree for all controllers.
            tree, limit = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            tree, limit = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # A container hides levels, and "max" is no limit.
                yield int((tree / level / limit).read_text())


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
