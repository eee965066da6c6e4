"""One sample of a lot: what its repeats say together, and whether that fits the claim."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

from edge.records import Cause, Finding, Result, Verdict, atypical


class Evidence(NamedTuple):
    p_values: dict[str, float]
    novelty_p: float
    mean_novelty_p: float  # noise only ever makes a run odder, so a typical run counts for much
    typicality: float | None  # of the claim; None if the runs' release did not measure it
    is_likeliest: float  # 1 where the claim fits best, and 0 where another class does
    runs: int = 1


def of_run(run: Result, claim: str) -> Evidence:
    novelty_p = 1.0 if run.novelty_p is None else run.novelty_p
    typical_p = min(novelty_p, run.novelty) if run.doubt(Cause.OFF_CURVE) else novelty_p
    return Evidence(
        run.p_values, novelty_p, typical_p, run.typicality.get(claim), float(run.label == claim)
    )


def merged(parts: Sequence[Evidence]) -> Evidence:
    """Medians, so that runs which agree keep their answer, and one wild run is outvoted."""
    labels = sorted({label for part in parts for label in part.p_values})
    typicalities = [part.typicality for part in parts if part.typicality is not None]
    return Evidence(
        {c: _middle(part.p_values[c] for part in parts if c in part.p_values) for c in labels},
        _middle(part.novelty_p for part in parts),
        fmean(part.mean_novelty_p for part in parts),
        _middle(typicalities) if typicalities else None,
        median(part.is_likeliest for part in parts),
        sum(part.runs for part in parts),
    )


def middle(samples: Sequence[Evidence]) -> Evidence:
    """A lot's middle sample. One typical sample does not vouch for the others."""
    mean_novelty_p = _middle(sample.mean_novelty_p for sample in samples)
    return merged(samples)._replace(mean_novelty_p=mean_novelty_p)


def rivals(evidence: Evidence, claim: str, level: float) -> list[str]:
    """The other classes that cannot be ruled out, the likeliest first."""
    others = sorted(set(evidence.p_values) - {claim}, key=lambda c: (-evidence.p_values[c], c))
    left = [label for label in others if evidence.p_values[label] > level]
    return left or (others[:1] if evidence.is_likeliest < 1 else [])


def judge(evidence: Evidence, claim: str, level: float, novelty: float) -> Finding:
    if evidence.novelty_p <= novelty:
        return Finding("fail", f"it is like nothing in the library, {claim} included")
    others, ruled_out = rivals(evidence, claim, level), evidence.p_values[claim] <= level
    if ruled_out and not evidence.is_likeliest:
        return Finding("fail", f"{claim} is ruled out, and it is most like {others[0]}")
    if others:
        return Finding("inconclusive", f"it could be {' or '.join([claim, *others])}")
    if ruled_out or evidence.mean_novelty_p <= atypical(novelty):
        return Finding("inconclusive", f"it is most like {claim}, but not typical of it")
    if len(evidence.p_values) == 1:
        return Finding("pass", f"it is typical of {claim}")
    return Finding("pass", f"it is typical of {claim}, and every other taught class is ruled out")


def objection(run: Result, claim: str) -> str | None:
    """Why this run cannot be counted, if it cannot."""
    if run.verdict in (Verdict.INVALID, Verdict.UNCLASSIFIED):
        return "no measurement of it could be classified"
    if claim not in run.p_values:
        return f"the library has no {claim}"
    if run.flags:
        return f"{run.flags[0]}; once a control has passed, measure it again"
    if claim in run.undertaught and run.label != claim:
        return f"the library has too few specimens of {claim} to rule it out"
    return next((str(doubt) for doubt in run.doubts if doubt.voids_the_error_rate), None)


def _middle(p_values: Iterable[float]) -> float:
    """The median. Between two, their geometric mean, so that a very small one still counts."""
    ordered = sorted(p_values)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return low if low == high else math.sqrt(low * high)
