"""Full conformal k-NN (eq. 2 and 6) without a distance matrix.

Each sample keeps only its k nearest distances: `near[i, SAME]` to its own label and
`near[i, OTHER]` to the rest, ascending, padded with infinity. A new sample changes a score only
if it comes within that sample's `reach`, so one pass over the library gives every p-value.

These stay in one file because Numba's cache does not notice changes in another.
"""

import numpy as np
from numba import float64, int64

from edge.arrays import Floats, Ints
from edge.conformal.score import nonconformity
from edge.jit import VECTOR, helper, kernel, vectorised

SAME, OTHER = 0, 1
_TILE = 256  # rows that stay in the processor's cache while all later rows visit them
_nonconformity = helper(nonconformity)
_STATE = (float64[:, ::1], int64[::1], float64[:, :, ::1], float64[::1], float64[::1])


@vectorised
def _distances(rows: Floats, start: int, stop: int, x: Floats, out: Floats) -> None:
    # The only place that measures, so that equal pairs give equal bits and ties stay ties.
    for i in range(stop - start):
        row = rows[start + i]
        total = 0.0
        for j in range(len(x)):
            step = row[j] - x[j]
            total += step * step
        out[i] = np.sqrt(total)


@helper
def _insert(near: Floats, i: int, side: int, distance: float) -> None:
    at = near.shape[2] - 1
    while at > 0 and near[i, side, at - 1] > distance:
        near[i, side, at] = near[i, side, at - 1]
        at -= 1
    near[i, side, at] = distance


@helper
def _total(near: Floats, i: int, side: int, extra: float) -> tuple[float, int]:
    """Sum and count of the k nearest distances, were there one more neighbour at `extra`."""
    total, count = 0.0, 0
    for j in range(near.shape[2]):
        distance = min(extra, near[i, side, j])
        extra = max(extra, near[i, side, j])
        if distance < np.inf:
            total += distance
            count += 1
    return total, count


@helper
def _score(near: Floats, i: int, extra_same: float, extra_other: float) -> float:
    same, same_count = _total(near, i, SAME, extra_same)
    other, other_count = _total(near, i, OTHER, extra_other)
    score: float = _nonconformity(same, same_count, other, other_count)
    return score


@helper
def _rescore(near: Floats, alpha: Floats, reach: Floats, i: int) -> None:
    alpha[i] = _score(near, i, np.inf, np.inf)
    reach[i] = max(near[i, SAME, -1], near[i, OTHER, -1])


@kernel(*_STATE, int64, int64)
def link(X: Floats, y: Ints, near: Floats, alpha: Floats, reach: Floats, old: int, n: int) -> None:
    """Introduce rows `old` to `n` to each other and to the rows before them."""
    distance = np.empty(_TILE)
    last = near.shape[2] - 1
    for start in range(0, n, _TILE):
        for i in range(max(old, start), n):
            stop = min(start + _TILE, i)
            _distances(X, start, stop, X[i], distance)
            for j in range(start, stop):
                side, d = int(y[i] != y[j]), distance[j - start]
                if d < near[i, side, last]:
                    _insert(near, i, side, d)
                if d < near[j, side, last]:
                    _insert(near, j, side, d)
                    if j < old:
                        _rescore(near, alpha, reach, j)
    for i in range(old, n):
        _rescore(near, alpha, reach, i)


@kernel(*_STATE, int64, int64)
def unlink(
    X: Floats, y: Ints, near: Floats, alpha: Floats, reach: Floats, gone: int, n: int
) -> None:
    """Find new neighbours for the rows that counted row `gone` among theirs."""
    to_gone, distance = np.empty(n), np.empty(n)
    last = near.shape[2] - 1
    _distances(X, 0, n, X[gone], to_gone)
    for i in range(n):
        side = int(y[i] != y[gone])
        if i == gone or to_gone[i] > near[i, side, last]:
            continue
        _distances(X, 0, n, X[i], distance)
        for j in range(last + 1):
            near[i, side, j] = np.inf
        for j in range(n):
            if int(y[i] != y[j]) == side and j not in (i, gone) and distance[j] < near[i, side, -1]:
                _insert(near, i, side, distance[j])
        _rescore(near, alpha, reach, i)


@helper
def _gather(own: Floats, but: int, near: Floats, i: int, side: int) -> None:
    """Merge the lists of every label but one."""
    for label in range(len(own)):
        for j in range(own.shape[2]):
            if label != but and own[label, SAME, j] < near[i, side, -1]:
                _insert(near, i, side, own[label, SAME, j])


@helper
def _candidates(distance: Floats, y: Ints, classes: int, k: int) -> Floats:
    """The new sample's own neighbour lists, under each candidate label."""
    own = np.full((classes, 2, k), np.inf)
    for i in range(len(distance)):
        if distance[i] < own[y[i], SAME, k - 1]:
            _insert(own, y[i], SAME, distance[i])
    # A label that holds none of the k nearest of all has just those as its others.
    overall = np.full((1, 1, k), np.inf)
    _gather(own, -1, overall, 0, 0)
    for label in range(classes):
        if own[label, SAME, 0] <= overall[0, 0, k - 1]:
            _gather(own, label, own, label, OTHER)
        else:
            for j in range(k):
                own[label, OTHER, j] = overall[0, 0, j]
    return own


@kernel(*_STATE, int64, int64, VECTOR, int64)
def predict(
    X: Floats,
    y: Ints,
    near: Floats,
    alpha: Floats,
    reach: Floats,
    n: int,
    classes: int,
    x: Floats,
    gone: int,
) -> tuple[Floats, Floats, Floats]:
    """Eq. 2: p-values and the sample's scores, by label, and its distance to each row.

    `gone` is a row that has been unlinked but not removed, or -1.
    """
    distance = np.empty(n)
    _distances(X, 0, n, x, distance)
    if n and not distance[0] < np.inf:
        raise ValueError("the sample has a missing or infinite feature")
    if gone >= 0:
        distance[gone], alpha[gone] = np.inf, -1.0
    own = _candidates(distance, y, classes, near.shape[2])

    score, count = np.empty(classes), np.empty(classes)
    for label in range(classes):
        score[label] = threshold = _score(own, label, np.inf, np.inf)
        stranger = 1  # the sample itself counts
        for i in range(n):
            stranger += int(alpha[i] >= threshold)
        count[label] = stranger

    for i in range(n):
        if distance[i] < reach[i]:
            as_same = _score(near, i, distance[i], np.inf)
            as_other = _score(near, i, np.inf, distance[i])
            for label in range(classes):
                updated = as_same if label == y[i] else as_other
                count[label] += int(updated >= score[label]) - int(alpha[i] >= score[label])
    for label in range(classes):
        count[label] /= n + int(gone < 0)
    return count, score, distance
