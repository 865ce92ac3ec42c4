"""The people of a study, and the sets of them that scores are trained on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from crosspgs.core.records import Record
from crosspgs.core.traits import Trait

if TYPE_CHECKING:
    from crosspgs.io.genotypes.opening import Genotypes

RARE_MAF = 0.01  # Below it, a variant does little for a score in that group.


@dataclass(frozen=True)
class People(Record):
    """The n people who pass the checks, in the genotype file's order."""

    samples: np.ndarray  # n rows of the file.
    groups: np.ndarray  # n; any majority is 0, then come the minorities, then any others.
    group_names: np.ndarray
    user_covariates: np.ndarray  # n × q
    user_covariate_names: np.ndarray
    pcs: np.ndarray  # n × PCs
    age: np.ndarray  # n; NaN if unknown.
    sex: np.ndarray  # n; 1 is male, and NaN unknown.
    families: (
        np.ndarray
    )  # n; relatives and duplicates share a number, and anyone else has their own.
    markers: np.ndarray  # Common, nearly independent variants, as sorted rows of the file.
    n_minorities: int = 0  # 0 where the study sets no minority beside a majority.
    has_others: bool = False  # Whether the last group gathers those of no named group.
    sex_is_covariate: bool = False

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, people: np.ndarray) -> Self:
        per_person = ("samples", "groups", "user_covariates", "pcs", "age", "sex", "families")
        return replace(self, **{name: getattr(self, name)[people] for name in per_person})

    def with_largest_group_first(self) -> Self:
        """Renumber the groups by size and then by name, with any others still last."""
        named = len(self.group_names) - self.has_others
        sizes = np.bincount(self.groups, minlength=len(self.group_names))
        order = [*np.lexsort((self.group_names[:named], -sizes[:named])), *range(named, len(sizes))]
        groups, names = np.argsort(order)[self.groups], self.group_names[order]
        return replace(self, groups=groups, group_names=names, n_minorities=0)

    @property
    def minorities(self) -> list[int]:
        """The minorities' group numbers."""
        return list(range(1, self.n_minorities + 1))

    @cached_property
    def covariates(self) -> np.ndarray:
        """All that a trait is adjusted for: the user's covariates, the PCs, and sex × PCs."""
        by_sex = [self.sex[:, None] * self.pcs] if self.sex_is_covariate else []
        return np.hstack([self.user_covariates, self.pcs, *by_sex])

    @property
    def covariate_names(self) -> np.ndarray:
        """Their names."""
        pcs = [f"PC{number}" for number in range(1, self.pcs.shape[1] + 1)]
        by_sex = [f"sex × {name}" for name in pcs if self.sex_is_covariate]
        return np.array([*self.user_covariate_names, *pcs, *by_sex], str)


@dataclass(frozen=True)
class Cohort:
    """Genotypes, with the people and the variants that pass the checks.

    `rare_variants` fail only for being rare in every group. No score has them, but a GWAS of
    another ancestry may owe its signals to them.
    """

    genotypes: "Genotypes"
    people: People
    variants: np.ndarray  # Sorted rows of the file.
    rare_variants: np.ndarray = field(default_factory=lambda: np.empty(0, int))


@dataclass(frozen=True)
class TrainingSet:
    """All that a fit may see: n people, of whom some are the validation set."""

    genotypes: "Genotypes"
    variants: np.ndarray  # Sorted rows of the file.
    samples: np.ndarray  # n rows of the file.
    groups: np.ndarray  # n ancestry groups, numbered from 0.
    validation: np.ndarray  # n; marks those who choose among fits, and are not fitted.
    trait: Trait  # Quantitative or binary, after any transform.
    covariates: np.ndarray  # n × q, with an indicator for each group but the first.
    weights: np.ndarray  # n × K; each column weights the people for one fit.

    def __getitem__(self, people: np.ndarray) -> Self:
        """Return some of the people, with their groups numbered afresh."""
        return replace(
            self,
            samples=self.samples[people],
            groups=np.unique(self.groups[people], return_inverse=True)[1],
            validation=self.validation[people],
            trait=self.trait[people],
            covariates=self.covariates[people],
            weights=self.weights[people],
        )
