"""When a response really began. A hand is never exactly on the cue."""

import numpy as np

from edge.arrays import Floats
from edge.records import Setup
from edge.traces import Trace

_EARLY_S, _SEARCHED_S = 5.0, 40.0
_STEP_S, _SMOOTH_S = 0.1, 1.0
_BACK_S, _AHEAD_S, _SHARE = 2.0, 10.0, 0.1


def onset_s(trace: Trace, setup: Setup) -> float:
    """In the trace's own time. It is settled once the response has run for ten seconds."""
    search_s = _AHEAD_S if setup.baseline_found else _SEARCHED_S
    earliest_s, latest_s = setup.baseline_s - _EARLY_S, setup.baseline_s + search_s
    start = trace.used(setup).until(latest_s + _AHEAD_S + _SMOOTH_S)
    return rise_s(start.time_s, start.log_ratio(setup), earliest_s, latest_s)


def rise_s(time_s: Floats, levels: Floats, earliest_s: float, latest_s: float) -> float:
    """Where the last two seconds' change is a tenth of the next ten seconds'.

    Only changes count, so neither the baseline's length nor its drift moves the answer.
    """
    grid = np.arange(0, time_s[-1] + _STEP_S / 2, _STEP_S)
    smooth = _smoothed(np.column_stack([np.interp(grid, time_s, level) for level in levels.T]))
    rows = np.arange(len(grid))
    before = smooth[np.maximum(rows - round(_BACK_S / _STEP_S), 0)]
    after = smooth[np.minimum(rows + round(_AHEAD_S / _STEP_S), rows[-1])]
    recent, whole = np.abs(smooth - before).mean(axis=1), np.abs(after - before).mean(axis=1)

    allowed = (grid >= earliest_s) & (grid <= latest_s)
    steep = int(np.argmax(allowed & (recent >= recent[allowed].max(initial=0) / 2)))
    noise = np.median(recent[: max(1, steep - round(_BACK_S / _STEP_S))])
    excess = recent - np.maximum(_SHARE * whole, 1.5 * noise)
    calm = np.flatnonzero(excess[:steep] <= 0)
    if not len(calm) or excess[calm[-1] + 1] <= 0:
        return float(grid[steep])
    last = slice(calm[-1], calm[-1] + 2)
    return max(earliest_s, float(np.interp(0, excess[last], grid[last])))


def _smoothed(values: Floats) -> Floats:
    half = round(_SMOOTH_S / _STEP_S / 2)
    sums = np.pad(values, ((half + 1, half), (0, 0)), mode="edge").cumsum(axis=0)
    return np.asarray((sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1))
