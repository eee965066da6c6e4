"""Blanks and standards: is the unit sound?"""

import math
from bisect import bisect
from collections.abc import Sequence
from itertools import chain
from statistics import fmean, stdev
from typing import NamedTuple

from edge.records import Finding, Result, Setup

REFERENCE_RUNS = 5
_SIGMAS, _LEAST_SHARE, _LEAST_RESPONSE = 4.0, 0.1, 0.01


class Lapse(NamedTuple):
    """The records between these two places are in doubt, because a control failed."""

    control: Result
    after: int
    before: float

    def __str__(self) -> str:
        failed = self.control
        return f"{failed.ticket.kind} {failed.id[:8]} failed: {failed.outcome_reason}"


def lapses(controls: Sequence[Result]) -> list[Lapse]:
    """From one unit's blanks and standards. Each standard has its own history.

    A blank speaks for what follows it. After a failed standard, nobody knows when the unit went
    wrong, so the doubt reaches back to that standard's last good run. It ends when that standard
    passes, or one that took its place after the failure does.
    """
    histories: dict[tuple[str, str], list[Result]] = {}
    for run in sorted(controls, key=lambda run: run.sequence):
        if run.outcome:
            name = standard_name(run) if run.ticket.kind == "standard" else ""
            histories.setdefault((run.ticket.kind, name), []).append(run)
    found = []
    for (kind, _), runs in histories.items():
        for before, run in zip([None, *runs], runs, strict=False):
            if run.outcome == "fail" and not (before and before.outcome == "fail"):
                heirs = [
                    h
                    for (k, _), h in histories.items()
                    if k == kind and h[0].sequence > run.sequence
                ]
                passes = [r.sequence for r in chain(runs, *heirs) if r.outcome == "pass"]
                end = min((place for place in passes if place > run.sequence), default=math.inf)
                start = run.sequence if kind == "blank" else before.sequence if before else 0
                found.append(Lapse(run, start, end))
    return found


def flags(result: Result, among: Sequence[Lapse], place: float) -> tuple[str, ...]:
    """The controls speak only for what this unit measured."""
    if result.source or result.ticket.kind not in ("sample", "training"):
        return ()
    return tuple(str(lapse) for lapse in among if lapse.after < place < lapse.before)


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


def around(results: Sequence[Result], controls: Sequence[Result]) -> list[Result]:
    """Of one unit's controls: the blank and the standard before each result, and the one after."""
    places = [result.sequence for result in results if not result.source]
    found: dict[int, Result] = {}
    for kind, more in (("blank", 0), ("standard", 1)):
        runs = [run for run in controls if run.ticket.kind == kind and run.outcome]
        for place in places:
            at = bisect(runs, place, key=lambda run: run.sequence)
            found |= {run.sequence: run for run in runs[max(0, at - 1) : at + more]}
    return [found[place] for place in sorted(found)]
