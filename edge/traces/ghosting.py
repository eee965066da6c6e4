"""An open input on a multiplexed converter reads a share of the input before it.

Such a ghost responds to every sample, so it passes for a sensor. Two sensors of one type also move
together, but each at its own level and pace. A ghost is an exact, scaled copy.
"""

from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.records import Setup
from edge.traces import Trace

_BLOCKS = 30  # means over so many parts of the trace leave its shape, and little noise
_LEAST_GAIN, _MOST_GAIN, _MOST_OFFSET = 0.2, 1.05, 0.05
# Shares of an input's movement that its neighbour leaves unexplained. Real twins leave over 3 %.
_EXACT, _CLOSE, _UNLIKE = 0.005, 0.02, 0.1
_SHARED_NOISE, _CALM_SHARE = 0.85, 0.8
_FEWEST_FOR_NOISE = 100  # readings; fewer can seem to share their noise by chance


class _Fit(NamedTuple):
    """One input, as a straight-line function of the one before it."""

    gain: float
    offset: float  # as a share of its level
    unexplained: float
    noise_left: float  # as a share of its noise; below 1 only if the two have noise in common

    @property
    def is_a_copy(self) -> bool:
        if not _LEAST_GAIN <= self.gain <= _MOST_GAIN or self.offset > _MOST_OFFSET:
            return False
        if self.unexplained < _EXACT:
            return True
        return self.unexplained < _CLOSE and self.noise_left < _SHARED_NOISE


def ghosts(values: Floats) -> list[int]:
    """The columns that copy the one before them.

    The sensors must have responded: at rest, they all follow their supply alike.
    """
    before = read_before(values)
    fits = {n: _fit(before[1:, n], values[1:, n]) for n in range(values.shape[1])}
    if not any(fit and fit.unexplained > _UNLIKE for fit in fits.values()):
        return []  # where every input has the same shape, shape proves nothing
    return [n for n, fit in fits.items() if fit and fit.is_a_copy]


def ghosting(trace: Trace, setup: Setup) -> str | None:
    """Names the first ghost among the sensors in use. It may copy one that is left out."""
    for channel in ghosts(trace.values):
        if channel in setup.used:
            source = channel or len(setup.sensors)
            name = setup.sensor(setup.used.index(channel))
            return f"{name}: a ghost of sensor {source}, so its input is open; check its wire"
    return None


def read_before(values: Floats) -> Floats:
    """What the converter read just before each value. For a scan's first, the last scan's last."""
    return np.roll(values.ravel(), 1).reshape(values.shape)


def _fit(before: Floats, after: Floats) -> _Fit | None:
    known = np.isfinite(before) & np.isfinite(after)
    before, after = before[known], after[known]
    if len(after) < _BLOCKS or not (np.ptp(before) and np.ptp(after)):
        return None
    gain = np.mean((before - before.mean()) * (after - after.mean())) / before.var()
    offset = after.mean() - gain * before.mean()
    rest = after - gain * before - offset
    shape = rest[: len(rest) - len(rest) % _BLOCKS].reshape(_BLOCKS, -1).mean(axis=1)
    noise_left = _noise(rest) / (_noise(after) or np.inf)
    return _Fit(
        gain=float(gain),
        offset=float(abs(offset) / np.abs(after).mean()),
        unexplained=float(shape.std() / after.std()),
        noise_left=noise_left if len(after) >= _FEWEST_FOR_NOISE else 1.0,
    )


def _noise(values: Floats) -> float:
    """Without the largest kinks: those are the response itself, which all sensors share."""
    kinks = np.sort(np.abs(np.diff(values, n=3)))
    return float(kinks[: round(_CALM_SHARE * len(kinks))].mean())
