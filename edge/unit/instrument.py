"""The one thread that touches the hardware. It never waits for disk, network or compiler."""

import math
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from edge.config import Config
from edge.records import Phase
from edge.unit.cycle import Aborted, Cycle
from edge.unit.run import Run
from hal import Air, HardwareError, Rig, Signal

WASHING = "washing for the next sample"
_PROBE_EVERY_S = 1.0
_LONGEST_RETRY_S = 10.0


class Entered(NamedTuple):
    phase: Phase
    detail: str = ""


class Instrument(threading.Thread):
    """Takes runs to measure and signals to show. Reports each phase, and each run as it ends."""

    def __init__(self, rig: Rig, config: Config, report: Callable[[Entered | Run], None]) -> None:
        super().__init__(name="instrument", daemon=True)
        self.orders: queue.SimpleQueue[Run | Signal | None] = queue.SimpleQueue()
        self.cycle = Cycle(rig, config, lambda phase: report(Entered(phase)))
        self._rig, self._report = rig, report
        self._stopping = threading.Event()
        self._retry_s = 0.0
        self.warm = False

    def stop(self) -> None:
        """The caller aborts any run first."""
        self._stopping.set()
        self.orders.put(None)
        if self.is_alive():
            self.join(timeout=10)

    def run(self) -> None:
        self._rig.clock.favour_this_thread()
        while not self._stopping.wait(self._retry_s):
            try:
                self._operate()
            except Aborted:
                return
            except HardwareError as error:
                self._retry_s = min(2 * self._retry_s + 0.25, _LONGEST_RETRY_S)
                self.warm = self.cycle.has_read = False  # it may be the power that failed
                self.cycle.steps += 1
                self._rig.panel.show(Signal.FAULT)
                self._report(Entered(Phase.FAULT, str(error)))
                self._refuse_orders(str(error))
                self._refresh_display()

    def _operate(self) -> None:
        self._rig.flow.set(Air.STILL)
        self.cycle.probe()  # no pump starts until the sensors can be read
        if not self.warm:
            self.cycle.warm_up(self._stopping)
            self.warm = True
        self._retry_s = 0.0
        self._rig.panel.show(Signal.READY)
        self._report(Entered(Phase.READY))
        try:
            while not self._stopping.is_set():
                self._attend()
        finally:
            self.cycle.rest()

    def _attend(self) -> None:
        if not (is_washing := bool(self.cycle.wash)):
            self._refresh_display()
        try:
            order = self.orders.get(timeout=0 if is_washing else _PROBE_EVERY_S)
        except queue.Empty:
            self.cycle.idle()
            if is_washing and not self.cycle.wash:
                self._report(Entered(Phase.READY))
            return
        if isinstance(order, Signal):
            self._rig.panel.show(order)
        elif order:
            self._measure(order)

    def _measure(self, run: Run) -> None:
        try:
            if run.abort.is_set():
                self.cycle.rest()
            else:
                self.cycle.measure(run)
        except Aborted:
            pass  # whoever aborted it has said why
        except HardwareError as error:
            run.failure = str(error)
            self._report(run)
            raise
        try:
            self.cycle.wash_after(run)
            self._report(Entered(Phase.READY, WASHING if self.cycle.wash else ""))
        finally:
            self._report(run)

    def _refresh_display(self) -> None:
        if self._rig.display:
            self._rig.display.flush(until=math.inf)

    def _refuse_orders(self, reason: str) -> None:
        """A run that waited out a fault would start with nobody there."""
        with suppress(queue.Empty):
            while True:
                if isinstance(order := self.orders.get_nowait(), Run):
                    order.failure = reason
                    self._report(order)
