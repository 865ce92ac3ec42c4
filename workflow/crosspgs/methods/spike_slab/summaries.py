"""A GWAS as a source: one more group, whose noise is learnt region by region."""

from typing import NamedTuple

import numpy as np

from crosspgs.core.threads import Workers
from crosspgs.linalg.jit import kernel
from crosspgs.methods.spike_slab.whitening import Whitened

_PRIOR_ROWS = 100  # A region's noise is drawn toward the whole GWAS's, as by so many more rows.
_MOST_NOISE = 3  # Times the least. With no limit, a GWAS of strong hits would pass for noise.
_GRAIN = 1024  # Variants that repay waking a thread.


class Columns(NamedTuple):
    """Where some variants' columns of X are. One that the GWAS lacks has no rows."""

    codes: np.ndarray
    offsets: np.ndarray  # Each one's first code.
    starts: np.ndarray  # Its region's first row.
    lengths: np.ndarray  # Its region's rows.
    steps: np.ndarray


class GwasSource:
    """The `Source` of a GWAS of `size` people, on the model's `variants` (rows of the file)."""

    def __init__(
        self, whitened: Whitened, size: float, variants: np.ndarray, workers: Workers
    ) -> None:
        self.y, self.sizes, self._workers = whitened.y, np.array([size]), workers
        self.identity = [whitened.y]
        self._n_rows, self._least_noise = whitened.n_rows, whitened.least_noise
        self._edges = np.append(0, np.cumsum(whitened.n_rows))
        places = np.full(max(variants.max(), whitened.variants.max()) + 1, -1)
        places[whitened.variants] = np.arange(len(whitened.variants))
        places = places[variants]
        regions = np.repeat(np.arange(len(whitened.n_rows)), whitened.n_variants)
        lengths, self._regions = whitened.n_rows[regions], regions[places]
        self.means = np.where(places >= 0, whitened.means[places], np.nan)[None]
        self.variances = np.where(places >= 0, whitened.variances[places], 0)[None]
        self._columns = Columns(
            whitened.codes,
            offsets=(np.cumsum(lengths) - lengths)[places],
            starts=self._edges[self._regions],
            lengths=np.where(places >= 0, lengths[places], 0),
            steps=whitened.steps[places],
        )

    def gram(self, variants: np.ndarray) -> np.ndarray:
        """Return X'X, which is zero between regions."""
        return _gram(self.load(variants))[None]

    def hold(self, variants: np.ndarray) -> None:
        """Do nothing: every variant is in memory."""

    def load(self, variants: np.ndarray) -> Columns:
        """Return where their columns are."""
        codes, *by_variant = self._columns
        return Columns(codes, *(each[variants] for each in by_variant))

    def gradients(self, columns: Columns, residuals: np.ndarray) -> np.ndarray:
        """Return X'r."""
        out = np.empty((len(residuals), len(columns.steps)), np.float32)

        def multiply(part: slice) -> None:
            _correlate(columns, residuals, part.start, part.stop, out)

        self._workers.split(multiply, len(columns.steps), grain=_GRAIN)
        return out[:, None]

    def fitted(self, columns: Columns, effects: np.ndarray) -> np.ndarray:
        """Return Xβ."""
        out = np.zeros((len(effects), len(self.y)), np.float32)

        def add(part: slice) -> None:
            for chain in range(part.start, part.stop):
                _combine(columns, effects[chain, 0], out[chain])

        self._workers.split(add, len(out), grain=1 if effects.shape[2] > _GRAIN else len(out))
        return out

    def precisions(self, variants: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Return 1 / σ² of each variant's region."""
        return 1 / self.noise(residuals)[None, self._regions[variants]]

    def noise(self, residuals: np.ndarray) -> np.ndarray:
        """Return each region's σ². One that is too low would be ruinous, so it has a floor."""
        squares = _squares(residuals, self._edges)
        overall = squares.sum() / len(self.y)
        learnt = (squares + _PRIOR_ROWS * overall) / (self._n_rows + _PRIOR_ROWS)
        return np.clip(learnt, self._least_noise, _MOST_NOISE * self._least_noise)

    def explained(self, residuals: np.ndarray) -> np.ndarray:
        """Return the variance of the chains' scores, for a trait of variance 1."""
        return np.sum((self.y - residuals) ** 2, axis=1).mean() / self.sizes


@kernel
def _gram(columns: Columns) -> np.ndarray:
    codes, offsets, starts, lengths, steps = columns
    out = np.zeros((len(steps), len(steps)), np.float32)
    for start in np.unique(starts[lengths > 0]):
        members = np.flatnonzero((starts == start) & (lengths > 0))
        x = np.empty((len(members), lengths[members[0]]), np.float32)
        for a, j in enumerate(members):
            column = codes[offsets[j] : offsets[j] + lengths[j]]
            for i in range(len(column)):
                x[a, i] = np.float32(column[i]) * steps[j]
        products = x @ x.T
        for a, j in enumerate(members):
            for b, k in enumerate(members):
                out[j, k] = products[a, b]
    return out


@kernel
def _correlate(
    columns: Columns, residuals: np.ndarray, first: int, stop: int, out: np.ndarray
) -> None:
    codes, offsets, starts, lengths, steps = columns
    for j in range(first, stop):
        column = codes[offsets[j] : offsets[j] + lengths[j]]
        for chain in range(len(out)):
            total, own = np.float32(0), residuals[chain, starts[j] : starts[j] + lengths[j]]
            for i in range(len(column)):
                total += np.float32(column[i]) * own[i]
            out[chain, j] = total * steps[j]


@kernel
def _combine(columns: Columns, effects: np.ndarray, out: np.ndarray) -> None:
    codes, offsets, starts, lengths, steps = columns
    for j in np.flatnonzero(effects):
        column, factor = codes[offsets[j] : offsets[j] + lengths[j]], effects[j] * steps[j]
        own = out[starts[j] : starts[j] + lengths[j]]
        for i in range(len(column)):
            own[i] += factor * np.float32(column[i])


@kernel
def _squares(residuals: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return each region's sum of squares, averaged over the chains."""
    out = np.zeros(len(edges) - 1)
    for chain, region in np.ndindex(len(residuals), len(out)):
        total, own = np.float32(0), residuals[chain, edges[region] : edges[region + 1]]
        for i in range(len(own)):
            total += own[i] * own[i]
        out[region] += total / len(residuals)
    return out
