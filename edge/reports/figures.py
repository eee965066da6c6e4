"""The pictures of a library that an e-nose paper has. A class keeps its style through them all."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.conformal import projections
from edge.conformal.model import Samples
from edge.conformal.sensors import columns_by_sensor, sensor_of
from edge.reports.drawing import (
    FAINT,
    FONT,
    GRID,
    INK,
    LETTER,
    WIDTH,
    Anchor,
    Axes,
    Box,
    Figure,
    Shape,
    Text,
    around,
    colour,
    dots,
    panels,
    shortened,
)
from edge.science import Rows

_MOST_DOTS, _MOST_NAMED = 1000, 32
_RADIUS = 170


class Curves(NamedTuple):
    time_s: Floats
    values: Floats  # (samples, sensors, times)
    labels: Sequence[str]
    sensors: Sequence[str]
    quantity: str


def curves(found: Curves) -> Figure:
    """A panel for each sensor, and in it a curve for each class."""
    classes = _rows_by_class(found.labels)
    spans = [np.percentile(found.values[rows], [25, 50, 75], axis=0) for rows in classes.values()]
    data = (
        {"label": label, "sensor": sensor, "time_s": at, "low": low, "median": mid, "high": high}
        for label, span in zip(classes, spans, strict=True)
        for n, sensor in enumerate(found.sensors)
        for at, low, mid, high in np.vstack([found.time_s, span[:, n]]).T.tolist()
    )
    caption = (
        f"Each line is a class's median, from {len(found.labels)} samples in all. "
        "Its band holds the middle half of that class's samples."
    )
    boxes, bottom = panels(len(found.sensors), 4)
    figure = Figure("Response curves", caption, data, bottom)
    for n, (sensor, box) in enumerate(zip(found.sensors, boxes, strict=True)):
        axes = Axes(figure, box, found.time_s, [span[:, n] for span in spans])
        axes.name(shortened(sensor, 20))
        for style, (low, median, high) in enumerate(span[:, n] for span in spans):
            band = axes.at(np.r_[found.time_s, found.time_s[::-1]], np.r_[low, high[::-1]])
            figure.shapes.append(Shape([band], colour(style), filled=True, opacity=0.12))
            axes.line(found.time_s, median, colour(style))
            peak = np.abs(median).argmax()
            axes.dots(found.time_s[[peak]], median[[peak]], style, 2.5)
    figure.name_axes("Time (s)", found.quantity)
    figure.legend(classes)
    return figure


def radar(samples: Samples, titles: Mapping[str, str]) -> Figure:
    """`titles` are fuller names for the sensors, where those are known."""
    classes, sensors = _rows_by_class(samples.labels), columns_by_sensor(samples.names)
    medians = np.array([np.median(samples.features[rows], axis=0) for rows in classes.values()])
    sizes = np.ptp(medians, axis=0) if len(classes) > 1 else np.abs(medians[0])
    columns = [max(own, key=sizes.item) for own in sensors.values()]
    medians = medians[:, columns]
    reach = medians * np.where(medians.sum(axis=0) < 0, -1, 1)  # a resistance responds by falling
    reach -= np.minimum(reach.min(axis=0), 0)
    # One class would be all rim, so there the sensors are compared with each other.
    reach /= np.maximum(reach.max(axis=0 if len(classes) > 1 else None), 1e-300)
    data = (
        {"label": label, "feature": samples.names[column], "median": value, "reach": share}
        for label, values, shares in zip(classes, medians.tolist(), reach.tolist(), strict=True)
        for column, value, share in zip(columns, values, shares, strict=True)
    )
    caption = (
        "Each class's median, in the feature of each sensor where the classes differ most. On "
        "every spoke, the class that responds most is at the rim, and the rings mark quarters."
    )
    if len(classes) == 1:
        caption = "The median of each sensor's largest feature. The largest of all is at the rim."
    figure = Figure("Radar plot", caption, data, 2 * _RADIUS + 70)
    centre, spokes = np.array([WIDTH / 2, _RADIUS + 36]), _RADIUS * around(len(columns))
    web = [_closed(centre + share * spokes) for share in (0.25, 0.5, 0.75, 1)]
    figure.shapes.append(Shape([*web, *(np.array([centre, centre + end]) for end in spokes)], GRID))
    for sensor, (x, y) in list(zip(sensors, spokes, strict=True))[:: _every(len(sensors))]:
        anchor: Anchor = "middle" if abs(x) < 1 else "start" if x > 0 else "end"
        at = centre + 1.08 * np.array([x, y]) + [0, 4 + 6 * y / _RADIUS * (abs(x) < 1)]
        name = shortened(titles.get(sensor, sensor), 22)
        figure.texts.append(Text(at[0], at[1], name, anchor))
    for style, shares in enumerate(reach):
        corners = centre + shares[:, None] * spokes
        figure.shapes.append(Shape([_closed(corners)], colour(style), width=1.5))
        figure.shapes.append(dots(corners, style, 3))
    figure.legend(classes)
    return figure


def pca(samples: Samples) -> Figure:
    plane = projections.pca(samples)
    names = [f"PC{n} ({share:.1%} of the variance)" for n, share in enumerate(plane.shares, 1)]
    caption = "The two directions in which the standardised features vary most."
    return _with_loadings("Principal components (PCA)", caption, samples, plane, names)


def lda(samples: Samples) -> Figure:
    plane = projections.lda(samples)
    names = [f"LD{n} ({share:.1%} of the separation)" for n, share in enumerate(plane.shares, 1)]
    if len(names) == 1:
        names.append("PC1 of what is left")
    caption = (
        f"The directions that part the classes best, within the first {plane.directions} "
        "principal components. They are fitted to these very samples, so the picture flatters "
        "and is no validation."
    )
    return _with_loadings("Linear discriminants (LDA)", caption, samples, plane, names)


def learned_map(samples: Samples, places: Floats) -> Figure:
    caption = (
        "The two directions in which the learned distance spreads the samples most. "
        "Classes that overlap here may still differ in the rest."
    )
    figure = Figure("Map", caption, _placed(samples, places, ["x", "y"]), 350)
    _scatter(figure, Box(56, 12, WIDTH - 76, 310), samples, places)
    return figure


def _with_loadings(
    title: str, caption: str, samples: Samples, plane: projections.Plane, names: list[str]
) -> Figure:
    caption += (
        " A loading is a feature's correlation with an axis, "
        "and each sensor is named at its strongest feature."
    )
    short = [name.split()[0] for name in names]
    figure = Figure(title, caption, _placed(samples, plane.scores, short), 360)
    pairs = zip(samples.names, plane.loadings.tolist(), strict=True)
    figure.loadings = Rows(
        {"feature": name, "sensor": sensor_of(name), short[0]: x, short[1]: y}
        for name, (x, y) in pairs
    )
    _scatter(figure, Box(58, 24, 330, 292), samples, plane.scores).name("Samples", *names)

    axes = Axes(figure, Box(456, 24, 236, 292), *plane.loadings.T)
    axes.name("Loadings", *short)
    places, lengths = axes.at(*plane.loadings.T), np.hypot(*plane.loadings.T)
    sensors = columns_by_sensor(samples.names)
    strongest = {sensor: max(own, key=lengths.item) for sensor, own in sensors.items()}
    named = sorted(strongest, key=lambda sensor: -lengths[strongest[sensor]])[:_MOST_NAMED]
    marked = places[[strongest[sensor] for sensor in named]]
    faint = dots(places[:: 1 + len(places) // _MOST_DOTS], 0, 1.8)
    figure.shapes.append(faint._replace(colour=FAINT, opacity=0.3))
    figure.shapes.append(dots(marked, 0, 2.8)._replace(colour=INK))
    _name_points(axes, marked, [shortened(sensor, 12) for sensor in named])
    return figure


def _scatter(figure: Figure, box: Box, samples: Samples, places: Floats) -> Axes:
    axes, classes = Axes(figure, box, *places.T), _rows_by_class(samples.labels)
    step = 1 + (len(samples) - 1) // _MOST_DOTS
    for style, rows in enumerate(classes.values()):
        x, y = places[rows[::step]].T
        axes.dots(x, y, style, 3.8 if len(samples) < 150 else 2.8)
    if step > 1:
        figure.caption += f" One sample in {step} is drawn."
    figure.legend(classes)
    return axes


def _name_points(axes: Axes, points: Floats, names: list[str]) -> None:
    """Each name takes the nearest free place in the frame, with a line to its point."""
    box, size = axes.box, FONT - 2
    half = np.array([LETTER * max(map(len, names)) / 2.4 + 1, size / 2])
    low = np.array([box.left, box.top]) + half
    high = low + np.array([box.width, box.height]) - 2 * half
    offsets = np.vstack([radius * around(16) for radius in range(10, 130, 8)])
    taken, room = points, np.tile(half + 3, (len(points), 1))
    for point, name in zip(points, names, strict=True):
        places = np.clip(point + offsets, low, high)
        clashes = (np.abs(places[:, None] - taken) < room).all(axis=2).sum(axis=1)
        place = places[clashes.argmin()]
        taken, room = np.vstack([taken, place]), np.vstack([room, 2 * half + 1])
        edge = np.clip(point, place - half, place + half)
        axes.figure.shapes.append(Shape([np.array([point, edge])], FAINT, width=0.5))
        axes.figure.texts.append(Text(place[0], place[1] + 3.5, name, size=size))


def _placed(samples: Samples, places: Floats, axes: list[str]) -> list[dict[str, Any]]:
    rows = zip(samples.ids, samples.labels, places.tolist(), strict=True)
    return [{"id": id, "label": label, axes[0]: x, axes[1]: y} for id, label, (x, y) in rows]


def _rows_by_class(labels: Sequence[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {label: [] for label in sorted(set(labels))}
    for row, label in enumerate(labels):
        rows[label].append(row)
    return rows


def _closed(corners: Floats) -> Floats:
    return np.vstack([corners, corners[:1]])


def _every(count: int) -> int:
    return 1 + (count - 1) // _MOST_NAMED
