"""Safe screening for all the paths of a trait at once, in tiers.

The bound is that of `sketch.py`, but each group has axes of its own, which then serve every
weighting. The first tier multiplies a few axes with all the variants, and keeps them for later λ.
The second adds axes, for only those variants that are still in doubt.
"""

from typing import NamedTuple

import numpy as np

from crosspgs.linalg.jit import aligned_zeros
from crosspgs.linalg.kernels import to_bytes
from crosspgs.methods.lasso.gram_space import GramSpace, Residuals
from crosspgs.methods.lasso.sketch import largest_bounds, leading_axes

KEPT_AXES = 32  # Of a group in the first tier, past which it starts afresh.
MAX_AXES = 96
_DOUBTS = (1.2, 0.17)  # Each tier's slack for a common variant, as a share of λ.
_ROUNDING = 1e-6  # The share of a sum of squares that single precision leaves in doubt.


class _Axes:
    """Vectors q of bytes over one group's slots, and their products with each other.

    The first marks the group's people, so that what the axes leave has a mean of zero.
    """

    def __init__(self, space: GramSpace, group: int) -> None:
        self.span = space.design.layout.spans[group]
        self._fixed = space.fixed[:, self.span]
        self.vectors = np.empty((MAX_AXES, self._fixed.shape[1]), np.float32)
        self._inner = np.empty((MAX_AXES, MAX_AXES))
        self._with_fixed = np.empty((MAX_AXES, len(self._fixed)))
        self.write(0, self._fixed[:1])

    def write(self, first: int, vectors: np.ndarray) -> None:
        """Put some vectors in place of all from the `first` on."""
        stop = first + len(vectors)
        self.vectors[first:stop], self._with_fixed[first:stop] = vectors, vectors @ self._fixed.T
        inner = self.vectors[:stop] @ self.vectors[first:stop].T
        self._inner[:stop, first:stop], self._inner[first:stop, :stop] = inner, inner.T

    def fit(self, residuals: Residuals, with_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Regress each row on the first axes. Return the coefficients, and the fits' products."""
        count = len(with_used)
        along, inner = residuals.along(self._with_fixed[:count], with_used), self._inner[:count]
        ridge = np.diag(1e-9 * inner.diagonal() + 1e-9)
        coefficients = np.linalg.solve(inner[:, :count] + ridge, along.T).T
        return coefficients, coefficients @ along.T


class _Tier(NamedTuple):
    variants: np.ndarray
    products: list[np.ndarray]  # Each group's X'q, as its first axes × the variants.

    def only(self, variants: np.ndarray) -> "_Tier":
        kept = np.searchsorted(self.variants, variants)
        return _Tier(variants, [products.take(kept, axis=1) for products in self.products])


class Sieve:
    """Finds the variants that may break the KKT conditions."""

    def __init__(self, space: GramSpace) -> None:
        self._design = design = space.design
        roots = np.sqrt(design.layout.sizes)
        self._shares = roots / roots.sum() / design.reach  # A small group's axes come cheap.
        self._axes = [_Axes(space, group) for group in range(len(roots))]
        self._tiers = [_Tier(np.arange(len(design.matrix)), list(design.sums[:, None]))]

    def suspects(self, residuals: Residuals, lambdas: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Return the variants, besides those `known`, whose |x'u| may exceed its penalty."""
        scales, grams = (residuals.multipliers / lambdas[:, None]).T, residuals.gram()
        (variants, products), self._tiers = self._tiers[0], []
        tier = _Tier(variants, [own[:1] if len(own) > KEPT_AXES else own for own in products])
        limits = self._design.factors.copy()
        limits[known] = np.inf
        for doubt in _DOUBTS:
            fits = [
                self._sharpen(tier, group, residuals, grams[group], scales[group], doubt * share)
                for group, share in enumerate(self._shares)
            ]
            self._tiers.append(tier)
            coefficients, errors = zip(*fits, strict=True)
            spread = self._design.spread.take(tier.variants, axis=1)
            peaks = largest_bounds(coefficients, tier.products, np.column_stack(errors), spread)
            suspects = tier.variants[peaks > limits[tier.variants]]
            if not len(suspects):
                break
            tier = tier.only(np.union1d(suspects, residuals.used))
        return suspects

    def pressure(self, residuals: Residuals, lambdas: np.ndarray) -> np.ndarray:
        """Estimate each variant's largest |x'u| as a share of its penalty, from the last tiers.

        The residuals may use only variants that those last screened did.
        """
        peaks = np.empty(len(self._design.matrix))
        scales = (residuals.multipliers / lambdas[:, None]).T[:, :, None]
        for tier in self._tiers:
            groups = zip(self._axes, tier.only(residuals.used).products, scales, strict=True)
            coefficients = [scale * axes.fit(residuals, own)[0] for axes, own, scale in groups]
            exact = np.empty((len(lambdas), 0)), self._design.spread[:0]
            peaks[tier.variants] = largest_bounds(coefficients, tier.products, *exact)
        return peaks / self._design.factors

    def _sharpen(
        self,
        tier: _Tier,
        group: int,
        residuals: Residuals,
        gram: np.ndarray,
        scales: np.ndarray,
        enough: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add axes until they leave little of each scaled row. Return its fit, and its error."""
        axes, used = self._axes[group], np.searchsorted(tier.variants, residuals.used)
        for attempt in range(3):
            count = len(products := tier.products[group])
            coefficients, explained = axes.fit(residuals, products.take(used, axis=1))
            remainder = (gram - explained) * np.outer(scales, scales)
            excess = remainder.diagonal() / enough**2
            if excess.max() <= 1.5 or attempt == 2 or count == MAX_AXES:
                break
            shares = leading_axes(remainder, excess)[: MAX_AXES - count] * scales
            new = residuals.write_out(shares, axes.span)
            new -= (shares @ coefficients).astype(np.float32) @ axes.vectors[:count]
            to_bytes(new, rounded := aligned_zeros(new.shape, np.int8))
            axes.write(count, rounded)
            more = self._design.matrix.correlate(rounded, tier.variants, start=axes.span.start)
            tier.products[group] = np.vstack([products, more], dtype=np.float32)
        squares = np.abs(remainder.diagonal()) + _ROUNDING * np.abs(gram.diagonal()) * scales**2
        return scales[:, None] * coefficients, np.sqrt(squares)
