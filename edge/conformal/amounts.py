"""How much there is: ridge regression, with a conformal interval. See docs/amounts.md.

Repeats at one amount share their errors, so a model that has seen that amount looks better than it
is. Every error here is therefore taken with the sample's whole level and its specimen left out.
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np

from edge.arrays import Bools, Floats, Ints
from edge.conformal.ridge import Split, best_fit

ENOUGH_LEVELS = 4  # with fewer, leaving one out says little about what lies between them
_SAME_RATIO, _SAME_SHARE = 1.03, 0.02  # amounts this close, and by this share of the range
_WILD = 3.0  # times the median error, beyond which a sample loses weight
# More rows would cost time and change little.
_MOST_ROWS, _MOST_SPANNING, _MOST_AT_A_LEVEL = 1200, 300, 100
_SPECIMEN_FOLDS = 4


class AmountModel:
    """`groups` are left out in turn to measure the error. By default they are the levels."""

    def __init__(
        self,
        features: Floats,
        amounts: Floats,
        specimens: Sequence[object] | Ints | None = None,
        groups: Ints | None = None,
    ) -> None:
        amounts = np.asarray(amounts, dtype=np.float64)
        levels = levels_of(amounts)
        self.taught = float(amounts.min()), float(amounts.max())
        self.levels = int(levels.max()) + 1
        if self.levels < 2:
            raise ValueError("it takes samples at two or more amounts to estimate one")
        numbers = np.arange(len(amounts)) if specimens is None else _numbered(specimens)
        self.specimens = int(numbers.max()) + 1
        if groups is None:
            # One level alone has no slope, so with two, specimens are all that can be left out.
            groups = levels if self.levels > 2 else numbers % _SPECIMEN_FOLDS

        kept = _thinned(levels, numbers)
        features, self._amounts = np.asarray(features, dtype=np.float64)[kept], amounts[kept]
        numbers, groups = numbers[kept], _numbered(groups[kept])
        held = list(splits(groups, numbers))
        first = best_fit(features, self._amounts, np.ones(len(kept)), held)
        weights = _weights(first.errors / first.spreads, levels[kept])
        self._fit = best_fit(features, self._amounts, weights, held)
        self._votes, self._groups = _votes(groups, numbers), int(groups.max()) + 1

    def predict(self, features: Floats) -> Floats:
        """An estimate for each row."""
        return self._as_amount(self._fit.predict(features)[0])

    def interval(self, features: Floats, significance: float) -> Floats:
        """(rows, 2): the least and the most that each row's amount may be."""
        middle, spread = self._fit.predict(features)
        half = self._reach(significance) * spread
        low, high = self._as_amount(middle - half), self._as_amount(middle + half)
        least, most = self.taught
        if self.levels == 2:  # nothing is known of the curve between them
            low, high = np.minimum(low, least), np.maximum(high, most)
        # Beyond the taught range the curve is a guess, so all that is sure is the side.
        return np.column_stack([np.minimum(low, most), np.maximum(high, least)])

    def is_odd(self, features: Floats, share: float) -> Bools:
        """Is each row less like the taught ones than all but this share of the inner levels?"""
        spreads = self._fit.spreads
        inner = (self._amounts > self.taught[0]) & (self._amounts < self.taught[1])
        limit = np.quantile(spreads[inner] if inner.any() else spreads, 1 - share)
        return np.asarray(self._fit.predict(features)[1] > limit)

    def detection_limit(self, significance: float) -> float | None:
        """The least amount whose interval leaves out zero, in all but `significance` of samples.

        None if zero was not taught, or if no taught amount is told from it.
        """
        if self.taught[0] != 0 or self.levels < 3:
            return None
        # Each sample's interval when it was left out, and where their lower ends clear zero.
        fit, levels = self._fit, levels_of(self._amounts)
        truths = np.log1p(self._amounts / fit.offset)
        lows = truths - fit.errors - self._reach(significance) * fit.spreads
        steps, usual = _means(truths, levels), _means(lows, levels)
        inner = (levels > 0) & (levels < levels.max())
        if (freedom := inner.sum() - (self.levels - 2)) >= inner.sum() / 2:
            scatter = np.sqrt(((lows - usual[levels])[inner] ** 2).sum() / freedom)
        else:  # with hardly any repeats, a straight line stands in for the levels' means
            line = np.polynomial.Polynomial.fit(truths, lows, 1)
            usual, scatter = line(steps), np.std(lows - line(truths))
        margins = usual - NormalDist().inv_cdf(1 - significance) * scatter
        margins[0] = min(margins[0], -self._reach(significance) * np.median(fit.spreads[inner]))
        last = np.flatnonzero(margins <= 0)[-1]
        if last == levels.max():
            return None
        around = slice(last, last + 2)
        return float(fit.offset * np.expm1(np.interp(0, margins[around], steps[around])))

    def _reach(self, significance: float) -> float:
        """The conformal quantile of the errors, in which each group has one vote."""
        scores, groups = np.abs(self._fit.errors / self._fit.spreads), self._groups
        share = min((1 - significance) * (groups + 1) / groups, 1 - significance / 2)
        share = max(share, (1 - significance) * (len(scores) + 1) / len(scores))
        order = np.argsort(scores)
        rank = int(np.searchsorted(np.cumsum(self._votes[order]), share - 1e-9))
        return float(scores[order[min(rank, len(order) - 1)]]) * _student(significance, groups)

    def _as_amount(self, values: Floats) -> Floats:
        amounts = self._fit.offset * np.expm1(np.minimum(values, 40))
        return np.asarray(np.maximum(amounts, 0) if self.taught[0] >= 0 else amounts)


