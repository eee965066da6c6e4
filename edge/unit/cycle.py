"""One measurement, in the order of the paper's Figure 2. Runs on the hardware thread."""

import threading
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from edge.config import Config
from edge.records import Phase
from edge.traces import checks
from edge.traces.onset import onset_s
from edge.unit.run import Run
from edge.unit.wash import Wash
from hal import Air, Frame, Rig, Signal

_CUE_S = 5.0
_WARNING_S = 15.0  # from a press to the cue, at least
_STILL_CLEAN = 2.0  # minutes' worth of `steady_per_min`, by which a washed sensor may have moved


class Aborted(Exception):
    pass


class Cycle:
    def __init__(self, rig: Rig, config: Config, on_phase: Callable[[Phase], None]) -> None:
        self._rig, self._config, self._on_phase = rig, config, on_phase
        self.phase_ends_at = 0.0  # at the latest
        self.steps = 0  # grows for as long as the hardware thread is getting anywhere
        self.has_read = False
        self.wash: Wash | None = None  # the one that is running
        self.stop_washing = threading.Event()  # between runs
        self._owed_s = 0.0  # of a purge that a short run left to the wash
        self._last_wash: Wash | None = None
        self._is_washed = False

    @property
    def is_purging(self) -> bool:
        return bool((wash := self.wash) and wash.elapsed_s < self._owed_s)

    @property
    def wash_left_s(self) -> float | None:
        return wash.left_s(self._last_wash) if (wash := self.wash) else 0.0

    def warm_up(self, abort: threading.Event) -> None:
        protocol = self._config.protocol
        try:
            wash = self._begin_wash(protocol.warm_up_min_s, protocol.warm_up_max_s)
            self._enter(Phase.WARMING, protocol.warm_up_max_s, Air.CLEAN, Signal.WARMING)
            self._finish_wash(wash, abort)
        finally:
            self.rest()

    def measure(self, run: Run) -> None:
        try:
            self._get_clean(run)
            run.weather = self._rig.climate.read() if self._rig.climate else None
            self._is_washed = False
            self._take(run, run.config or self._config)
        finally:
            self.rest()

    def wash_after(self, run: Run) -> None:
        """Start the pumps, for `idle` to go on with. A short run's purge is part of this wash."""
        protocol = (run.config or self._config).protocol
        if protocol.adapts and not run.abort.is_set():
            self._owed_s, self.stop_washing = protocol.purge_s if run.stopped_s else 0.0, run.abort
            self._begin_wash(self._owed_s + protocol.wash_min_s, self._owed_s + protocol.wash_max_s)

    def idle(self) -> None:
        """One step between measurements."""
        if not (wash := self.wash):
            self.probe()
            return
        wash.add(self._read())
        if wash.is_done:
            self._finish_wash(wash, self.stop_washing)
        if wash.is_done or self.stop_washing.is_set():
            self.rest()

    def probe(self) -> Frame:
        """Read one frame, to notice a lost converter between measurements."""
        self.steps += 1
        try:
            self._rig.sampler.start()
            while (frame := self._rig.sampler.read()).fault:  # it raises if the fault lasts
                pass
            self.has_read = True
            return frame
        finally:
            self._rig.sampler.stop()

    def rest(self) -> None:
        self.wash = None
        try:
            self._rig.flow.set(Air.STILL)
        finally:
            self._rig.sampler.stop()

    def _get_clean(self, run: Run) -> None:
        """A wash that is under way counts, and a chamber that is still clean needs none."""
        protocol, clock = (run.config or self._config).protocol, self._rig.clock
        hold_s = max(0.0, _WARNING_S - protocol.baseline_s) if protocol.adapts else 0.0
        ready_at, wash = clock.now() + hold_s, self.wash
        if not wash:
            is_clean = protocol.adapts and self._is_still_clean()
            if is_clean and not hold_s:
                return
            limits = (hold_s, hold_s) if is_clean else (protocol.wash_min_s, protocol.wash_max_s)
            wash = self._begin_wash(*limits)
        self._enter(Phase.WASH, wash.ends_by - clock.now(), Air.CLEAN, Signal.BUSY)
        self._finish_wash(wash, run.abort)
        while clock.now() < ready_at:
            self._read(run.abort)

    def _is_still_clean(self) -> bool:
        if not (self._is_washed and self._last_wash):
            return False
        volts, config = np.array(self.probe().volts), self._config
        moved = checks.movement(self._last_wash.level(), volts, config.rig.circuit_v)
        return moved <= _STILL_CLEAN * config.protocol.steady_per_min

    def _begin_wash(self, min_s: float, max_s: float) -> Wash:
        self._rig.flow.set(Air.CLEAN)
        self._rig.sampler.start()
        self.wash = Wash(self._config, self._rig.clock.now(), min_s, max_s)
        return self.wash

    def _finish_wash(self, wash: Wash, abort: threading.Event) -> None:
        while not wash.is_done:
            wash.add(self._read(abort))
        self._is_washed = wash.is_steady and wash.elapsed_s >= self._config.protocol.wash_min_s
        self.wash = None
        if self._is_washed:
            self._last_wash = wash

    def _take(self, run: Run, config: Config) -> None:
        protocol, end_s = config.protocol, 0.0
        if protocol.injection == "pump":
            inject_s, inject_air, cue = protocol.pump_s, Air.SAMPLE, Signal.BUSY
        else:
            inject_s, inject_air, cue = min(_CUE_S, protocol.reaction_s), Air.STILL, Signal.INJECT
        for phase, seconds, air, signal in (
            (Phase.BASELINE, protocol.baseline_s, Air.STILL, Signal.PREPARE),
            (Phase.INJECT, inject_s, inject_air, cue),
            (Phase.REACTION, protocol.reaction_s - inject_s, Air.STILL, Signal.BUSY),
            (Phase.PURGE, protocol.purge_s, Air.CLEAN, Signal.BUSY),
        ):
            if phase is Phase.PURGE and not run.stopped_s:
                late_s = min(_lateness_s(run, config), seconds)
                self._record(run, end_s := end_s + late_s)
                seconds -= late_s
            if seconds and not run.stopped_s:
                end_s += seconds
                self._enter(phase, seconds, air, signal)
                self._record(run, end_s, hints=phase in (Phase.REACTION, Phase.PURGE))

    def _enter(self, phase: Phase, seconds: float, air: Air, signal: Signal) -> None:
        self._rig.flow.set(air)
        self._rig.panel.show(signal)
        self.phase_ends_at = self._rig.clock.now() + seconds
        self._on_phase(phase)

    def _record(self, run: Run, end_s: float, *, hints: bool = False) -> None:
        frames = run.frames
        if not frames:
            self._rig.sampler.start()
            frames.append(self._read(run.abort))
        last_frame_at = frames[0].time_s + end_s - 1.5 / self._config.protocol.rate_hz
        shown = None
        while frames[-1].time_s < last_frame_at:
            frames.append(self._read(run.abort))
            if run.looks and (sure := run.looks.passing(run.elapsed_s, self._rig.clock.patience_s)):
                del frames[sure.rows :]  # so that the record gives exactly the answer that was sure
                run.stopped_s = sure.look_s
                return
            if hints and run.hint and run.hint is not shown:
                self._rig.panel.show(shown := run.hint)

    def _read(self, abort: threading.Event | None = None) -> Frame:
        if abort and abort.is_set():
            raise Aborted
        self.steps += 1
        frame = self._rig.sampler.read()
        if self._rig.display:
            self._rig.display.flush(until=frame.time_s + 0.9 / self._config.protocol.rate_hz)
        return frame


def _lateness_s(run: Run, config: Config) -> float:
    """A late sample gets its whole reaction, and the recorded purge is that much shorter."""
    setup, trace = replace(config.setup(), without=run.without), run.trace()
    if not (config.method.traits.timed and config.protocol.adapts) or setup.injection == "pump":
        return 0.0
    if not trace or checks.unusable(trace, setup):  # the checks will say why
        return 0.0
    return min(max(onset_s(trace, setup) - setup.baseline_s, 0.0), setup.allowance_s)
