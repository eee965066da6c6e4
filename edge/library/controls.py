"""Blanks and standards, and what they mean for the results around them."""

import math
import sys

from msgspec.structs import replace

from edge.config import Config
from edge.provenance import now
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
            flags = controls.flags(result, self._lapses(), sys.maxsize)
            return self.conform(replace(result, flags=flags))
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
        found = lots.decide([result], self._config.method)
        return replace(result, outcome=found.outcome, outcome_reason=str(found))

    def reflag(self) -> None:
        """Flag what a standard that has just failed puts in doubt. Safe to repeat."""
        lapses = self._lapses()
        standing = [lapse for lapse in lapses if lapse.before == math.inf]
        if not standing:
            return

        def doubt(result: Result) -> Result:
            flags = controls.flags(result, lapses, result.sequence)
            new = [Change(now(), "the unit", "flagged", f) for f in flags if f not in result.flags]
            return (
                self.conform(replace(result, flags=flags, history=(*result.history, *new)))
                if new
                else result
            )

        since = self._records.select(after=min(lapse.after for lapse in standing))
        self._records.revise([result.id for result in since], doubt)

    def _lapses(self) -> list[controls.Lapse]:
        select = self._records.select
        return controls.lapses([*select(kind="blank"), *select(kind="standard")])
