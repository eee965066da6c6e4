"""Which figures a library or a table can have, and what they are drawn from."""

from collections import Counter

import numpy as np

from edge.conformal.model import Samples
from edge.conformal.sensors import columns_by_sensor
from edge.errors import EnoseError
from edge.features import time_of
from edge.library import Library
from edge.reports import figures
from edge.reports.drawing import STYLES, Figure
from edge.traces import Trace
from edge.traces.onset import onset_s

_MOST_TRACES, _POINTS, _BEFORE_S = 400, 60, 2.0
_FEWEST_SPOKES = 3


def pictures(samples: Samples, library: Library | None = None) -> dict[str, Figure]:
    """Those of curves, radar, pca and lda that the samples allow."""
    sizes = Counter(samples.labels)
    if len(sizes) > STYLES:
        largest = [label for label, _ in sizes.most_common(STYLES)]
        drawn = pictures(samples.take(np.flatnonzero(np.isin(samples.labels, largest))), library)
        for figure in drawn.values():
            figure.caption += f" It is of the {STYLES} largest of {len(sizes):,} classes."
        return drawn
    sensors = list(columns_by_sensor(samples.names))
    titles = sensor_titles(samples, library)
    curves = _recorded(samples, library, list(titles.values())) if library else _tabled(samples)
    drawn = {"curves": figures.curves(curves)} if curves else {}
    if len(sensors) >= _FEWEST_SPOKES:
        drawn["radar"] = figures.radar(samples, titles)
    if min(samples.features.shape) > 1:
        drawn["pca"] = figures.pca(samples)
        if 1 < len(set(samples.labels)) < len(samples):
            drawn["lda"] = figures.lda(samples)
    return drawn


def sensor_titles(samples: Samples, library: Library | None) -> dict[str, str]:
    """For ch03, "ch03 TGS816". A table knows no more than its columns' names."""
    sensors = list(columns_by_sensor(samples.names))
    if not library:
        return dict(zip(sensors, sensors, strict=True))
    setup = library.setups()[0]
    return {own: f"{own} {setup.sensors[n]}" for own, n in zip(sensors, setup.used, strict=True)}


def _recorded(samples: Samples, library: Library, sensors: list[str]) -> figures.Curves | None:
    """From the traces, which are lined up at their onsets."""
    samples, records = samples.thinned(_MOST_TRACES), library.store.records
    units = {member.id: member.unit for member in library.members.rows()}
    # Closer at first, where the response changes fastest.
    time_s = np.r_[-_BEFORE_S, np.linspace(0, 1, _POINTS) ** 1.5 * library.window()]
    values, labels = [], []
    for id, label in zip(samples.ids, samples.labels, strict=True):
        if not ((result := records.get(id, units.get(id, ""))) and result.setup):
            continue
        try:
            trace, setup = Trace.unpack(records.trace_of(result)), library.as_used(result.setup)
        except EnoseError:  # its features may outlive it
            continue
        start_s = onset_s(trace, setup)
        levels = trace.used(setup).log_ratio(setup, start_s - _BEFORE_S)
        values.append([np.interp(start_s + time_s, trace.time_s, level) for level in levels.T])
        labels.append(label)
    if not values:
        return None
    quantity = "log(signal / baseline)" if setup.signal == "raw" else "log(R / R0)"
    if setup.differences:
        quantity = "Change from the baseline"
    return figures.Curves(time_s, np.array(values), labels, sensors, quantity)


def _tabled(samples: Samples) -> figures.Curves | None:
    """From features like ch03_t70s, if every sensor has the same times."""
    timed = {
        sensor: sorted((at, n) for n in columns if (at := time_of(samples.names[n])) is not None)
        for sensor, columns in columns_by_sensor(samples.names).items()
    }
    timed = {sensor: pairs for sensor, pairs in timed.items() if pairs}
    times = {tuple(at for at, _ in pairs) for pairs in timed.values()}
    if len(times) != 1 or len(time_s := np.array(times.pop())) < 2:
        return None
    values = samples.features[:, [[n for _, n in pairs] for pairs in timed.values()]]
    return figures.Curves(time_s, values, samples.labels, list(timed), "Feature's value")
