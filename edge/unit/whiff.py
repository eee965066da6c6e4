"""A guided test of a newly wired rig, with a whiff of alcohol."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from edge.arrays import Floats
from edge.config import Protocol
from edge.records import Setup
from edge.traces.checks import unsteadiness
from edge.traces.ghosting import ghosts
from edge.unit.diagnosis import Check, excused, volts_of
from hal import Air, Frame, HardwareError, Rig, Signal

_BASELINE_S, _REACTION_S, _STEP_S, _LONGEST_PURGE_S = 10.0, 60.0, 10.0, 180.0
_CLEARED = 1 / 3  # of the response may be left
_ON_TIME, _LATE = 0.99, 0.25  # this share of the frames, within this share of a period
_MISSED = "no sensor responded: check the heaters' supply, and give a stronger whiff"
_SILENT = (
    "no response: its input may be floating, its heater cold or its polarity wrong. "
    "A type with an alcohol filter does not respond"
)


class WhiffTest:
    def __init__(
        self, rig: Rig, setup: Setup, protocol: Protocol, tell: Callable[[str], None]
    ) -> None:
        self._rig, self._setup, self._protocol, self._tell = rig, setup, protocol, tell
        self._frames: list[Frame] = []

    def run(self, without: tuple[int, ...] = ()) -> Iterator[Check]:
        try:
            self._wash()
            baseline, reaction = self._whiff()
            clean, noise = np.nanmean(baseline, axis=0), np.nanstd(baseline, axis=0)
            rise = reaction - clean
            peak = np.nanpercentile(np.abs(rise), 90, axis=0)
            responds = peak > np.maximum(self._protocol.min_response * clean, 6 * noise)
            if responds.any():
                copies = ghosts(np.vstack([baseline, reaction]))
                checks = [
                    self._sensor(n, peak[n], responds[n], n in copies) for n in range(len(peak))
                ]
                yield from excused(checks, without)
                yield self._purge(clean, self._latest(), np.flatnonzero(responds))
            else:
                yield Check("whiff", False, _MISSED)
            yield self._timing()
        except HardwareError as error:
            yield Check("converters", False, str(error))
        finally:
            self._rig.sampler.stop()
            with suppress(HardwareError):  # then it has been reported above
                self._rig.flow.set(Air.STILL)
            self._rig.panel.show(Signal.READY)

    def _wash(self) -> None:
        protocol = self._protocol
        self._tell("Washing the chamber until the sensors are steady. Meanwhile:")
        if protocol.injection == "pump":
            self._tell("put a bottle with one drop of alcohol in it on the sample inlet")
        else:
            self._tell("fill the syringe with the air above some alcohol, and none of the liquid")
        self._enter(Air.CLEAN, Signal.BUSY)
        self._rig.sampler.start()
        until = self._rig.clock.now() + protocol.wash_max_s
        while self._rig.clock.now() < until:
            volts = self._record(2 * _STEP_S)
            time_s = np.array([frame.time_s for frame in self._frames[-len(volts) :]])
            if unsteadiness(time_s, volts, self._setup.circuit_v) <= protocol.steady_per_min:
                return

    def _whiff(self) -> tuple[Floats, Floats]:
        self._tell("Recording clean air")
        self._enter(Air.STILL, Signal.PREPARE)
        baseline = self._record(_BASELINE_S)
        if self._protocol.injection == "pump":
            self._tell("Drawing the sample")
            self._enter(Air.SAMPLE, Signal.BUSY)
            injection = self._record(self._protocol.pump_s)
        else:
            self._tell("Inject now")
            self._enter(Air.STILL, Signal.INJECT)
            injection = self._record(_STEP_S)
        self._enter(Air.STILL, Signal.BUSY)
        return baseline, np.vstack([injection, self._record(_REACTION_S)])

    def _sensor(self, channel: int, peak_v: float, responds: bool, is_ghost: bool) -> Check:
        name = f"response of {self._setup.sensor(channel)}"
        if is_ghost:
            source = channel or len(self._setup.sensors)
            return Check(name, False, f"a ghost of sensor {source}: check its wire")
        if not responds:
            return Check(name, False, _SILENT)
        return Check(name, True, f"{peak_v * 1000:.0f} mV, by itself")

    def _purge(self, clean: Floats, exposed: Floats, channels: np.ndarray) -> Check:
        self._tell("Purging")
        self._enter(Air.CLEAN, Signal.BUSY)
        before = np.abs(exposed - clean)[channels]
        for step in range(1, round(_LONGEST_PURGE_S / _STEP_S) + 1):
            self._record(_STEP_S)
            left = np.nanmedian(np.abs(self._latest() - clean)[channels] / np.maximum(before, 1e-6))
            if left < _CLEARED:
                return Check("purge", True, f"{1 - left:.0%} cleared in {step * _STEP_S:.0f} s")
        fix = "check that both pumps run the right way, the tubes, and that the air is clean"
        return Check("purge", False, f"{left:.0%} is left after {_LONGEST_PURGE_S:.0f} s: {fix}")

    def _timing(self) -> Check:
        """Against the ticks that were due, so a frame that was skipped or spoilt also counts."""
        time_s = np.array([frame.time_s for frame in self._frames])
        ticks = (time_s - time_s[0]) * self._setup.rate_hz
        whole = np.array([not frame.fault for frame in self._frames])
        on_time = np.sum(whole & (np.abs(ticks - ticks.round()) < _LATE))
        due = round(ticks[-1]) + 1
        detail = f"{on_time} of {due} frames were whole and on time"
        if on_time >= _ON_TIME * due:
            return Check("scan", True, detail)
        fix = "stop other programs, raise the I2C rate or ads1115.samples_per_s"
        return Check("scan", False, f"{detail}: {fix}, or lower protocol.rate_hz")

    def _enter(self, air: Air, signal: Signal) -> None:
        self._rig.flow.set(air)
        self._rig.panel.show(signal)

    def _record(self, seconds: float) -> Floats:
        frames = [self._rig.sampler.read() for _ in range(self._count(seconds))]
        self._frames += frames
        return volts_of(frames)

    def _latest(self) -> Floats:
        return np.asarray(np.nanmean(volts_of(self._frames[-self._count(1.0) :]), axis=0))

    def _count(self, seconds: float) -> int:
        return max(3, round(seconds * self._setup.rate_hz))
