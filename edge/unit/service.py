"""The unit's service. Button, command line, MQTT and page all give it the same commands."""

import logging
import queue
import time
from collections.abc import Callable
from dataclasses import dataclass

from edge import __version__
from edge.analyst import Analyst
from edge.config import Config
from edge.errors import EnoseError
from edge.provenance import stamp
from edge.records import (
    Assessment,
    Command,
    Live,
    News,
    Phase,
    Reply,
    Result,
    Setup,
    Status,
    Verdict,
    command,
    new_id,
)
from edge.store import Store
from edge.store.database import StoreError
from edge.unit import disk
from edge.unit.cycle import Run
from edge.unit.instrument import Entered, Instrument
from hal import Press, Rig, Signal

log = logging.getLogger(__name__)

_POLL_S, _LIVE_S, _HEARTBEAT_S = 0.1, 0.5, 30.0
_LONGEST_VALIDITY_S = 600.0
_INTERRUPTED = "interrupted: the unit lost power or was stopped"


@dataclass
class _Job:
    id: str
    command: Command
    run: Run
    streamed: int = 0


class Service:
    def __init__(self, unit: str, config: Config, setup: Setup, rig: Rig, store: Store) -> None:
        self.listeners: list[Callable[[News], None]] = []
        self._unit, self._config, self._setup = unit, config, setup
        self._rig, self._store = rig, store
        self._analyst = Analyst(store, config)
        # SimpleQueue, because a signal handler may put into it.
        self._events: queue.SimpleQueue[Command | Press | Entered | Run | None] = (
            queue.SimpleQueue()
        )
        self._instrument = Instrument(rig, config, self._events.put)
        self._state = Entered(Phase.WARMING)
        self._job: _Job | None = None
        self._unsaved: list[tuple[Result, bytes | None]] = []

    def submit(self, order: Command | Press) -> None:
        """Safe from any thread."""
        self._events.put(order)

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._events.put(None)

    def run(self) -> None:
        """Serve until stopped. The pumps are off and the last run is stored on any way out."""
        self._store.records.recover()
        log.info("%s has a library of %d", self._unit, len(self._analyst.library.samples))
        self._rig.panel.listen(self.submit)
        self._instrument.start()
        try:
            self._serve()
        finally:
            if self._job:
                self._job.run.failure = _INTERRUPTED
                self._job.run.abort.set()
            self._instrument.stop()
            if self._job:
                self._finish(self._job.run)
            self._enter(Entered(Phase.OFFLINE))

    def _serve(self) -> None:
        chores = {self._poll: _POLL_S, self._stream: _LIVE_S, self._heartbeat: _HEARTBEAT_S}
        due = {chore: time.monotonic() + period for chore, period in chores.items()}
        while self._instrument.is_alive():
            try:
                for chore, period in chores.items():
                    if time.monotonic() >= due[chore]:
                        due[chore] = time.monotonic() + period
                        chore()
                match event := self._events.get(timeout=_POLL_S):
                    case None:
                        return
                    case Entered():
                        self._enter(event)
                    case Run():
                        self._finish(event)
                    case Command():
                        self._answer(event)
                    case Press():
                        self._pressed(event)
            except queue.Empty:
                pass
            except StoreError as error:
                log.error("%s", error)
        raise EnoseError("the hardware thread failed")

    def _pressed(self, press: Press) -> None:
        try:
            self._obey(command("measure" if press is Press.SHORT else "abort"))
        except EnoseError as error:
            log.warning("press ignored: %s", error)
            if press is Press.SHORT and not self._job:
                self._instrument.orders.put(Signal.FAULT)

    def _answer(self, order: Command) -> None:
        reply = self._store.commands.reply(self._unit, order.id)
        if reply is None:
            try:
                reply = self._obey(order)
            except EnoseError as error:
                reply = Reply(id=order.id, ok=False, message=str(error))
                self._store.commands.answer(self._unit, order, reply)
        self._announce(reply)

    def _obey(self, order: Command) -> Reply:
        """Raises the reason for refusing."""
        remaining_s = order.expires - time.time()
        if remaining_s < 0:
            raise EnoseError(f"the command expired {-remaining_s:.0f} s ago by the unit's clock")
        if order.action == "label":
            if not (order.result and order.label):
                raise EnoseError("a label command needs a result and a label")
            result = self._store.records.find(order.result)
            self._announce(self._analyst.label(result, order.label, order.specimen))
            return self._accept(order, result.id)
        if order.action == "abort":
            return self._abort(order)
        if remaining_s > _LONGEST_VALIDITY_S:  # to a clock stuck in the past, nothing has expired
            raise EnoseError(
                f"the command must expire within 600 s of the unit's {time.time():.0f}"
            )
        return self._start(order)

    def _accept(self, order: Command, result: str) -> Reply:
        reply = Reply(id=order.id, ok=True, result=result)
        self._store.commands.answer(self._unit, order, reply)
        return reply

    def _abort(self, order: Command) -> Reply:
        if not (job := self._job):
            raise EnoseError("nothing is being measured")
        job.run.failure = "aborted"
        job.run.abort.set()
        if self._state.phase is Phase.WARMING:  # it has not begun, so need not be waited for
            self._finish(job.run)
        return self._accept(order, job.id)

    def _start(self, order: Command) -> Reply:
        if self._job:
            raise EnoseError("the unit is busy with another measurement")
        if self._state.phase is Phase.FAULT:
            raise EnoseError(self._state.detail)
        if order.action == "teach":
            self._analyst.admit(order.label or "", self._setup)
        disk.make_room(self._store, self._config.storage.min_free_mb)
        job = _Job(new_id(), order, Run())
        self._store.records.begin(self._result(job, self._invalid(_INTERRUPTED)))
        reply = self._accept(order, job.id)  # before any pump starts, so no crash lets it run twice
        self._job = job
        self._announce(order)
        self._instrument.orders.put(job.run)
        return reply

    def _finish(self, run: Run) -> None:
        job, trace = self._job, run.trace()
        if job is None or job.run is not run:
            return
        self._job = None
        if run.failure or trace is None:
            assessment = self._invalid(run.failure)
        else:
            assessment = self._analyst.assess(trace, self._setup)
        self._unsaved.append((self._result(job, assessment), trace.pack() if trace else None))
        self._instrument.orders.put(Signal(assessment.verdict))
        self._save()

    def _save(self) -> None:
        """If the disk refuses, the results wait in memory for the next heartbeat."""
        saved = self._store.records.add(self._unsaved)
        self._unsaved.clear()
        for result in saved:
            self._announce(result)
        self._enter(self._state)

    def _invalid(self, reason: str) -> Assessment:
        return self._analyst.library.declined(Verdict.INVALID, reason)

    def _result(self, job: _Job, assessment: Assessment) -> Result:
        taught = None
        if job.command.action == "teach" and assessment.verdict is not Verdict.INVALID:
            taught = self._analyst.admit(job.command.label or "", self._setup)
        specimen = job.command.specimen
        return stamp(assessment, job.id, self._unit, self._setup, taught=taught, specimen=specimen)

    def _poll(self) -> None:
        for _, order in self._store.commands.waiting(self._unit):
            self._answer(order)

    def _stream(self) -> None:
        if not (job := self._job):
            return
        frames = job.run.frames[job.streamed :]
        job.streamed += len(frames)
        frames = frames[:: 1 + len(frames) * len(self._setup.sensors) // 200]
        remaining_s = self._instrument.cycle.phase_ends_at - self._rig.clock.now()
        live = Live(
            id=job.id,
            phase=self._state.phase,
            remaining_s=round(max(0.0, remaining_s), 1),
            time_s=[round(frame.time_s - job.run.frames[0].time_s, 2) for frame in frames],
            volts=[[round(volts, 4) for volts in frame.volts] for frame in frames],
        )
        self._announce(live)

    def _heartbeat(self) -> None:
        if self._job and (trace := self._job.run.trace()):
            self._store.records.begin(
                self._result(self._job, self._invalid(_INTERRUPTED)), trace.pack()
            )
        self._save()

    def _enter(self, state: Entered) -> None:
        self._state = state
        status = Status(
            state=state.phase,
            detail=state.detail,
            software=__version__,
            library_size=len(self._analyst.library.samples),
            backlog=len(self._store.outbox),
            disk_free_mb=disk.free_mb(self._store),
            time=round(time.time(), 1),
        )
        self._announce(status)
        self._store.fleet.report({self._unit: status})

    def _announce(self, news: News) -> None:
        for listener in self.listeners:
            listener(news)
