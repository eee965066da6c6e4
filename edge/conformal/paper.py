"""The method as published, with a novelty test beside it."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from edge.arrays import Floats, Ints
from edge.conformal.model import Prediction, Samples
from edge.conformal.typicality import Yardstick


def load_kernels() -> None:
    """Now, so that no measurement waits for the compiler."""
    import_module("edge.conformal.kernels")
    import_module("edge.feature_kernels")


class PaperModel:
    """Conformal k-NN on features min-max scaled over the library plus the new sample.

    Including the new sample keeps validity exact. The neighbours are kept for the last range
    used, and found afresh only when a sample changes that range. Specimens are ignored.
    """

    def __init__(self, samples: Samples, k: int) -> None:
        from edge.conformal.knn import ConformalKNN  # only this method needs Numba

        self._rows, self._labels = samples.features, list(samples.labels)
        self._knn = ConformalKNN(k)
        self._library_range = _range(self._rows)
        self._rescale(self._library_range)

    def predict(self, x: Floats) -> Prediction:
        needed = _range(np.vstack([self._library_range, x]))
        if not np.array_equal(needed, self._scaled_for):
            self._rescale(needed)
        p_values, scores, distances = self._knn.details(self._scale(x))
        # A sample's novelty is its distance to the nearest other. The new one cannot bring any
        # sample's below its own, so the library's stored distances rank it exactly.
        stranger, size = int(np.count_nonzero(self._knn.nearest >= distances.min())), len(distances)
        classes, codes = self._knn.classes_.tolist(), self._knn.codes.copy()
        novelty_p = (1 + stranger) / (1 + size)
        typicality = self._typicality(distances, codes)
        return Prediction(
            classes,
            p_values.tolist(),
            scores.tolist(),
            novelty_p,
            typicality,
            distances,
            codes,
            size,
        )

    def predict_many(self, X: Floats) -> Iterator[Prediction]:
        return map(self.predict, X)

    def leave_one_out(self) -> Iterator[Prediction]:
        """A short cut for a new model with no class of one: every fold has the same range."""
        classes, codes, nearest = self._knn.classes_.tolist(), self._knn.codes, self._knn.nearest
        n = len(nearest)
        novelty = ((n - np.searchsorted(np.sort(nearest), nearest)) / n).tolist()
        for row, (p, scores, distances) in enumerate(self._knn.leave_one_out()):
            yield Prediction(
                classes, p.tolist(), scores.tolist(), novelty[row], [], distances, codes, n - 1
            )

    def learn(self, x: Floats, label: str) -> None:
        self._rows = np.vstack([self._rows, x])
        self._labels.append(label)
        self._library_range = _range(np.vstack([self._library_range, x]))
        self._knn.learn(self._scale(x), label)

    def forget(self, index: int) -> None:
        touched = (self._rows[index] == self._library_range).any(axis=0)
        self._rows = np.delete(self._rows, index, axis=0)
        del self._labels[index]
        self._library_range[:, touched] = _range(self._rows[:, touched])
        self._knn.forget(index)

    def _typicality(self, distances: Floats, codes: Ints) -> list[float]:
        to_class = np.full(len(self._knn.classes_), np.inf)
        np.minimum.at(to_class, codes, distances)
        nearest = np.minimum(self._knn.nearest, 1e100)  # a lone sample has no neighbour
        yardstick = Yardstick(np.log(nearest + 1e-9), np.ones(len(codes)))
        return [*map(float, yardstick.extended_p(np.log(to_class + 1e-9)))]

    def _rescale(self, low_high: Floats) -> None:
        self._scaled_for = low_high.copy()
        self._span = np.where(low_high[1] > low_high[0], low_high[1] - low_high[0], 1.0)
        self._knn.fit(self._scale(self._rows), self._labels)

    def _scale(self, values: Floats) -> Floats:
        return np.asarray((values - self._scaled_for[0]) / self._span)


def _range(rows: Floats) -> Floats:
    return np.array([rows.min(axis=0), rows.max(axis=0)])
