"""One measurement as the service sees it: from an accepted command to a result."""

from msgspec.structs import asdict, replace

from edge.library import Analyst
from edge.library.controls import Controls
from edge.provenance import stamp
from edge.records import (
    Assessment,
    Command,
    Live,
    Phase,
    Provisional,
    Result,
    RunDetails,
    Setup,
    Verdict,
    new_id,
)
from edge.traces.onset import onset_s
from edge.unit.cycle import Run
from hal import Signal

INTERRUPTED = "interrupted: the unit lost power or was stopped"
_LIVE_READINGS = 200  # in one message
Record = tuple[Result, bytes | None]


class Job:
    def __init__(
        self, order: Command, unit: str, setup: Setup, analyst: Analyst, controls: Controls
    ) -> None:
        self._unit, self._analyst, self._controls = unit, analyst, controls
        self._setup, self._ticket = analyst.current(setup), order.ticket or RunDetails()
        self.id, self.run = new_id(), Run(without=self._setup.without)
        if order.action == "teach":
            self._ticket = replace(self._ticket, kind="training", expected=order.label)
        self._specimen = order.specimen or self._ticket.lot
        self._label = None
        if self._ticket.kind == "training":
            self._label = analyst.admit(self._ticket.expected or "", setup)
        self._looks_s = analyst.looks_s(setup) if self._ticket.kind == "sample" else []
        self._streamed = 0
        self.teaching = self._label is not None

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
            return self._result(self._invalid(self.run.failure)), trace.pack() if trace else None
        setup = self._setup = analyst.current(self._setup)
        if self._ticket.kind != "blank":
            watch = self._ticket.kind == "sample"  # a class that is being taught may be new
            assessment = analyst.assess(
                trace, setup, watch=watch, specimen=self._specimen, teaching=self.teaching
            )
        elif problem := analyst.problem(trace, setup, blank=True):
            assessment = self._invalid(problem)
        else:
            assessment = analyst.library(setup).declined(Verdict.UNCLASSIFIED, "it is a blank")
        if self._label and assessment.drift:
            analyst.guarantee.learn(self.id, assessment, self._label)
        return self._controls.judge(self._result(assessment), trace), trace.pack()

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
        if not (self._looks_s and self._looks_s[0] <= elapsed_s and (trace := self.run.trace())):
            return None
        setup = self._analyst.current(self._setup)
        if self._analyst.problem(trace, setup):  # perhaps only because the hand is late
            return None
        elapsed_s = trace.time_s[-1] - onset_s(trace, setup)
        if not (due := [look_s for look_s in self._looks_s if look_s <= elapsed_s]):
            return None
        del self._looks_s[: len(due)]
        if not (assessment := self._analyst.assess_early(trace, setup, due[-1])):
            return None
        self.run.hint = Signal.LIKELY if assessment.verdict is Verdict.IDENTIFIED else Signal.UNSURE
        return Provisional(**asdict(assessment), id=self.id, after_s=due[-1])

    def _invalid(self, reason: str) -> Assessment:
        return self._analyst.library(self._setup).declined(Verdict.INVALID, reason)

    def _result(self, assessment: Assessment) -> Result:
        valid = assessment.verdict is not Verdict.INVALID and not self._analyst.refusal(self._setup)
        said = {"taught": self._label if valid else None, "specimen": self._specimen}
        weather = self.run.weather._asdict() if self.run.weather else {}
        return stamp(
            assessment, self.id, self._unit, self._setup, ticket=self._ticket, **said, **weather
        )


def signal_for(result: Result) -> Signal:
    """Where a question was asked, the light answers that question."""
    answers = {"pass": Signal.IDENTIFIED, "fail": Signal.REJECTED, "inconclusive": Signal.AMBIGUOUS}
    return answers[result.outcome] if result.outcome else Signal(result.verdict)
