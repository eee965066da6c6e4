"""Check a rig's wiring by using it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from edge.records import Setup
from edge.traces.checks import OPEN_V, SATURATED
from hal import Air, Frame, HardwareError, Rig, Signal

_LISTEN_S = 3.0
_NOISY = 0.02  # of the signal
_SAG = 0.01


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
        for number, found in enumerate(_sensors(still, setup), 1):
            yield (
                Check(found.check, True, f"left out; {found.detail}")
                if number in without
                else found
            )
        yield from _accessories(rig)
        rig.flow.set(Air.CLEAN)
        pumping = _listen(rig, setup, 0.5)  # too short for the air itself to move the sensors
        rig.flow.set(Air.STILL)
        # Before and after, so that sensors that are still warming up are not taken for a sag.
        yield _supply(still[-len(pumping) :] + _listen(rig, setup, 0.5), pumping)
    except HardwareError as error:
        yield Check("converters", False, str(error))
    finally:
        rig.sampler.stop()
        with suppress(HardwareError):  # then it has been reported above
            rig.flow.set(Air.STILL)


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


def _sensors(frames: list[Frame], setup: Setup) -> Iterator[Check]:
    for channel, volts in enumerate(np.array([frame.volts for frame in frames]).T):
        volts = volts[~np.isnan(volts)]
        level = float(volts.mean()) if len(volts) > 1 else 0.0
        if level <= OPEN_V:
            fix = ": open; check the sensor's socket, its heater and the circuit voltage"
        elif level >= SATURATED * setup.ceiling_v:
            fix = ": saturated; check for a short, or a missing or too large load resistor"
        elif np.diff(volts).std() > _NOISY * level + 0.002:
            fix = ": noisy; the input may be floating, so check its wire and the common ground"
        else:
            fix = ""
        yield Check(setup.sensor(channel), not fix, f"{level:.3f} V{fix}")


def _supply(still: list[Frame], pumping: list[Frame]) -> Check:
    before, after = (
        np.array([frame.volts for frame in frames]).mean(axis=0) for frames in (still, pumping)
    )
    alive = (before > OPEN_V) & (after > OPEN_V)
    sag = 1 - float(np.median(after[alive] / before[alive])) if alive.any() else 0.0
    if sag > _SAG:
        return Check(
            "pumps", False, f"they pull the signals down by {sag:.1%}: give them their own supply"
        )
    return Check(
        "pumps", True, "switched on briefly, with no sag in the signals; you should have heard them"
    )
