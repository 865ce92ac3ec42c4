"""Who is in each of the training sets that Lehmann et al. compare."""

from dataclasses import dataclass

import numpy as np

from crosspgs.core.seeds import stream
from crosspgs.papers.lehmann import SIZE_SERIES
from crosspgs.papers.lehmann.matching import match_people
from crosspgs.qc.training import Fold

MAJORITY = 0  # Its group number.


@dataclass(frozen=True)
class Compositions:
    """The sets for one fold and minority. A dual set has `ratio` majority people for each of it."""

    fold: Fold
    minority: int = 1
    ratio: int = 9

    def members(self, composition: str) -> np.ndarray:
        """Return the `majority`, `minority`, `dual` or `dual_all` set."""
        people, everyone = self.fold.people, self.fold.members
        majority, minority = (
            everyone[people.groups[everyone] == group] for group in (MAJORITY, self.minority)
        )
        if composition in ("majority", "minority"):
            return majority if composition == "majority" else minority
        if composition == "dual":
            rng = self._stream("matching")
            # Matching the validation people apart keeps them a fifth of each group.
            matched = [
                match_people(seekers, pool, people.age, people.sex, self.ratio, rng)
                for seekers, pool in zip(self._roles(minority), self._roles(majority), strict=True)
            ]
            majority = np.concatenate(matched)
        return np.union1d(majority, minority)

    def size_series(self) -> dict[tuple[str, int], np.ndarray]:
        """Return the dual set with 0 to 5 nested fifths of one group, keyed by group and fifths."""
        dual, series = self.members("dual"), {}
        for varied, fifths in SIZE_SERIES:
            group = self.minority if varied == "minority" else MAJORITY
            is_varied, rng = self.fold.people.groups[dual] == group, self._stream(varied)
            roles = [rng.permutation(role) for role in self._roles(dual[is_varied])]
            kept = [role[: round(len(role) * fifths / 5)] for role in roles]
            series[varied, fifths] = np.sort(np.concatenate([dual[~is_varied], *kept]))
        return series

    def _roles(self, members: np.ndarray) -> list[np.ndarray]:
        """Return those who are fitted, and the validation set."""
        return [members[~self.fold.validation[members]], members[self.fold.validation[members]]]

    def _stream(self, purpose: str) -> np.random.Generator:
        fold, name = self.fold, str(self.fold.people.group_names[self.minority])
        return stream(fold.seed, purpose, fold.split.name, name, fold.number)
