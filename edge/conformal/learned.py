"""Cross-conformal k-NN on a learned distance, with specimens as the unit.

The specimens are dealt into folds, and each fold gets a metric that never saw it. To that metric
a new sample and the fold's samples are alike, so eq. 2 among them is valid. The folds' counts are
then pooled. docs/method.md says what that guarantees.
"""

from collections.abc import Sequence

import numpy as np

from edge.arrays import Bools, Floats, Ints
from edge.conformal import kernels, typicality
from edge.conformal.metric import Metric
from edge.conformal.model import Prediction, Samples

# More folds give smaller sets. A small library gains most from them, and can afford them.
_FEWEST_FOLDS, _MOST_FOLDS, _SAMPLES_TIMES_FOLDS = 5, 20, 2000
_BLOCK = 256  # samples scored at a time, so that memory stays linear


class LearnedModel:
    def __init__(self, samples: Samples, k: int, per_class: bool = False) -> None:
        """Needs at least two samples."""
        classes, self._codes = np.unique(samples.labels, return_inverse=True)
        self.classes: list[str] = classes.tolist()
        self._k, self._per_class = k, per_class
        specimens = _numbered(samples.separable().specimens)
        self._fold = _deal(specimens, self._codes)
        self._weights = 1 / np.bincount(specimens)[specimens]

        # Only to keep the numbers small: each metric finds its own scale.
        self._centre, spread = samples.features.mean(axis=0), samples.features.std(axis=0)
        self._spread = np.where(
            spread > 1e-12 * np.abs(self._centre), spread, 1 + np.abs(self._centre)
        )
        self._rows = np.ascontiguousarray((samples.features - self._centre) / self._spread)

        n = len(samples)
        # Each sample's, as if it were new.
        self.scores = np.empty((n, len(classes)))
        self._to_own, self._to_best, self._remoteness = np.empty((3, n))
        self._best_rows = np.empty((n, typicality.NEIGHBOURS), dtype=np.int64)
        self._near, self._norms = np.empty((n, 2, k)), np.empty((self._fold.max() + 1, n))
        order = np.argsort(self._codes, kind="stable")
        self._metrics = [self._fit(fold, order, specimens) for fold in range(len(self._norms))]
        self.nearest = self._near.min(axis=(1, 2))
        self._members = self._codes[:, None] == np.arange(len(classes))

        # A library sample had to do without its own specimen, so a new one does without one too.
        firsts = specimens[np.unique(self._fold, return_index=True)[1]]
        self._hidden = (specimens == firsts[:, None]) & np.isfinite(self._to_own)
        # Against the class that fits best, so that a wrong label loosens nothing.
        self._spacing = typicality.spacings(self._to_own)
        facts = self._to_best, self._spacing[self._best_rows].mean(axis=1), self._remoteness
        self._strangeness = typicality.Strangeness(*facts)
        self._yardstick = typicality.Yardstick(self._strangeness(*facts), self._weights)

    def predict(self, x: Floats) -> Prediction:
        scores, distances = self.by_fold(x)
        own = distances[self._fold, np.arange(len(self._fold))]
        as_same, as_other = kernels.joined_scores(self._near, own)
        stranger = (
            np.where(self._members, as_same[:, None], as_other[:, None]) >= scores[self._fold]
        )
        if self._per_class:
            p_values = [float(self._p(stranger[m, c], m)) for c, m in enumerate(self._members.T)]
        else:
            p_values = self._p(stranger).tolist()
        strangeness = self._strangeness_by_class(x, distances)
        ranked = Prediction(
            classes=self.classes,
            p_values=p_values,
            scores=np.minimum(scores, 1e6).mean(axis=0).tolist(),
            novelty_p=1.0,
            typicality=self._yardstick.extended_p(strangeness).tolist(),
            distances=distances.mean(axis=0),
            codes=self._codes,
            size=len(self._codes),
            by_score=self._per_class,
        )
        return ranked.tested(self._yardstick.p(strangeness))

    def by_fold(self, x: Floats) -> tuple[Floats, Floats]:
        """By each fold's metric: the sample's score under each label, and its distances."""
        row = self._standard(x)
        weighed = np.array([metric.weigh(row) for metric in self._metrics])
        distances = weighed @ self._rows.T
        kernels.to_distances(distances, self._norms, weighed @ row)
        return kernels.neighbours(distances, self._codes, len(self.classes), self._k)[1], distances

    def library_p_values(self) -> Floats:
        """(samples, classes): how each library sample would fare if it were new."""
        ranked = np.sort(self.scores[self._members])
        return np.asarray(1 - np.searchsorted(ranked, self.scores) / len(ranked))

    def plane(self) -> Floats:
        """The library in the two directions along which the distance spreads it most."""
        rows, metric = self._rows, self._metrics[0]
        anchors = rows[:: 1 + len(rows) // 500]
        weighed = metric.weigh(anchors)
        values, vectors = np.linalg.eigh(weighed @ anchors.T)
        return np.asarray(rows @ (weighed.T @ vectors[:, [-1, -2]]) / np.sqrt(values[-1] or 1))

    def _standard(self, x: Floats) -> Floats:
        return np.asarray(np.clip((x - self._centre) / self._spread, -1e100, 1e100))

    def _strangeness_by_class(self, x: Floats, distances: Floats) -> Floats:
        mean, rows = self._nearest_by_class(np.where(self._hidden, np.inf, distances))
        row = self._standard(x)
        remoteness = np.array([[metric.remoteness(row)] for metric in self._metrics])
        by_fold = self._strangeness(mean, self._spacing[rows].mean(axis=2), remoteness)
        return np.asarray(by_fold.mean(axis=0))

    def _nearest_by_class(self, distances: Floats) -> tuple[Floats, Ints]:
        return kernels.nearest_by_class(
            distances, self._codes, len(self.classes), typicality.NEIGHBOURS
        )

    def _fit(self, fold: int, order: Ints, specimens: Ints) -> Metric:
        seen, held = order[self._fold[order] != fold], np.flatnonzero(self._fold == fold)
        metric = Metric(self._rows[seen], self._codes[seen], specimens[seen])
        weighed = metric.weigh(self._rows)
        self._norms[fold] = norms = np.einsum("ij,ij->i", weighed, self._rows)
        for start in range(0, len(held), _BLOCK):
            rows = held[start : start + _BLOCK]
            distances = weighed[rows] @ self._rows.T
            kernels.to_distances(distances, norms[None], norms[rows])
            # A new sample has no repeats here.
            distances[specimens[rows, None] == specimens] = np.inf
            near, self.scores[rows] = kernels.neighbours(
                distances, self._codes, len(self.classes), self._k
            )
            each, own = np.arange(len(rows)), self._codes[rows]
            self._near[rows] = near[each, own]
            mean, nearest = self._nearest_by_class(distances)
            best = mean.argmin(axis=1)
            self._to_own[rows], self._to_best[rows] = mean[each, own], mean[each, best]
            self._best_rows[rows] = nearest[each, best]
            self._remoteness[rows] = metric.remoteness(self._rows[rows])
        return metric

    def _p(self, stranger: Bools, among: Bools | slice = slice(None)) -> Floats:
        """Eq. 2, with one vote for each specimen, shared among its repeats."""
        weights = self._weights[among]
        specimens = weights.sum()
        votes = max(specimens, min(len(weights), typicality.ENOUGH_SPECIMENS))
        # Rounded, so that a sum of shares that is exactly at the level does not land above it.
        return np.asarray(
            np.round((1 + votes * (weights @ stranger) / specimens) / (1 + votes), 12)
        )


def _numbered(names: Sequence[str]) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _deal(specimens: Ints, codes: Ints) -> Ints:
    """Each sample's fold. Dealing class by class leaves every fold's library with all classes."""
    first_rows = np.unique(specimens, return_index=True)[1]
    folds = np.empty(len(first_rows), dtype=np.int64)
    count = min(max(_FEWEST_FOLDS, _SAMPLES_TIMES_FOLDS // len(codes)), _MOST_FOLDS)
    folds[np.argsort(codes[first_rows], kind="stable")] = np.arange(len(folds)) % count
    return folds[specimens]
