"""Features of a trace: the paper's five a sensor (section 3.3), or its shape over time."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edge.arrays import Floats
from edge.records import Method, Setup
from edge.traces import Trace
from edge.traces.onset import onset_s

VERSION = 2  # raise it whenever a value changes, so that cached ones are made again
PAPER_FEATURES = ("max", "integral", "ema_0.005", "ema_0.05", "ema_0.5")
_RATE_HZ = 10.0  # the smoothing factors are defined at this rate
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
    from edge.feature_kernels import five_features  # only this method needs Numba

    values, injection = _at_10_hz(resistance, rate_hz, baseline_s, time_s)
    features = five_features(values, injection, _RATE_HZ)
    if not np.isfinite(features.sum()):
        channel = np.flatnonzero(~np.isfinite(features).all(axis=1))[0] + 1
        raise ValueError(f"channel {channel} has a missing value or a baseline of zero")
    return features


def extract(trace: Trace, setup: Setup, method: Method, window_s: float) -> Floats:
    """The vector that `method` classifies, from a trace that has passed its checks.

    The learned method uses only the first `window_s` after the response's onset.
    """
    return extract_each(trace, setup, method, [window_s])[0]


def extract_each(
    trace: Trace, setup: Setup, method: Method, windows_s: Sequence[float]
) -> list[Floats]:
    """The same for several windows, which share most of the work."""
    used = trace.used(setup)
    if not method.traits.timed:
        resistance = used.resistance(setup)
        five = paper_features(resistance, baseline_s=setup.baseline_s, time_s=trace.time_s)
        return [five.ravel() for _ in windows_s]
    start_s = onset_s(trace, setup)
    edges_s = [start_s + np.r_[0, _bin_ends_s(window_s)] for window_s in windows_s]
    levels = used.log_ratio(setup, start_s - _FOOT_S)
    return [means.T.ravel() for means in _bin_means(trace.time_s, levels, edges_s)]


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
    from edge.feature_kernels import resample

    values = np.ascontiguousarray(resistance, dtype=np.float64)
    if values.ndim != 2 or len(values) < 2:
        raise ValueError(f"expected a (samples, channels) array, not shape {values.shape}")
    if not 0 < rate_hz < np.inf:
        raise ValueError(f"rate_hz must be above 0, not {rate_hz}")
    if time_s is not None:
        times = np.asarray(time_s, dtype=np.float64)
        if times.shape != values.shape[:1] or not (np.diff(times) > 0).all():
            raise ValueError("time_s must hold one increasing time for each sample")
        values = resample(times - times[0], values, _RATE_HZ)
    elif rate_hz != _RATE_HZ:
        values = resample(np.arange(len(values)) / rate_hz, values, _RATE_HZ)
    if not 0.5 < baseline_s * _RATE_HZ < len(values) - 0.5:
        raise ValueError(
            f"a baseline of {baseline_s:g} s does not fit a {len(values) / _RATE_HZ:g} s recording"
        )
    return values, round(baseline_s * _RATE_HZ)


def _bin_means(time_s: Floats, values: Floats, edges_s: Sequence[Floats]) -> Iterator[Floats]:
    """(bins, channels) for each set of edges: exact means of the line through the readings.

    Past its last reading, a trace stays level.
    """
    first, values = values[0], values - values[0]  # so that a level signal stays exactly level
    areas = np.zeros_like(values)
    np.cumsum((values[1:] + values[:-1]) * (np.diff(time_s) / 2)[:, None], axis=0, out=areas[1:])
    for edges in edges_s:
        places = np.interp(edges, time_s, np.arange(len(time_s)))
        before, after = np.floor(places).astype(int), np.ceil(places).astype(int)
        halfway = values[before] + (values[after] - values[before]) * (places % 1 / 2)[:, None]
        up_to = areas[before] + halfway * (edges - time_s[before])[:, None]
        yield first + np.diff(up_to, axis=0) / np.diff(edges)[:, None]
