"""Residuals that are known by their inner products, and never written out person by person.

Where weights are equal within each group, the squared loss sees the people only through each
group's Gram matrix of the trait, the covariates and the variants in use.
"""

import numpy as np

from crosspgs.linalg.gram import GramBlocks
from crosspgs.methods.lasso.design import Design
from crosspgs.methods.lasso.hessian import Hessian, projected_hessian
from crosspgs.methods.lasso.loss import inverse_root

_ROWS_AT_ONCE = 256  # Of a Gram matrix: their copy stays in the cache.


class GramSpace:
    """One trait `y` under weightings × groups `multipliers`, at a growing list of `variants`."""

    def __init__(self, design: Design, y: np.ndarray, multipliers: np.ndarray) -> None:
        self.design, self.multipliers = design, multipliers
        self.fixed = np.vstack([design.basis, y])
        self.blocks, self.variants = GramBlocks(design.matrix, self.fixed), np.empty(0, np.int64)
        self._inner = np.tensordot(multipliers, self.blocks.inner, 1)
        self._roots = [inverse_root(inner[:-1, :-1]) for inner in self._inner]
        self._inverses = np.array([root.T @ root for root in self._roots])

    def admit(self, variants: np.ndarray) -> None:
        """Add new variants to the end of the list."""
        self.variants = np.append(self.variants, variants)
        self.blocks.require(self.variants)

    def hessian(self, weighting: int, rows: np.ndarray) -> Hessian:
        """Return the Hessian of some of the list, with the covariates projected out."""
        multipliers = self.multipliers[weighting]
        cross = np.einsum("g,gjq->qj", multipliers, self.blocks.cross[:, rows, :-1])
        return projected_hessian(self.blocks, rows, multipliers, self._roots[weighting] @ cross)

    def residuals(self, weightings: np.ndarray, effects: np.ndarray) -> "Residuals":
        """Return what each row of `effects` leaves, with the covariates fitted by its weighting."""
        multipliers = self.multipliers[weightings]
        explained = effects @ self.blocks.cross[:, : len(self.variants)]
        left = self._inner[weightings, -1] - np.einsum("kg,gkq->kq", multipliers, explained)
        theta = np.vecmat(left[:, :-1], self._inverses[weightings])
        loadings = np.column_stack([-theta, np.ones(len(theta))])
        along_fixed = loadings @ self.blocks.inner - explained
        return Residuals(self, multipliers, effects, loadings, along_fixed, along_fixed[:, :, :0])


class Residuals:
    """Rows of u = y − Xβ − Zθ, each with a multiplier for each group.

    `loadings` are on the space's `fixed` columns, and each group has its products of u with those
    and with the variants. The products with any variants that are not given are computed.
    """

    def __init__(
        self,
        space: GramSpace,
        multipliers: np.ndarray,
        effects: np.ndarray,
        loadings: np.ndarray,
        along_fixed: np.ndarray,
        along_variants: np.ndarray,
    ) -> None:
        self._space, self.multipliers, self.effects = space, multipliers, effects
        self._loadings, self._along_fixed = loadings, along_fixed
        self._along_variants, self.theta = along_variants, -loadings[:, :-1]
        self._rows = np.flatnonzero(effects.any(axis=0))
        self.used, self._used_effects = space.variants[self._rows], effects[:, self._rows]
        self.catch_up()

    def catch_up(self) -> None:
        """Take in the variants that the space has admitted since."""
        blocks, size = self._space.blocks, len(self._space.variants)
        new, means = slice(self._along_variants.shape[2], size), blocks.means(np.arange(size))
        admitted = np.zeros((len(self.effects), size - self.effects.shape[1]))
        self.effects = np.hstack([self.effects, admitted])
        products = self._loadings @ blocks.cross[:, new].swapaxes(1, 2)
        products -= (means @ self.effects.T)[:, :, None] * means[:, None, new]
        for own, gram in zip(products, blocks.gram, strict=True):
            for first in range(0, len(self._rows), _ROWS_AT_ONCE):
                some = slice(first, first + _ROWS_AT_ONCE)
                own -= self._used_effects[:, some].astype(np.float32) @ gram[self._rows[some], new]
        self._along_variants = np.concatenate([self._along_variants, products], axis=2)
        self.gradients = np.einsum("kg,gkj->kj", self.multipliers, self._along_variants)

    def mixed(self, shares: np.ndarray) -> "Residuals":
        """Return means of the rows of one weighting, for rows of `shares` that sum to 1."""
        own = self.multipliers, self.effects, self._loadings, self._along_fixed
        return Residuals(self._space, *(shares @ each for each in (*own, self._along_variants)))

    def gram(self) -> np.ndarray:
        """Return each group's u'u, for all pairs of rows."""
        return self._along_fixed @ self._loadings.T - self._along_variants @ self.effects.T

    def along(self, with_fixed: np.ndarray, with_used: np.ndarray) -> np.ndarray:
        """Return u'q for some q, from their products with the fixed columns and `used` variants."""
        return self._loadings @ with_fixed.T - self._used_effects @ with_used.T

    def write_out(self, shares: np.ndarray, span: slice) -> np.ndarray:
        """Return some sums of the rows over a span of slots, with Xβ to about four digits."""
        scores = self._space.design.layout.zeros(len(shares))
        np.matmul(shares @ self._loadings, self._space.fixed[:, span], out=scores[:, span])
        self._space.design.matrix.combine_bytes(
            -shares @ self._used_effects, self.used, scores, digits=2, span=span
        )
        return scores[:, span].astype(np.float32)
