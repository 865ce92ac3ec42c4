"""A path's solutions so far."""

from collections.abc import Callable

from crosspgs.methods.lasso.batch import Solution

# Sees each new batch of solutions, and returns how many of them to keep if the path is to end.
Monitor = Callable[[list[Solution]], int | None]


class Track:
    """Collects solutions, until the last λ or until the `monitor` has seen enough."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.solutions: list[Solution] = []
        self.is_done = False

    def add(self, fresh: list[Solution], *, is_last: bool = False) -> None:
        """Take the solutions at the next few λ."""
        kept = self._monitor(fresh) if fresh else None
        self.solutions += fresh[:kept]
        self.is_done = is_last or kept is not None
