"""What differs between sensor periods. docs/method.md gives the reasons for each step."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Bools, Floats, Ints
from edge.conformal.model import Samples
from edge.conformal.neighbours import nearest_alike
from edge.records import MOST_FRESH, unit_of

_KNEE = 0.3  # of a feature's size. Above it, the feature is taken as its logarithm
_LOG_GAIN = 0.05  # in log-likelihood for each value, below which a logarithm is not worth it
_PARTNERS, _MOST_ROWS = 10, 2000
_ENOUGH_CLASSES = 0.75


class Viewpoint(NamedTuple):
    """A library as it is seen from one period."""

    own: Bools  # that period's samples
    sides: Ints  # its samples against the rest or, if it has none, the units

    @classmethod
    def of(cls, samples: Samples, period: str | None) -> "Viewpoint":
        """A library from several units serves as it is, until the period has most classes.

        With one unit's library and no sample of its own, the latest period is the best guess.
        """
        periods, labels = np.array(samples.periods), np.array(samples.labels)
        names, units = np.unique(list(map(unit_of, samples.periods)), return_inverse=True)
        others = set(names) if period is None else set(names) - {unit_of(period)}
        covered = len(set(labels[periods == period])) / min(len(set(labels)), MOST_FRESH)
        if len(others) > 1 and covered < _ENOUGH_CLASSES:
            return cls(np.zeros(len(periods), dtype=bool), units)
        own = periods == (period if covered else periods[-1])
        return cls(own, own.astype(np.int64))


def knees(features: Floats, groups: Ints) -> Floats | None:
    """Scales for asinh(x / knee), which makes a sensor's gain a shift that all classes share.

    None where scatter does not grow with size, as with features that are logarithms already.
    This is Box and Cox's test.
    """
    knee = _KNEE * np.sqrt(np.mean(features**2, axis=0)) + 1e-200
    plain, bent = _scatter(features, groups), _scatter(np.arcsinh(features / knee), groups)
    varies = (plain > 0) & (bent > 0)
    slope = np.log(np.hypot(features, knee)).mean(axis=0)[varies]
    gain = np.log(plain[varies] / bent[varies]) - slope
    return knee if gain.sum() > _LOG_GAIN * len(gain) else None


def scatter_between(rows: Floats, codes: Ints, sides: Ints) -> Floats:
    """Between each sample and its nearest of the same class on another side. Sorted by class."""
    counts = np.bincount(sides)
    steps = 1 + counts * len(counts) // _MOST_ROWS  # a small side keeps all its samples
    kept = np.arange(len(rows)) % steps[sides] == 0
    rows = rows[kept]
    nearest = nearest_alike(rows, codes[kept], sides[kept], _PARTNERS)
    pairs = int(np.count_nonzero(nearest != np.arange(len(rows))))
    steps_to = (rows - rows[others] for others in nearest)
    return np.asarray(sum(step.T @ step for step in steps_to) / max(1, 2 * pairs))


def _scatter(rows: Floats, groups: Ints) -> Floats:
    sums = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return np.asarray(np.abs(rows - (sums / np.bincount(groups)[:, None])[groups]).mean(axis=0))
