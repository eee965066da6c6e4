"""What every method takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from edge.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Samples:
    """Labelled feature vectors. Repeats of one bottle share a specimen."""

    features: Floats
    labels: Sequence[str]
    ids: Sequence[str]
    specimens: Sequence[str]
    names: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Sequence[int] | Ints) -> Self:
        labels, ids, specimens = (
            [column[row] for row in rows] for column in (self.labels, self.ids, self.specimens)
        )
        return type(self)(self.features[list(rows)], labels, ids, specimens, self.names)

    def shuffled(self, seed: int = 0) -> Self:
        return self.take(np.random.default_rng(seed).permutation(len(self)))

    def by_specimen(self) -> list[list[int]]:
        groups: dict[str, list[int]] = {}
        for row, specimen in enumerate(self.specimens):
            groups.setdefault(specimen, []).append(row)
        return list(groups.values())


@dataclass(frozen=True, eq=False)
class Prediction:
    classes: Sequence[str]
    p_values: Floats  # by class
    scores: Floats  # the sample's nonconformity, by class
    novelty_p: float
    distances: Floats  # to each library sample
    codes: Ints  # each library sample's class

    @property
    def forced(self) -> str:
        """The top p-value wins, then the lower nonconformity, then the nearer sample."""
        best = np.flatnonzero(self.p_values == self.p_values.max())
        best = best[self.scores[best] == self.scores[best].min()]
        return self.classes[int(min(best, key=self._nearest_of) if len(best) > 1 else best[0])]

    @property
    def confidence(self) -> float:
        return 1 - float(np.sort(self.p_values)[-2]) if len(self.classes) > 1 else 1.0

    @property
    def credibility(self) -> float:
        return float(self.p_values.max())

    def p_value(self, label: str) -> float:
        """0 for a label that the library lacks, since no set can hold it."""
        return float(self.p_values[self.classes.index(label)]) if label in self.classes else 0.0

    def region(self, significance: float) -> tuple[str, ...]:
        """Eq. 1: the labels that cannot be ruled out, the likeliest first."""
        order = np.lexsort((self.scores, -self.p_values))
        return tuple(self.classes[c] for c in order if self.p_values[c] > significance)

    def nearest(self, count: int) -> Ints:
        rows = np.argpartition(self.distances, min(count, len(self.distances)) - 1)[:count]
        return rows[np.argsort(self.distances[rows], kind="stable")]

    def simple(self, k: int) -> str:
        """Plain k-NN: the majority, and the nearer neighbour on a tie."""
        votes = self.codes[self.nearest(k)].tolist()
        return self.classes[int(max(votes, key=votes.count))]

    def _nearest_of(self, code: int) -> float:
        return float(self.distances[self.codes == code].min())


class Model(Protocol):
    def predict(self, x: Floats) -> Prediction: ...

    def learn(self, x: Floats, label: str, specimen: str) -> None: ...

    def forget(self, index: int) -> None: ...
