"""One measurement as the service sees it: from an accepted command until the rig has finished."""

from msgspec.structs import asdict, replace

from edge.errors import EnoseError
from edge.lab.lab import Lab
from edge.lab.planning import checked
from edge.provenance import stamp
from edge.records import (
    Assessment,
    Command,
    Live,
    Phase,
    Provisional,
    Result,
    RunDetails,
    Verdict,
    new_id,
)
from edge.store.running import Measurement
from edge.traces.onset import onset_s
from edge.unit.cycle import Run
from hal import Signal

INTERRUPTED = "interrupted: the unit lost power or was stopped"
_LIVE_READINGS = 200  # in one message


class Job:
    def __init__(self, order: Command, lab: Lab, *, simulated: bool) -> None:
        self.id, self._lab, self._unit = new_id(), lab, lab.home.unit
        self.details = _details(order, lab)
        library = lab.library(self.details.library_of)
        # Controls belong to the unit, so that they stay comparable whichever library is in use.
        config = lab.home.config if self.details.kind in ("blank", "standard") else library.config
        self.setup = library.as_used(config.setup(simulated=simulated))
        if self.details.kind == "training" and (refusal := library.refusal(self.setup)):
            raise EnoseError(refusal)
        self.run = Run(config=config, without=library.without)
        self._specimen = order.specimen or self.details.lot
        self._period = lab.store.libraries.period()
        self._looks_s: list[float] = []
        self._streamed = 0

    def abort(self, reason: str) -> None:
        self.run.failure = reason
        self.run.abort.set()

    def prepare(self) -> None:
        """During the wash, do whatever would otherwise delay the verdict."""
        is_sample = self.details.kind == "sample"
        with self._lab.judging:
            assessor = self._lab.assessor(self._lab.library(self.details.library_of))
            assessor.prepare(self.setup, teaching=not is_sample)
            self._looks_s = assessor.looks_s(self.setup) if is_sample else []

    def measurement(self, *, ended: bool = False) -> Measurement:
        """As it stands. Until it is judged, its record says that it was interrupted."""
        trace, weather = self.run.trace(), self.run.weather._asdict() if self.run.weather else {}
        invalid = Assessment(verdict=Verdict.INVALID, reason=self.run.failure or INTERRUPTED)
        said = {
            "ticket": self.details,
            "specimen": self._specimen,
            "period": self._period,
            **weather,
        }
        draft = stamp(invalid, self.id, self._unit, self.setup, **said)
        return Measurement(draft, trace.pack() if trace else None, ended and not self.run.failure)

    def live(self, phase: Phase, remaining_s: float) -> Live:
        frames = self.run.frames[self._streamed :]
        self._streamed += len(frames)
        frames = frames[:: 1 + len(frames) * len(self.setup.sensors) // _LIVE_READINGS]
        return Live(
            id=self.id,
            phase=phase,
            remaining_s=round(max(0.0, remaining_s), 1),
            time_s=[round(frame.time_s - self.run.frames[0].time_s, 2) for frame in frames],
            volts=[[round(volts, 4) for volts in frame.volts] for frame in frames],
        )

    def look(self) -> Provisional | None:
        """A provisional verdict, if one has fallen due. It never changes the final one."""
        frames, setup = self.run.frames, self.setup
        elapsed_s = frames[-1].time_s - frames[0].time_s - setup.baseline_s if frames else 0
        if not (self._looks_s and self._looks_s[0] <= elapsed_s and (trace := self.run.trace())):
            return None
        with self._lab.judging:
            assessor = self._lab.assessor(self._lab.library(self.details.library_of))
            setup = assessor.library.as_used(setup)
            if assessor.problem(trace, setup):  # perhaps only because the hand is late
                return None
            elapsed_s = trace.time_s[-1] - onset_s(trace, setup)
            if not (due := [look_s for look_s in self._looks_s if look_s <= elapsed_s]):
                return None
            del self._looks_s[: len(due)]
            if not (assessment := assessor.assess_early(trace, setup, due[-1])):
                return None
        self.run.hint = Signal.LIKELY if assessment.verdict is Verdict.IDENTIFIED else Signal.UNSURE
        return Provisional(**asdict(assessment), id=self.id, after_s=due[-1])


def _details(order: Command, lab: Lab) -> RunDetails:
    """A measurement of which nothing is said is the worklist's next."""
    waiting = lab.store.worklist.entries(1)
    if order.action == "measure" and waiting and not (order.ticket or order.library):
        return waiting[0]
    details = order.ticket or RunDetails()
    details = replace(details, library=details.library or order.library)
    if order.action == "teach":
        details = replace(details, kind="training", expected=order.label)
    return checked(lab.catalogue(), [details], confirmed=order.confirm)[0]


def signal_for(result: Result) -> Signal:
    """Where a question was asked, the light answers that question."""
    answers = {"pass": Signal.IDENTIFIED, "fail": Signal.REJECTED, "inconclusive": Signal.AMBIGUOUS}
    return answers[result.outcome] if result.outcome else Signal(result.verdict)
