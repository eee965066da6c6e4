"""Ridge regression of amounts, with its scales and its penalty chosen by leaving samples out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats, Ints

_RIDGES = 10 ** np.arange(-4, 1.1, 0.5)  # for each feature
_KNEE = 0.1  # of a feature's usual size. Above it, the feature may be taken as its logarithm

_BENDING = 0.15  # each step from a straight line to a logarithm must cut the errors by this share


class Split(NamedTuple):
    tested: Ints
    withheld: Ints  # sorted; those, and all that would give them away


class _Axes:
    """The features' principal axes, on which ridge regression is a weighting."""

    def __init__(self, features: Floats, weights: Floats, is_bent: bool) -> None:
        sizes = np.abs(features)
        usual = np.maximum(np.median(sizes, axis=0), 1e-3 * sizes.max(axis=0))
        self._knees = _KNEE * usual + 1e-200 if is_bent else None
        self.width, self.total = features.shape[1], float(weights.sum())
        rows = self._bent(features)
        self._centre = weights @ rows / self.total
        spread = np.sqrt(weights @ (rows - self._centre) ** 2 / self.total)
        self._spread = np.where(spread > 1e-12 * np.abs(self._centre), spread, np.inf)
        weighted = self._standard(features) * np.sqrt(weights)[:, None]
        self.rows, self.sizes, self._axes = np.linalg.svd(weighted, full_matrices=False)

    def project(self, features: Floats) -> tuple[Floats, Floats]:
        """Each row along the axes, and the square of what is left of it."""
        rows = self._standard(np.asarray(features, dtype=np.float64))
        along = rows @ self._axes.T
        return along, np.maximum((rows**2).sum(axis=1) - (along**2).sum(axis=1), 0)

    def _bent(self, features: Floats) -> Floats:
        return features if self._knees is None else np.arcsinh(features / self._knees)

    def _standard(self, features: Floats) -> Floats:
        return np.asarray(((self._bent(features) - self._centre) / self._spread).clip(-1e50, 1e50))


class Fit(NamedTuple):
    """Of log(1 + amount / offset)."""

    axes: _Axes
    ridge: float
    offset: float
    mean: float
    slopes: Floats
    errors: Floats  # of each sample when it was left out: the truth less the estimate
    spreads: Floats  # how large those should be, relatively
    loss: float

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """The estimate, and a spread that grows as a row is less like the taught ones."""
        along, rest = self.axes.project(features)
        leverage = (along**2 / (self.axes.sizes**2 + self.ridge)).sum(axis=1) + rest / self.ridge
        return self.mean + along @ self.slopes, np.sqrt(1 + 1 / self.axes.total + leverage)


def best_fit(features: Floats, amounts: Floats, weights: Floats, held: Sequence[Split]) -> Fit:
    """Sensors follow a power law, and blends a straight line. The errors say which this is."""
    fits = (
        fit
        for is_bent in (False, True)
        for fit in _fits(_Axes(features, weights, is_bent), amounts, weights, held)
    )
    return min(fits, key=lambda fit: fit.loss)


def _fits(axes: _Axes, amounts: Floats, weights: Floats, held: Sequence[Split]) -> Iterator[Fit]:
    """For each ridge and each scale of amounts. The hat matrix gives every refit at once."""
    offsets, roots = _offsets(amounts), np.sqrt(weights)
    targets = np.log1p(amounts[:, None] / offsets)
    means = weights @ targets / axes.total
    centred = (targets - means) * roots[:, None]
    along = axes.rows.T @ centred
    ridges = _RIDGES * axes.width
    kept = axes.sizes**2 / (axes.sizes**2 + ridges[:, None])
    residuals = centred - axes.rows @ (kept[:, :, None] * along)

    errors, variances = np.empty_like(residuals), np.empty(residuals.shape[:2])
    for tested, withheld in held:
        rows, places = axes.rows[withheld], np.searchsorted(withheld, tested)
        hat = (rows * kept[:, None]) @ rows.T
        hat += np.outer(roots[withheld], roots[withheld]) / axes.total
        inverse = np.linalg.inv((1 + 1e-12) * np.eye(len(rows)) - hat)[:, places]
        errors[:, tested] = inverse @ residuals[:, withheld] / roots[tested, None]
        variances[:, tested] = 1 + (inverse[:, range(len(places)), places] - 1) / weights[tested]

    # Box and Cox's likelihood compares scales fairly. The worst tenth must not decide it.
    sizes = np.abs(errors)
    usual = np.minimum(sizes, np.quantile(sizes, 0.9, axis=1, keepdims=True)).mean(axis=1)
    losses = np.log(usual + 1e-300) + np.log(amounts[:, None] + offsets).mean(axis=0)
    losses += _BENDING * np.arange(len(offsets))
    for r, o in np.ndindex(losses.shape):
        yield Fit(
            axes=axes,
            ridge=ridges[r],
            offset=float(offsets[o]),
            mean=float(means[o]),
            slopes=along[:, o] * axes.sizes / (axes.sizes**2 + ridges[r]),
            errors=errors[r, :, o],
            spreads=np.sqrt(np.maximum(variances[r], 1)),
            loss=losses[r, o],
        )


def _offsets(amounts: Floats) -> Floats:
    """They make log(1 + amount / offset) a straight line, a gentle curve, or a logarithm."""
    most = np.abs(amounts).max()
    if amounts.min() < 0:
        return np.array([100 * most])
    return np.array([100 * most, 0.3 * most, 0.25 * amounts[amounts > 0].min()])
