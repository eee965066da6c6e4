"""Features of a trace: the paper's five a sensor (section 3.3), or its shape over time."""

import re
from collections.abc import Sequence

import numpy as np
from numba import int64
from numpy.typing import ArrayLike

from edge.arrays import Floats
from edge.jit import MATRIX, VECTOR, helper, kernel
from edge.records import Method, Setup
from edge.traces import Trace
from edge.traces.onset import onset_s

VERSION = 2  # raise it whenever a value changes, so that cached ones are made again
PAPER_FEATURES = ("max", "integral", "ema_0.005", "ema_0.05", "ema_0.5")
_RATE_HZ = 10.0  # the smoothing factors are defined at this rate
_EMA_ROWS = 400
_LANES = 128  # readings taken side by side, enough to fill the vector units
_BINS = 10
_FOOT_S = 2.0  # before the onset, the fastest sensors have already stirred


def paper_features(
    resistance: ArrayLike,
    rate_hz: float = 10.0,
    baseline_s: float = 20.0,
    *,
    time_s: ArrayLike | None = None,
) -> Floats:
    """Turn (samples, channels) of resistance into (channels, 5) features.

    Other rates, and uneven times given as `time_s`, are first interpolated to 10 Hz.
    """
    values, injection = _at_10_hz(resistance, rate_hz, baseline_s, time_s)
    features = _five_features(values, injection)
    if not np.isfinite(features.sum()):
        channel = np.flatnonzero(~np.isfinite(features).all(axis=1))[0] + 1
        raise ValueError(f"channel {channel} has a missing value or a baseline of zero")
    return features


def extract(trace: Trace, setup: Setup, method: Method, window_s: float) -> Floats:
    """The vector that `method` classifies, from a trace that has passed its checks.

    The learned method uses only the first `window_s` after the response's onset.
    """
    used = trace.used(setup)
    if not method.traits.timed:
        resistance = used.resistance(setup)
        return paper_features(resistance, baseline_s=setup.baseline_s, time_s=trace.time_s).ravel()
    start_s = onset_s(trace, setup)
    edges_s = start_s + np.r_[0, _bin_ends_s(window_s)]
    levels = np.ascontiguousarray(used.log_ratio(setup, start_s - _FOOT_S))
    return _bin_means(np.ascontiguousarray(trace.time_s), levels, edges_s).ravel()


def feature_names(setup: Setup, method: Method, window_s: float) -> list[str]:
    kinds: Sequence[str] = PAPER_FEATURES
    if method.traits.timed:
        kinds = [f"t{end_s:g}s" for end_s in _bin_ends_s(window_s)]
    return [f"ch{n + 1:02}_{kind}" for n in setup.used for kind in kinds]


def time_of(name: str) -> float | None:
    """The seconds after injection by which a feature such as ch03_t70s is known."""
    match = re.search(r"_t(\d+(?:\.\d+)?)s$", name, re.IGNORECASE)
    return float(match[1]) if match else None


def _bin_ends_s(window_s: float) -> Floats:
    """Bins widen with time, because the response changes fastest at first."""
    shares = (np.arange(1, _BINS + 1) / _BINS) ** 2
    return np.unique(np.maximum(np.round(shares * window_s, 1), 0.1))


def _at_10_hz(
    resistance: ArrayLike, rate_hz: float, baseline_s: float, time_s: ArrayLike | None
) -> tuple[Floats, int]:
    """The trace on a 10 Hz grid, and the row of the injection."""
    values = np.ascontiguousarray(resistance, dtype=np.float64)
    if values.ndim != 2 or len(values) < 2:
        raise ValueError(f"expected a (samples, channels) array, not shape {values.shape}")
    if not 0 < rate_hz < np.inf:
        raise ValueError(f"rate_hz must be above 0, not {rate_hz}")
    if time_s is not None:
        times = np.asarray(time_s, dtype=np.float64)
        if times.shape != values.shape[:1] or not (np.diff(times) > 0).all():
            raise ValueError("time_s must hold one increasing time for each sample")
        values = _resample(times - times[0], values)
    elif rate_hz != _RATE_HZ:
        values = _resample(np.arange(len(values)) / rate_hz, values)
    if not 0.5 < baseline_s * _RATE_HZ < len(values) - 0.5:
        raise ValueError(
            f"a baseline of {baseline_s:g} s does not fit a {len(values) / _RATE_HZ:g} s recording"
        )
    return values, round(baseline_s * _RATE_HZ)


