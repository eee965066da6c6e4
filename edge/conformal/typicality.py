"""Is a sample like a class, and not merely nearer to it than to the others?"""

import math

import numpy as np

from edge.arrays import Floats

NEIGHBOURS = 3
ENOUGH_SPECIMENS = 19  # with fewer, repeats stand in for the missing ones
_SPACING_POWER, _REMOTENESS_POWER = 0.8, 0.6
_TAIL, _SHOULDER, _LEAST_P = 0.05, 0.3, 1e-12
_TINY = 1e-9


class Yardstick:
    """Ranks a score among the library's. A specimen has one vote, shared among its repeats."""

    def __init__(self, scores: Floats, weights: Floats) -> None:
        order = np.argsort(scores)
        self._scores, shares = scores[order], weights[order] / weights.sum()
        from_here_up = np.cumsum(shares[::-1])[::-1]
        self._share_above = from_here_up[np.searchsorted(self._scores, self._scores)] - shares
        self._votes = max(weights.sum(), min(len(weights), ENOUGH_SPECIMENS))
        self._own_vote = weights.mean()  # a new run is one repeat of its specimen
        shoulder, self._tail = np.quantile(scores, [1 - _SHOULDER, 1 - _TAIL])
        self._decay = max(self._tail - shoulder, _TINY) / math.log(_SHOULDER / _TAIL)

    def p(self, scores: Floats) -> Floats:
        """The share of genuine samples that are at least as strange.

        It is interpolated between ranks, or a small library would let far more through.
        """
        above = np.interp(scores, self._scores, self._share_above, left=1, right=0)
        return np.asarray(np.round((self._own_vote + self._votes * above) / (1 + self._votes), 12))

    def extended_p(self, scores: Floats) -> Floats:
        """The same, but with an exponential tail below 0.05.

        A rank stops at 1 / n, which cannot tell the oddest of thirty genuine drums from a fake.
        """
        p = self.p(scores)
        tail = _TAIL * np.exp(np.minimum(self._tail - scores, 0) / self._decay)
        return np.asarray(np.where(p <= _TAIL, np.clip(tail, _LEAST_P, p), p))


class Strangeness:
    """A distance to a class, in two views. The stranger one counts.

    Both allow for the spacing of the neighbours, as some classes are looser than others. The
    second also discounts what is remote from the whole library, such as a noisy run, which
    leaves the differences of the kind that tell classes apart.
    """

    def __init__(self, distance: Floats, spacing: Floats, remoteness: Floats) -> None:
        """From the library's samples, each as if it were new."""
        views = _views(distance, spacing, remoteness)
        self._middle, high = np.quantile(views.reshape(-1, 2), [0.5, 0.9], axis=0)
        self._width = np.maximum(high - self._middle, _TINY)

    def __call__(self, distance: Floats, spacing: Floats, remoteness: Floats) -> Floats:
        views = _views(distance, spacing, remoteness)
        return np.asarray(((views - self._middle) / self._width).max(axis=-1))


def spacings(to_own_class: Floats) -> Floats:
    """Held between the quartiles, so that one wild sample shelters no stranger."""
    known = to_own_class[np.isfinite(to_own_class)]
    low, high = np.quantile(known, [0.25, 0.75]) if len(known) else (1.0, 1.0)
    return np.asarray(np.clip(to_own_class, low, high) + high / 10)


def _views(distance: Floats, spacing: Floats, remoteness: Floats) -> Floats:
    plain = np.log(distance + _TINY) - _SPACING_POWER * np.log(spacing + _TINY)
    return np.stack([plain, plain - _REMOTENESS_POWER * np.log(remoteness + _TINY)], axis=-1)
