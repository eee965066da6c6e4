"""One measurement as the service sees it: from an accepted command until the rig has finished."""

from collections.abc import Callable

from msgspec.structs import replace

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
from edge.unit.lookout import Lookout
from edge.unit.run import Run
from hal import Signal

INTERRUPTED = "interrupted: the unit lost power or was stopped"
_SOON_S = 10.0
_LIVE_READINGS = 200  # in one message


class Job:
    def __init__(
        self, order: Command, lab: Lab, tell: Callable[[Provisional], None], *, simulated: bool
    ) -> None:
        self.id, self._unit = new_id(), lab.home.unit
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
        self.lookout = Lookout(lab, self.id, self.details, self.setup, self.run, tell)
        self._streamed = 0

    def abort(self, reason: str) -> None:
        self.run.failure = reason
        self.run.abort.set()
        self.lookout.looks.end()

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
        setup = replace(self.setup, stopped_s=self.run.stopped_s)
        finished = ended and not self.run.failure
        if finished:
            said["answered_after_s"] = _seconds(self.run.elapsed_s - setup.baseline_s)
        draft = stamp(invalid, self.id, self._unit, setup, **said)
        return Measurement(draft, trace.pack() if trace else None, finished)

    def live(self, phase: Phase, remaining_s: float, wash_left_s: float | None) -> Live:
        frames = self.run.frames[self._streamed :]
        self._streamed += len(frames)
        frames = frames[:: 1 + len(frames) * len(self.setup.sensors) // _LIVE_READINGS]
        live = Live(
            id=self.id,
            phase=phase,
            remaining_s=_seconds(remaining_s),
            time_s=[round(frame.time_s - self.run.frames[0].time_s, 2) for frame in frames],
            volts=[[round(volts, 4) for volts in frame.volts] for frame in frames],
        )
        if phase in (Phase.WARMING, Phase.READY, Phase.FAULT):  # it has not begun
            return live
        live = self._forecast(live, wash_left_s if phase is Phase.WASH else 0.0)
        is_near = live.answer_in_s is not None and live.answer_in_s <= _SOON_S
        self.run.hint = Signal.SOON if is_near else self.lookout.hint
        return live

    def _forecast(self, live: Live, wash_s: float | None) -> Live:
        """The answer is expected when half of the library's like runs would have had theirs."""
        setup, rule, onset_s = self.setup, self.lookout.rule, self.lookout.onset_s
        most_wash_s = live.remaining_s if live.phase is Phase.WASH else 0.0
        elapsed_s = self.run.elapsed_s
        live = replace(live, answer_within_s=_seconds(most_wash_s + setup.duration_s - elapsed_s))
        if wash_s is None:
            return live
        look_s = rule and rule.likely_end_s(self.lookout.looked_s)
        end_s = onset_s + look_s if look_s else setup.duration_s
        is_before = live.phase in (Phase.WASH, Phase.BASELINE)
        return replace(
            live,
            inject_in_s=_seconds(wash_s + setup.baseline_s - elapsed_s) if is_before else None,
            answer_in_s=_seconds(wash_s + end_s - elapsed_s),
        )


def _seconds(seconds: float) -> float:
    return round(min(max(0.0, seconds), 86_400), 1)


def _details(order: Command, lab: Lab) -> RunDetails:
    """A measurement of which nothing is said is the worklist's next."""
    waiting = lab.store.worklist.entries(1)
    if order.action == "measure" and waiting and not (order.ticket or order.library):
        return waiting[0]
    details = order.ticket or RunDetails()
    details = replace(details, library=details.library or order.library)
    if order.action == "teach":
        details = replace(details, kind="training", expected=order.label)
        if order.amount is not None:
            details = replace(details, amount=order.amount, amount_unit=order.amount_unit)
    return checked(lab.catalogue(), [details], confirmed=order.confirm)[0]


def signal_for(result: Result) -> Signal:
    """Where a question was asked, the light answers that question."""
    answers = {"pass": Signal.IDENTIFIED, "fail": Signal.REJECTED, "inconclusive": Signal.AMBIGUOUS}
    return answers[result.outcome] if result.outcome else Signal(result.verdict)