@kernel(VECTOR, MATRIX)
def _resample(time_s: Floats, values: Floats) -> Floats:
    out = np.empty((int(time_s[-1] * _RATE_HZ + 0.5) + 1, values.shape[1]))
    after = 1
    for row in range(len(out)):
        t = row / _RATE_HZ
        while after < len(time_s) - 1 and time_s[after] < t:
            after += 1
        weight = min(1.0, (t - time_s[after - 1]) / (time_s[after] - time_s[after - 1]))
        for c in range(values.shape[1]):
            out[row, c] = (1 - weight) * values[after - 1, c] + weight * values[after, c]
    return out


@kernel(VECTOR, MATRIX, VECTOR)
def _bin_means(time_s: Floats, values: Floats, edges_s: Floats) -> Floats:
    """(channels, bins): exact means of the line through the readings, whatever their rate.

    Past its last reading, a trace stays level.
    """
    out = np.zeros((values.shape[1], len(edges_s) - 1))
    row = 0
    for n in range(len(edges_s) - 1):
        t, width = edges_s[n], edges_s[n + 1] - edges_s[n]
        while t < edges_s[n + 1]:
            while row + 1 < len(time_s) and time_s[row + 1] <= t:
                row += 1
            after, stop, weight = row, edges_s[n + 1], 0.0
            if row + 1 < len(time_s):
                after, stop = row + 1, min(stop, time_s[row + 1])
                weight = ((t + stop) / 2 - time_s[row]) / (time_s[after] - time_s[row])
            for c in range(values.shape[1]):
                level = (1 - weight) * values[row, c] + weight * values[after, c]
                out[c, n] += level * (stop - t) / width
            t = stop
    return out


@helper
def _sum_and_range(rs: Floats) -> tuple[Floats, Floats, Floats]:
    """Many rows at a time, which the compiler can vectorise. Lane j sees channel j % channels."""
    flat, lanes = rs.ravel(), rs.shape[1] * max(1, _LANES // rs.shape[1])
    total, low, high = np.zeros(lanes), np.full(lanes, np.inf), np.full(lanes, -np.inf)
    paired = len(flat) - len(flat) % (2 * lanes)
    for at in range(0, paired, 2 * lanes):
        a, b = flat[at : at + lanes], flat[at + lanes : at + 2 * lanes]
        for j in range(lanes):
            total[j] += a[j] + b[j]
            low[j], high[j] = min(low[j], min(a[j], b[j])), max(high[j], max(a[j], b[j]))
    for at in range(paired, len(flat)):
        j = at % lanes
        total[j], low[j], high[j] = (
            total[j] + flat[at],
            min(low[j], flat[at]),
            max(high[j], flat[at]),
        )
    return total, low, high


@kernel(MATRIX, int64)
def _five_features(rs: Floats, injection: int) -> Floats:
    # Every feature is linear in Rs up to an absolute value, so R0 is divided out once at the end.
    rows, channels = rs.shape
    totals, lows, highs = _sum_and_range(rs)
    out = np.empty((channels, 5))
    for c in range(channels):
        r0 = rs[:injection, c].sum() / injection
        total, low, high = 0.0, np.inf, -np.inf
        for j in range(c, len(totals), channels):
            total, low, high = total + totals[j], min(low, lows[j]), max(high, highs[j])
        out[c, 0] = max(high - r0, r0 - low) / abs(r0)
        out[c, 1] = ((total - (rs[0, c] + rs[rows - 1, c]) / 2) / r0 - (rows - 1)) / _RATE_HZ

        slow = middle = fast = slow_peak = middle_peak = fast_peak = 0.0
        for row in range(injection, min(rows, injection + _EMA_ROWS)):
            step = rs[row, c] - rs[row - 1, c]
            slow = 0.995 * slow + 0.005 * step
            middle = 0.95 * middle + 0.05 * step
            fast = 0.5 * fast + 0.5 * step
            slow_peak, middle_peak = max(slow_peak, abs(slow)), max(middle_peak, abs(middle))
            fast_peak = max(fast_peak, abs(fast))
        out[c, 2], out[c, 3] = slow_peak / abs(r0), middle_peak / abs(r0)
        out[c, 4] = fast_peak / abs(r0)
    return out
