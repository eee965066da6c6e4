"""Pictures and tables of what a validation found."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edge.records.amounts import quantity
from edge.reports.drawing import FAINT, WIDTH, Axes, Box, Figure, Shape, colour, panels, shortened

_MOST_POINTS = 400  # in a panel


def amount_table(summary: Mapping[str, Any]) -> list[list[str]]:
    """A row for each figure and a column for each class, or nothing if no amount was taught."""
    if not (study := summary.get("amounts")):
        return []

    def amount(value: float) -> str:
        return quantity(value, summary["amount_unit"])

    def percent(share: float) -> str:
        return f"{100 * share:.1f} %"

    lines: list[tuple[str, str, Callable[[Any], str]]] = [
        ("samples", "n", str),
        ("amounts taught", "levels", str),
        ("range", "range", lambda ends: f"{quantity(ends[0])} to {amount(ends[1])}"),
        ("median error", "median_error", amount),
        ("median relative error", "median_relative_error", percent),
        ("truth inside the interval", "coverage", percent),
        ("median width of the interval", "median_width", amount),
        ("least amount told from zero", "detection_limit", amount),
    ]
    return [["amount of", *study]] + [
        [name, *("not known" if row[key] is None else show(row[key]) for row in study.values())]
        for name, key, show in lines
    ]


def amounts(study: Mapping[str, Mapping[str, Any]], unit: str | None) -> Figure:
    """A panel for each class, which must have points."""
    data = (
        dict(zip(("label", "truth", "estimate", "low", "high"), (label, *point), strict=True))
        for label, found in study.items()
        for point in found["points"]
    )
    caption = (
        "Each sample's estimate and interval, from a library that lacked its specimen and, but "
        "for the least and the most, its amount. On the dashed line, an estimate is exact."
    )
    boxes, bottom = panels(len(study), 3)
    figure = Figure("Estimate against truth", caption, data, bottom)
    for box, (label, found) in zip(boxes, study.items(), strict=True):
        points = np.array(found["points"][:: 1 + len(found["points"]) // _MOST_POINTS])
        truth, estimate, low, high = points.T
        # One wild interval must not flatten all the rest, so it is cut at the frame.
        axes = Axes(figure, box, found["range"], np.r_[truth, estimate, np.quantile(high, 0.95)])
        axes.name(shortened(label, 28))
        axes.line(found["range"], found["range"], FAINT, dashed=True)
        bars = np.stack([axes.at(truth, low), axes.at(truth, high)], axis=1)
        missed = (truth < low) | (truth > high)
        for style, chosen in enumerate([~missed, missed]):
            figure.shapes.append(Shape(list(bars[chosen]), colour(style), opacity=0.5))
            axes.dots(truth[chosen], estimate[chosen], style, 2.8)
    of = f" ({shortened(unit)})" if unit else ""
    figure.name_axes(f"True amount{of}", f"Estimate{of}")
    figure.legend(["the interval holds the truth", "it does not"])
    return figure


def sensors(study: Mapping[str, Any]) -> Figure:
    rows, smallest = study["by_count"], study["smallest"]
    caption = (
        f"Accuracy in {study['folds']} folds, each with the sensors that the other folds chose. "
        "At the triangle they chose the number too. The dashed line is the whole array."
    )
    figure = Figure("Which sensors matter", caption, rows, 330)
    counts, shares = [row["count"] for row in rows], [100 * row["accuracy"] for row in rows]
    expected = 100 * smallest["accuracy"]
    box = Box(60, 14, WIDTH - 84, 270)
    axes = Axes(figure, box, [0, max(counts[-1], 4)], [*shares, expected, 95, 100])
    axes.name(x="Sensors", y="Correct (%)")
    axes.line([counts[0], counts[-1]], [shares[-1]] * 2, FAINT, dashed=True)
    axes.line(counts, shares, colour(0))
    axes.dots(counts, shares, 0)
    axes.dots([np.mean(smallest["count_by_fold"])], [expected], 1, 6)
    figure.legend(["that many sensors", "as few as seemed enough, on average"])
    return figure
