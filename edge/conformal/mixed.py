"""The learned method for a library from several sensor periods, as seen from one of them.

What differs between periods counts for little in the distance. A new sample is ranked among those
of its own period. Where they are few, they say how far to stretch the others' yardstick. Where
there are none, each unit is scored from the other units.
"""

import math

import numpy as np

from edge.arrays import Bools, Floats, Ints
from edge.conformal import periods
from edge.conformal.folds import MOST_FOLDS, Comparison, FoldedModel, numbered
from edge.conformal.metric import Metric
from edge.conformal.model import Samples
from edge.conformal.typicality import ENOUGH_SPECIMENS, Yardstick
from edge.records import atypical

# Each feature may also move by itself: a little in a period that was sampled, and more in a new.
_SAMPLED_SHARE, _UNSAMPLED_SHARE = 0.01, 0.3
_LIMIT = 0.88  # the quantile at which a sample stops being typical, by default
# A class's only fresh sample was scored without its like, and so overstates the stretch. These
# bound it: by a constant and a share of the gap to untaught classes, both as logarithms.
_MOST_STRETCH, _SHARE_OF_GAP, _MOST_SCORE_STRETCH = 1.42, 0.3, 2.0
_STANDS_ALONE, _TOLERANCE = 3, 0.25  # specimens a class; share of a period's samples
_MEDIAN_DOUBT = 0.7  # quartile ranges over root n: three quarters of its standard error
_LEAST_AGREED = 0.3  # real drift leaves 0.4 or more
_TINY, _HUGE = 1e-9, 1e9


