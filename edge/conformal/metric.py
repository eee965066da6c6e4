"""A distance learned from labelled samples. docs/method.md gives the reasons for each step."""

import numpy as np

from edge.arrays import Floats, Ints
from edge.conformal import kernels

_NEIGHBOURS, _LOCAL_SHARE = 3, 0.8
_RIDGE = 0.005  # for each feature, over the number of specimens
_REST = 0.35  # the weight of directions in which the class means do not differ
_MOST_ROWS = 2000  # more would cost time and change little


class Metric:
    """The squared distance between a and b is (a - b) @ weigh(a - b)."""

    def __init__(
        self, rows: Floats, codes: Ints, specimens: Ints, between: Floats | None = None
    ) -> None:
        """`rows` are sorted by class. `between` is a scatter that should count for little too."""
        step = 1 + (len(rows) - 1) // _MOST_ROWS
        rows, codes, specimens = rows[::step], codes[::step].copy(), specimens[::step].copy()
        self._centre = rows.mean(axis=0)
        z = rows - self._centre
        self._scale = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        self._scale[self._scale < 1e-9] = 1.0
        z /= self._scale
        ridge = _RIDGE * z.shape[1] / len(set(specimens.tolist()))
        self._basis = None
        # Work within the samples' span. Beyond it, all is ridge.
        if between is None and z.shape[1] > 1.5 * len(z):
            self._basis = np.linalg.qr(z.T)[0]
            z = z @ self._basis

        starts = np.flatnonzero(np.diff(codes, prepend=-1))
        sizes = np.diff(starts, append=len(z))
        means = np.add.reduceat(z, starts) / sizes[:, None]
        pull = _LOCAL_SHARE * kernels.pull_to_neighbours(z, codes, specimens, _NEIGHBOURS)
        pull += (1 - _LOCAL_SHARE) / max(1, len(z) - len(means)) * (z - means.repeat(sizes, axis=0))
        scatter = z.T @ pull
        if between is not None:
            scatter += between / np.outer(self._scale, self._scale)
        scatter.flat[:: len(scatter) + 1] += ridge
        whiten = np.linalg.inv(scatter)

        apart = means[1:] - means[0]
        towards = apart @ whiten
        parting = (
            towards.T @ np.linalg.pinv(towards @ apart.T, rcond=1e-10, hermitian=True) @ towards
        )
        self._core = _REST**2 * whiten + (1 - _REST**2) * parting
        self._ridge = ridge
        self._whole = np.linalg.inv(z.T @ z / len(z) + ridge * np.eye(len(scatter)))

    def weigh(self, rows: Floats) -> Floats:
        return self._times(rows, self._core, _REST**2 / self._ridge)

    def remoteness(self, rows: Floats) -> Floats:
        """The Mahalanobis distance from the whole library, whatever its labels."""
        steps = rows - self._centre
        squares = (self._times(steps, self._whole, 1 / self._ridge) * steps).sum(axis=-1)
        return np.asarray(np.sqrt(np.abs(squares)))

    def _times(self, rows: Floats, core: Floats, beyond: float) -> Floats:
        """`beyond` is the weight of the directions outside the samples' span."""
        z = rows / self._scale
        if self._basis is None:
            return np.asarray(z @ core / self._scale)
        inside = z @ self._basis
        weighed = (inside @ core - beyond * inside) @ self._basis.T + beyond * z
        return np.asarray(weighed / self._scale)
