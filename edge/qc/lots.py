"""Is this lot what it is claimed to be?"""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from edge.qc.controls import Finding
from edge.records import Outcome, Result, Verdict


class Conformity(NamedTuple):
    outcome: Outcome
    reason: str
    expected: str | None = None
    repeats: int = 0
    p_values: dict[str, float] | None = None
    significance: float | None = None
    false_pass: float | None = None  # for a lot of another class in the library
    false_fail: float | None = None  # for a genuine lot

    @property
    def risk(self) -> str:
        """The rate of the error that this outcome could be, to follow the reason."""
        if self.outcome == "pass":
            return f" (up to {self.false_pass:.0%} of lots of another class would pass)"
        if self.outcome == "fail":
            return f" (up to {self.false_fail:.0%} of genuine lots would fail)"
        return ""


def conformity(results: Sequence[Result], novelty: float) -> Conformity:
    """Is this lot what its label claims?"""
    claims = sorted({result.ticket.expected or "" for result in results} - {""})
    if len({claim.casefold() for claim in claims}) != 1:
        return Conformity(
            "inconclusive", f"it is claimed to be {' and '.join(claims) or 'nothing'}"
        )
    runs = [r for r in results if r.verdict not in (Verdict.INVALID, Verdict.UNCLASSIFIED)]
    if not runs:
        return Conformity("inconclusive", "no measurement of it could be classified", claims[0])
    labels = sorted(set.intersection(*(set(run.p_values) for run in runs)))
    claim = next((label for label in labels if label.casefold() == claims[0].casefold()), None)
    if claim is None:
        return Conformity("inconclusive", f"the library has no {claims[0]}", claims[0], len(runs))

    level = min(run.significance for run in runs)
    p = {label: _merged([run.p_values[label] for run in runs]) for label in labels}
    if doubt := next(_doubts(runs), None):
        return Conformity("inconclusive", doubt, claim, len(runs), p, level)
    found = _decide(runs, claim, p, level, novelty)
    return Conformity(*found, claim, len(runs), p, level, level, round(level + novelty, 12))


def _merged(p_values: Sequence[float]) -> float:
    """Twice the mean is valid however the repeats depend on each other."""
    return min(1.0, min(2, len(p_values)) * fmean(p_values))


def _doubts(runs: Sequence[Result]) -> Iterator[str]:
    for run in runs:
        yield from run.flags
        yield from ["the sensors have drifted from the library"] * run.drift
        yield from (note for note in run.notes if note.startswith("too few"))


def _decide(
    runs: Sequence[Result], claim: str, p: dict[str, float], level: float, novelty: float
) -> Finding:
    if _merged([run.novelty_p or 1.0 for run in runs]) <= novelty:
        return Finding("fail", f"it is like nothing in the library, {claim} included")
    votes = {run.label for run in runs}
    rivals = [label for label in p if label != claim and p[label] > level]
    rivals += ["unknown"] * any(run.verdict is Verdict.UNKNOWN for run in runs)
    if not rivals and (p[claim] > level or votes == {claim}):
        return Finding("pass", f"it fits {claim}, and every other class is ruled out")
    if p[claim] <= level and claim not in votes:
        return Finding(
            "fail", f"{claim} is ruled out, and it is most like {max(p, key=p.__getitem__)}"
        )
    return Finding("inconclusive", f"it could be {' or '.join([claim, *(rivals or ['unknown'])])}")
