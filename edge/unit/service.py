"""The unit's service. Button, command line, MQTT and page all give it the same commands."""

import gc
import logging
import queue
import time
from collections.abc import Callable

from msgspec.structs import replace

from edge import __version__
from edge.config import Config
from edge.errors import EnoseError
from edge.library import Analyst
from edge.library.controls import Controls
from edge.records import (
    Command,
    News,
    Phase,
    Reply,
    Setup,
    Status,
    command,
)
from edge.store import Store
from edge.store.database import StoreError
from edge.unit import disk, supervisor
from edge.unit.cycle import Run
from edge.unit.desk import attend_to
from edge.unit.instrument import Entered, Instrument
from edge.unit.job import INTERRUPTED, Job, Record, signal_for
from edge.unit.screen import Screen
from hal import Press, Rig, Signal

log = logging.getLogger(__name__)

_POLL_S, _LIVE_S, _BEAT_S, _CHECKPOINT_S = 0.1, 0.5, 0.5, 30.0
_LONGEST_VALIDITY_S = 600.0


class Service:
    def __init__(self, unit: str, config: Config, setup: Setup, rig: Rig, store: Store) -> None:
        self.listeners: list[Callable[[News], None]] = (
            [Screen(rig.display).tell] if rig.display else []
        )
        self._unit, self._config, self._setup = unit, config, setup
        self._rig, self._store = rig, store
        self._analyst, self._controls = Analyst(store, config), Controls(store, config)
        # SimpleQueue, because a signal handler may put into it.
        self._events: queue.SimpleQueue[Command | Press | Entered | Run | None] = (
            queue.SimpleQueue()
        )
        self._instrument = Instrument(rig, config, self._events.put)
        self.parts: dict[str, Callable[[], bool]] = {
            "sensors": lambda: self._instrument.cycle.has_read
        }
        self._state = Entered(Phase.WARMING)
        self._job: Job | None = None
        self._leaving = False
        self._steps = 0
        self._elsewhere: object = ("", 0, ())
        self._unsaved: list[Record] = []

    def submit(self, order: Command | Press) -> None:
        """Safe from any thread."""
        if order is Press.LONG and (job := self._job):
            job.abort("aborted")  # at once, even if this service is busy computing
        self._events.put(order)

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._events.put(None)

    def stop_when_idle(self) -> None:
        self._leaving = True

    def run(self) -> None:
        """Serve until stopped. The pumps are off and the last run is stored on any way out."""
        self._store.records.recover()
        self._controls.reflag()  # in case the power failed just then
        library = self._analyst.prepare(self._setup, teaching=True)
        log.info("%s has a library of %d", self._unit, len(library.samples))
        self._rig.panel.listen(self.submit)
        self._instrument.warm = supervisor.still_warm(self._store)
        gc.freeze()  # to walk all that start-up loaded would stall sampling for a whole frame
        self._instrument.start()
        try:
            self._serve()
        finally:
            if self._job:
                self._job.abort(INTERRUPTED)
            self._instrument.stop()
            if self._job:
                self._finish(self._job.run)
            if self._instrument.warm:
                supervisor.note_warm(self._store)
            self._enter(Entered(Phase.OFFLINE))

    def _serve(self) -> None:
        chores = {self._poll: _POLL_S, self._stream: _LIVE_S, self._checkpoint: _CHECKPOINT_S}
        chores[self._beat] = _BEAT_S
        due = {chore: time.monotonic() + period for chore, period in chores.items()}
        while self._instrument.is_alive():
            if self._leaving and not self._job:
                return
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
                        if event.phase is Phase.WASH and self._job:
                            self._analyst.prepare(self._setup, teaching=self._job.teaching)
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
        if order.action not in ("measure", "teach", "abort"):
            if changed := attend_to(order, self._store, self._config, self._analyst):
                self._announce(changed)
            reply = self._accept(order, changed.id if changed else None)
            self._enter(self._state)
            return reply
        if order.action == "abort":
            return self._abort(order)
        if remaining_s > _LONGEST_VALIDITY_S:  # to a clock stuck in the past, nothing has expired
            raise EnoseError(
                f"the command must expire within 600 s of the unit's {time.time():.0f}"
            )
        return self._start(order)

    def _accept(self, order: Command, result: str | None) -> Reply:
        reply = Reply(id=order.id, ok=True, result=result)
        self._store.commands.answer(self._unit, order, reply)
        return reply

    def _abort(self, order: Command) -> Reply:
        if not (job := self._job):
            raise EnoseError("nothing is being measured")
        job.abort("aborted")
        if self._state.phase is Phase.WARMING:  # it has not begun, so need not be waited for
            self._finish(job.run)
        return self._accept(order, job.id)

    def _start(self, order: Command) -> Reply:
        if self._job:
            raise EnoseError("the unit is busy with another measurement")
        if self._state.phase is Phase.FAULT:
            raise EnoseError(self._state.detail)
        disk.make_room(self._store, self._config.storage.min_free_mb)
        if order.action == "measure" and not order.ticket:
            order = replace(order, ticket=next(iter(self._store.worklist.first(1)), None))
        job = Job(order, self._unit, self._setup, self._analyst, self._controls)
        self._store.records.begin(*job.checkpoint())
        reply = self._accept(order, job.id)  # before any pump starts, so no crash lets it run twice
        self._job = job
        self._announce(order)
        self._instrument.orders.put(job.run)
        return reply

    def _finish(self, run: Run) -> None:
        if (job := self._job) and job.run is run:
            self._job = None
            self._unsaved.append(record := job.conclude())
            self._instrument.orders.put(signal_for(record[0]))
            self._save()

    def _save(self) -> None:
        """If the disk refuses, the results wait in memory for the next checkpoint."""
        saved = self._store.records.add(self._unsaved)
        self._unsaved.clear()
        if any(result.ticket.kind == "standard" for result in saved):
            self._controls.reflag()
        for result in saved:
            self._announce(result)
        self._enter(self._state)

    def _poll(self) -> None:
        for _, order in self._store.commands.waiting(self._unit):
            self._answer(order)

    def _stream(self) -> None:
        if job := self._job:
            remaining_s = self._instrument.cycle.phase_ends_at - self._rig.clock.now()
            self._announce(job.live(self._state.phase, remaining_s))
            if provisional := job.look():
                self._announce(provisional)

    def _beat(self) -> None:
        """The watchdog is fed only when both this thread and the hardware thread have advanced."""
        if self._steps != (steps := self._instrument.cycle.steps):
            self._steps = steps
            supervisor.beat(
                self._state.phase, [name for name, works in self.parts.items() if works()]
            )
        # Other processes change these.
        now = supervisor.update_outcome(), len(self._store.worklist), self._store.library.without()
        if self._elsewhere != now:
            self._elsewhere = now
            self._enter(self._state)

    def _checkpoint(self) -> None:
        if self._job:
            self._store.records.begin(*self._job.checkpoint())
        self._save()

    def _enter(self, state: Entered) -> None:
        self._state = state
        status = Status(
            state=state.phase,
            detail=state.detail,
            software=__version__,
            library_size=self._store.library.stamp()[0],
            next=next(iter(self._store.worklist.first(1)), None),
            queued=len(self._store.worklist),
            without=self._store.library.without(),
            update=supervisor.update_outcome(),
            drift=self._analyst.guarantee.in_doubt,
            backlog=len(self._store.outbox),
            disk_free_mb=disk.free_mb(self._store),
            time=round(time.time(), 1),
        )
        self._announce(status)
        self._store.fleet.report({self._unit: status})

    def _announce(self, news: News) -> None:
        for listener in self.listeners:
            listener(news)
