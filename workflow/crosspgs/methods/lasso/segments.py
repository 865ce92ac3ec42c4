"""Gram blocks within a budget: of a whole working set, or of segments of it, cut between LD."""

import numpy as np

from crosspgs.linalg.gram import GramBlocks
from crosspgs.methods.lasso.cuts import choose_edges, join
from crosspgs.methods.lasso.design import Design

ONE_PIECE = 768  # For one path. Past it, a Gram matrix costs more than the steps that it saves.
_JOINED = 1000  # Segments are joined up to this size, trebled for each degree of caution.
_UNSEEN = 0.1  # Segments are chosen anew once this share of the working set is new.


class Segments:
    """Gram blocks of the kind of `blocks`, in one piece while that pays and `memory` bytes allow.

    Past that, only the blocks along the diagonal are kept, which cost in step with the variants.
    Segments stay larger where LD reaches further. With some `caution`, LD is sought between all
    pairs of variants, and segments that it ties together are joined, however far apart.
    """

    def __init__(
        self, design: Design, blocks: GramBlocks, memory: int, n_paths: int = 1, caution: int = 0
    ) -> None:
        self._design, self._stores = design, [blocks]
        self.memory, self.n_paths, self.caution = memory, n_paths, caution
        # Per pair of variants: each part's entry, with room to grow, and each path's Hessian.
        self._pairs = memory / (8 * len(blocks.inner) + 6 * n_paths)
        self._limit = min(ONE_PIECE * np.sqrt(n_paths), max(np.sqrt(self._pairs), 64))
        # The variants that the segments were chosen for, and the segment of each.
        self._seen, self._labels = np.zeros(1, np.int64), np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self._stores)

    def require(self, variants: np.ndarray, caution: int = 0) -> None:
        """Cover some sorted variants, with at least this much caution from now on."""
        if len(self) > 1 or len(variants) > self._limit:
            unseen = np.isin(variants, self._seen, invert=True, kind="table").mean()
            if caution > self.caution or unseen > _UNSEEN / (1 + 4 * self.caution):
                self.caution = max(caution, self.caution)
                self._cut(variants)
        # A large segment shares its own work out among the workers, and small ones are shared out.
        parts = [(store, variants[part]) for part, store in self.parts(variants)]
        for store, own in parts:
            if len(own) > ONE_PIECE:
                store.require(own)
        self._design.matrix.workers.map(lambda part: part[0].require(part[1]), parts)

    def parts(self, variants: np.ndarray) -> list[tuple[np.ndarray, GramBlocks]]:
        """Return each segment's positions among some sorted variants, with its blocks."""
        positions = _positions(self._label(variants), len(self))
        parts = list(zip(positions, self._stores, strict=True))
        return [(part, store) for part, store in parts if len(part)] or parts[:1]

    def _label(self, variants: np.ndarray) -> np.ndarray:
        """Return each variant's segment: if it is new, that of the nearest that is not."""
        return self._labels[np.searchsorted((self._seen[1:] + self._seen[:-1]) / 2, variants)]

    def _is_better_whole(self, sizes: np.ndarray) -> bool:
        """Tell whether LD leaves so few segments that one piece pays a little past its limit."""
        is_small = sizes.sum() <= min(2 * self._limit, np.sqrt(self._pairs))
        return len(self) == 1 and is_small and sizes @ sizes > sizes.sum() ** 2 / 5

    def _cut(self, variants: np.ndarray) -> None:
        """Choose the segments anew, each taking over what an old one knows of its variants."""
        ld, owners = self._design.sampled_ld, self._label(variants)
        edges = choose_edges(
            ld.crossing(variants), np.flatnonzero(np.diff(owners)) + 1, self._pairs
        )
        labels = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        if self._is_better_whole(np.diff(edges)):
            self._seen, self._labels = variants, np.zeros_like(labels)
            return
        if self.caution:
            largest = _JOINED * 3**self.caution
            labels = join(labels, ld.between(variants, labels), largest, self._pairs)

        def inherit(part: np.ndarray) -> GramBlocks:
            return self._stores[np.bincount(owners[part]).argmax()].subset(variants[part])

        self._stores = self._design.matrix.workers.map(inherit, _positions(labels, 1))
        self._seen, self._labels = variants, labels


def _positions(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """Return where each of at least `count` labels is found."""
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])
