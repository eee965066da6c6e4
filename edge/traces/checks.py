"""Is this trace a sound measurement? A broken sensor must never read as a strange odour."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.arrays import Bools, Floats
from edge.records import Setup
from edge.traces import Trace, block_means, clean_s, is_difference
from edge.traces.ghosting import ghosting
from edge.traces.onset import onset_s

OPEN_V = 0.002
SATURATED = 0.99  # of the ceiling
_GAP_S, _GAP_PERIODS, _LOST_SHARE = 0.5, 2.5, 0.05
_UNSTEADY, _UNSTEADY_SHARE = 0.03, 0.2  # of R0, and of the sensor's own response
_WANDERING = 0.2  # of R0
_CLIPPED_S, _CLIPPED_ROWS, _BAND = 2.0, 8, 10  # the band is in steps of the converter
_RISE_S = 5.0  # for a response to show
_NAMED = 4


class _Fault(NamedTuple):
    guilty: Bools  # for each sensor in use
    cause: str


def problem(
    trace: Trace, setup: Setup, min_response: float = 0.02, *, blank: bool = False
) -> str | None:
    """The first thing wrong with the trace, naming the sensor and the cause."""
    if (found := unusable(trace, setup)) or not setup.checked:
        return found
    found = next(_gaps(trace.used(setup), setup), None) or _blame(setup, *_railed(trace, setup))
    return found if found or blank else next(_implausible(trace, setup, min_response), None)


def unusable(trace: Trace, setup: Setup) -> str | None:
    """Only those problems that leave nothing to compute features from."""
    if _too_short(trace, setup):
        return f"the recording must go on after its baseline of {setup.baseline_s:g} s"
    return _blame(setup, *_silent(trace, setup)) or _blame(setup, *_incomputable(trace, setup))


def broken_sensors(trace: Trace, setup: Setup) -> set[int]:
    """Every sensor, numbered from 1, that is dead, stuck, open or saturated in this trace.

    It looks at all of them, even if the setup leaves some out or is unchecked.
    """
    checks = [_silent, _railed]
    if not _too_short(trace, setup):
        checks += [_incomputable, _frozen, _only_noise]
    broken: set[int] = set()
    for check in checks:  # each relies on what the earlier ones found being left out
        rest = replace(setup, without=tuple(broken))
        if rest.used:
            for fault in check(trace, rest):
                broken.update(rest.used[n] + 1 for n in np.flatnonzero(fault.guilty))
    return broken


def responses(trace: Trace, setup: Setup) -> Floats:
    """Each sensor's largest response, with its sign, after smoothing over two seconds."""
    response, block = trace.used(setup).response(setup), max(1, round(2 * setup.rate_hz))
    starts = np.arange(0, max(1, len(response) - block + 1), block)
    smooth = np.add.reduceat(response, starts) / np.diff(starts, append=len(response))[:, None]
    return np.asarray(smooth[np.abs(smooth).argmax(axis=0), np.arange(smooth.shape[1])])


def unsteadiness(time_s: Floats, volts: Floats, circuit_v: float) -> float:
    """The share by which the fastest sensor's resistance changes a minute, beyond its noise."""
    log_rs = _log_resistance(volts, circuit_v)
    minutes = (time_s - time_s.mean()) / 60
    slope = minutes @ log_rs / (minutes @ minutes)
    error = (log_rs - np.outer(minutes, slope)).std(axis=0) / np.sqrt(minutes @ minutes)
    return float((np.abs(slope) - 2 * error).max(initial=0))


def movement(before: Floats, after: Floats, circuit_v: float) -> float:
    """The share by which the sensor that changed most has changed, between two readings."""
    log_rs = _log_resistance(np.array([before, after]), circuit_v)
    return float(np.ptp(log_rs, axis=0).max()) if log_rs.size else math.inf


def _log_resistance(volts: Floats, circuit_v: float) -> Floats:
    """A broken channel is left out, as it must not hold up the wash. The checks will name it."""
    volts = volts[:, ((volts > OPEN_V) & (volts < SATURATED * circuit_v)).all(axis=0)]
    return np.asarray(np.log(circuit_v / volts - 1))


