"""The paper's five features a sensor (section 3.3), compiled."""

import numpy as np
from numba import float64, int64

from edge.arrays import Floats
from edge.jit import MATRIX, VECTOR, helper, kernel

_EMA_ROWS = 400
_LANES = 128  # readings taken side by side, enough to fill the vector units


@kernel(VECTOR, MATRIX, float64)
def resample(time_s: Floats, values: Floats, rate_hz: float) -> Floats:
    out = np.empty((int(time_s[-1] * rate_hz + 0.5) + 1, values.shape[1]))
    after = 1
    for row in range(len(out)):
        t = row / rate_hz
        while after < len(time_s) - 1 and time_s[after] < t:
            after += 1
        weight = min(1.0, (t - time_s[after - 1]) / (time_s[after] - time_s[after - 1]))
        for c in range(values.shape[1]):
            out[row, c] = (1 - weight) * values[after - 1, c] + weight * values[after, c]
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


@kernel(MATRIX, int64, float64)
def five_features(rs: Floats, injection: int, rate_hz: float) -> Floats:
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
        out[c, 1] = ((total - (rs[0, c] + rs[rows - 1, c]) / 2) / r0 - (rows - 1)) / rate_hz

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
