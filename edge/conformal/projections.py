"""Samples on a plane, by principal components (PCA) or by linear discriminants (LDA)."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.conformal.model import Samples

# With as many directions as specimens, LDA parts any classes, even those drawn by lot.
_SPECIMENS_A_DIRECTION = 5


class Plane(NamedTuple):
    scores: Floats  # (samples, 2)
    loadings: Floats  # (features, 2): each one's correlation with each axis
    shares: list[float]  # of the variance, or for LDA of that between the classes
    directions: int  # that the axes were chosen from


def standardised(features: Floats) -> Floats:
    """Each column with mean 0 and deviation 1. A constant one becomes 0."""
    centre, spread = features.mean(axis=0), features.std(axis=0)
    varies = spread > 1e-12 * np.abs(centre)
    return np.asarray((features - centre) * varies / np.where(varies, spread, 1))


def pca(samples: Samples) -> Plane:
    rows = standardised(samples.features)
    scores = _components(rows)
    variances = scores.var(axis=0)
    return _plane(rows, scores, variances[:2] / (variances.sum() or 1), scores.shape[1])


def lda(samples: Samples) -> Plane:
    """On the leading principal components, scaled so that a class's own deviation is 1.

    Two classes have one discriminant, and so one share. The second axis is then the direction
    in which most variance is left.
    """
    rows = standardised(samples.features)
    most = max(2, len(set(samples.specimens)) // _SPECIMENS_A_DIRECTION)
    components = _components(rows)[:, :most]
    labels, codes = np.unique(samples.labels, return_inverse=True)
    means = np.array([components[codes == code].mean(axis=0) for code in range(len(labels))])
    within = components - means[codes]
    values, vectors = np.linalg.eigh(within.T @ within / len(rows))
    whiten = vectors / np.sqrt(np.maximum(values, 1e-9))
    _, between, axes = np.linalg.svd(means[codes] @ whiten, full_matrices=False)
    scores = components @ whiten @ axes[:2].T
    if len(labels) == 2:
        first = scores[:, :1]
        rest = _components(rows - first @ np.linalg.lstsq(first, rows)[0])
        scores[:, 1] = standardised(rest)[:, 0]
    shares = between**2 / ((between**2).sum() or 1)
    return _plane(rows, scores, shares[: min(2, len(labels) - 1)], components.shape[1])


def _components(rows: Floats) -> Floats:
    """The scores on each component that varies, padded with zeros to at least two."""
    left, sizes, _ = np.linalg.svd(rows, full_matrices=False)
    scores = (left * sizes)[:, sizes > 1e-9 * max(sizes[0], 1)]
    return np.pad(scores, ((0, 0), (0, max(0, 2 - scores.shape[1]))))


def _plane(rows: Floats, scores: Floats, shares: Floats, directions: int) -> Plane:
    loadings = rows.T @ standardised(scores[:, :2]) / len(rows)
    signs = np.where(loadings.sum(axis=0) < 0, -1, 1)  # so that every machine draws it alike
    return Plane(scores[:, :2] * signs, loadings * signs, shares.tolist(), directions)