def levels_of(amounts: Floats) -> Ints:
    """Each amount's level, from 0 up. Weighings such as 9.98 and 10.02 are one level."""
    values = np.unique(amounts)
    near = _SAME_SHARE * (values[-1] - values[0])
    numbers, first = [0], values[0]
    for value in values[1:]:
        is_new = value - first > min(near, (_SAME_RATIO - 1) * abs(first))
        numbers.append(numbers[-1] + is_new)
        first = value if is_new else first
    return np.array(numbers, dtype=np.int64)[np.searchsorted(values, amounts)]


def splits(groups: Ints, specimens: Ints) -> Iterator[Split]:
    """Each group in turn. A specimen that is in several, such as an ageing bottle, goes too."""
    spans = _spans(groups, specimens)
    parts = np.where(spans, np.cumsum(spans) % _SPECIMEN_FOLDS, -1)[specimens]
    for group in np.unique(groups):
        inside = groups == group
        for part in np.unique(parts[inside]):
            tested = inside & (parts == part)
            withheld: Bools = inside | np.isin(specimens, specimens[tested])
            if withheld.all():
                withheld = tested
            yield Split(np.flatnonzero(tested), np.flatnonzero(withheld))


def _weights(errors: Floats, levels: Ints) -> Floats:
    """Less for a wild sample. At an end, all err alike when it is left out, which is not wild."""
    usual, errors = np.median(np.abs(errors)), errors.copy()
    for end in (levels == 0, levels == levels.max()):
        errors[end] -= np.median(errors[end])
    return np.asarray(np.minimum(1, (_WILD * usual + 1e-12) / (np.abs(errors) + 1e-12)))


def _means(values: Floats, groups: Ints) -> Floats:
    return np.asarray(np.bincount(groups, values) / np.bincount(groups))


def _votes(groups: Ints, specimens: Ints) -> Floats:
    """They add up to 1. A group shares its vote among its specimens, and those among repeats."""
    cells = _numbered(specimens * (groups.max() + 1) + groups)
    votes = 1 / np.bincount(cells)[cells]
    return np.asarray(votes / np.bincount(groups, votes)[groups] / (groups.max() + 1))


def _student(significance: float, groups: int) -> float:
    """Student's t over the normal quantile, by Fisher's series: a few groups are a poor guide."""
    square, freedom = NormalDist().inv_cdf(1 - significance / 2) ** 2, max(groups - 1, 1)
    return 1 + (square + 1) / (4 * freedom) + (5 * square**2 + 16 * square + 3) / (96 * freedom**2)


def _thinned(levels: Ints, specimens: Ints) -> Ints:
    """Rows from each level alike. Specimens that span levels cost far more to leave out."""
    members = [np.flatnonzero(levels == level) for level in range(levels.max() + 1)]
    total = _MOST_SPANNING if _spans(levels, specimens).any() else _MOST_ROWS
    most = _MOST_AT_A_LEVEL
    if len(levels) > total:
        most = min(most, max(1, total // len(members)))
    return np.sort(np.concatenate([rows[:: 1 + (len(rows) - 1) // most] for rows in members]))


def _spans(groups: Ints, specimens: Ints) -> Bools:
    """For each specimen: is it in several groups?"""
    return np.bincount(np.unique(np.column_stack([specimens, groups]), axis=0)[:, 0]) > 1


def _numbered(names: Sequence[object] | Ints) -> Ints:
    return np.unique(np.asarray(names), return_inverse=True)[1]
