"""Blanks and standards, and what they mean for the results around them."""

from msgspec.structs import replace

from edge.config import Config
from edge.qc import controls, lots
from edge.records import Change, Result, Verdict
from edge.store import Store
from edge.traces import Trace, checks


class Controls:
    def __init__(self, store: Store, config: Config) -> None:
        self._records, self._config = store.records, config

    def judge(self, result: Result, trace: Trace) -> Result:
        """Add pass or fail to a new result, and any doubt that the latest controls cast on it."""
        kind = result.ticket.kind
        if kind not in ("blank", "standard"):
            return self.conform(replace(result, flags=self._standing_doubts()))
        if result.verdict is Verdict.INVALID or not (setup := result.setup):
            return result
        responses = tuple(checks.responses(trace, setup).round(5).tolist())
        result = replace(result, responses=responses)
        if kind == "blank":
            found = controls.judge_blank(responses, setup, self._config.protocol.blank_limit)
        else:
            runs = controls.by_standard([*self._records.select(kind="standard"), result])
            found = controls.judge_standard(result, runs[controls.standard_name(result)][:-1])
        return replace(result, outcome=found.outcome, outcome_reason=found.reason)

    def conform(self, result: Result) -> Result:
        if not (result.ticket.expected and result.ticket.kind == "sample"):
            return result
        if result.verdict is Verdict.INVALID:
            return replace(result, outcome=None, outcome_reason="")
        found = lots.conformity([result], self._config.method.novelty)
        return replace(result, outcome=found.outcome, outcome_reason=found.reason + found.risk)

    def flag_since_last_pass(self) -> None:
        """After a failed standard, nobody knows when the unit went wrong. Safe to repeat."""
        standards = [result for result in self._records.select(kind="standard") if result.outcome]
        if not standards or (failed := standards[-1]).outcome != "fail":
            return
        since = max((r.sequence for r in standards if r.outcome != "fail"), default=0)
        measured = [
            r
            for r in self._records.select(after=since)
            if r.sequence < failed.sequence and not r.source
        ]
        doubted = [r for r in measured if r.ticket.kind in ("sample", "training")]
        flag = _flag(failed)

        def doubt(result: Result) -> Result:
            if any(old.startswith("standard") for old in result.flags):
                return result
            change = Change(failed.time, "the unit", "flagged", flag)
            return self.conform(
                replace(result, flags=(*result.flags, flag), history=(*result.history, change))
            )

        self._records.revise([result.id for result in doubted], doubt)

    def _standing_doubts(self) -> tuple[str, ...]:
        latest = (self._records.latest_control(kind) for kind in ("blank", "standard"))
        return tuple(_flag(control) for control in latest if control and control.outcome == "fail")


def _flag(control: Result) -> str:
    return f"{control.ticket.kind} {control.id[:8]} failed: {control.outcome_reason}"
