"""What one chain believes about the trait as a whole, and how it learns that."""

from dataclasses import dataclass

import numpy as np

from crosspgs.sparse_bayes.gibbs import WIDTHS, log_bayes_factors

_STEPS = np.array([2.5, 1.2, 1.5])  # Proposal SDs of log variance, ρ and α, for one variant.


@dataclass
class Prior:
    """The hyperparameters, for a trait of variance 1.

    Attributes:
        odds: Each slab's share of all variants, over the null's.
        shape: The log variance of an effect at a heterozygosity of 0.3; the correlation ρ between
            groups; and the power α of heterozygosity to which the variance is proportional.
        precisions: Each group's 1 / noise variance.
        least: The least log variance: smaller effects could not be told from noise.
    """

    odds: np.ndarray
    shape: np.ndarray
    precisions: np.ndarray
    least: float

    @classmethod
    def guess(cls, n_causal: float, rho: float, n_variants: int, sizes: np.ndarray) -> "Prior":
        """Start from so many causal variants, which explain a fifth of the trait."""
        share, least = min(n_causal / n_variants, 0.2), -np.log(0.3 * sizes.sum())
        shape = np.array([max(np.log(0.2 / (0.3 * share * n_variants)), least), rho, -0.2])
        return cls(share * np.array([0.3, 0.65, 0.05]), shape, np.full(len(sizes), 1.1), least)

    @property
    def rho(self) -> float:
        """The correlation of effects between any two groups."""
        return float(self.shape[1])

    def variances(self, heterozygosity: np.ndarray) -> np.ndarray:
        """Return the middle slab's variance for each variant."""
        return _variances(self.shape, heterozygosity)

    def update(
        self,
        active: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
        n_variants: int,
        squares: np.ndarray,
        degrees: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Draw anew, given each group's residual sum of `squares` and its `degrees` of freedom.

        `active` has the non-null variants' slabs, heterozygosities, b and d. Their effects are
        integrated out one by one: given the effects themselves, ρ would hardly move.
        """
        slabs, heterozygosity, b, d = active
        counts = np.bincount(slabs - 1, minlength=len(WIDTHS))
        self.odds = rng.gamma(counts + 0.5) / rng.gamma(n_variants - len(slabs) + 1)
        self.precisions = rng.chisquare(degrees + 4) / (squares + 4)
        widths = np.array(WIDTHS)[slabs - 1]

        def log_posterior(shape: np.ndarray) -> float:
            if not (self.least <= shape[0] <= 0 and 0 <= shape[1] <= 1 and -1 <= shape[2] <= 0.3):
                return -np.inf
            return log_bayes_factors(
                b, d, widths * _variances(shape, heterozygosity), shape[1]
            ).sum()

        current = log_posterior(self.shape)
        for step in range(12):
            proposal, k = self.shape.copy(), step % 3
            proposal[k] += rng.normal() * _STEPS[k] / np.sqrt(len(slabs) + 4) * (1 + step // 6)
            if np.log(rng.random()) < (proposed := log_posterior(proposal)) - current:
                self.shape, current = proposal, proposed


def _variances(shape: np.ndarray, heterozygosity: np.ndarray) -> np.ndarray:
    return np.exp(shape[0]) * (heterozygosity / 0.3) ** shape[2]
