"""The paper's five features a sensor (Wang et al. 2017, section 3.3)."""

import numpy as np
from numba import int64
from numpy.typing import ArrayLike

from edge.arrays import Floats
from edge.jit import MATRIX, VECTOR, kernel
from edge.records import Method, Setup
from edge.trace import Trace

PAPER_FEATURES = ("max", "integral", "ema_0.005", "ema_0.05", "ema_0.5")
_RATE_HZ = 10.0  # the smoothing factors are defined at this rate
_EMA_ROWS = 400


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
    if not np.isfinite(features).all():
        channel = np.flatnonzero(~np.isfinite(features).all(axis=1))[0] + 1
        raise ValueError(f"channel {channel} has a missing value or a baseline of zero")
    return features


def extract(trace: Trace, setup: Setup, method: Method) -> Floats:
    """The vector that `method` classifies, from a trace that has passed its checks."""
    resistance = trace.resistance(setup)
    return paper_features(resistance, baseline_s=setup.baseline_s, time_s=trace.time_s).ravel()


def feature_names(setup: Setup, method: Method) -> list[str]:
    channels = range(1, len(setup.sensors) + 1)
    return [f"ch{channel:02}_{kind}" for channel in channels for kind in PAPER_FEATURES]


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


@kernel(MATRIX, int64)
def _five_features(rs: Floats, injection: int) -> Floats:
    # Every feature is linear in Rs up to an absolute value, so R0 is divided out once at the end.
    rows, channels = rs.shape
    total, r0 = np.zeros(channels), np.zeros(channels)
    low, high = np.full(channels, np.inf), np.full(channels, -np.inf)
    for row in range(rows):
        if row == injection:
            for c in range(channels):
                r0[c] = total[c] / injection
        for c in range(channels):
            value = rs[row, c]
            total[c] += value
            low[c] = value if value < low[c] else low[c]
            high[c] = value if value > high[c] else high[c]

    out = np.empty((channels, 5))
    for c in range(channels):
        out[c, 0] = max(high[c] - r0[c], r0[c] - low[c]) / abs(r0[c])
        trapezoid = total[c] - (rs[0, c] + rs[rows - 1, c]) / 2
        out[c, 1] = (trapezoid / r0[c] - (rows - 1)) / _RATE_HZ

    for column, a in enumerate((0.005, 0.05, 0.5)):
        ema, peak = np.zeros(channels), np.zeros(channels)
        for row in range(injection, min(rows, injection + _EMA_ROWS)):
            for c in range(channels):
                y = (1 - a) * ema[c] + a * (rs[row, c] - rs[row - 1, c])
                ema[c] = y
                peak[c] = abs(y) if abs(y) > peak[c] else peak[c]
        for c in range(channels):
            out[c, 2 + column] = peak[c] / abs(r0[c])
    return out
