"""One measurement as the service sees it: from an accepted command to a result."""

from msgspec.structs import asdict

from edge.analyst import Analyst
from edge.provenance import stamp
from edge.records import (
    Assessment,
    Command,
    Live,
    Phase,
    Provisional,
    Result,
    Setup,
    Verdict,
    new_id,
)
from edge.unit.cycle import Run
from hal import Signal

INTERRUPTED = "interrupted: the unit lost power or was stopped"
_LIVE_READINGS = 200  # in one message
Record = tuple[Result, bytes | None]


class Job:
    def __init__(self, order: Command, unit: str, setup: Setup, analyst: Analyst) -> None:
        self.id, self.run = new_id(), Run()
        self._order, self._unit, self._setup, self._analyst = order, unit, setup, analyst
        self._label = analyst.admit(order.label or "", setup) if order.action == "teach" else None
        self._looks_s = [] if self._label else analyst.looks_s(setup)
        self._streamed = 0

    def abort(self, reason: str) -> None:
        self.run.failure = reason
        self.run.abort.set()

    def checkpoint(self) -> Record:
        """What stands as the record if the power fails now."""
        trace = self.run.trace()
        return self._result(self._invalid(INTERRUPTED)), trace.pack() if trace else None

    def conclude(self) -> Record:
        trace, analyst = self.run.trace(), self._analyst
        if self.run.failure or trace is None:
            assessment = self._invalid(self.run.failure)
        else:  # a class that is being taught may be new, which is not drift
            watch, specimen = self._label is None, self._order.specimen
            assessment = analyst.assess(trace, self._setup, watch=watch, specimen=specimen)
        if self._label and assessment.drift:
            analyst.guarantee.learn(assessment, self._label)
        return self._result(assessment), trace.pack() if trace else None

    def live(self, phase: Phase, remaining_s: float) -> Live:
        frames = self.run.frames[self._streamed :]
        self._streamed += len(frames)
        frames = frames[:: 1 + len(frames) * len(self._setup.sensors) // _LIVE_READINGS]
        return Live(
            id=self.id,
            phase=phase,
            remaining_s=round(max(0.0, remaining_s), 1),
            time_s=[round(frame.time_s - self.run.frames[0].time_s, 2) for frame in frames],
            volts=[[round(volts, 4) for volts in frame.volts] for frame in frames],
        )

    def look(self) -> Provisional | None:
        """A provisional verdict, if one has fallen due. It never changes the final one."""
        frames = self.run.frames
        elapsed_s = frames[-1].time_s - frames[0].time_s - self._setup.baseline_s if frames else 0
        due = [look_s for look_s in self._looks_s if look_s <= elapsed_s]
        if not (due and (trace := self.run.trace())):
            return None
        del self._looks_s[: len(due)]
        if not (assessment := self._analyst.glimpse(trace, self._setup, due[-1])):
            return None
        self.run.hint = Signal.LIKELY if assessment.verdict is Verdict.IDENTIFIED else Signal.UNSURE
        return Provisional(**asdict(assessment), id=self.id, after_s=due[-1])

    def _invalid(self, reason: str) -> Assessment:
        return self._analyst.library(self._setup).declined(Verdict.INVALID, reason)

    def _result(self, assessment: Assessment) -> Result:
        valid = assessment.verdict is not Verdict.INVALID and not self._analyst.refusal(self._setup)
        said = {"taught": self._label if valid else None, "specimen": self._order.specimen}
        return stamp(assessment, self.id, self._unit, self._setup, **said)
