"""The unit's service: one loop between the hardware thread, the lab and whoever listens."""

import gc
import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from edge.conformal.paper import load_kernels
from edge.errors import EnoseError, NotYet, Question
from edge.lab.lab import Lab, reply_to
from edge.records import RUN_ACTIONS, Command, News, Phase, Provisional, Reply, command
from edge.store.database import DAMAGE, StoreError
from edge.unit import disk, status, supervisor
from edge.unit.instrument import Entered, Instrument
from edge.unit.job import INTERRUPTED, Job, signal_for
from edge.unit.keeper import Keeper
from edge.unit.run import Run
from edge.unit.screen import Screen
from hal import Press, Rig, Signal

log = logging.getLogger(__name__)

_POLL_S, _LIVE_S, _BEAT_S, _RETRY_S, _CHECKPOINT_S = 0.1, 0.5, 0.5, 1.0, 30.0
_LONGEST_VALIDITY_S = 600.0
_REAL_RIG = "a service is running the real rig here: to simulate, set ENOSE_HOME to another folder"


class Service:
    def __init__(self, lab: Lab, rig: Rig, *, simulated: bool) -> None:
        self.listeners: list[Callable[[News], None]] = (
            [Screen(rig.display).tell] if rig.display else []
        )
        self.job: Job | None = None
        self.started, self.stopped = threading.Event(), threading.Event()
        self._lab, self._store, self._unit = lab, lab.store, lab.home.unit
        self._rig, self._simulated, self._keeper = rig, simulated, Keeper(lab)
        # SimpleQueue, because a signal handler may put into it.
        self._events: queue.SimpleQueue[Command | Press | Entered | Provisional | Run | None] = (
            queue.SimpleQueue()
        )
        self._instrument = Instrument(rig, lab.home.config, self._events.put)
        self._cycle = self._instrument.cycle
        self.parts: dict[str, Callable[[], bool]] = {"sensors": lambda: self._cycle.has_read}
        self._state = Entered(Phase.WARMING)
        self._leaving = False
        self._steps = 0
        self._stamp: object = None

    @property
    def phase(self) -> Phase:
        return self._state.phase

    def submit(self, order: Command | Press) -> None:
        """Safe from any thread."""
        if order is Press.LONG and (job := self.job):
            job.abort("aborted")  # at once, even if this service is busy computing
        self._events.put(order)

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._events.put(None)

    def stop_when_idle(self) -> None:
        self._leaving = True

    def run(self) -> None:
        """Serve until stopped. The pumps are off and the last run is stored on any way out."""
        try:
            self._start_up()
            self._serve()
        finally:
            try:
                self._shut_down()
            finally:
                self.stopped.set()

    def _start_up(self) -> None:
        try:
            self._catch_up()
        except DAMAGE:
            self._lab.home.mend()
            self._catch_up()
        self._rig.panel.listen(self.submit)
        self._instrument.warm = supervisor.still_warm(self._store)
        gc.freeze()  # to walk all that start-up loaded would stall sampling for a whole frame
        self._instrument.start()
        self.started.set()

    def _catch_up(self) -> None:
        list(self._keeper.save())  # what a power cut left
        with suppress(StoreError):
            self._lab.register.refresh()
        if any(library.method.traits.incremental for library in self._lab.catalogue().all()):
            load_kernels()
        library = self._lab.library()
        setup = library.config.setup(simulated=self._simulated)
        with self._lab.judging:
            self._lab.assessor(library).prepare(setup, teaching=True)
        log.info("%s has a library of %d", self._unit, len(library.members))

    def _shut_down(self) -> None:
        if self.job:
            self.job.abort(INTERRUPTED)
        self._instrument.stop()
        if self.job:
            self._finish(self.job.run)
        self._save()
        self._enter(Entered(Phase.OFFLINE))
        if self._instrument.warm:
            supervisor.note_warm(self._store)

    def _serve(self) -> None:
        chores = {self._poll: _POLL_S, self._stream: _LIVE_S, self._beat: _BEAT_S}
        chores |= {self._mend: _RETRY_S, self._save: _RETRY_S, self._checkpoint: _CHECKPOINT_S}
        due = {chore: time.monotonic() + period for chore, period in chores.items()}
        while self._instrument.is_alive():
            if self._leaving and not (self.job or self._keeper.waiting or self._cycle.is_purging):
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
                    case Provisional() if self.job and self.job.id == event.id:
                        self._announce(event)
                    case Run():
                        self._finish(event)
                    case Command():
                        self._answer(event)
                    case Press():
                        self._pressed(event)
            except queue.Empty:
                pass
            except DAMAGE:
                self._store.db.is_damaged = True
            except EnoseError as error:
                log.error("%s", error)
        raise EnoseError("the hardware thread failed")

    def _pressed(self, press: Press) -> None:
        try:
            self._obey(command("measure" if press is Press.SHORT else "abort"))
        except EnoseError as error:
            log.warning("press ignored: %s", error)
            if press is Press.SHORT and not self.job:
                self._instrument.orders.put(Signal.FAULT)

    def _answer(self, order: Command) -> None:
        reply = None
        try:
            reply = self._store.commands.reply(order.id) or self._obey(order)
        except (NotYet, StoreError) as error:  # no answer to keep: the same command may yet work
            later = order.action not in RUN_ACTIONS
            reply = Reply(id=order.id, ok=False, message=str(error), later=later)
        except EnoseError as error:
            reply = Reply(
                id=order.id, ok=False, message=str(error), question=isinstance(error, Question)
            )
            self._store.commands.answer(self._unit, order, reply)
        finally:
            if reply:
                self._announce(reply)

    def _obey(self, order: Command) -> Reply:
        """Raises the reason for refusing."""
        remaining_s = order.expires - time.time()
        if remaining_s < 0:
            raise EnoseError(f"the command expired {-remaining_s:.0f} s ago by the unit's clock")
        if order.action not in RUN_ACTIONS:
            receipt = self._lab.perform(order)
            if receipt.results and receipt.results[0].revision:
                self._announce(receipt.results[0])
            self._enter(self._state)
            return reply_to(order, receipt)
        if order.action == "abort":
            return self._abort(order)
        if remaining_s > _LONGEST_VALIDITY_S:  # to a clock stuck in the past, nothing has expired
            raise EnoseError(
                f"the command must expire within 600 s of the unit's {time.time():.0f}"
            )
        return self._start(order)

    def _accept(self, order: Command, job: Job | None, message: str) -> Reply:
        reply = Reply(id=order.id, ok=True, message=message, result=job.id if job else None)
        self._store.commands.answer(self._unit, order, reply)
        return reply

    def _abort(self, order: Command) -> Reply:
        if not (job := self.job):
            if not self._cycle.wash or self.phase is not Phase.READY:
                raise EnoseError("nothing is being measured")
            self._cycle.stop_washing.set()
            return self._accept(order, None, "stopped washing")
        job.abort("aborted")
        if self.phase is Phase.WARMING:  # it has not begun, so need not be waited for
            self._finish(job.run)
        return self._accept(order, job, f"aborted {job.id[:8]}")

    def _start(self, order: Command) -> Reply:
        if order.simulated and not self._simulated:
            raise EnoseError(_REAL_RIG)
        if self.job:
            raise EnoseError("the unit is busy with another measurement")
        if self.phase is Phase.FAULT:
            raise EnoseError(self._state.detail)
        self._save()
        if self._keeper.trouble:  # or the worklist would give the same run again
            raise EnoseError(self._keeper.trouble)
        disk.make_room(self._store, self._lab.home.config.storage.min_free_mb)
        disk.hold_reserve(self._lab.home.path)
        with self._store.db.write():  # before any pump starts, so that no crash lets it run twice
            job = Job(order, self._lab, self._events.put, simulated=self._simulated)
            self._store.running.keep(job.measurement())
            reply = self._accept(order, job, f"measuring {job.details}")
        self.job = job
        self._announce(replace(order, ticket=job.details))
        job.lookout.start()
        self._instrument.orders.put(job.run)
        self._enter(self._state)
        return reply

    def _finish(self, run: Run) -> None:
        if (job := self.job) and job.run is run:
            self.job = None
            job.lookout.looks.end()
            self._keeper.waiting.append(job.measurement(ended=True))
            self._save()

    def _save(self) -> None:
        if not self._keeper.waiting:
            return
        for result in self._keeper.save():
            self._instrument.orders.put(signal_for(result))
            self._announce(result)
        if self._keeper.trouble:
            self._instrument.orders.put(Signal.FAULT)
        self._enter(self._state)

    def _mend(self) -> None:
        if self._store.db.is_damaged:
            self._store.db.is_damaged = False
            try:
                self._lab.home.mend()
            except (OSError, sqlite3.Error) as error:
                log.error("the store is damaged, and could not be mended: %s", error)
            self._enter(self._state)

    def _poll(self) -> None:
        for _, order in self._store.commands.waiting(self._unit):
            self._answer(order)

    def _stream(self) -> None:
        if job := self.job:
            remaining_s = self._cycle.phase_ends_at - self._rig.clock.now()
            self._announce(job.live(self.phase, remaining_s, self._cycle.wash_left_s))

    def _beat(self) -> None:
        """The watchdog is fed only when both this thread and the hardware thread have advanced."""
        if self._steps != (steps := self._cycle.steps):
            self._steps = steps
            supervisor.beat(self.phase, [name for name, works in self.parts.items() if works()])
        if self._stamp != status.stamp_of(self._lab):
            self._lab.register.refresh()
            self._enter(self._state)

    def _checkpoint(self) -> None:
        if self.job:
            self._store.running.keep(self.job.measurement())

    def _enter(self, state: Entered) -> None:
        self._state, self._stamp = state, status.stamp_of(self._lab)
        now = status.status_of(
            self._lab, state, self.job, simulated=self._simulated, trouble=self._keeper.trouble
        )
        self._announce(now)
        with suppress(StoreError):  # only other processes read it, and the next one replaces it
            self._store.fleet.report({self._unit: now})

    def _announce(self, news: News) -> None:
        for listener in tuple(self.listeners):
            listener(news)
