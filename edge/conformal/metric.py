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
        whiten = _whitening(scatter, ridge)

        # Whitened, the directions in which the class means differ keep their whole weight.
        _, lengths, directions = np.linalg.svd((means[1:] - means[0]) @ whiten.T, False)
        parting = directions[lengths > 1e-5 * lengths.max(initial=0)] @ whiten
        self._core = _REST**2 * (whiten.T @ whiten) + (1 - _REST**2) * (parting.T @ parting)
        self._ridge = ridge
        self._whole = _whitening(total / len(z), ridge)

    def weigh(self, rows: Floats) -> Floats:
        z = rows / self._scale
        if self._basis is None:
            return np.asarray(z @ self._core / self._scale)
        inside, beyond = z @ self._basis, _REST**2 / self._ridge
        weighed = (inside @ self._core - beyond * inside) @ self._basis.T + beyond * z
        return np.asarray(weighed / self._scale)

    def remoteness(self, rows: Floats) -> Floats:
        """The Mahalanobis distance from the whole library, whatever its labels."""
        z, beyond = (rows - self._centre) / self._scale, 0.0
        if self._basis is not None:
            inside = z @ self._basis
            z, beyond = inside, (np.vecdot(z, z) - np.vecdot(inside, inside)) / self._ridge
        white = z @ self._whole.T
        return np.asarray(np.sqrt(np.abs(np.vecdot(white, white) + beyond)))


def _local_scatter(rows: Floats, nearest: Ints) -> Floats:
    """Between rows and their nearest, in one product: (a - b)² is a² + b² - 2 a·b."""
    pull = rows * ((len(nearest) + np.bincount(nearest.ravel(), minlength=len(rows))) / 2)[:, None]
    for others in nearest:
        pull -= rows[others]
    product, pairs = rows.T @ pull, int(np.count_nonzero(nearest != np.arange(len(rows))))
    return np.asarray((product + product.T) / max(1, 2 * pairs))


def _whitening(scatter: Floats, ridge: float) -> Floats:
    """W such that W.T @ W is the inverse of the scatter, once it has the ridge."""
    scatter.flat[:: len(scatter) + 1] += ridge + _ROUNDING * scatter.diagonal()
    return _lower_inverse(np.asarray(np.linalg.cholesky(scatter)))


def _lower_inverse(lower: Floats) -> Floats:
    """By halves, as NumPy's own inverse makes no use of the zeros."""
    if len(lower) <= _SMALL:
        return np.asarray(np.linalg.inv(lower))
    half, inverse = len(lower) // 2, np.zeros_like(lower)
    inverse[:half, :half] = first = _lower_inverse(lower[:half, :half])
    inverse[half:, half:] = second = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse
