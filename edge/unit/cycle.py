"""One measurement, in the order of the paper's Figure 2. Runs on the hardware thread."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from edge.config import Config
from edge.records import Phase
from edge.traces import Trace, checks
from edge.traces.onset import onset_s
from hal import Air, Frame, Rig, Signal, Weather

_CUE_S = 5.0
_STEADY_WINDOW_S = 20.0


class Aborted(Exception):
    pass


@dataclass
class Run:
    """A measurement's progress. The hardware thread only appends, so others may read it."""

    frames: list[Frame] = field(default_factory=list)
    abort: threading.Event = field(default_factory=threading.Event)
    config: Config | None = None  # its library's, in place of the unit's own
    without: tuple[int, ...] = ()  # sensors that are not to be believed
    failure: str = ""
    weather: Weather | None = None
    hint: Signal | None = None  # a provisional verdict, for the hardware thread to show

    def trace(self) -> Trace | None:
        frames = self.frames[:]
        if not frames:
            return None
        time_s = np.array([frame.time_s for frame in frames])
        return Trace(np.round(time_s - time_s[0], 4), np.array([frame.volts for frame in frames]))


class Cycle:
    def __init__(self, rig: Rig, config: Config, on_phase: Callable[[Phase], None]) -> None:
        self._rig, self._config, self._on_phase = rig, config, on_phase
        self.phase_ends_at = 0.0  # at the latest
        self.steps = 0  # grows for as long as the hardware thread is getting anywhere
        self.has_read = False

    def warm_up(self, abort: threading.Event) -> None:
        protocol = self._config.protocol
        try:
            self._enter(Phase.WARMING, protocol.warm_up_max_s, Air.CLEAN, Signal.WARMING)
            self._settle(protocol.warm_up_min_s, protocol.warm_up_max_s, abort)
        finally:
            self._rest()

    def measure(self, run: Run) -> None:
        config = run.config or self._config
        protocol = config.protocol
        if protocol.injection == "pump":
            inject_s, inject_air, cue = protocol.pump_s, Air.SAMPLE, Signal.BUSY
        else:
            inject_s, inject_air, cue = min(_CUE_S, protocol.reaction_s), Air.STILL, Signal.INJECT
        try:
            self._enter(Phase.WASH, protocol.wash_max_s, Air.CLEAN, Signal.BUSY)
            self._settle(protocol.wash_min_s, protocol.wash_max_s, run.abort)
            run.weather = self._rig.climate.read() if self._rig.climate else None
            end_s = 0.0
            for phase, seconds, air, signal in (
                (Phase.BASELINE, protocol.baseline_s, Air.STILL, Signal.PREPARE),
                (Phase.INJECT, inject_s, inject_air, cue),
                (Phase.REACTION, protocol.reaction_s - inject_s, Air.STILL, Signal.BUSY),
                (Phase.PURGE, protocol.purge_s, Air.CLEAN, Signal.BUSY),
            ):
                if phase is Phase.PURGE:
                    late_s = min(_lateness_s(run, config), seconds)
                    self._record(run, end_s := end_s + late_s)
                    seconds -= late_s
                if seconds:
                    end_s += seconds
                    self._enter(phase, seconds, air, signal)
                    self._record(run, end_s)
        finally:
            self._rest()

    def probe(self) -> None:
        """Read one frame, to notice a lost converter between measurements."""
        self.steps += 1
        try:
            self._rig.sampler.start()
            while self._rig.sampler.read().fault:  # it raises if the fault lasts
                pass
            self.has_read = True
        finally:
            self._rig.sampler.stop()

    def _enter(self, phase: Phase, seconds: float, air: Air, signal: Signal) -> None:
        self._rig.flow.set(air)
        self._rig.panel.show(signal)
        self.phase_ends_at = self._rig.clock.now() + seconds
        self._on_phase(phase)

    def _settle(self, min_s: float, max_s: float, abort: threading.Event) -> None:
        """Wait until the baseline is steady, within limits. After `max_s` the checks decide."""
        protocol = self._config.protocol
        size = max(3, round(min(_STEADY_WINDOW_S, min_s or 5) * protocol.rate_hz))
        window: deque[Frame] = deque(maxlen=size)
        self._rig.sampler.start()
        began, look_at_s = self._rig.clock.now(), min_s
        while self._rig.clock.now() - began < max_s:
            window.append(self._read(abort))
            if window[-1].time_s - began >= look_at_s and len(window) == size:
                look_at_s += 2
                time_s, volts, _ = map(np.array, zip(*window, strict=True))
                if checks.is_steady(
                    time_s, volts, self._config.rig.circuit_v, protocol.steady_per_min
                ):
                    return

    def _record(self, run: Run, end_s: float) -> None:
        frames = run.frames
        if not frames:
            self._rig.sampler.start()
            frames.append(self._read(run.abort))
        last_frame_at = frames[0].time_s + end_s - 1.5 / self._config.protocol.rate_hz
        shown = None
        while frames[-1].time_s < last_frame_at:
            frames.append(self._read(run.abort))
            if run.hint and run.hint is not shown:
                self._rig.panel.show(shown := run.hint)

    def _read(self, abort: threading.Event) -> Frame:
        if abort.is_set():
            raise Aborted
        self.steps += 1
        frame = self._rig.sampler.read()
        if self._rig.display:
            self._rig.display.flush(until=frame.time_s + 0.9 / self._config.protocol.rate_hz)
        return frame

    def _rest(self) -> None:
        try:
            self._rig.flow.set(Air.STILL)
        finally:
            self._rig.sampler.stop()


def _lateness_s(run: Run, config: Config) -> float:
    """A late sample gets its whole reaction, and the recorded purge is that much shorter."""
    setup, trace = replace(config.setup(), without=run.without), run.trace()
    if not (config.method.traits.timed and config.protocol.adapts) or setup.injection == "pump":
        return 0.0
    if not trace or checks.unusable(trace, setup):  # the checks will say why
        return 0.0
    return min(max(onset_s(trace, setup) - setup.baseline_s, 0.0), setup.allowance_s)
