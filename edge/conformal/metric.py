"""A distance learned from labelled samples. docs/method.md gives the reasons for each step."""

import numpy as np

from edge.arrays import Floats, Ints
from edge.conformal.neighbours import nearest_alike

_NEIGHBOURS, _LOCAL_SHARE = 3, 0.8
_RIDGE = 0.005  # for each feature, over the number of specimens
_REST = 0.35  # the weight of directions in which the class means do not differ
_ROUNDING = 1e-13  # keeps a scatter positive even where it dwarfs the ridge
_SMALL = 24


class Metric:
    """The squared distance between a and b is (a - b) @ weigh(a - b)."""

    def __init__(
        self, rows: Floats, codes: Ints, specimens: Ints, between: Floats | None = None
    ) -> None:
        """`rows` are sorted by class. `between` is a scatter that should count for little too."""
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
        total, sums = z.T @ z, means * np.sqrt(sizes)[:, None]
        scatter = _LOCAL_SHARE * _local_scatter(z, nearest_alike(z, codes, specimens, _NEIGHBOURS))
        scatter += (1 - _LOCAL_SHARE) / max(1, len(z) - len(means)) * (total - sums.T @ sums)
        if between is not None:
            scatter += between / np.outer(self._scale, self._scale)
        whiten, self._whole = _whitenings(np.array([scatter, total / len(z)]), ridge)

        # Whitened, the directions in which the class means differ keep their whole weight.
        _, lengths, directions = np.linalg.svd((means[1:] - means[0]) @ whiten.T, False)
        parting = directions[lengths > 1e-5 * lengths.max(initial=0)] @ whiten
        factor = np.concatenate([_REST * whiten, np.sqrt(1 - _REST**2) * parting])
        # So that rows need no scaling of their own.
        if self._basis is None:
            factor, self._whole = factor / self._scale, self._whole / self._scale
        else:
            self._basis = self._basis / self._scale[:, None]
        self._core, self._ridge = factor.T @ factor, ridge

    def weigh(self, rows: Floats) -> Floats:
        if self._basis is None:
            return np.asarray(rows @ self._core)
        inside, beyond = rows @ self._basis, _REST**2 / self._ridge
        weighed = (inside @ self._core - beyond * inside) @ self._basis.T
        return np.asarray(weighed + rows * (beyond / self._scale**2))

    def remoteness(self, rows: Floats) -> Floats:
        """The Mahalanobis distance from the whole library, whatever its labels."""
        steps, beyond = rows - self._centre, 0.0
        if self._basis is not None:
            z, steps = steps / self._scale, steps @ self._basis
            beyond = (np.vecdot(z, z) - np.vecdot(steps, steps)) / self._ridge
        white = steps @ self._whole.T
        return np.asarray(np.sqrt(np.abs(np.vecdot(white, white) + beyond)))


def _local_scatter(rows: Floats, nearest: Ints) -> Floats:
    """Between rows and their nearest, in one product: (a - b)² is a² + b² - 2 a·b."""
    pull = rows * ((len(nearest) + np.bincount(nearest.ravel(), minlength=len(rows))) / 2)[:, None]
    for others in nearest:
        pull -= rows[others]
    product, pairs = rows.T @ pull, int(np.count_nonzero(nearest != np.arange(len(rows))))
    return np.asarray((product + product.T) / max(1, 2 * pairs))


def _whitenings(scatters: Floats, ridge: float) -> Floats:
    """For each: W such that W.T @ W is its inverse, once it has the ridge."""
    diagonals = np.einsum("nii->ni", scatters)
    diagonals += ridge + _ROUNDING * diagonals
    factors = np.asarray(np.linalg.cholesky(scatters))
    _invert_lower(factors)
    return factors


def _invert_lower(lower: Floats) -> None:
    """In place and by halves, as NumPy's own inverse makes no use of the zeros."""
    if (size := lower.shape[1]) <= _SMALL:
        lower[:] = np.linalg.inv(lower)
        return
    half = size // 2
    first, corner, second = lower[:, :half, :half], lower[:, half:, :half], lower[:, half:, half:]
    _invert_lower(first)
    _invert_lower(second)
    corner[:] = -(second @ corner @ first)
