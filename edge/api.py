"""The Lab for Python programs, which runs the rig itself if no service does."""

from contextlib import ExitStack

from msgspec.structs import replace

from edge.hosting import Hardware, working_lab
from edge.lab import lab
from edge.lab.mailbox import OnPhase
from edge.records import Command, Result


class Lab(lab.Lab):
    """Use it in a `with` block to keep the rig warm from one measurement to the next."""

    _rig: ExitStack | None = None

    def __enter__(self) -> "Lab":
        self._rig = ExitStack()
        return self

    def __exit__(self, *_: object) -> None:
        if self._rig:
            self._rig.close()
        super().__exit__()

    def _run(self, order: Command, on_phase: OnPhase) -> Result:
        sim = self.home.config.sim
        with ExitStack() as once:
            if not self._own().home.service_is_running():
                stack = self._rig or once
                stack.callback(setattr, self, "service", self.service)
                working = stack.enter_context(
                    working_lab(self.home, Hardware(sim.enabled, sim.speed))
                )
                self.service = working.service
            return super()._run(replace(order, simulated=sim.enabled), on_phase)
