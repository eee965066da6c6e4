"""Is this trace a sound measurement? A broken sensor must never read as a strange odour."""

from collections.abc import Iterator

import numpy as np

from edge.arrays import Bools, Floats
from edge.records import Setup
from edge.traces import Trace
from edge.traces.onset import allowance_s, onset_s

OPEN_V = 0.002
SATURATED = 0.99  # of the ceiling
_GAP_S, _GAP_PERIODS, _LOST_SHARE = 0.5, 2.5, 0.05
_UNSTEADY, _UNSTEADY_SHARE = 0.03, 0.2  # of R0, and of the sensor's own response
_RISE_S = 5.0  # for a response to show
_NAMED = 4


def problem(
    trace: Trace, setup: Setup, min_response: float = 0.02, *, blank: bool = False
) -> str | None:
    """The first thing wrong with the trace, naming the sensor and the cause."""
    if (found := unusable(trace, setup)) or not setup.checked:
        return found
    used = trace.used(setup)
    found = next(_gaps(used, setup), None) or next(_out_of_range(used, setup, margin=True), None)
    return found if found or blank else next(_implausible(trace, setup, min_response), None)


def unusable(trace: Trace, setup: Setup) -> str | None:
    """Only those problems that leave nothing to compute features from."""
    trace, before = trace.used(setup), int((trace.time_s < setup.baseline_s).sum())
    if before < 1 or len(trace.time_s) - before < max(2, before // 10):
        return f"the recording must go on after its baseline of {setup.baseline_s:g} s"
    lost, baseline = (
        np.asarray(np.isnan(trace.values).all(axis=0)),
        np.nansum(trace.values[:before], axis=0),
    )
    return (
        next(_blame(setup, lost, "it gave no readings at all"), None)
        or next(_out_of_range(trace, setup, margin=False), None)
        or next(_blame(setup, baseline == 0, "its baseline is zero, so it is dead or open"), None)
    )


def responses(trace: Trace, setup: Setup) -> Floats:
    """Each sensor's largest response, with its sign, after smoothing over two seconds."""
    response, block = trace.used(setup).response(setup), max(1, round(2 * setup.rate_hz))
    starts = np.arange(0, max(1, len(response) - block + 1), block)
    smooth = np.add.reduceat(response, starts) / np.diff(starts, append=len(response))[:, None]
    return np.asarray(smooth[np.abs(smooth).argmax(axis=0), np.arange(smooth.shape[1])])


def is_steady(time_s: Floats, volts: Floats, circuit_v: float, limit_per_min: float) -> bool:
    """Does no sensor's resistance change faster than the limit, allowing for its noise?"""
    # A broken channel must not hold up the wash. The checks will name it.
    volts = volts[:, ((volts > OPEN_V) & (volts < SATURATED * circuit_v)).all(axis=0)]
    log_rs = np.log(circuit_v / volts - 1)
    minutes = (time_s - time_s.mean()) / 60
    slope = minutes @ log_rs / (minutes @ minutes)
    error = (log_rs - np.outer(minutes, slope)).std(axis=0) / np.sqrt(minutes @ minutes)
    return bool((np.abs(slope) - 2 * error <= limit_per_min).all())


def _implausible(trace: Trace, setup: Setup, min_response: float) -> Iterator[str]:
    """Later checks rely on the earlier ones having passed."""
    response = trace.used(setup).response(setup)
    yield from _stuck(response, setup)
    yield from _misbehaving(trace, response, setup, min_response)


def _blame(setup: Setup, guilty: Bools, cause: str) -> Iterator[str]:
    names = [setup.sensor(int(channel)) for channel in np.flatnonzero(guilty)]
    if names:
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        yield f"{', '.join(names[:_NAMED])}{more}: {cause}"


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
    yield from _blame(setup, gappy, "readings are missing, leaving a gap in sampling")


def _out_of_range(trace: Trace, setup: Setup, *, margin: bool) -> Iterator[str]:
    low, high = np.nanmin(trace.values, axis=0), np.nanmax(trace.values, axis=0)
    if setup.signal == "volts":
        floor, ceiling = (OPEN_V, SATURATED * setup.ceiling_v) if margin else (0, setup.circuit_v)
        hint = "; if these are not a divider's volts, set --signal" * (setup.origin == "file")
        saturated = f"saturated at {setup.ceiling_v:g} V, so shorted or overdriven{hint}"
        yield from _blame(setup, high >= ceiling, saturated)
        yield from _blame(
            setup, low <= floor, f"reads 0 V, so it is open or its heater is dead{hint}"
        )
    elif setup.signal == "ohms":
        yield from _blame(setup, low <= 0, "has no resistance, so it is shorted or saturated")


def _stuck(response: Floats, setup: Setup) -> Iterator[str]:
    rows = len(response)
    moved = np.diff(response, axis=0) != 0
    if not moved.any():
        yield "no sensor changes at all: nothing was injected, or every channel is stuck"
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
    yield from _blame(setup, stuck, "stuck or saturated at one value")


def _misbehaving(
    trace: Trace, response: Floats, setup: Setup, min_response: float
) -> Iterator[str]:
    before = int((trace.time_s < setup.baseline_s).sum())
    noise = np.diff(response, axis=0).std(axis=0) / np.sqrt(2)
    block = max(1, before // 10)  # means of blocks, so that one noisy reading proves nothing
    skip = before % block
    blocks = (len(response) - skip) // block
    smooth = response[skip : skip + blocks * block].reshape(blocks, block, -1).mean(axis=1)
    baseline, after = smooth[: before // block], smooth[before // block :]
    peak, floor = np.abs(after).max(axis=0), 6 * noise / np.sqrt(block)

    swing = np.ptp(baseline, axis=0)
    unsteady = swing > np.maximum(np.maximum(_UNSTEADY, floor), _UNSTEADY_SHARE * peak)
    calm_at_first = np.ptp(baseline[: 1 + len(baseline) // 4], axis=0) < swing / 10
    if (unsteady & calm_at_first).sum() >= max(2, len(peak) / 5):
        yield from _blame(setup, unsteady, "responded during the baseline: the injection was early")
    yield from _blame(setup, unsteady, f"unsteady baseline, moving by {swing.max():.0%}")

    responds = peak > np.maximum(min_response, floor)
    if not responds.any():
        yield f"no sensor responded by {min_response:.0%}: the injection was missed"
    if setup.injection == "syringe":
        late_s = allowance_s(setup)
        in_time = trace.time_s[before::block][: len(after)] <= setup.baseline_s + late_s + _RISE_S
        weak = np.abs(after[in_time]).max() < max(min_response / 2, peak.max() / 10)
        if weak or onset_s(trace, setup) > setup.baseline_s + late_s:
            yield f"no response within {late_s:.0f} s of the cue: the injection was missed or late"

    liveliness = response.std(axis=0) / noise
    if np.median(liveliness) > 5:
        yield from _blame(setup, liveliness < 1.5, "dead: it shows only noise while others respond")
