"""Which sensors matter: accuracy as they are dropped, and the smallest array that does as well.

Sensors that are picked on some samples look better on those than they are. So every choice, of
the sensors and of their number, is made without the fold that is then scored.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from edge.arrays import Floats
from edge.conformal import studies
from edge.conformal.model import Samples
from edge.conformal.projections import standardised
from edge.errors import EnoseError
from edge.records import Method

FOLDS, MOST_SAMPLES = 5, 400
LESS_ACCURATE, _LARGER_SETS = 0.01, 0.05  # than with all sensors, and still as good
_FEWEST_SPECIMENS = 3  # of a class, as two folds are held back at a time
_ONE_BY_ONE, _KEPT = 16, 0.8  # a larger array keeps that share of its sensors at each step
_RIDGE = 0.02  # for each feature, over the number of specimens
_TIME = re.compile(r"_t[\d.]+s$", re.IGNORECASE)
_NUMBERED = re.compile(r"[^\W\d_]+[-_ ]?\d[^\W_]*")


def sensor_of(feature: str) -> str:
    """The first word with a number: ch03 in ch03_t70s, MQ-3 in mean_MQ-3. Or else the first."""
    name = _TIME.sub("", feature)
    found = _NUMBERED.search(name)
    return found[0] if found else name.partition("_")[0] or feature


def columns_by_sensor(names: Sequence[str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        columns.setdefault(sensor_of(name), []).append(column)
    return columns


def study(samples: Samples, method: Method, threads: int = 1) -> dict[str, Any]:
    """`by_count` is the curve, and `smallest` the array to build, with the accuracy to expect."""
    samples = samples.thinned(MOST_SAMPLES).separable()
    _check(samples)
    folds, arrays = studies.folds(samples, FOLDS), shrinking(samples)
    each = range(len(folds))

    # Without folds a and b, b's outcomes choose the size for a, and a's choose it for b.
    held = [*combinations(each, 1), *combinations(each, 2)]
    with ThreadPoolExecutor(threads) as pool:
        tried = pool.map(lambda out: _tried(samples, method, [folds[n] for n in out]), held)
        found = dict(zip(held, tried, strict=True))

    def outcomes(fold: int, *also_without: int) -> Floats:
        out = tuple(sorted([fold, *also_without]))
        return found[out][1][:, folds[fold]]

    steps = [_enough(outcomes(other, fold) for other in each if other != fold) for fold in each]
    picks = [found[(fold,)][0][step] for fold, step in enumerate(steps)]
    nested = np.vstack([outcomes(fold)[step] for fold, step in enumerate(steps)])
    curve = np.hstack([outcomes(fold) for fold in each])
    votes = Counter(sensor for pick in picks for sensor in pick)
    return {
        "n": len(samples),
        "folds": len(folds),
        "by_count": [
            {"count": len(array), "sensors": array, **_rates(rows)}
            for array, rows in zip(arrays, curve, strict=True)
        ],
        "smallest": {
            "sensors": arrays[_enough([curve])],
            **_rates(nested),
            "as_good": _as_good(nested, curve[-1]),
            "count_by_fold": [len(pick) for pick in picks],
        },
        "folds_that_kept": {sensor: votes[sensor] for sensor in arrays[-1]},
    }


def shrinking(samples: Samples) -> list[list[str]]:
    """Ever larger arrays, from one sensor to all. They are found by dropping the least missed."""
    columns, rows = columns_by_sensor(samples.names), standardised(samples.features)
    labels, codes = np.unique(samples.labels, return_inverse=True)
    means = np.array([rows[codes == code].mean(axis=0) for code in range(len(labels))])
    within = rows - means[codes]
    scatter = within.T @ within / len(rows)
    ridge = _RIDGE / len(set(samples.specimens))
    first, second = np.triu_indices(len(means), 1)
    gaps = means[first] - means[second]

    arrays = [list(columns)]
    while (count := len(arrays[0])) > 1:
        blocks = [columns[sensor] for sensor in arrays[0]]
        needed_most = np.argsort(-_overlap_without(blocks, scatter, gaps, ridge), kind="stable")
        kept = count - 1 if count <= _ONE_BY_ONE else max(_ONE_BY_ONE, int(_KEPT * count))
        arrays.insert(0, [arrays[0][n] for n in sorted(needed_most[:kept])])
    return arrays


def _overlap_without(
    blocks: list[list[int]], scatter: Floats, gaps: Floats, ridge: float
) -> Floats:
    """For each block of columns: the log of Bhattacharyya's bound on the error without it.

    A block's part in each Mahalanobis distance follows from one inverse, with no refit.
    """
    used = np.concatenate(blocks)
    inverse = np.linalg.inv(scatter[np.ix_(used, used)] + ridge * len(used) * np.eye(len(used)))
    weights = gaps[:, used] @ inverse
    squares, overlaps = (weights * gaps[:, used]).sum(axis=1), []
    for own in np.split(np.arange(len(used)), np.cumsum([len(block) for block in blocks[:-1]])):
        solved = np.linalg.solve(inverse[np.ix_(own, own)], weights[:, own].T)
        lost = (weights[:, own] * solved.T).sum(axis=1)
        overlaps.append(np.logaddexp.reduce((lost - squares) / 8))
    return np.array(overlaps)


def _tried(
    samples: Samples, method: Method, folds: list[list[int]]
) -> tuple[list[list[str]], Floats]:
    """The arrays that the other samples choose, and by array and row: (is right, set size)."""
    held = [row for fold in folds for row in fold]
    rest = samples.take(np.delete(np.arange(len(samples)), held))
    arrays, columns = shrinking(rest), columns_by_sensor(samples.names)
    outcomes = np.full((len(arrays), len(samples), 2), np.nan)
    for step, array in enumerate(arrays):
        kept = [column for sensor in array for column in columns[sensor]]
        fewer = replace(samples, features=samples.features.take(kept, axis=1), names=())
        outcomes[step, held] = [
            (trial.label == trial.truth, trial.set_size(method.significance))
            for trial in studies.leave_one_out(fewer, method, [held])
        ]
    return arrays, outcomes


def _enough(parts: Iterable[Floats]) -> int:
    """The first array from which on all do as well as the whole. One alone may just be lucky."""
    outcomes = np.hstack(list(parts))
    worse = [step for step, rows in enumerate(outcomes) if not _as_good(rows, outcomes[-1])]
    return max(worse, default=-1) + 1


def _as_good(outcomes: Floats, whole: Floats) -> bool:
    (accuracy, size), (best, least) = outcomes.mean(axis=0), whole.mean(axis=0)
    return bool(accuracy >= best - LESS_ACCURATE - 1e-9 and size <= max(1, least) + _LARGER_SETS)


def _rates(outcomes: Floats) -> dict[str, float]:
    accuracy, size = outcomes.mean(axis=0).tolist()
    return {"accuracy": accuracy, "mean_set_size": size}


def _check(samples: Samples) -> None:
    if sum(n >= _FEWEST_SPECIMENS for n in samples.specimen_counts().values()) < 2:
        raise EnoseError(
            f"to compare sensors takes two classes with at least {_FEWEST_SPECIMENS} specimens each"
        )
    if len(columns_by_sensor(samples.names)) < 2:
        raise EnoseError(
            "the features seem to be of one sensor: start each name with its own, as in ch03_max"
        )
