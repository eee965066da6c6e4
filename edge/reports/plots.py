"""The paper's figures, from the user's data."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge.atomic import replacing
from edge.conformal.studies import Trial, outcomes
from edge.errors import EnoseError
from edge.records import Setup
from edge.reports import drawing
from edge.science import extra
from edge.traces import Trace, checks
from edge.traces.onset import onset_s

with extra("plot", "plots"):
    from matplotlib import rc_context
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.figure import Figure

LEVELS = (0.2, 0.15, 0.1)
_plain_text = rc_context({"text.parse_math": False})  # a label with a $ in it is not a formula


@_plain_text
def response(path: Path, trace: Trace, setup: Setup) -> None:
    """Figure 3: each sensor's signal over one measurement."""
    figure, axes = _figure("Sensor responses", "Time (s)", f"Signal ({setup.signal})")
    for channel, name in enumerate(setup.sensors):
        style = ("-", "--", ":")[channel // 10 % 3]
        axes.plot(
            trace.time_s, trace.values[:, channel], style, lw=1, label=f"{channel + 1} {name}"
        )
    axes.axvspan(0, setup.baseline_s, color="0.9", label="baseline")
    figure.legend(loc="outside right upper", fontsize="small")
    _save(figure, path)


@_plain_text
def collection(path: Path, recordings: Iterable[tuple[str | None, Trace, Setup]]) -> None:
    """Each recording's mean response, with a dot at its onset."""
    figure, axes = _figure("Recordings and their onsets", "Time (s)", "Mean |log(R / R0)|")
    colours: dict[str | None, str] = {}
    for label, trace, setup in recordings:
        if checks.unusable(trace, setup):
            continue
        name = None if label in colours else label or "no label"
        colour = colours.setdefault(label, f"C{len(colours)}")
        response, start_s = (
            np.abs(trace.used(setup).log_ratio(setup)).mean(axis=1),
            onset_s(trace, setup),
        )
        axes.plot(trace.time_s, response, color=colour, lw=0.7, label=name)
        axes.plot(
            start_s,
            np.interp(start_s, trace.time_s, response),
            "o",
            color=colour,
            mec="k",
            zorder=3,
        )
    axes.set_yscale("asinh", linear_width=0.1)
    if colours:
        figure.legend(loc="outside right upper", fontsize="small")
    _save(figure, path)


@_plain_text
def online(folder: Path, trials: Sequence[Trial]) -> None:
    """Figures 4 to 6: cumulative errors, multiple and empty predictions."""
    n = np.arange(1, len(trials) + 1)
    errors = {level: np.cumsum(outcomes(trials, level)[0]) for level in LEVELS}
    sizes = {level: np.array(outcomes(trials, level)[1]) for level in LEVELS}
    at_80 = {"errors": errors[0.2], "multiple": np.cumsum(sizes[0.2] > 1)}
    at_80["empty"] = np.cumsum(sizes[0.2] == 0)
    figures = {
        "figure4-online": ("Online prediction at 80 % confidence", at_80),
        "figure5-validity": (
            "Errors, and their expected bound (dotted)",
            {f"{1 - level:.0%}": errors[level] for level in LEVELS},
        ),
        "figure6-efficiency": (
            "Multiple predictions",
            {f"{1 - level:.0%}": np.cumsum(sizes[level] > 1) for level in LEVELS},
        ),
    }
    for name, (title, curves) in figures.items():
        figure, axes = _figure(title, "Samples predicted", "Cumulative count")
        for level, (label, curve) in zip(LEVELS, curves.items(), strict=True):
            (line,) = axes.plot(n, curve, label=label)
            if name == "figure5-validity":
                axes.plot(n, level * n, ":", color=line.get_color())
        axes.legend()
        _save(figure, folder / f"{name}.png")


@_plain_text
def confusion(path: Path, counts: Mapping[str, Mapping[str, int]]) -> None:
    figure, axes = _figure("Confusion matrix", "Forced prediction", "True label")
    matrix = np.array([list(row.values()) for row in counts.values()])
    axes.imshow(matrix, cmap="Blues")
    axes.set_xticks(range(len(counts)), list(counts), rotation=45, ha="right")
    axes.set_yticks(range(len(counts)), list(counts))
    for row, column in np.argwhere(matrix):
        colour = "white" if matrix[row, column] > matrix.max() / 2 else "black"
        axes.text(column, row, matrix[row, column], ha="center", va="center", color=colour)
    _save(figure, path)


@_plain_text
def paint(path: Path, drawn: drawing.Figure) -> None:
    """A finished drawing, in a format other than SVG. Its unit becomes a point."""
    figure = Figure(figsize=(drawing.WIDTH / 72, drawn.height / 72), dpi=200)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.WIDTH), ylim=(drawn.height, 0))
    axes.set_axis_off()
    for shape in drawn.shapes:
        style: dict[str, Any] = {"color": shape.colour, "alpha": shape.opacity, "zorder": 1}
        if shape.filled:
            axes.add_collection(PolyCollection(shape.outlines, lw=0, **style))
        else:
            dashes = "--" if shape.dashed else "-"
            axes.add_collection(LineCollection(shape.outlines, lw=shape.width, ls=dashes, **style))
    for text in drawn.texts:
        side = {"start": "left", "middle": "center", "end": "right"}[text.anchor]
        style = {"rotation": 90 * text.upright, "rotation_mode": "anchor", "color": text.colour}
        axes.text(text.x, text.y, text.words, ha=side, size=0.92 * text.size, **style)
    _save(figure, path)


def _figure(title: str, x: str, y: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=(8, 5), dpi=120, layout="constrained")
    return figure, figure.add_subplot(title=title, xlabel=x, ylabel=y)


def _save(figure: Figure, path: Path) -> None:
    kind = path.suffix[1:].lower() or "png"
    if kind not in figure.canvas.get_supported_filetypes():
        raise EnoseError(f"cannot draw {path.name}: end its name in .png, .pdf or .svg")
    with replacing(path) as partial:
        figure.savefig(partial, format=kind)
