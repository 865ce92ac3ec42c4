"""What a run says of the trait: correlations, enrichments and the count of causal variants.

Intervals come from the normal approximation to the hyperparameters' posterior.
"""

from collections.abc import Sequence

import numpy as np

from crosspgs.core.intervals import Z
from crosspgs.methods.spike_slab.result import Correlation, Enrichment
from crosspgs.methods.spike_slab.sampling import Sampler

_NUDGE = 0.05  # In SDs, for derivatives.


class Findings:
    """The hyperparameters over the rounds that a sampler has last averaged."""

    def __init__(self, sampler: Sampler) -> None:
        found, self._prior, self._chains = sampler.progress, sampler.prior, sampler.chains
        self._theta = found.theta_sum / found.n_averaged
        self._covariance = np.linalg.inv(self._prior.curvature(found.scores_sum / found.n_averaged))

    def correlations(self, names: Sequence[int | str]) -> list[Correlation]:
        """Return a row for each pair of the groups, which go by these `names`."""
        prior = self._prior
        z, variances, prior_precisions, pulls = (
            prior.parts(each).fisher_z
            for each in (
                self._theta,
                self._covariance.diagonal(),
                prior.precision.diagonal(),
                prior.pull(self._theta),
            )
        )
        low, high = _interval(z, variances, 1 / variances - prior_precisions, -pulls)
        rows = zip(*prior.pairs, np.tanh(z).tolist(), low.tolist(), high.tolist(), strict=True)
        return [Correlation(names[int(g)], names[int(h)], *values) for g, h, *values in rows]

    def enrichments(self, names: Sequence[str]) -> list[Enrichment]:
        """Return a row for each annotation; NaN for one with negative values, or with none."""
        if not len(names):
            return []
        centre = self._log_enrichments(self._theta)
        nudged = self._theta + _NUDGE * np.linalg.cholesky(self._covariance).T
        slopes = (np.array([self._log_enrichments(theta) for theta in nudged]) - centre) / _NUDGE
        margin = Z * np.linalg.norm(slopes, axis=0)
        values = np.exp([centre, centre - margin, centre + margin]).T.tolist()
        return [Enrichment(str(name), *row) for name, row in zip(names, values, strict=True)]

    def n_causal(self) -> float:
        """Return how many variants of one slab would make the trait as polygenic as it is."""
        counts, widths = self._chains.draws.chances.sum(axis=1, dtype=float), self._prior.widths
        return float((counts @ widths) ** 2 / (counts @ widths**2))

    def explained(self) -> float:
        """Return the share of the trait's variance that the first source's variants explain."""
        source = self._chains.sources[0]
        return float(np.average(source.explained(self._chains.residuals[0]), weights=source.sizes))

    def _log_enrichments(self, theta: np.ndarray) -> np.ndarray:
        slabs, values = self._prior.slabs(theta), self._prior.annotations
        chances = slabs.variant_odds / (1 + slabs.variant_odds * slabs.odds.sum())
        shares = chances * slabs.variant_widths * self._prior.heterozygosity
        counts = np.where((values.min(axis=0) >= 0) & values.any(axis=0), values.sum(0), np.nan)
        return np.log((shares / shares.mean()).astype(np.float32) @ values / counts, dtype=float)


def _interval(
    z: np.ndarray, variances: np.ndarray, information: np.ndarray, gradients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return limits for tanh(z), given its posterior variance and the likelihood's shape there.

    Well-measured effects make the posterior normal in z. Faint ones make the likelihood normal in
    ρ itself, and may allow ±1, or values that the prior does not expect. The limits span both.
    """
    rho, per_z = np.tanh(z), 1 / np.cosh(z) ** 2
    information = np.maximum(information, 1e-9)
    likeliest, sd = rho + per_z * gradients / information, per_z / np.sqrt(information)
    margin = np.hypot(Z * sd, likeliest - np.clip(likeliest, -1, 1))
    low = np.minimum(np.tanh(z - Z * np.sqrt(variances)), likeliest - margin)
    high = np.maximum(np.tanh(z + Z * np.sqrt(variances)), likeliest + margin)
    return np.maximum(low, -1), np.minimum(high, 1)
