"""Is this lot what it is claimed to be? docs/method.md gives the reasons for each rule."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from edge.qc import limits as amounts
from edge.qc import samples
from edge.qc.samples import Evidence
from edge.records import Decision, Finding, Limits, Result, SampleDecision, Verdict

RUNS_TO_SETTLE = 3
_PLAINLY_FOREIGN = 0.2  # of the novelty level, to be shared among a lot's samples
_NAMED = 5


def decide(
    results: Sequence[Result], size: int | None = None, limits: Limits | None = None
) -> Decision:
    """Runs with one sample name are repeats. Runs with no name are one sample."""
    return amounts.of_lot(_decide(results, size, limits), results, limits)


def _decide(results: Sequence[Result], size: int | None, limits: Limits | None) -> Decision:
    if not results:
        return Decision("inconclusive", "no run of it counts")
    claims = sorted({result.ticket.expected or "" for result in results} - {""})
    classes = {label for result in results for label in result.p_values}
    if limits and not claims and len(classes) == 1:  # the limits can be on nothing else
        claims = [*classes]
    if len({claim.casefold() for claim in claims}) != 1:
        return Decision("inconclusive", f"it is claimed to be {' and '.join(claims) or 'nothing'}")
    spellings = {label.casefold(): label for result in results for label in result.p_values}
    claim = spellings.get(claims[0].casefold(), claims[0])
    counted = [run for run in results if not samples.objection(run, claim)]

    groups = _by_sample(results)
    evidence = {name: found for name, runs in groups.items() if (found := _evidence(runs, claim))}
    level = min((run.significance for run in counted), default=0.0)
    novelty = max((run.novelty for run in counted), default=0.0)
    size = max(size or 0, len(groups))
    test = _Test(claim, level, novelty, size, _usual_above(list(evidence.values()), novelty))
    each = [
        amounts.of_sample(test.of_sample(name, runs, evidence.get(name)), runs, claim, limits)
        for name, runs in groups.items()
    ]
    whole = samples.middle(list(evidence.values())) if evidence else None
    finding = _conclude(each, test.alone(whole) if whole else None, size)
    if limits and size > 1 and finding.outcome == "pass":
        finding = Finding("pass", f"{finding.reason}; each sample's amount is within the limits")
    decision = Decision(*finding, expected=claim, repeats=len(counted), samples=tuple(each))
    if not whole:
        return decision
    has_rivals = len(whole.p_values) > 1
    return replace(
        decision,
        p_values=whole.p_values,
        significance=level,
        false_pass=level if has_rivals else None,
        false_fail=round(level + novelty, 12) if has_rivals else novelty,
        untaught=counted[-1].untaught,
    )


@dataclass(frozen=True)
class _Test:
    """Of each sample in one lot."""

    claim: str
    level: float
    novelty: float
    size: int
    usual_above: float  # an odd sample's typicality must be above this

    def alone(self, found: Evidence) -> Finding:
        return samples.judge(found, self.claim, self.level, self.novelty)

    def of_sample(
        self, name: str, runs: Sequence[Result], found: Evidence | None
    ) -> SampleDecision:
        ids = tuple(run.id for run in runs)
        for run in runs:
            if run.known_as and run.known_as.casefold() != self.claim.casefold():
                return SampleDecision(
                    name, "fail", f"run {run.id[:8]} was labelled {run.known_as}", ids
                )
        if not found:
            valid = [run for run in runs if run.verdict is not Verdict.INVALID] or runs
            reason = str(samples.objection(valid[-1], self.claim))
            return SampleDecision(name, "inconclusive", reason, ids, retest=True)
        outcome, reason = self._allowing_for_size(found)
        if outcome == "inconclusive":
            retest = found.runs < RUNS_TO_SETTLE
            remedy = "measure it again" if retest else "check it by another test"
            return SampleDecision(name, outcome, f"{reason}: {remedy}", ids, retest)
        if outcome == "pass" and (stray := next(filter(self._is_another_product, runs), None)):
            reason = f"its runs disagree, as {stray.id[:8]} is plainly {stray.label}: find out why"
            return SampleDecision(name, "inconclusive", reason, ids)
        return SampleDecision(name, outcome, reason, ids)

    def _allowing_for_size(self, found: Evidence) -> Finding:
        own = self.alone(found)
        if own.outcome == "pass" or self.size == 1:
            return own
        if found.typicality is None:
            return Finding("inconclusive", own.reason)
        if own.outcome == "fail" and found.typicality <= self._foreign_below:
            return own
        settled = found.runs >= RUNS_TO_SETTLE and not samples.rivals(found, self.claim, self.level)
        if settled and found.typicality > self.usual_above:
            return Finding(
                "pass", f"it is odd, but no odder than is usual among {self.size} samples"
            )
        return Finding("inconclusive", own.reason)

    def _is_another_product(self, run: Result) -> bool:
        """Noise makes a run unknown. It does not make it plainly something else."""
        if samples.objection(run, self.claim) or run.verdict is not Verdict.IDENTIFIED:
            return False
        return run.label != self.claim and run.typicality.get(self.claim, 0) <= self._foreign_below

    @property
    def _foreign_below(self) -> float:
        return _PLAINLY_FOREIGN * self.novelty / self.size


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


def _usual_above(evidence: Sequence[Evidence], novelty: float) -> float:
    """Benjamini and Hochberg's threshold: one odd sample in thirty is usual, and ten are not."""
    step = novelty / max(1, len(evidence))
    ranked = enumerate(sorted(found.typicality or 0.0 for found in evidence), 1)
    return step * max((rank for rank, p in ranked if p <= rank * step), default=1)


def _conclude(each: Sequence[SampleDecision], whole: Finding | None, size: int) -> Finding:
    """Every sample must pass, and so must the lot's middle sample, with no allowance for size."""
    if size == 1:
        return Finding(each[0].outcome, each[0].reason)
    failed = [sample for sample in each if sample.outcome == "fail"]
    doubtful = [sample for sample in each if sample.outcome == "inconclusive"]
    if failed:
        return Finding("fail", _naming(failed))
    if len(each) < size:
        return Finding("inconclusive", f"{len(each)} of its {size} samples are measured")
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
