"""A lab's questions, as pure functions of results: is this lot genuine, and is the unit sound?"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from edge.records import Outcome, Result, Setup, Verdict

REFERENCE_RUNS = 5
_SIGMAS, _LEAST_SHARE, _LEAST_RESPONSE = 4.0, 0.1, 0.01


class Finding(NamedTuple):
    outcome: Outcome
    reason: str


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


def judge_blank(responses: Sequence[float], setup: Setup, limit: float) -> Finding:
    worst = max(range(len(responses)), key=lambda n: abs(responses[n]))
    moved = f"{setup.sensor(worst)} moved by {abs(responses[worst]):.1%}"
    if abs(responses[worst]) > limit:
        return Finding("fail", f"carry-over: {moved} in clean air, over the limit of {limit:.0%}")
    return Finding("pass", f"no carry-over: at most, {moved}")


def standard_name(result: Result) -> str:
    return (result.ticket.sample or "standard").casefold()


def by_standard(results: Sequence[Result]) -> dict[str, list[Result]]:
    """The valid runs of each standard. A new name starts a new chart."""
    runs: dict[str, list[Result]] = {}
    for result in results:
        if result.responses:
            runs.setdefault(standard_name(result), []).append(result)
    return runs


def by_sensor(result: Result) -> dict[int, float]:
    return dict(zip(result.setup.used if result.setup else (), result.responses, strict=False))


def control_limits(earlier: Sequence[Result]) -> dict[int, tuple[float, float]]:
    """Each sensor's centre and half-width, from the first runs of one standard."""
    runs = [by_sensor(result) for result in earlier[:REFERENCE_RUNS]]
    if len(runs) < REFERENCE_RUNS:
        return {}
    columns = {n: [run[n] for run in runs] for n in runs[0] if all(n in run for run in runs)}
    centres = {n: fmean(values) for n, values in columns.items()}
    # Five runs say little about one sensor's spread, so none is taken as steadier than the median.
    shares = {n: stdev(columns[n]) / max(abs(centres[n]), _LEAST_RESPONSE) for n in columns}
    typical = sorted(shares.values())[len(shares) // 2]
    sigmas = _SIGMAS * math.sqrt(1 + 1 / REFERENCE_RUNS)
    widths = {n: max(sigmas * max(shares[n], typical), _LEAST_SHARE) for n in columns}
    return {n: (c, max(widths[n] * abs(c), _LEAST_RESPONSE)) for n, c in centres.items()}


def deviations(result: Result, limits: dict[int, tuple[float, float]]) -> dict[int, float]:
    """How much stronger each sensor's response is than its centre. The limits are at ±1."""
    return {
        n: (value - limits[n][0]) / math.copysign(limits[n][1], limits[n][0])
        for n, value in by_sensor(result).items()
        if n in limits
    }


def judge_standard(result: Result, earlier: Sequence[Result]) -> Finding:
    if not (limits := control_limits(earlier)) or not result.setup:
        count = 1 + len(earlier)
        return Finding("inconclusive", f"run {count} of the {REFERENCE_RUNS} that set the limits")
    now, off = by_sensor(result), deviations(result, limits)
    out = sorted((n for n in off if abs(off[n]) > 1), key=lambda n: -abs(off[n]))
    if not out:
        return Finding("pass", "every sensor is within its limits")
    if len(out) > len(off) / 2:
        return Finding(
            "fail", f"{len(out)} sensors are out of limits: check the standard and the flow"
        )
    names = result.setup.sensors
    shares = [
        f"sensor {n + 1} ({names[n]}) gives {now[n] / (limits[n][0] or 1):.0%}" for n in out[:4]
    ]
    return Finding("fail", f"{', '.join(shares)} of its usual response, and may be ageing")
