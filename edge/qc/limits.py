"""Is a sample's amount within its lot's limits?"""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from msgspec.structs import replace

from edge.errors import EnoseError
from edge.qc import samples
from edge.records import (
    Cause,
    Decision,
    Finding,
    Limits,
    Result,
    SampleDecision,
    estimate,
    same_unit,
)


def checked(least: float | None, most: float | None, unit: str | None) -> Limits | None:
    """None if there are neither."""
    if least is not None and most is not None and least >= most:
        raise EnoseError(f"the least amount must be below the most, not {least:g} and {most:g}")
    return None if least is None and most is None else Limits(least, most, unit)


def strictest(several: Iterable[Limits | None]) -> Limits | None:
    """Where units were told different limits for one lot, it must meet them all."""
    given = [limits for limits in several if limits]
    if not given:
        return None
    return Limits(
        max((limits.least for limits in given if limits.least is not None), default=None),
        min((limits.most for limits in given if limits.most is not None), default=None),
        " or ".join(sorted({limits.unit for limits in given if limits.unit})) or None,
    )


def judge(interval: tuple[float, float], limits: Limits) -> Finding:
    low, high = interval
    least, most = limits.least or 0.0, math.inf if limits.most is None else limits.most
    if least <= low and high <= most:
        return Finding("pass", "is within")
    if high < least or low > most:
        return Finding("fail", "is above" if low > most else "is below")
    return Finding("inconclusive", "is too near")


def of_sample(
    sample: SampleDecision, runs: Sequence[Result], claim: str, limits: Limits | None
) -> SampleDecision:
    """The decision on what it is, with its amount and what the limits make of that."""
    counted = [run for run in runs if _has_amount(run, claim)]
    if counted:
        # Repeats share their specimen's error, so they steady the interval and do not narrow it.
        lows, highs = zip(*(run.amount_interval or (0, 0) for run in counted), strict=True)
        amount = median(run.amount or 0.0 for run in counted)
        sample = replace(sample, amount=amount, amount_interval=(median(lows), median(highs)))
    beyond = [doubt for run in counted if (doubt := run.doubt(Cause.BEYOND_RANGE))]
    if sample.outcome == "pass" and beyond and 2 * len(beyond) >= len(counted):
        # Far along a series of blends lies the pure adulterant.
        reason = f"{beyond[0]}: check it by another test"
        sample = replace(sample, outcome="inconclusive", reason=reason)
    if not limits or sample.outcome == "fail":
        return sample
    outcome, reason = _against(limits, sample, counted, claim)
    if outcome == "fail" or (outcome == "inconclusive" and sample.outcome == "pass"):
        return replace(sample, outcome=outcome, reason=reason, retest=False)
    if sample.outcome == "pass":
        return replace(sample, reason=f"{sample.reason}; {reason}")
    return sample


def of_lot(decision: Decision, runs: Sequence[Result], limits: Limits | None) -> Decision:
    """With its middle sample's amount, and an interval that spans those of all its samples."""
    intervals = [sample.amount_interval for sample in decision.samples if sample.amount_interval]
    unit = next((run.amount_unit for run in reversed(runs) if run.amount_unit), None)
    if limits:
        decision = replace(decision, limits=replace(limits, unit=limits.unit or unit))
    if not intervals:
        return decision
    return replace(
        decision,
        amount=median(s.amount for s in decision.samples if s.amount is not None),
        amount_interval=(min(low for low, _ in intervals), max(high for _, high in intervals)),
        amount_unit=unit,
    )


def _has_amount(run: Result, claim: str) -> bool:
    return (
        run.amount_interval is not None and run.label == claim and not samples.objection(run, claim)
    )


def _against(limits: Limits, sample: SampleDecision, runs: Sequence[Result], claim: str) -> Finding:
    if sample.amount is None or not sample.amount_interval:
        return Finding("inconclusive", f"it has limits, but no amount: teach {claim} with amounts")
    unit = limits.unit or runs[-1].amount_unit
    if other := next((r.amount_unit for r in runs if not same_unit(r.amount_unit, unit)), None):
        return Finding("inconclusive", f"its limits are in {unit}, but its amount is in {other}")
    if doubt := next((d for run in runs for d in run.doubts if d.voids_the_interval), None):
        return Finding("inconclusive", str(doubt))
    outcome, where = judge(sample.amount_interval, limits)
    amount = estimate(sample.amount, sample.amount_interval, unit)
    reason = f"its amount of {amount} {where} its limits ({replace(limits, unit=unit)})"
    if outcome == "inconclusive":
        reason += " to tell: check it by another test"
    return Finding(outcome, reason)
