"""What the models with a learned distance share: each sample is scored as if it were new."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge.arrays import Bools, Floats, Ints
from edge.conformal import neighbours, typicality
from edge.conformal.metric import Metric
from edge.conformal.model import Prediction, Samples
from edge.conformal.neighbours import ClassIndex, Nearest
from edge.conformal.standard import Standardised

# More folds give smaller sets. A small library gains most from them, and can afford them.
_FEWEST_FOLDS, MOST_FOLDS, _SAMPLES_TIMES_FOLDS = 5, 20, 2000
_MOST_ROWS = 2000  # that a metric learns from: more would cost time and change little
# At a time, so that memory stays linear: rows of distances, and library samples times labels.
_BLOCK, _MOST_VOTES = 96, 4_000_000


class Comparison(NamedTuple):
    """New samples beside the library."""

    as_same: Floats  # (new, library): each library sample's score, if the new one has its label
    as_other: Floats  # and if it has another
    strangeness: Floats  # (new, classes)


class FoldedModel:
    """A subclass fills `scores` and `nearest` for the library, and keeps the metrics to use."""

    _metrics: list[Metric]
    _norms: Floats  # by metric, of each sample
    _yardstick: typicality.Yardstick

    def __init__(self, samples: Samples, k: int, per_class: bool) -> None:
        """Needs at least two samples."""
        self.classes = sorted(set(samples.labels))
        self._codes = numbered(samples.labels, self.classes)
        self._k, self._per_class = k, per_class
        self._specimens = numbered(samples.separable().specimens)
        self._weights = 1 / np.bincount(self._specimens)[self._specimens]
        self._by_class = np.argsort(self._codes, kind="stable")
        self._class_starts = np.flatnonzero(np.diff(self._codes[self._by_class], prepend=-1))
        self._index, n = ClassIndex(self._codes), len(samples)
        self._members = np.arange(n), self._codes  # picks each sample's own label's score
        self.scores, self.nearest = np.empty((n, len(self.classes))), np.empty(n)
        self.peers = np.ones(n, dtype=bool)  # those that a new sample should be like
        self._voters = self.peers
        self._fold = np.zeros(n, dtype=np.int64)  # the metric by which each sample votes
        self._rows = Standardised(self._bent(samples.features))

    def predict(self, x: Floats) -> Prediction:
        return self._predict(x[None])[0]

    def predict_many(self, X: Floats) -> Iterator[Prediction]:
        step = max(1, min(_BLOCK // len(self._metrics), _MOST_VOTES // self.scores.size))
        for start in range(0, len(X), step):
            yield from self._predict(X[start : start + step])

    def by_metric(self, x: Floats) -> tuple[Floats, Floats]:
        """By each metric: the sample's score under each label, and its distances."""
        scores, squares = self._measure(self._rows.of(self._bent(x[None])))
        return scores[0], neighbours.root(squares[0])

    def library_p_values(self) -> Floats:
        """(samples, classes): how each library sample would fare if it were new."""
        ranked = np.sort(self.scores[self._members])
        return np.asarray(1 - np.searchsorted(ranked, self.scores) / len(ranked))

    def plane(self) -> Floats:
        """The library in the two directions along which the distance spreads it most."""
        anchors = self._rows[:: 1 + len(self._codes) // 500]
        weighed = self._metrics[0].weigh(anchors)
        values, vectors = np.linalg.eigh(weighed @ anchors.T)
        axes = weighed.T @ vectors[:, [-1, -2]] / np.sqrt(values[-1] or 1)
        return np.concatenate([self._rows[block] @ axes for block in self._rows.blocks])

    def _bent(self, x: Floats) -> Floats:
        return x

    def _deal(self, first: Bools) -> Ints:
        """Each sample's fold. Dealt class by class, every fold's library has all classes."""
        rows = np.unique(self._specimens, return_index=True)[1]
        count = min(max(_FEWEST_FOLDS, _SAMPLES_TIMES_FOLDS // len(first)), MOST_FOLDS)
        folds = np.empty(len(rows), dtype=np.int64)
        folds[np.lexsort((self._codes[rows], ~first[rows]))] = np.arange(len(rows)) % count
        return folds[self._specimens]

    def _sorted(self, chosen: Bools) -> Ints:
        return self._by_class[chosen[self._by_class]]

    def _metric(self, rows: Ints, between: Floats | None = None) -> Metric:
        rows = rows[:: 1 + (len(rows) - 1) // _MOST_ROWS]
        return Metric(self._rows[rows], self._codes[rows], self._specimens[rows], between)

    def _norms_by(self, metric: Metric) -> Floats:
        blocks = (self._rows[block] for block in self._rows.blocks)
        return np.concatenate([np.vecdot(metric.weigh(rows), rows) for rows in blocks])

    def _as_new(
        self, held: Bools, metric: Metric, norms: Floats, groups: Ints
    ) -> Iterator[tuple[Ints, Floats]]:
        """Rows, and their squared distances to all but their own group.

        A new sample has no repeats in the library either. Each block takes the place of the last.
        """
        chosen = np.flatnonzero(held)
        block = np.empty((min(len(chosen), _BLOCK), len(held)))
        for start in range(0, len(chosen), _BLOCK):
            rows = chosen[start : start + _BLOCK]
            own = self._rows[rows]
            squares = self._rows.squares(own, metric.weigh(own), norms, block[: len(rows)])
            squares[groups[rows, None] == groups] = np.inf
            yield rows, squares

    def _measure(self, rows: Floats) -> tuple[Floats, Floats]:
        """By new sample and by metric: the scores under each label, and squared distances."""
        weighed = np.stack([metric.weigh(rows) for metric in self._metrics], axis=1)
        squares = np.empty((len(rows), *self._norms.shape))
        self._rows.squares(rows[:, None], weighed, self._norms, squares)
        scores = self._neighbours(squares.reshape(-1, len(self._codes)))[1]
        return scores.reshape(*squares.shape[:2], -1), squares

    def _neighbours(self, squares: Floats) -> tuple[Nearest, Floats]:
        """And the score under each label."""
        nearest = self._index.nearest(squares, max(self._k, typicality.NEIGHBOURS))
        return nearest, neighbours.scores(*nearest.sides(self._k))

    def _nearest_by_class(self, squares: Floats) -> tuple[Floats, Ints]:
        return self._index.nearest(squares, typicality.NEIGHBOURS).means(typicality.NEIGHBOURS)

    def _compare(self, rows: Floats, squares: Floats) -> Comparison:
        """It may overwrite the squares."""
        raise NotImplementedError

    def _predict(self, X: Floats) -> list[Prediction]:
        rows, metrics = self._rows.of(self._bent(X)), len(self._metrics)
        scores, squares = self._measure(rows)
        mean_scores = np.minimum(scores, 1e6).sum(axis=1) / metrics
        distances = neighbours.root(squares).sum(axis=1) / metrics
        comparison = self._compare(rows, squares)
        p_values = self._p_values(comparison, scores)
        typical_p = self._yardstick.p(comparison.strangeness)
        extended_p = self._yardstick.extended_p(comparison.strangeness)
        return [
            Prediction(
                classes=self.classes,
                p_values=p_values[n].tolist(),
                scores=mean_scores[n].tolist(),
                novelty_p=1.0,
                typicality=extended_p[n].tolist(),
                distances=distances[n],
                codes=self._codes,
                size=len(self._codes),
                by_score=self._per_class,
            ).tested(typical_p[n])
            for n in range(len(X))
        ]

    def _p_values(self, comparison: Comparison, scores: Floats) -> Floats:
        """Eq. 2, with one vote for each specimen, shared among its repeats."""
        as_same, as_other, _ = comparison
        weights, specimens, votes = self._ballot
        under_own = scores[:, self._fold, self._codes]
        # Under its own label, a library sample votes as one of the same label.
        by_own, share = weights * (as_same >= under_own), np.zeros(scores[:, 0].shape)
        if not self._per_class:
            by_own -= weights * (as_other >= under_own)
            for fold, rows in enumerate(self._by_fold):
                share += (as_other[:, None, rows] >= scores[:, fold, :, None]) @ weights[rows]
        share += np.add.reduceat(by_own[:, self._by_class], self._class_starts, axis=1)
        # Rounded, so that a sum of shares that is exactly at the level does not land above it.
        return np.asarray(((1 + votes * share / specimens) / (1 + votes)).round(12))

    @cached_property
    def _by_fold(self) -> list[Ints]:
        return [np.flatnonzero(self._fold == fold) for fold in range(len(self._metrics))]

    @cached_property
    def _ballot(self) -> tuple[Floats, Floats, Floats]:
        """Each sample's weight and, for each label or for all, the specimens and their votes."""
        pool = self._codes if self._per_class else np.zeros_like(self._codes)
        voters = self._voters | (np.bincount(pool, self._voters) == 0)[pool]
        weights = self._weights * voters
        specimens, samples = np.bincount(pool, weights), np.bincount(pool, voters)
        votes = np.maximum(specimens, np.minimum(samples, typicality.ENOUGH_SPECIMENS))
        return weights, specimens.astype(float), votes


def numbered(names: Sequence[str], first: Sequence[str] = ()) -> Ints:
    """In the order in which they come, after the `first`."""
    numbers = {name: n for n, name in enumerate(first)}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])