def _implausible(trace: Trace, setup: Setup, min_response: float) -> Iterator[str]:
    """Later checks rely on the earlier ones having passed."""
    values = trace.used(setup).values
    if (np.nanmin(values, axis=0) == np.nanmax(values, axis=0)).all():
        yield "no sensor changes at all: nothing was injected, or every channel is stuck"
    if found := _blame(setup, *_frozen(trace, setup)):
        yield found
    yield from _mistimed(trace, setup, min_response)
    if found := _blame(setup, *_only_noise(trace, setup)) or ghosting(trace, setup):
        yield found


def _blame(setup: Setup, *faults: _Fault) -> str | None:
    """The first fault that any sensor has, in words."""
    for guilty, cause in faults:
        names = [setup.sensor(int(channel)) for channel in np.flatnonzero(guilty)]
        if names:
            more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            return f"{', '.join(names[:_NAMED])}{more}: {cause}"
    return None


def _too_short(trace: Trace, setup: Setup) -> bool:
    before = int((trace.time_s < setup.baseline_s).sum())
    return before < 1 or len(trace.time_s) - before < max(2, before // 10)


def _gaps(trace: Trace, setup: Setup) -> Iterator[str]:
    period = 1 / setup.rate_hz
    limit = max(_GAP_S, _GAP_PERIODS * period)
    steps = np.diff(trace.time_s)
    if steps.max() > limit:
        at = trace.time_s[steps.argmax()]
        yield f"sampling has a gap of {steps.max():.1f} s at {at:.1f} s"
    if setup.origin != "file" and len(steps) < (1 - _LOST_SHARE) * trace.time_s[-1] / period:
        yield "sampling has many small gaps: the converters cannot keep up with protocol.rate_hz"
    lost = np.isnan(trace.values)
    gappy = lost.mean(axis=0) > _LOST_SHARE
    for channel in np.flatnonzero(lost.any(axis=0)):
        known = np.r_[-period, trace.time_s[~lost[:, channel]], trace.time_s[-1] + period]
        gappy[channel] |= np.diff(known).max() > limit
    if found := _blame(setup, _Fault(gappy, "readings are missing, leaving a gap in sampling")):
        yield found


def _silent(trace: Trace, setup: Setup) -> list[_Fault]:
    lost = np.asarray(np.isnan(trace.used(setup).values).all(axis=0))
    return [_Fault(lost, "it gave no readings at all, so it is open or unplugged")]


def _incomputable(trace: Trace, setup: Setup) -> list[_Fault]:
    baseline = np.nansum(trace.used(setup).values[trace.time_s < setup.baseline_s], axis=0)
    return [
        *_out_of_range(trace, setup, 0, setup.circuit_v),
        _Fault(
            (baseline == 0) & ~is_difference(setup), "its baseline is zero, so it is dead or open"
        ),
    ]


def _railed(trace: Trace, setup: Setup) -> list[_Fault]:
    return _out_of_range(trace, setup, OPEN_V, SATURATED * setup.ceiling_v)


def _out_of_range(trace: Trace, setup: Setup, floor_v: float, ceiling_v: float) -> list[_Fault]:
    values = trace.used(setup).values
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    if setup.signal == "ohms":
        return [_Fault(low <= 0, "has no resistance, so it is shorted or saturated")]
    if setup.signal == "raw":
        return []
    hint = "; if these are not a divider's volts, set --signal" if setup.origin == "file" else ""
    saturated = f"saturated at {setup.ceiling_v:g} V, so shorted or overdriven{hint}"
    return [
        _Fault(high >= ceiling_v, saturated),
        _Fault(low <= floor_v, f"reads 0 V, so it is open or its heater is dead{hint}"),
    ]


def _frozen(trace: Trace, setup: Setup) -> list[_Fault]:
    used = trace.used(setup)
    fewest = max(_CLIPPED_ROWS, _CLIPPED_S * setup.rate_hz)
    clipped = np.array([_is_clipped(readings, fewest) for readings in used.values.T])
    return [
        _Fault(_stuck(used.response(setup)), "stuck or saturated at one value"),
        _Fault(clipped, "saturated: its response is cut off flat, so dilute it or lower the gain"),
    ]


def _stuck(response: Floats) -> Bools:
    rows = len(response)
    moved = np.diff(response, axis=0) != 0
    stuck = ~moved.any(axis=0)
    span = np.ptp(response, axis=0)
    for channel in np.flatnonzero(~stuck):
        edges = np.r_[0, np.flatnonzero(moved[:, channel]) + 1, rows]
        longest = np.diff(edges).argmax()
        start, stop = edges[longest : longest + 2]
        if stop - start > max(100, rows / 4):
            # A coarse channel rests honestly. A fine one cannot while the others move.
            smallest = np.abs(np.diff(response[:, channel])[moved[:, channel]]).min()
            others = np.median(np.ptp(response[start:stop], axis=0) - 0.2 * span)
            stuck[channel] = span[channel] > 50 * smallest and others > 0
    return np.asarray(stuck)


def _is_clipped(readings: Floats, fewest: float) -> bool:
    """Do readings pile up on the response's farthest value, without having slowed down for it?

    A sensor that levels off by itself lingers just short of its top, as a clipped one does not.
    """
    readings = readings[~np.isnan(readings)]
    top = readings[np.abs(readings - readings[0]).argmax()]
    at_top = (readings == top).sum()
    if at_top < fewest or at_top == len(readings):
        return False
    levels, counts = np.unique(readings, return_counts=True)
    bands = np.ceil(np.abs(readings - top) / (_BAND * np.diff(levels).min()))
    near, farther = (bands == 1).sum(), (bands == 2).sum()
    # Some loggers repeat every reading, so the top must stand out from the other values too.
    piled_up = at_top > max(near, 3 * np.median(counts))
    return bool(piled_up and near <= 2 * (farther + 1) and bands.max() > 2)


def _only_noise(trace: Trace, setup: Setup) -> list[_Fault]:
    response = trace.used(setup).response(setup)
    liveliness = response.std(axis=0) / _noise(response)
    if np.median(liveliness) <= 5:
        return []
    dead = liveliness < 1.5
    if setup.origin == "file":  # other loggers can be so noisy that a weak response needs means
        block = max(1, len(response) // 40)
        slow = block_means(response, block).std(axis=0)
        dead &= slow < 2 * _noise(response) / np.sqrt(block)
    return [_Fault(dead, "dead: it shows only noise while others respond")]


def _noise(response: Floats) -> Floats:
    return np.asarray(np.diff(response, axis=0).std(axis=0) / np.sqrt(2))


def _mistimed(trace: Trace, setup: Setup, min_response: float) -> Iterator[str]:
    response = trace.used(setup).response(setup)
    before = int((trace.time_s < setup.baseline_s).sum())
    block = max(1, before // 10)  # means of blocks, so that one noisy reading proves nothing
    smooth = block_means(response[before % block :], block)
    baseline, after = smooth[: before // block], smooth[before // block :]
    peak, floor = np.abs(after).max(axis=0), 6 * _noise(response) / np.sqrt(block)

    allowed = _UNSTEADY
    if setup.baseline_found:  # only its end is used, which may wander if the response stands out
        baseline = baseline[-math.ceil(len(baseline) * clean_s(setup) / setup.baseline_s) :]
        allowed = np.clip(peak.max() / 2, _UNSTEADY, _WANDERING)
    swing = np.ptp(baseline, axis=0)
    unsteady = swing > np.maximum(np.maximum(allowed, floor), _UNSTEADY_SHARE * peak)
    calm_at_first = np.ptp(baseline[: 1 + len(baseline) // 4], axis=0) < swing / 10
    cause = f"unsteady baseline, moving by {swing.max():.0%}"
    if (unsteady & calm_at_first).sum() >= max(2, len(peak) / 5):
        cause = "responded during the baseline: the injection was early"
    if found := _blame(setup, _Fault(unsteady, cause)):
        yield found

    responds = peak > np.maximum(min_response, floor)
    if not responds.any():
        yield f"no sensor responded by {min_response:.0%}: the injection was missed"
    if setup.injection == "syringe":
        late_s = setup.allowance_s
        in_time = trace.time_s[before::block][: len(after)] <= setup.baseline_s + late_s + _RISE_S
        weak = np.abs(after[in_time]).max() < max(min_response / 2, peak.max() / 10)
        if weak or onset_s(trace, setup) > setup.baseline_s + late_s:
            yield f"no response within {late_s:.0f} s of the cue: the injection was missed or late"
