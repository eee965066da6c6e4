"""How well a library tells amounts: each is estimated by a model that was never taught it."""

from typing import Any

import numpy as np

from edge.arrays import Floats, Ints
from edge.conformal.amounts import AmountModel, levels_of, splits
from edge.conformal.model import Samples
from edge.conformal.quantifier import shortage

_MOST_FOLDS = 12


def study(samples: Samples, significance: float) -> dict[str, dict[str, Any]]:
    """For each class that was taught at three amounts or more, in plain numbers and lists."""
    parts = {label: samples.with_amounts(label) for label in sorted(set(samples.labels))}
    return {
        label: _study(part, significance)
        for label, part in parts.items()
        if len(part) and levels_of(np.array(part.amounts)).max() >= 2
    }


def caveats(samples: Samples, significance: float) -> list[str]:
    """What a reader of the study should know, and why a class is not in it."""
    notes = []
    for label in sorted(set(samples.labels)):
        part = samples.with_amounts(label)
        if not len(part):
            continue
        if doubt := shortage(part, label, significance):
            notes.append(str(doubt))
        elif 0 not in part.amounts:
            notes.append(f"to find the detection limit of {label}, teach it at an amount of 0")
    return notes


def _study(samples: Samples, significance: float) -> dict[str, Any]:
    features, truth = samples.features, np.array(samples.amounts, dtype=np.float64)
    specimens = np.unique(samples.specimens, return_inverse=True)[1]
    estimates, bounds = np.full(len(truth), np.nan), np.empty((len(truth), 2))
    for tested, withheld in splits(_folds(levels_of(truth), specimens), specimens):
        seen = np.delete(np.arange(len(truth)), withheld)
        if len(set(truth[seen])) > 1:
            model = AmountModel(features[seen], truth[seen], specimens[seen])
            estimates[tested] = model.predict(features[tested])
            bounds[tested] = model.interval(features[tested], significance)
    whole = AmountModel(features, truth, specimens)
    tried = np.isfinite(estimates)
    return {
        "n": int(tried.sum()),
        "levels": whole.levels,
        "range": list(whole.taught),
        **_figures(truth[tried], estimates[tried], bounds[tried]),
        "detection_limit": whole.detection_limit(significance),
    }


def _folds(levels: Ints, specimens: Ints) -> Ints:
    """Inner levels go whole. The two ends are shared out, as nothing is promised beyond them."""
    count = min(max(levels.max() - 1, 2), _MOST_FOLDS)
    folds = (levels - 1) % count
    for end in (0, levels.max()):
        turns = np.unique(specimens[levels == end], return_inverse=True)[1]
        folds[levels == end] = (turns + end) % count
    return folds


def _figures(truth: Floats, estimates: Floats, bounds: Floats) -> dict[str, Any]:
    errors, (low, high), some = np.abs(estimates - truth), bounds.T, truth > 0
    return {
        "median_error": _median(errors),
        "median_relative_error": _median(errors[some] / truth[some]),
        "coverage": float(np.mean((low <= truth) & (truth <= high))) if len(truth) else None,
        "median_width": _median(high - low),
        "points": np.column_stack([truth, estimates, bounds]).tolist(),
    }


def _median(values: Floats) -> float | None:
    return float(np.median(values)) if len(values) else None
