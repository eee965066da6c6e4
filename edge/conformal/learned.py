"""Cross-conformal k-NN on a learned distance, with specimens as the unit.

The specimens are dealt into folds, and each fold gets a metric that never saw it. To that metric
a new sample and the fold's samples are alike, so eq. 2 among them is valid. The folds' counts are
then pooled. docs/method.md says what that guarantees.
"""

from collections.abc import Iterator

import numpy as np

from edge.arrays import Floats
from edge.conformal import typicality
from edge.conformal.folds import Comparison, FoldedModel
from edge.conformal.metric import Metric
from edge.conformal.model import Prediction, Samples
from edge.conformal.neighbours import Neighbourhoods, root


class LearnedModel(FoldedModel):
    """For a library from one sensor period."""

    def __init__(self, samples: Samples, k: int, per_class: bool = False) -> None:
        super().__init__(samples, k, per_class)
        n, self._fold = len(samples), self._deal(self.peers)
        self._to_own, self._to_best, self._remoteness = np.empty((3, n))
        self._best_rows = np.empty((n, typicality.NEIGHBOURS), dtype=np.int64)
        self._near, self._norms = np.empty((2, n, k)), np.empty((self._fold.max() + 1, n))
        self._metrics = [self._fit(fold) for fold in range(len(self._norms))]
        self.nearest = self._near.min(axis=(0, 2))
        self._neighbourhoods = Neighbourhoods(*self._near)

        # A library sample had to do without its own specimen, so a new one does without one too.
        firsts = self._specimens[np.unique(self._fold, return_index=True)[1]]
        self._hidden = np.nonzero((self._specimens == firsts[:, None]) & np.isfinite(self._to_own))
        # Against the class that fits best, so that a wrong label loosens nothing.
        self._spacing = typicality.spacings(self._to_own)
        facts = self._to_best, self._spacing[self._best_rows].mean(axis=1), self._remoteness
        self._strangeness = typicality.Strangeness(*facts)
        self._yardstick = typicality.Yardstick(self._strangeness(*facts), self._weights)

    def _compare(self, rows: Floats, squares: Floats) -> Comparison:
        by_own_fold = root(squares[:, self._fold, np.arange(len(self._fold))])
        as_same, as_other = self._neighbourhoods.joined_scores(by_own_fold)
        folds, hidden = self._hidden
        squares[:, folds, hidden] = np.inf
        mean, nearest = self._nearest_by_class(squares.reshape(-1, squares.shape[2]))
        spacing = self._spacing[nearest].sum(axis=2) / typicality.NEIGHBOURS
        remoteness = np.stack([metric.remoteness(rows) for metric in self._metrics], axis=1)
        by_fold = self._strangeness(mean, spacing, remoteness.reshape(-1, 1))
        strangeness = by_fold.reshape(*remoteness.shape, -1).sum(axis=1) / len(self._metrics)
        return Comparison(as_same, as_other, strangeness)

    def _fit(self, fold: int) -> Metric:
        held = self._fold == fold
        metric = self._metric(self._sorted(~held))
        self._norms[fold] = self._norms_by(metric)
        for rows, squares in self._as_new(held, metric, self._norms[fold], self._specimens):
            found, self.scores[rows] = self._neighbours(squares)
            each, own = np.arange(len(rows)), self._codes[rows]
            self._near[:, rows] = [side[each, own] for side in found.sides(self._k)]
            mean, nearest = found.means(typicality.NEIGHBOURS)
            best = mean.argmin(axis=1)
            self._to_own[rows], self._to_best[rows] = mean[each, own], mean[each, best]
            self._best_rows[rows] = nearest[each, best]
            self._remoteness[rows] = metric.remoteness(self._rows[rows])
        return metric


class LoneModel:
    """One sample cannot teach a distance, or rule anything out."""

    def __init__(self, samples: Samples) -> None:
        self._samples = samples

    def predict(self, x: Floats) -> Prediction:
        # As when each feature is scaled over the two samples.
        distances = np.sqrt((self._samples.features != x).sum(axis=1))
        codes = np.zeros(1, dtype=np.int64)
        return Prediction(self._samples.labels, [1.0], [0.0], 1.0, [1.0], distances, codes, 1)

    def predict_many(self, X: Floats) -> Iterator[Prediction]:
        return map(self.predict, X)
