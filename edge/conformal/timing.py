"""Accuracy against recording time, and the shortest protocol that a library supports."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from edge.conformal import studies
from edge.conformal.model import Samples
from edge.records import Method

_FOLDS = 10
_LARGER_SETS = 0.1


def row(seconds: float, samples: Samples, method: Method, threads: int = 1) -> dict[str, Any]:
    groups = studies.folds(samples, _FOLDS)
    trials = list(studies.leave_one_out(samples, method, groups, threads))
    return {"seconds": seconds, **studies.summarise(trials, method.significance)}


def shortest(rows: Sequence[Mapping[str, Any]], specimens: int) -> float:
    """The least time from which on nothing is measurably worse than the whole recording."""
    whole = rows[-1]
    noise = math.sqrt(whole["accuracy"] * (1 - whole["accuracy"]) / specimens)
    enough = whole["seconds"]
    for shorter in reversed(rows):
        worse = shorter["accuracy"] < whole["accuracy"] - min(max(noise, 0.01), 0.03)
        if worse or shorter["mean_set_size"] > max(1, whole["mean_set_size"]) + _LARGER_SETS:
            break
        enough = shorter["seconds"]
    return float(enough)