class MixedModel(FoldedModel):
    def __init__(self, samples: Samples, k: int, per_class: bool, period: str | None) -> None:
        self._own, self._sides = periods.Viewpoint.of(samples, period)
        self._knees = periods.knees(samples.features, numbered(samples.labels))
        super().__init__(samples, k, per_class)
        own, n = self._own, len(samples)
        self._between = self._scatter(self._by_class)
        self._metrics = [self._widened(self._by_class, self._between)]
        self._norms = self._norms_by(self._metrics[0])[None]

        self._strangeness, self._as_untaught = np.empty((2, n))
        folds = self._deal(own) if own.any() else self._sides % MOST_FOLDS
        for fold in range(folds.max() + 1):
            self._score(folds == fold, self._specimens if own.any() else self._sides)

        # A class that only one unit has could not be scored from the others.
        self._ranked = self.scores[self._members]
        self.peers = own if own.any() else np.isfinite(self._ranked) | np.isinf(self._ranked).all()
        firsts = np.unique(self._specimens[own], return_index=True)[1]
        self._fresh = np.bincount(self._codes[own][firsts], minlength=len(self.classes))
        self._is_lone = np.median(self._fresh[self._fresh > 0]) < 2 if own.any() else False
        self._is_borrowed = own.any() and (self._is_lone or len(firsts) < ENOUGH_SPECIMENS)
        self._voters = ~own if self._is_borrowed else self.peers
        if self._is_borrowed:
            stretch = math.exp(_shift(np.log(self._ranked.clip(_TINY, _HUGE)), own, ~own))
            self._ranked *= min(stretch, _MOST_SCORE_STRETCH) if self._is_lone else stretch
        self._yardstick = self._yardstick_from(own)

    def _compare(self, rows: Floats, squares: Floats) -> Comparison:
        return Comparison(self._ranked[None], self._ranked[None], self._contrast(squares[:, 0]))

    def unfit(self, novelty: float) -> str:
        """Try each of the period's samples, by a distance and a yardstick that never saw it."""
        own = self._own & np.isfinite(self._ranked)
        alone = self._fresh.min() >= _STANDS_ALONE and not self._is_borrowed
        if alone or not own.any():
            return ""
        rest = ~self._own
        plain = Yardstick(self._strangeness[rest], self._weights[rest])
        usual = self._trial(rest, plain, novelty).mean(axis=1)
        trials = [
            self._trial(rows, self._yardstick_from(own & ~rows), novelty)
            for rows in self._specimens == np.unique(self._specimens[own])[:, None]
        ]
        known, foreign = np.mean([trial.mean(axis=1) for trial in trials], axis=0)
        if known < usual[0] - _TOLERANCE:
            return f"it recognises only {known:.0%} of the known samples from these sensors"
        if foreign > usual[1] + _TOLERANCE and len(self.classes) > 1:
            return f"it would give a name to {foreign:.0%} of untaught samples from these sensors"
        if self._fresh.max() > 1 and (agreed := self._agreement()) < _LEAST_AGREED:
            return (
                f"only {agreed:.0%} of the known samples from these sensors match the earlier "
                "ones of their class, so check the bottles"
            )
        return ""

    def _agreement(self) -> float:
        """By the other periods alone, as two runs of a wrong bottle vouch for each other."""
        held = self._own & np.isin(self._codes, self._codes[~self._own])
        metric = self._metric(self._sorted(~self._own))
        agrees = [
            self._contrast(squares).argmin(axis=1) == self._codes[rows]
            for rows, squares in self._as_new(held, metric, self._norms_by(metric), self._sides)
        ]
        return float(np.concatenate(agrees).mean()) if agrees else 1.0

    def _trial(self, rows: Bools, yardstick: Yardstick, novelty: float) -> Bools:
        """For each: is it taken for its class? And for another, were its class untaught?"""
        right = self.scores[rows].argmin(axis=1) == self._codes[rows]
        known = right & (yardstick.p(self._strangeness[rows]) > novelty)
        return np.array([known, yardstick.p(self._as_untaught[rows]) > atypical(novelty)])

    def _yardstick_from(self, fresh: Bools) -> Yardstick:
        scores, shift = self._strangeness[self._voters], 0.0
        if self._is_borrowed:
            # A median of a few is uncertain, and to miss it low refuses more than high admits.
            lower, upper = np.quantile(scores, [0.25, 0.75])
            doubt = _MEDIAN_DOUBT * (upper - lower) / math.sqrt(max(1, fresh.sum()))
            shift = _shift(self._strangeness, fresh, self._voters) + doubt
        if self._is_lone:
            middle, limit = np.quantile(scores, [0.5, _LIMIT])
            gap = np.quantile(self._as_untaught, 0.1) - middle if len(self.classes) > 1 else 0.0
            shift = min(shift, max(0.0, middle + _MOST_STRETCH + _SHARE_OF_GAP * gap - limit))
        return Yardstick(scores + shift, self._weights[self._voters])

    def _score(self, held: Bools, groups: Ints) -> None:
        seen = self._sorted(~held)
        metric = self._widened(seen, self._scatter(seen))
        for rows, squares in self._as_new(held, metric, self._norms_by(metric), groups):
            found, self.scores[rows] = self._neighbours(squares)
            self.nearest[rows] = found.distances.min(axis=(1, 2))
            self._strangeness[rows] = self._contrast(squares).min(axis=1)
            squares[self._codes[rows, None] == self._codes] = np.inf
            self._as_untaught[rows] = self._contrast(squares).min(axis=1)

    def _contrast(self, squares: Floats) -> Floats:
        """By class, as a logarithm: the distance to it, times that over the nearest rival's."""
        logs = np.log(self._nearest_by_class(squares)[0].clip(_TINY, _HUGE))
        if len(self.classes) < 2:
            return np.asarray(logs)
        first, second = np.partition(logs, 1, axis=1)[:, :2].T[:, :, None]
        return np.asarray(2 * logs - np.where(logs == first, second, first))

    def _scatter(self, rows: Ints) -> Floats:
        return periods.scatter_between(self._rows[rows], self._codes[rows], self._sides[rows])

    def _widened(self, rows: Ints, between: Floats) -> Metric:
        """Of two units, one alone cannot say how much units differ, so all of them say that."""
        if self._own.any():
            return self._metric(rows, between + _SAMPLED_SHARE * np.diag(between.diagonal()))
        return self._metric(rows, between + _UNSAMPLED_SHARE * np.diag(self._between.diagonal()))

    def _bent(self, x: Floats) -> Floats:
        return x if self._knees is None else np.asarray(np.arcsinh(x / self._knees))


def _shift(values: Floats, fresh: Bools, others: Bools) -> float:
    """A period's few samples may loosen a yardstick, and never tighten it."""
    if not fresh.any():
        return 0.0
    return max(0.0, float(np.median(values[fresh]) - np.median(values[others])))
