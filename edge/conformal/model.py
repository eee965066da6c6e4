"""What every method takes and gives."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Protocol, Self

import numpy as np

from edge.arrays import Floats, Ints
from edge.conformal.amounts import levels_of

_FOLLOWED = 3  # specimens that were each measured at several amounts


@dataclass(frozen=True, eq=False)
class Samples:
    """Labelled feature vectors. Repeats of one bottle share a specimen."""

    features: Floats
    labels: Sequence[str]
    ids: Sequence[str]
    specimens: Sequence[str]
    names: Sequence[str] = ()
    periods: Sequence[str] = ()  # each one's sensor period, if that is known
    amounts: Sequence[float | None] = ()  # each one's known quantity, if any has one
    amount_unit: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Sequence[int] | Ints) -> Self:
        columns: dict[str, Any] = {
            name: [column[row] for row in rows]
            for name in ("labels", "ids", "specimens", "periods", "amounts")
            if (column := getattr(self, name))
        }
        return replace(self, features=self.features[list(rows)], **columns)

    def period(self, row: int) -> str | None:
        return self.periods[row] if self.periods else None

    def with_amounts(self, label: str) -> Self:
        """Those of a class whose amount is known."""
        known = (row for row, amount in enumerate(self.amounts) if amount is not None)
        return self.take([row for row in known if self.labels[row] == label])

    def by_level(self) -> Self:
        """Each level of a class's amounts becomes one specimen.

        A sample is then ranked among those whose amount was not taught either, and the distance
        learns that the amount says little of the class. Specimens that were followed through
        several amounts, such as ageing bottles, stay as they are: they differ in other ways too.
        """
        if not self.amounts:
            return self
        specimens, by_class = list(self.specimens), dict[str, list[int]]()
        for row, amount in enumerate(self.amounts):
            if amount is not None:
                by_class.setdefault(self.labels[row], []).append(row)
        for label, rows in by_class.items():
            levels = levels_of(np.array([self.amounts[row] for row in rows])).tolist()
            pairs = list(zip(levels, [specimens[row] for row in rows], strict=True))
            distinct, top = sorted(set(pairs)), max(levels)
            followed = sum(n > 1 for n in Counter(specimen for _, specimen in distinct).values())
            if not top or followed >= _FOLLOWED:
                continue
            # Nothing beyond the two ends need be accepted, so each is split, and sees its like.
            halves = {pair: n % 2 for n, pair in enumerate(distinct) if pair[0] in (0, top)}
            for row, pair in zip(rows, pairs, strict=True):
                specimens[row] = f"\n{label}\n{pair[0]}\n{halves.get(pair)}\n{self.period(row)}"
        return replace(self, specimens=specimens)

    def by_specimen(self) -> list[list[int]]:
        groups: dict[str, list[int]] = {}
        for row, specimen in enumerate(self.specimens):
            groups.setdefault(specimen, []).append(row)
        return list(groups.values())

    def thinned(self, most: int, period: str | None = None) -> Self:
        """About `most` samples at most: whole specimens, from each class in turn.

        Those of `period` come first.
        """
        if len(self) <= most:
            return self
        by_class: dict[str, list[list[int]]] = {}
        for rows in self.separable().by_specimen():
            by_class.setdefault(self.labels[rows[0]], []).append(rows)
        rng = random.Random(0)
        for groups in by_class.values():
            rng.shuffle(groups)
            groups.sort(key=lambda rows: self.period(rows[0]) != period)
        # With very many classes, some are passed over, so that the others keep a few specimens.
        chosen = list(by_class.values())[:: 1 + len(by_class) * 10 // most]
        kept: list[int] = []
        for turn in zip_longest(*chosen, fillvalue=list[int]()):
            kept += [row for rows in turn for row in rows[: most // 10]]
            if len(kept) >= most:
                break
        return self.take(sorted(kept))

    def specimen_counts(self) -> Counter[str]:
        return Counter(label for label, _ in set(zip(self.labels, self.specimens, strict=True)))

    def separable(self) -> Self:
        """A class cannot do without its only specimen, so there each repeat stands alone."""
        counts = self.specimen_counts()
        if min(counts.values(), default=2) > 1:
            return self
        pairs = enumerate(zip(self.labels, self.specimens, strict=True))
        return replace(
            self, specimens=[s if counts[label] > 1 else f"\t{n}" for n, (label, s) in pairs]
        )


@dataclass(eq=False, slots=True)
class Prediction:
    classes: Sequence[str]
    p_values: list[float]  # by class
    scores: list[float]  # the sample's nonconformity, by class
    novelty_p: float
    typicality: list[float]  # by class
    distances: Floats  # to each library sample
    codes: Ints  # each library sample's class
    size: int  # of the library
    by_score: bool = False  # p-values that are calibrated class by class do not rank the classes
    must_be_typical: bool = False

    def tested(self, typical_p: Floats) -> Self:
        """With a test of how typical the sample is of its forced label.

        Nothing fits better than that label, so it is ruled out only if it fails this test too.
        A p-value that is raised stays valid.
        """
        code, p_values = self.classes.index(self.forced), self.p_values.copy()
        novelty_p = float(typical_p[code])
        p_values[code] = max(p_values[code], novelty_p) if len(p_values) > 1 else novelty_p
        return replace(self, p_values=p_values, novelty_p=novelty_p, must_be_typical=True)

    @property
    def forced(self) -> str:
        """The top p-value wins, then the lower nonconformity, then the nearer sample."""
        ranks = [
            (0.0 if self.by_score else -p, s)
            for p, s in zip(self.p_values, self.scores, strict=True)
        ]
        top = min(ranks)
        best = [code for code, rank in enumerate(ranks) if rank == top]
        return self.classes[min(best, key=self._nearest_of) if len(best) > 1 else best[0]]

    @property
    def confidence(self) -> float | None:
        """None where there is no other label to rule out."""
        others = dict(zip(self.classes, self.p_values, strict=True))
        del others[self.forced]
        return 1 - max(others.values()) if others else None

    @property
    def credibility(self) -> float:
        if self.must_be_typical or len(self.classes) == 1:
            return self.novelty_p
        return max(self.p_values)

    def region(self, significance: float) -> tuple[str, ...]:
        """Eq. 1: the labels that cannot be ruled out, the likeliest first."""
        rows = zip(self.p_values, self.scores, self.classes, strict=True)
        return tuple(row[2] for row in sorted((-p, s, c) for p, s, c in rows if p > significance))

    def nearest(self, count: int) -> list[int]:
        count = min(count, self.size)
        rows = self.distances.argpartition(count - 1)[:count]
        return sorted(rows.tolist(), key=self.distances.item)

    def simple(self, k: int) -> str:
        """Plain k-NN: the majority, and the nearer neighbour on a tie."""
        votes = [self.codes.item(row) for row in self.nearest(k)]
        return self.classes[int(max(votes, key=votes.count))]

    def _nearest_of(self, code: int) -> float:
        return float(self.distances[self.codes == code].min())


class Model(Protocol):
    """What each method gives, once it is fitted."""

    def predict(self, x: Floats) -> Prediction: ...

    def predict_many(self, X: Floats) -> Iterator[Prediction]: ...
