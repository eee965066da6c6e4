"""Find neighbours among many distances at once, in NumPy alone.

Loading Numba would take half a second of each command, and more memory than all else together.
A neighbour that is lacking is at infinity.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats, Ints
from edge.conformal.score import nonconformity

_BLOCK, _CACHED = 64, 100_000  # rows at a time; values that stay in the processor's cache


class Nearest(NamedTuple):
    """(samples, classes, rank): each class's nearest library samples, the nearest first."""

    distances: Floats
    rows: Ints

    def sides(self, k: int) -> tuple[Floats, Floats]:
        """Under each label: the k nearest distances within it, and to all other labels."""
        same = self.distances[:, :, :k]
        pooled = same.reshape(len(same), -1)
        first = pooled.argsort(axis=1)[:, None, : 2 * k]  # no label has more than k of these
        is_own = first // k == np.arange(same.shape[1])[:, None]
        other = np.where(is_own, np.inf, pooled[np.arange(len(same))[:, None, None], first])
        other.sort()
        return same, other[:, :, :k]

    def means(self, k: int) -> tuple[Floats, Ints]:
        """Over each class's k nearest, with their rows. The nearest stands in for missing ones."""
        distances, rows = self.distances[:, :, :k], self.rows[:, :, :k]
        found = distances < np.inf
        mean = np.where(found, distances, distances[:, :, :1]).sum(axis=2) / k
        return mean, np.where(found, rows, rows[:, :, :1])


class ClassIndex:
    """A library's rows, in tables with a line for each class.

    Classes of like size share a table, so that little of it is padding.
    """

    def __init__(self, codes: Ints) -> None:
        sizes, by_class = np.bincount(codes), np.argsort(codes, kind="stable")
        starts, kinds = np.cumsum(sizes) - sizes, np.ceil(np.log2(sizes))
        self._count, self._tables = len(sizes), []
        for kind in set(kinds.tolist()):
            classes = np.flatnonzero(kinds == kind)
            places = np.arange(sizes[classes].max())
            rows = by_class.take(starts[classes, None] + places, mode="clip")
            self._tables.append((classes, rows, np.where(places < sizes[classes, None], 0, np.inf)))

    def nearest(self, squares: Floats, k: int) -> Nearest:
        """From (samples, library) squared distances."""
        shape = len(squares), self._count, k
        nearest = Nearest(np.empty(shape), np.empty(shape, dtype=np.int64))
        step = 1 + _CACHED // squares.shape[1]
        for start, (classes, rows, padding) in product(range(0, len(squares), step), self._tables):
            part = slice(start, start + step)
            by_class = squares[part].take(rows, axis=1, mode="clip")
            by_class += padding
            least, places = _take_smallest(by_class, k)
            nearest.distances[part, classes] = root(least)
            nearest.rows[part, classes] = rows[np.arange(len(rows))[:, None], places]
        return nearest


class Neighbourhoods:
    """Each library sample's nearest distances, which a new sample may come within."""

    def __init__(self, same: Floats, other: Floats) -> None:
        """Both are (library, k)."""
        self._same, self._other = _total(same), _total(other)
        self._kept_same, self._kept_other = _total(same[:, :-1]), _total(other[:, :-1])
        self._last_same, self._last_other = same[:, -1].copy(), other[:, -1].copy()

    def joined_scores(self, distances: Floats) -> tuple[Floats, Floats]:
        """Their scores once a new sample joins: if it has their label, and if it has another."""
        (same, same_count), (other, other_count) = self._kept_same, self._kept_other
        same = same + np.minimum(self._last_same, distances)
        other = other + np.minimum(self._last_other, distances)
        with np.errstate(all="ignore"):
            return (
                nonconformity(same, same_count + 1, *self._other),
                nonconformity(*self._same, other, other_count + 1),
            )


def scores(same: Floats, other: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(nonconformity(*_total(same), *_total(other)))


def root(squares: Floats) -> Floats:
    """Distances. Duplicates stay tied at zero."""
    distances = np.maximum(squares, 0.0)
    return np.asarray(np.sqrt(distances, out=distances))


def nearest_alike(X: Floats, codes: Ints, groups: Ints, k: int) -> Ints:
    """(k, rows): each row's nearest of its own class, from other groups. Rows are sorted by class.

    A row stands in for those that it lacks.
    """
    nearest, halves = np.empty((len(X), k), dtype=np.int64), np.vecdot(X, X) / 2
    for start in range(0, len(X), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(X)))
        span = slice(*np.searchsorted(codes, [codes[start], codes[rows[-1]] + 1]))
        ranks = halves[span] - X[rows] @ X[span].T
        ranks[(codes[rows, None] != codes[span]) | (groups[rows, None] == groups[span])] = np.inf
        least, places = _take_smallest(ranks, k)
        nearest[rows] = np.where(least < np.inf, span.start + places, rows[:, None])
    return nearest.T


def _take_smallest(values: Floats, k: int) -> tuple[Floats, Ints]:
    """Along the last axis, and where they were. For a small k, this beats a partition."""
    lines, shape = values.reshape(-1, values.shape[-1]), (*values.shape[:-1], k)
    each, least = np.arange(len(lines)), np.empty((len(lines), k))
    places = np.empty((len(lines), k), dtype=np.int64)
    for rank in range(k):
        places[:, rank] = place = lines.argmin(axis=1)
        least[:, rank] = lines[each, place]
        lines[each, place] = np.inf
    return least.reshape(shape), places.reshape(shape)


def _total(distances: Floats) -> tuple[Floats, Floats]:
    """The sum and the number of those that there are."""
    found, ones = distances < np.inf, np.ones(distances.shape[-1])
    return np.where(found, distances, 0) @ ones, found @ ones
