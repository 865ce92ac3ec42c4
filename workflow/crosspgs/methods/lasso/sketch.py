"""Safe screening: bounds on X'r for all variants, from a few passes over the genotypes.

The residuals along a path lie close to a space of few dimensions. Each direction q in it is rounded
to bytes, so X'q is cheap and exact. With r = Σ cᵢqᵢ + e, Cauchy-Schwarz within each group g gives

    |x'r| ≤ |Σ cᵢ x̃'qᵢ| + Σ_g ‖x̃_g − mean‖ ‖e_g‖ + Σ_g ‖x_g − x̃_g‖ ‖r_g‖

where x̃ is x in bytes. Only the variants that this leaves in doubt need an exact gradient.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from crosspgs.linalg.jit import aligned_zeros, kernel
from crosspgs.linalg.kernels import to_bytes
from crosspgs.methods.lasso.design import Design

MAX_DIRECTIONS = 24
_DOUBT = 0.35  # The bound's slack for a common variant, as a share of λ.


@dataclass(frozen=True)
class Pass:
    """A request for X'q, as directions × variants, for byte `directions` × slots."""

    directions: np.ndarray


class Sketch:
    """Directions that span one path's recent residuals, and their products with all variants."""

    def __init__(self, design: Design) -> None:
        self._design, self._spans = design, design.layout.spans
        self._directions = np.empty((MAX_DIRECTIONS, design.layout.width), np.float32)
        self._products = np.empty((MAX_DIRECTIONS, len(design.matrix)), np.float32)
        self._size = 0

    def cover(
        self, residuals: np.ndarray, lambdas: np.ndarray
    ) -> Generator[Pass, np.ndarray, None]:
        """Describe `residuals` (λ × slots), with new directions where the bounds need them."""
        scaled = np.empty(residuals.shape, np.float32)
        np.divide(residuals, lambdas[:, None], out=scaled, casting="same_kind")
        self._lambdas, self._norms = lambdas, self._group_norms(scaled)
        self._means = self._centre(scaled)
        if self._size > MAX_DIRECTIONS * 2 // 3:
            self._size = 0
        known, rounded = self._size, []
        while True:
            self._remainder = remainder = self._project(scaled)
            doubt = self._errors @ self._design.reach
            if doubt.max() <= _DOUBT or self._size == MAX_DIRECTIONS:
                break
            rounded.append(self._extend(remainder, doubt))
        if rounded:
            directions = aligned_zeros((self._size - known, len(scaled[0])), np.int8)
            np.concatenate([part for part, _ in rounded], out=directions)
            means = np.concatenate([part for _, part in rounded])
            products = yield Pass(directions)
            self._products[known : self._size] = products - means @ self._design.sums

    def suspects(self, level: float = 1.0) -> np.ndarray:
        """Return the variants whose |x'r| may exceed `level` × λ × penalty factor, for some r."""
        design = self._design
        peaks = largest_bounds(
            [self._coefficients, self._means],
            [self._products[: self._size], design.sums],
            np.hstack([self._errors, self._norms]),
            np.vstack([design.spread, design.rounding]),
        )
        return np.flatnonzero(peaks / design.factors > level)

    def narrow(self, variants: np.ndarray, level: float) -> np.ndarray:
        """Clear most suspects, by multiplying them with the remainders e in bytes as well."""
        design, rounded = self._design, self._design.layout.zeros(len(self._lambdas), np.int8)
        steps = to_bytes(self._remainder, rounded)[:, None]
        estimates = self._coefficients @ self._products[: self._size].take(variants, axis=1)
        means = self._means - steps * self._group_means(rounded.astype(np.float32))
        estimates += means @ design.sums[:, variants]
        estimates += steps * design.matrix.correlate(rounded, variants)
        errors = steps / 2 * np.sqrt(design.layout.sizes)  # No entry is off by over half a step.
        doubt = errors @ design.spread[:, variants] + self._norms @ design.rounding[:, variants]
        return variants[(np.abs(estimates) + doubt).max(axis=0) > level * design.factors[variants]]

    def gradient(self, k: int) -> np.ndarray:
        """Estimate X'r for row `k` of the residuals."""
        estimate = self._coefficients[k] @ self._products[: self._size]
        return (estimate + self._means[k] @ self._design.sums) * np.float32(self._lambdas[k])

    def _group_norms(self, rows: np.ndarray) -> np.ndarray:
        squares = [np.vecdot(rows[:, span], rows[:, span]) for span in self._spans]
        return np.sqrt(np.stack(squares, axis=1))

    def _group_means(self, rows: np.ndarray) -> np.ndarray:
        sums = np.stack([rows[:, span].sum(axis=1) for span in self._spans], axis=1)
        return (sums / self._design.layout.sizes).astype(np.float32)

    def _centre(self, rows: np.ndarray) -> np.ndarray:
        """Subtract each group's mean in place, and return the means."""
        design, means = self._design, self._group_means(rows)
        for group, span in enumerate(self._spans):
            rows[:, span] -= means[:, group, None]
        rows[:, design.layout.padding] = 0
        return means

    def _project(self, scaled: np.ndarray) -> np.ndarray:
        """Fit the directions to each row. The bound holds however rough this fit is."""
        directions = self._directions[: self._size]
        inner = (directions @ directions.T).astype(np.float64)
        inner[np.diag_indices(self._size)] += 1e-7 * inner.diagonal() + 1e-9
        fitted = np.linalg.solve(inner, directions @ scaled.T).T
        self._coefficients = np.ascontiguousarray(fitted, np.float32)
        remainder = self._coefficients @ directions
        np.subtract(scaled, remainder, out=remainder)
        self._errors = self._group_norms(remainder)
        return remainder

    def _extend(self, remainder: np.ndarray, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add the remainder's leading axes. Return them as bytes, with their group means."""
        gram = (remainder @ remainder.T).astype(np.float64)
        shares = leading_axes(gram, (doubt / _DOUBT) ** 2)[: MAX_DIRECTIONS - self._size]
        new = self._directions[self._size : self._size + len(shares)]
        np.matmul(shares.astype(np.float32), remainder, out=new)
        rounded = np.empty(new.shape, np.int8)
        to_bytes(new, rounded)
        new[:] = rounded
        self._size += len(new)
        return rounded, self._centre(new)


def leading_axes(gram: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Return enough principal mixes of some rows to cut each one's square by its `excess`."""
    variances, axes = np.linalg.eigh(gram)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    shares = axes**2 * variances
    left = 1 - shares.cumsum(axis=1) / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    enough = (excess[:, None] * left).max(axis=0) <= 0.8
    return axes[:, : enough.argmax() // 2 * 2 + 2].T  # The kernels multiply them in pairs.


def largest_bounds(
    coefficients: Sequence[np.ndarray],
    products: Sequence[np.ndarray],
    errors: np.ndarray,
    spread: np.ndarray,
) -> np.ndarray:
    """Return the top of each column of |Σ coefficients @ products| + errors @ spread."""
    left, errors = np.hstack(coefficients, dtype=np.float32), errors.astype(np.float32, "C")
    peaks, step = np.empty(products[0].shape[1], np.float32), (1 << 16) // len(left) + 64
    for start in range(0, len(peaks), step):
        some = slice(start, start + step)
        estimates = left @ np.concatenate([each[:, some] for each in products])
        _peaks(estimates, errors, spread, start, peaks[some])
    return peaks


@kernel
def _peaks(
    estimates: np.ndarray, errors: np.ndarray, spread: np.ndarray, start: int, out: np.ndarray
) -> None:
    out[:] = 0
    for k in range(len(estimates)):
        bound = estimates[k]
        for j in range(len(out)):
            bound[j] = abs(bound[j])
        for term in range(len(spread)):
            error, own = errors[k, term], spread[term, start:]
            for j in range(len(out)):
                bound[j] += error * own[j]
        for j in range(len(out)):
            out[j] = bound[j] if bound[j] > out[j] else out[j]
