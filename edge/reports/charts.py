"""Charts as plain geometry, which a template draws in SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.arrays import Floats
from edge.records import Live, Setup
from edge.traces import Trace

WIDTH, HEIGHT = 1000, 400
POINTS = 340


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    path: str


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    x_title: str = ""
    y_title: str = ""
    x_ticks: Sequence[str] = ()  # evenly spaced, from the left
    y_ticks: Sequence[str] = ()  # evenly spaced, from the top
    marks: Sequence[float] = ()  # vertical lines
    levels: Sequence[float] = ()  # horizontal lines
    dated: bool = False  # the x ticks are times


def trace(recorded: Trace, setup: Setup) -> Chart:
    step = 1 + len(recorded.time_s) // (2 * POINTS)
    marks_s = [setup.baseline_s] + (
        [setup.baseline_s + setup.reaction_s] if setup.reaction_s else []
    )
    names = [f"{n} {name}" for n, name in enumerate(setup.sensors, 1)]
    return lines(recorded.time_s[::step], recorded.values[::step], names, setup.signal, marks_s)


def control(offsets: Sequence[Mapping[int, float]], times: Sequence[str], setup: Setup) -> Chart:
    """Each sensor's response to one standard, run by run, with its limits at ±1."""
    sensors, gaps = list(offsets[0]), len(offsets) - 1
    y = np.array([[row.get(n, np.nan) for n in sensors] for row in offsets])
    names = [f"{n + 1} {setup.sensors[n]}" for n in sensors]
    x, title = np.linspace(0, WIDTH, len(offsets)), "response, in limits from the centre"
    chart = lines(x, y, names, title, x_title=f"{len(offsets)} runs, evenly spaced", levels=(-1, 1))
    parts = next(count for count in (3, 2, 1) if gaps % count == 0)  # so each tick is on a run
    return replace(chart, x_ticks=times[:: gaps // parts], dated=True)


def live(run: Live) -> Chart | None:
    if len(run.time_s) < 2 or len({len(row) for row in run.volts}) != 1:
        return None
    volts = np.array(run.volts, dtype=np.float64)
    return lines(np.array(run.time_s), volts, [str(n + 1) for n in range(volts.shape[1])], "volts")


def lines(
    x: Floats,
    y: Floats,
    names: Sequence[str],
    y_title: str,
    marks: Sequence[float] = (),
    x_title: str = "seconds",
    levels: Sequence[float] = (),
) -> Chart:
    across, x_ticks = scale(x, WIDTH)
    up, y_ticks = scale(y, HEIGHT, levels)
    series = []
    for n, (name, column) in enumerate(zip(names, up.T, strict=False)):
        known = np.isfinite(column + across)
        points = np.column_stack([across[known], HEIGHT - column[known]]).round().astype(int)
        series.append(Series(name, _colour(n), "M" + " ".join(map(str, points.ravel().tolist()))))
    at = [round((mark - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]) * WIDTH) for mark in marks]
    heights = [
        round((y_ticks[-1] - level) / (y_ticks[-1] - y_ticks[0]) * HEIGHT) for level in levels
    ]
    x_labels, y_labels = ([f"{tick:.4g}" for tick in ticks] for ticks in (x_ticks, y_ticks[::-1]))
    return Chart(series, x_title, y_title, x_labels, y_labels, at, heights)


def scale(values: Floats, size: int, also: Sequence[float] = ()) -> tuple[Floats, Floats]:
    """Positions from 0 to `size`, and round ticks that span the values."""
    values = np.where(np.abs(values) < 1e100, values, np.nan)
    known = np.r_[values[np.isfinite(values)], also]
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    rough = max(high - low, 1e-6 * abs(high), 1e-9) / 7
    step = min(
        s for s in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10, 20]) if s >= rough
    )
    first = np.floor(low / step)
    ticks = np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step
    return (values - ticks[0]) / (ticks[-1] - ticks[0]) * size, ticks


def _colour(n: int) -> str:
    return f"hsl({(210 + 137.5 * n) % 360:.0f} 65% {(42, 56, 33)[n % 3]}%)"
