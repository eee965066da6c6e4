"""Check a rig's wiring by using it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edge.arrays import Bools, Floats
from edge.records import Setup
from edge.traces.checks import OPEN_V, SATURATED
from edge.traces.ghosting import read_before
from hal import Air, Frame, HardwareError, Rig, Signal

_LISTEN_S = 5.0
_NOISY = 0.02  # of the signal
_SAG = 0.01
_MOVED, _MOVED_V = 0.04, 0.005  # far more than a converter's load moves a sensor's signal
_FLOATING_V = (0.45, 0.65)  # where an open ADS1115 input rests
_SAME_NOISE, _OTHER_NOISE, _LEAST_FRAMES = 0.9, 0.6, 25


class Check(NamedTuple):
    check: str
    ok: bool
    detail: str


def examine(rig: Rig, setup: Setup, without: tuple[int, ...] = ()) -> Iterator[Check]:
    try:
        rig.flow.set(Air.STILL)
        rig.panel.show(Signal.READY)
        still = _listen(rig, setup, _LISTEN_S)
        yield _timing(still, setup)
        settled = volts_of(still[1:])  # the first frame may be on another range
        yield from excused(_sensors(settled, _undriven(rig, setup), setup), without)
        yield from _accessories(rig)
        # Before and after, so that sensors that are still warming up are not taken for a sag.
        before = _listen(rig, setup, 0.5)
        rig.flow.set(Air.CLEAN)
        pumping = _listen(rig, setup, 0.5)  # too short for the air itself to move the sensors
        rig.flow.set(Air.STILL)
        yield _supply(before + _listen(rig, setup, 0.5), pumping)
    except HardwareError as error:
        yield Check("converters", False, str(error))
    finally:
        rig.sampler.stop()
        with suppress(HardwareError):  # then it has been reported above
            rig.flow.set(Air.STILL)


def excused(checks: Iterable[Check], without: tuple[int, ...]) -> Iterator[Check]:
    """Takes one check for each sensor. Those that are left out need no fixing."""
    for number, found in enumerate(checks, 1):
        yield Check(found.check, True, f"left out; {found.detail}") if number in without else found


def volts_of(frames: list[Frame]) -> Floats:
    return np.array([frame.volts for frame in frames])


def _accessories(rig: Rig) -> Iterator[Check]:
    silent = "it does not answer: check its power, SDA and SCL"
    if rig.climate:
        weather = rig.climate.read()
        yield Check("SHT4x", bool(weather), "{} °C, {} %".format(*weather) if weather else silent)
    if rig.display:
        rig.display.show(["enose doctor"])
        rig.display.flush(until=np.inf)
        yield Check("display", rig.display.answers, "it answers" if rig.display.answers else silent)


def _listen(rig: Rig, setup: Setup, seconds: float) -> list[Frame]:
    rig.sampler.start()
    return [rig.sampler.read() for _ in range(max(6, round(seconds * setup.rate_hz)))]


def _timing(frames: list[Frame], setup: Setup) -> Check:
    if fault := next((frame.fault for frame in frames if frame.fault), None):
        return Check("converters", False, f"{fault}; shorten the I2C wires and check the pull-ups")
    rate_hz = (len(frames) - 1) / (frames[-1].time_s - frames[0].time_s)
    if rate_hz < 0.95 * setup.rate_hz:
        fix = "raise ads1115.samples_per_s, or lower protocol.rate_hz"
        return Check("converters", False, f"only {rate_hz:.1f} frames a second: {fix}")
    return Check("converters", True, f"{rate_hz:.1f} frames a second")


def _undriven(rig: Rig, setup: Setup) -> Bools:
    """A sensor reads the same however it is read. Drift is allowed for by reading around that."""
    before = volts_of(_listen(rig, setup, 0))[-1]
    otherwise = np.array(rig.sampler.cross_check())
    after = volts_of(_listen(rig, setup, 0))[-1]
    allowed = _MOVED * np.abs(before) + _MOVED_V + np.abs(after - before)
    return np.asarray(np.abs(otherwise - (before + after) / 2).max(axis=0) > allowed)


def _echoes(steps: Floats) -> Bools:
    """Inputs that have the very noise of the one before. A supply's noise would be in them all."""
    if len(steps) < _LEAST_FRAMES or steps.shape[1] < 4:
        return np.zeros(steps.shape[1], dtype=bool)
    steps = steps - steps.mean(axis=0)
    before = read_before(steps)
    others = steps.sum(axis=1, keepdims=True) - steps - before
    return (_likeness(steps, before) > _SAME_NOISE) & (_likeness(steps, others) < _OTHER_NOISE)


def _likeness(a: Floats, b: Floats) -> Floats:
    size = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0)
    return np.asarray((a * b).sum(axis=0) / np.maximum(size, 1e-18))


def _sensors(readings: Floats, undriven: Bools, setup: Setup) -> Iterator[Check]:
    # Differences of differences leave no drift.
    steps = np.diff(readings[np.isfinite(readings).all(axis=1)], n=2, axis=0)
    echoes, moves = _echoes(steps), np.asarray(steps.any(axis=0))
    for channel, volts in enumerate(readings.T):
        volts = volts[~np.isnan(volts)]
        level = float(volts.mean()) if len(volts) > 1 else 0.0
        if level <= OPEN_V:
            fix = ": open; check the sensor's socket, its heater and the circuit voltage"
        elif level >= SATURATED * setup.ceiling_v:
            fix = ": saturated; check for a short, or a missing or too large load resistor"
        elif np.diff(volts).std() > _NOISY * level + 0.002:
            fix = ": noisy; the input may be floating, so check its wire and the common ground"
        elif echoes[channel]:
            source = channel or len(setup.sensors)
            fix = f": ghosting sensor {source}; its input is open or joined to that one"
        elif undriven[channel]:
            fix = ": floating or ghosting; nothing drives it, so check its wire and load resistor"
        elif not moves[channel] and moves.any() and _FLOATING_V[0] < level < _FLOATING_V[1]:
            fix = ": floating; it stands still where an open input rests, so check its wire"
        else:
            fix = ""
        yield Check(setup.sensor(channel), not fix, f"{level:.3f} V{fix}")


def _supply(still: list[Frame], pumping: list[Frame]) -> Check:
    before, after = volts_of(still).mean(axis=0), volts_of(pumping).mean(axis=0)
    alive = (before > OPEN_V) & (after > OPEN_V)
    sag = 1 - float(np.median(after[alive] / before[alive])) if alive.any() else 0.0
    if sag > _SAG:
        return Check(
            "pumps", False, f"they pull the signals down by {sag:.1%}: give them their own supply"
        )
    return Check(
        "pumps", True, "switched on briefly, with no sag in the signals; you should have heard them"
    )
