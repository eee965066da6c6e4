"""Is this lot what it is claimed to be? docs/method.md gives the reasons for each rule."""

from collections.abc import Sequence

from msgspec.structs import replace

from edge.qc import samples
from edge.qc.samples import Evidence
from edge.records import Decision, Finding, Method, Result, SampleDecision, Verdict

RUNS_TO_SETTLE = 3
_PLAINLY_FOREIGN = 0.2  # of method.novelty, to be shared among a lot's samples
_NAMED = 5


def decide(results: Sequence[Result], method: Method) -> Decision:
    """Runs with one sample name are repeats. Runs with no name are one sample."""
    claims = sorted({result.ticket.expected or "" for result in results} - {""})
    if len({claim.casefold() for claim in claims}) != 1:
        return Decision("inconclusive", f"it is claimed to be {' and '.join(claims) or 'nothing'}")
    spellings = {label.casefold(): label for result in results for label in result.p_values}
    claim = spellings.get(claims[0].casefold(), claims[0])
    counted = [run for run in results if not samples.objection(run, claim)]
    level = min((run.significance for run in counted), default=method.significance)

    groups = _by_sample(results)
    evidence = {name: found for name, runs in groups.items() if (found := _evidence(runs, claim))}
    each = _judge_samples(groups, evidence, claim, level, method)
    whole = samples.middle(list(evidence.values())) if evidence else None
    finding = _conclude(each, samples.judge(whole, claim, level, method) if whole else None)
    decision = Decision(*finding, expected=claim, repeats=len(counted), samples=tuple(each))
    if not whole:
        return decision
    return replace(
        decision,
        p_values=whole.p_values,
        significance=level,
        false_pass=level if len(whole.p_values) > 1 else None,
        false_fail=round(level * (len(whole.p_values) > 1) + method.novelty, 12),
        untaught=counted[-1].untaught,
    )


def _by_sample(results: Sequence[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    spellings: dict[str, str] = {}
    for result in results:
        name = result.ticket.sample or ""
        groups.setdefault(spellings.setdefault(name.casefold(), name), []).append(result)
    # A press that came to nothing, and named no sample, leaves nothing to be measured again.
    if len(groups) > 1 and all(run.verdict is Verdict.INVALID for run in groups.get("", ())):
        groups.pop("", None)
    return groups


def _evidence(runs: Sequence[Result], claim: str) -> Evidence | None:
    parts = [samples.of_run(run, claim) for run in runs if not samples.objection(run, claim)]
    return samples.merged(parts) if parts else None


def _judge_samples(
    groups: dict[str, list[Result]],
    evidence: dict[str, Evidence],
    claim: str,
    level: float,
    method: Method,
) -> list[SampleDecision]:
    usual_above = _usual_above([found.typicality or 0.0 for found in evidence.values()], method)
    foreign_below = _PLAINLY_FOREIGN * method.novelty / len(groups)

    def judge(runs: list[Result], found: Evidence | None) -> tuple[Finding, bool]:
        """The finding, and whether another run could change it."""
        for run in runs:
            if run.known_as and run.known_as.casefold() != claim.casefold():
                return Finding("fail", f"run {run.id[:8]} was labelled {run.known_as}"), False
        if not found:
            usable = [run for run in runs if run.verdict is not Verdict.INVALID] or runs
            return Finding("inconclusive", str(samples.objection(usable[-1], claim))), True
        own = samples.judge(found, claim, level, method)
        if own.outcome == "pass":
            return _mix_up(runs, claim, foreign_below) or own, False
        plain = found.typicality is not None and found.typicality <= foreign_below
        if own.outcome == "fail" and (plain or len(groups) == 1):
            return own, False
        if found.runs < RUNS_TO_SETTLE:
            return Finding("inconclusive", f"{own.reason}: measure it again"), True
        if (
            samples.rivals(found, claim, level)
            or (found.typicality or 0.0) <= usual_above
            or len(groups) == 1
        ):
            return Finding("inconclusive", f"{own.reason}: check it by another test"), False
        usual = f"it is an odd {claim}, but no odder than is usual among {len(groups)} samples"
        return _mix_up(runs, claim, foreign_below) or Finding("pass", usual), False

    decisions = []
    for name, runs in groups.items():
        finding, retest = judge(runs, evidence.get(name))
        decisions.append(SampleDecision(name, *finding, tuple(run.id for run in runs), retest))
    return decisions


def _usual_above(typicalities: Sequence[float], method: Method) -> float:
    """Benjamini and Hochberg's threshold: one odd sample in thirty is usual, and ten are not."""
    step = method.novelty / max(1, len(typicalities))
    ranked = enumerate(sorted(typicalities), 1)
    return step * max((rank for rank, p in ranked if p <= rank * step), default=1)


def _mix_up(runs: Sequence[Result], claim: str, foreign_below: float) -> Finding | None:
    """Noise makes a run unknown. It does not make it plainly another product."""
    for run in runs:
        other = run.verdict is Verdict.IDENTIFIED and run.label != claim
        if (
            other
            and not samples.objection(run, claim)
            and run.typicality.get(claim, 0) <= foreign_below
        ):
            return Finding(
                "inconclusive",
                f"its runs disagree, as {run.id[:8]} is plainly {run.label}: find out why",
            )
    return None


def _conclude(each: Sequence[SampleDecision], whole: Finding | None) -> Finding:
    """Every sample must pass, and so must the lot's middle sample, with no allowance for size."""
    if len(each) == 1:
        return Finding(each[0].outcome, each[0].reason)
    failed = [sample for sample in each if sample.outcome == "fail"]
    doubtful = [sample for sample in each if sample.outcome == "inconclusive"]
    if failed:
        return Finding("fail", _naming(failed))
    if whole and whole.outcome == "fail":
        return whole
    if doubtful or not whole:
        return Finding("inconclusive", _naming(doubtful))
    if whole.outcome == "inconclusive":
        return Finding("inconclusive", f"{whole.reason}: check it by another test")
    return whole


def _naming(chosen: Sequence[SampleDecision]) -> str:
    by_reason: dict[str, list[str]] = {}
    for sample in chosen[:_NAMED]:
        by_reason.setdefault(sample.reason, []).append(sample.sample or "the unnamed sample")
    parts = [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]
    if len(chosen) > _NAMED:
        parts.append(f"and {len(chosen) - _NAMED} more samples")
    return "; ".join(parts)
