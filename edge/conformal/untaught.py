"""What becomes of a material that the library lacks: leave each class out, and try it."""

from collections import Counter
from typing import Any

import numpy as np

from edge.conformal.methods import fit
from edge.conformal.model import Samples
from edge.conformal.verdicts import judge
from edge.records import Method, Untaught, Verdict

# Beyond these, the study takes a fair part of the library, and several classes at a time.
MOST_SAMPLES, MOST_FITS = 600, 12


def study(
    samples: Samples, method: Method, period: str | None = None, tried: Samples | None = None
) -> dict[str, dict[str, Any]]:
    """For each class: how many were tried, the share identified, and as what.

    Those that are `tried` are the library's own, unless others are given.
    """
    if len(set(samples.labels)) < 2:
        return {}
    samples = samples.thinned(MOST_SAMPLES, period)
    tried = tried.thinned(MOST_SAMPLES) if tried else samples
    counts, taken = Counter(tried.labels), {label: Counter[str]() for label in tried.labels}
    for first in range(min(len(taken), MOST_FITS)):
        out = sorted(taken)[first::MOST_FITS]
        model = fit(samples.take(np.flatnonzero(~np.isin(samples.labels, out))), method, period)
        rows = np.flatnonzero(np.isin(tried.labels, out)).tolist()
        for row, prediction in zip(rows, model.predict_many(tried.features[rows]), strict=True):
            if judge(prediction, method, method.significance)[0] is Verdict.IDENTIFIED:
                taken[tried.labels[row]][prediction.forced] += 1
    return {
        label: {
            "n": counts[label],
            "identified": taken[label].total() / counts[label],
            "as": dict(taken[label].most_common()),
        }
        for label in sorted(taken)
    }


def caveats(samples: Samples) -> list[str]:
    if len(set(samples.labels)) < 2:
        return ["with one class, how often foreign material passes cannot be measured: teach some"]
    if len(samples) > MOST_SAMPLES:
        return [f"classes were left out of a part of the library, of about {MOST_SAMPLES} samples"]
    return []


def summary(by_class: dict[str, dict[str, Any]]) -> Untaught | None:
    """A class of a sample or two, such as a slip of the pen, says nothing about a rate."""
    rates = {label: row["identified"] for label, row in by_class.items() if row["n"] > 2}
    if len(rates) < 2:
        return None
    worst = max(rates, key=rates.__getitem__)
    return Untaught(round(sum(rates.values()) / len(rates), 4), round(rates[worst], 4), worst)
