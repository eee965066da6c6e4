"""What a recording's own values say about its baseline, where nobody has stated it."""

from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.traces import Trace, block_means
from edge.traces.onset import rise_s

_LEAD_S = 2.0  # the fastest sensors stir before the onset
_POINTS = 200  # a search sees the recording as about this many means
_SPANS = (2, 4, 12, 36)  # means on either side of a step. Wide spans show slow, noisy responses
_STRONG = 0.5  # of the largest step
_STRONG_AT_START = 0.7  # where a step has few readings before it, and so more noise
_CLEAR = 4.0  # times the steps that noise, or the baseline, makes
_MARGIN_S = 15.0  # the onset's rule looks this far around it


class _Step(NamedTuple):
    clarity: float
    at: int
    span: int


def find_baseline_s(trace: Trace) -> float | None:
    """Until shortly before the first response. None if no response stands out from clean air."""
    alive = ~np.isnan(trace.values).all(axis=0)
    values = Trace(trace.time_s, trace.values.compress(alive, axis=1)).bridged()
    time_s, values = trace.time_s[1:], values[1:]  # a logger's first reading is often wild
    rows = len(values)
    while (onset_s := _onset_s(time_s, values, rows)) is None:
        if rows <= _POINTS:
            return None
        rows //= 4  # the baseline may be too short to show at this scale
    baseline_s = max(onset_s - _LEAD_S, onset_s / 2)
    return float(round(baseline_s) if baseline_s >= 5 else round(baseline_s, 2))


def find_differences(trace: Trace, baseline_s: float) -> tuple[int, ...]:
    """The sensors, from 1, that rest at zero because the logger has taken their baseline off."""
    baseline = trace.until(baseline_s).values
    at_zero = np.asarray((baseline <= 0).any(axis=0) & (baseline >= 0).any(axis=0))
    if not at_zero.any():
        return ()
    for channel in np.flatnonzero(at_zero):  # one dropout is not a rest at zero
        low, middle, high = np.nanquantile(baseline[:, channel], [0.25, 0.5, 0.75])
        at_zero[channel] = abs(middle) <= 3 * (high - low)
    at_zero &= np.fmax.reduce(np.abs(trace.values)) > 0  # always zero is dead
    if at_zero.mean() > 0.5:  # then the rest are too, with an offset
        at_zero[:] = True
    return tuple(int(n) + 1 for n in np.flatnonzero(at_zero))


def _onset_s(time_s: Floats, values: Floats, rows: int) -> float | None:
    """Of the first response in so many rows."""
    block = max(1, rows // _POINTS)
    count = rows // block
    if count < 8:
        return None
    means = block_means(values[:rows], block)
    noise = np.abs(np.diff(means, 2, axis=0)).mean(axis=0)
    if time_s[block] - time_s[0] > _LEAD_S:  # so long a mean may hold the whole rise
        means[0] = values[: np.searchsorted(time_s, time_s[0] + _LEAD_S)].mean(axis=0)
    means = _despiked(means)
    # Sensors count alike whatever their units, except that a noisy one counts for less.
    scale = np.ptp(means, axis=0) + 10 * noise
    scale[scale == 0] = np.inf
    levels, noise_level = means / scale, float(np.mean(noise / scale))
    steps = list[_Step]()
    for span in _SPANS:  # a narrow one is more exact, so a wider one is tried only in doubt
        if span <= count / 2 and all(step.clarity < 2 * _CLEAR for step in steps):
            steps.append(_first_step(levels, span, noise_level))
    clarity, at, span = max(steps)
    if clarity < _CLEAR:
        return None
    calm = max(0, at - span)
    if np.abs(levels[calm] - levels[0]).sum() > _STRONG * np.ptp(levels, axis=0).sum():
        return _onset_s(time_s, values, calm * block)  # that step was the recovery

    # The exact time is by the rule that features use.
    earliest_s = time_s[max(0, at - span // 4) * block] - _LEAD_S
    latest_s = time_s[min(count - 1, at + span) * block]
    first, stop = np.searchsorted(time_s, [earliest_s - _MARGIN_S, latest_s + _MARGIN_S])
    start_s, nearby = time_s[first], values[first:stop] / scale
    limits_s = earliest_s - start_s, latest_s - start_s
    return float(start_s + rise_s(time_s[first:stop] - start_s, nearby, *limits_s))


def _first_step(levels: Floats, span: int, noise: float) -> _Step:
    """The first point at which the `span` levels after it differ strongly from those before."""
    points = np.arange(1, len(levels) - span + 1)
    behind = np.minimum(points, span)  # near the start there are fewer
    sums = np.vstack([np.zeros_like(levels[0]), levels]).cumsum(axis=0)
    before = (sums[points] - sums[points - behind]) / behind[:, None]
    after = (sums[points + span] - sums[points]) / span
    # As slopes, so that a steady drift is as strong at the start as anywhere.
    steps = np.abs(after - before).mean(axis=1) * 2 * span / (behind + span)
    strong = steps >= _STRONG * steps.max()
    strong[:span] &= steps[:span] >= _STRONG_AT_START * steps.max()
    at = int(np.argmax(strong))
    if at == 0:  # it was already moving, or never does
        return _Step(0, 0, span)
    calm = max(noise / np.sqrt(span), steps[: max(1, at - span)].mean())
    return _Step(steps.max() / calm, int(points[at]), span)


def _despiked(values: Floats) -> Floats:
    """The median of each row and its two neighbours."""
    padded = np.vstack([values[:1], values, values[-1:]])
    before, after = padded[:-2], padded[2:]
    return np.clip(values, np.minimum(before, after), np.maximum(before, after))
