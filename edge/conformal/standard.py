"""A library's features, centred and scaled without a second copy of them."""

import numpy as np

from edge.arrays import Floats, Ints

_BLOCK = 1024
_DUPLICATE = 2e-10  # of a squared length: what rounding leaves of a distance of zero
_FAR = 1000  # spreads from zero, beyond which products of the features as they are lose digits


class Standardised:
    """Only to keep the numbers small: each metric finds its own scale."""

    def __init__(self, features: Floats) -> None:
        n, self._centre = len(features), features.mean(axis=0)
        self.blocks = [slice(start, start + _BLOCK) for start in range(0, n, _BLOCK)]
        squares = [((features[block] - self._centre) ** 2).sum(axis=0) for block in self.blocks]
        spread, size = np.sqrt(np.sum(squares, axis=0) / n), abs(self._centre)
        self._spread = np.where(spread > 1e-12 * size, spread, 1 + size)
        self._features, self._offset = features, self._centre
        if (size > _FAR * self._spread).any():
            self._features, self._offset = features - self._centre, np.zeros_like(size)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        chosen = self._features[rows] - self._offset
        chosen /= self._spread
        return np.asarray(chosen)

    def of(self, X: Floats) -> Floats:
        """New samples, in the same way."""
        return np.asarray(((X - self._centre) / self._spread).clip(-1e100, 1e100))

    def squares(self, rows: Floats, weighed: Floats, norms: Floats, out: Floats) -> Floats:
        """Squared distances to the library, as |a|² - 2 a·b + |b|² under each row's metric.

        A duplicate's comes out below zero. The last axis of `out` and `norms` is the library's.
        """
        twice = 2 * weighed / self._spread
        flat = out.reshape(-1, out.shape[-1])
        np.matmul(-twice.reshape(len(flat), -1), self._features.T, out=flat)
        out += norms
        out += (np.vecdot(weighed, rows) * (1 - _DUPLICATE) + twice @ self._offset)[..., None]
        return out
