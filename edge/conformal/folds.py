"""What the models with a learned distance share: each sample is scored as if it were new."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge.arrays import Bools, Floats, Ints
from edge.conformal import kernels, typicality
from edge.conformal.metric import Metric
from edge.conformal.model import Prediction, Samples

# More folds give smaller sets. A small library gains most from them, and can afford them.
_FEWEST_FOLDS, MOST_FOLDS, _SAMPLES_TIMES_FOLDS = 5, 20, 2000
_BLOCK = 256  # samples scored at a time, so that memory stays linear


class FoldedModel:
    """A subclass fills `scores` and `nearest` for the library, and keeps the metrics to use."""

    _metrics: list[Metric]
    _norms: Floats  # by metric, of each sample

    def __init__(self, samples: Samples, k: int, per_class: bool) -> None:
        """Needs at least two samples."""
        classes, self._codes = np.unique(samples.labels, return_inverse=True)
        self.classes: list[str] = classes.tolist()
        self._k, self._per_class = k, per_class
        self._specimens = numbered(samples.separable().specimens)
        self._weights = 1 / np.bincount(self._specimens)[self._specimens]
        self._members = self._codes[:, None] == np.arange(len(classes))
        self._by_class = np.argsort(self._codes, kind="stable")
        self.scores, self.nearest = np.empty(self._members.shape), np.empty(len(samples))
        self.peers = np.ones(len(samples), dtype=bool)  # those that a new sample should be like

        # Only to keep the numbers small: each metric finds its own scale.
        features = self._bent(samples.features)
        self._centre, spread = features.mean(axis=0), features.std(axis=0)
        self._spread = np.where(
            spread > 1e-12 * np.abs(self._centre), spread, 1 + np.abs(self._centre)
        )
        self._rows = np.ascontiguousarray((features - self._centre) / self._spread)

    def predict(self, x: Floats) -> Prediction:
        raise NotImplementedError

    def by_metric(self, x: Floats) -> tuple[Floats, Floats]:
        """By each metric: the sample's score under each label, and its distances."""
        row = self._standard(x)
        weighed = np.array([metric.weigh(row) for metric in self._metrics])
        distances = weighed @ self._rows.T
        kernels.to_distances(distances, self._norms, weighed @ row)
        return self._neighbours(distances)[1], distances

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

    def _bent(self, x: Floats) -> Floats:
        return x

    def _standard(self, x: Floats) -> Floats:
        return np.asarray(np.clip((self._bent(x) - self._centre) / self._spread, -1e100, 1e100))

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
        return Metric(self._rows[rows], self._codes[rows], self._specimens[rows], between)

    def _weighed(self, metric: Metric) -> tuple[Floats, Floats]:
        weighed = metric.weigh(self._rows)
        return weighed, np.einsum("ij,ij->i", weighed, self._rows)

    def _as_new(
        self, held: Bools, weighed: Floats, norms: Floats, groups: Ints
    ) -> Iterator[tuple[Ints, Floats]]:
        """Rows, and their distances to all but their own group: a new sample has no repeats."""
        chosen = np.flatnonzero(held)
        for start in range(0, len(chosen), _BLOCK):
            rows = chosen[start : start + _BLOCK]
            distances = weighed[rows] @ self._rows.T
            kernels.to_distances(distances, norms[None], norms[rows])
            distances[groups[rows, None] == groups] = np.inf
            yield rows, distances

    def _neighbours(self, distances: Floats) -> tuple[Floats, Floats]:
        return kernels.neighbours(distances, self._codes, len(self.classes), self._k)

    def _nearest_by_class(self, distances: Floats) -> tuple[Floats, Ints]:
        return kernels.nearest_by_class(
            distances, self._codes, len(self.classes), typicality.NEIGHBOURS
        )

    def _prediction(
        self,
        stranger: Bools,
        voters: Bools,
        scores: Floats,
        distances: Floats,
        yardstick: typicality.Yardstick,
        strangeness: Floats,
    ) -> Prediction:
        """`stranger` says, for each label, which library samples fit theirs no better."""
        if self._per_class:
            p_values = [
                float(self._p(stranger[:, c], m & voters if (m & voters).any() else m))
                for c, m in enumerate(self._members.T)
            ]
        else:
            p_values = self._p(stranger, voters).tolist()
        ranked = Prediction(
            classes=self.classes,
            p_values=p_values,
            scores=np.minimum(scores, 1e6).mean(axis=0).tolist(),
            novelty_p=1.0,
            typicality=yardstick.extended_p(strangeness).tolist(),
            distances=distances.mean(axis=0),
            codes=self._codes,
            size=len(self._codes),
            by_score=self._per_class,
        )
        return ranked.tested(yardstick.p(strangeness))

    def _p(self, stranger: Bools, voters: Bools) -> Floats:
        """Eq. 2, with one vote for each specimen, shared among its repeats."""
        weights = self._weights * voters
        specimens = float(weights.sum())
        votes = max(specimens, min(int(voters.sum()), typicality.ENOUGH_SPECIMENS))
        # Rounded, so that a sum of shares that is exactly at the level does not land above it.
        return np.asarray(
            np.round((1 + votes * (weights @ stranger) / specimens) / (1 + votes), 12)
        )


def numbered(names: Sequence[str]) -> Ints:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])
