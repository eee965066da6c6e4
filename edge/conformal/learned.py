"""Cross-conformal k-NN on a learned distance, with specimens as the unit.

The specimens are dealt into folds, and each fold gets a metric that never saw it. To that metric
a new sample and the fold's samples are alike, so eq. 2 among them is valid. The folds' counts are
then pooled. docs/method.md says what that guarantees.
"""

import numpy as np

from edge.arrays import Floats
from edge.conformal import kernels, typicality
from edge.conformal.folds import Comparison, FoldedModel
from edge.conformal.metric import Metric
from edge.conformal.model import Samples


class LearnedModel(FoldedModel):
    """For a library from one sensor period."""

    def __init__(self, samples: Samples, k: int, per_class: bool = False) -> None:
        super().__init__(samples, k, per_class)
        n, self._fold = len(samples), self._deal(self.peers)
        self._to_own, self._to_best, self._remoteness = np.empty((3, n))
        self._best_rows = np.empty((n, typicality.NEIGHBOURS), dtype=np.int64)
        self._near, self._norms = np.empty((n, 2, k)), np.empty((self._fold.max() + 1, n))
        self._metrics = [self._fit(fold) for fold in range(len(self._norms))]
        self.nearest = self._near.min(axis=(1, 2))

        # A library sample had to do without its own specimen, so a new one does without one too.
        firsts = self._specimens[np.unique(self._fold, return_index=True)[1]]
        self._hidden = np.nonzero((self._specimens == firsts[:, None]) & np.isfinite(self._to_own))
        # Against the class that fits best, so that a wrong label loosens nothing.
        self._spacing = typicality.spacings(self._to_own)
        facts = self._to_best, self._spacing[self._best_rows].mean(axis=1), self._remoteness
        self._strangeness = typicality.Strangeness(*facts)
        self._yardstick = typicality.Yardstick(self._strangeness(*facts), self._weights)

    def _compare(self, rows: Floats, distances: Floats) -> Comparison:
        as_same, as_other = kernels.joined_scores(self._near, self._fold, distances)
        folds, hidden = self._hidden
        distances[:, folds, hidden] = np.inf
        mean, nearest = self._nearest_by_class(distances.reshape(-1, distances.shape[2]))
        spacing = self._spacing[nearest].sum(axis=2) / typicality.NEIGHBOURS
        remoteness = np.stack([metric.remoteness(rows) for metric in self._metrics], axis=1)
        by_fold = self._strangeness(mean, spacing, remoteness.reshape(-1, 1))
        strangeness = by_fold.reshape(*remoteness.shape, -1).sum(axis=1) / len(self._metrics)
        return Comparison(as_same, as_other, strangeness)

    def _fit(self, fold: int) -> Metric:
        held = self._fold == fold
        metric = self._metric(self._sorted(~held))
        self._norms[fold] = self._norms_by(metric)
        for rows, distances in self._as_new(held, metric, self._norms[fold], self._specimens):
            near, self.scores[rows] = self._neighbours(distances)
            each, own = np.arange(len(rows)), self._codes[rows]
            self._near[rows] = near[each, own]
            mean, nearest = self._nearest_by_class(distances)
            best = mean.argmin(axis=1)
            self._to_own[rows], self._to_best[rows] = mean[each, own], mean[each, best]
            self._best_rows[rows] = nearest[each, best]
            self._remoteness[rows] = metric.remoteness(self._rows[rows])
        return metric
