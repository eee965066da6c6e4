"""A figure as shapes and text. It writes itself as SVG, so a unit needs no plotting package."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge.arrays import Floats
from edge.atomic import replacing
from edge.reports.charts import scale
from edge.science import Rows

INK, FAINT, GRID = "#1c2530", "#5d6b7a", "#dde3e9"
WIDTH, FONT = 720, 12
LETTER = 0.6 * FONT  # a generous width for one
# Okabe and Ito's colours come first, as colour-blind readers can tell them apart.
_COLOURS = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #222222 #8c6d31 #7b52c7".split()  # noqa: SIM905
_CORNERS = (10, 3, 4, 5)
STYLES = len(_COLOURS) * len(_CORNERS)
_LONGEST_NAME = 40
Anchor = Literal["start", "middle", "end"]


class Shape(NamedTuple):
    outlines: Sequence[Floats]  # each (points, 2), from the top left
    colour: str
    filled: bool = False
    opacity: float = 1.0
    width: float = 1.0
    dashed: bool = False


class Text(NamedTuple):
    x: float
    y: float  # of its baseline
    words: str
    anchor: Anchor = "middle"
    colour: str = INK
    size: float = FONT
    upright: bool = False


class Figure:
    """It shows itself in a notebook. `data` holds the numbers that were drawn."""

    def __init__(self, title: str, caption: str, data: Iterable[Any], height: float) -> None:
        self.title, self.caption, self.data, self.height = title, caption, Rows(data), height
        self.loadings: Rows[Any] = Rows([])  # of a PCA or an LDA
        self.shapes: list[Shape] = []
        self.texts: list[Text] = []

    def __repr__(self) -> str:
        return f"<Figure: {self.title}>"

    def name_axes(self, x: str, y: str) -> None:
        """Once for all its panels."""
        self.texts.append(Text(14, self.height / 2, y, upright=True))
        self.texts.append(Text(WIDTH / 2 + 20, self.height + 12, x))
        self.height += 22

    def legend(self, names: Collection[str]) -> None:
        """Below all else. The nth name has the nth style, so too many get none."""
        if len(names) > STYLES:
            return
        x, self.height = 16.0, self.height + 20
        for n, name in enumerate(map(shortened, names)):
            width = 28 + LETTER * len(name)
            if x + width > WIDTH:
                x, self.height = 16.0, self.height + 20
            self.shapes.append(dots(np.array([[x, self.height - 12]]), n, 5))
            self.texts.append(Text(x + 10, self.height - 8, name, "start"))
            x += width

    def svg(self) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="figure" role="img" width="{WIDTH}" '
            f'viewBox="0 0 {WIDTH} {self.height:.0f}" font-family="Arial, Helvetica, sans-serif" '
            f'stroke-linejoin="round"><title>{escape(self.title)}</title>'
            f"<desc>{escape(self.caption)}</desc>"
            '<rect width="100%" height="100%" fill="white"/>'
            f"{''.join(map(_path, self.shapes))}{''.join(map(_text, self.texts))}</svg>"
        )

    def save(self, path: Path | str) -> None:
        """As .svg or, with matplotlib, as .png, .pdf or any other format that it writes."""
        if (path := Path(path)).suffix.lower() != ".svg":
            from edge.reports import plots

            plots.paint(path, self)
            return
        with replacing(path) as partial:
            partial.write_text(self.svg(), encoding="utf-8")

    _repr_svg_ = svg


@dataclass
class Box:
    left: float
    top: float
    width: float
    height: float


class Axes:
    """A frame that holds the values `x` and `y`, with round ticks."""

    def __init__(self, figure: Figure, box: Box, x: ArrayLike, y: ArrayLike) -> None:
        self.figure, self.box = figure, box
        self._x, self._y = _limits(x), _limits(y)
        corners = self.at(self._x[[0, 1, 1, 0, 0]], self._y[[0, 0, 1, 1, 0]])
        figure.shapes.append(Shape([corners], FAINT, width=0.6))
        for tick, words in _ticks(self._x, box.width / 30):
            ends = self.at([tick, tick], self._y)
            self._tick(ends, Text(ends[0, 0], ends[0, 1] + 14, words))
        for tick, words in _ticks(self._y, box.height / 16):
            ends = self.at(self._x, [tick, tick])
            self._tick(ends, Text(ends[0, 0] - 4, ends[0, 1] + 4, words, "end"))

    def at(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Places on the figure."""
        box = self.box
        across = np.interp(np.asarray(x, float), self._x, [box.left, box.left + box.width])
        down = np.interp(np.asarray(y, float), self._y, [box.top + box.height, box.top])
        return np.column_stack([across, down])

    def name(self, heading: str = "", x: str = "", y: str = "") -> None:
        box, middle = self.box, self.box.left + self.box.width / 2
        self.figure.texts += [
            Text(middle, box.top - 7, heading),
            Text(middle, box.top + box.height + 32, x),
            Text(box.left - 44, box.top + box.height / 2, y, upright=True),
        ]

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, *, dashed: bool = False) -> None:
        self.figure.shapes.append(Shape([self.at(x, y)], colour, width=1.5, dashed=dashed))

    def dots(self, x: ArrayLike, y: ArrayLike, style: int, radius: float = 3.5) -> None:
        self.figure.shapes.append(dots(self.at(x, y), style, radius))

    def _tick(self, ends: Floats, label: Text) -> None:
        self.figure.shapes.insert(0, Shape([ends], GRID, width=0.6))
        self.figure.texts.append(label._replace(colour=FAINT, size=FONT - 2))


def panels(count: int, most_across: int) -> tuple[list[Box], float]:
    """Frames in rows, each with room for ticks and a heading, and the height of them all."""
    across = min(most_across, math.ceil(math.sqrt(count)))
    width = (WIDTH - 32) / across
    height = min(0.8 * width, 380)
    boxes = [
        Box(62 + n % across * width, 22 + n // across * height, width - 44, height - 44)
        for n in range(count)
    ]
    return boxes, height * math.ceil(count / across)


def colour(style: int) -> str:
    return _COLOURS[style % len(_COLOURS)]


def dots(places: Floats, style: int, radius: float) -> Shape:
    """Styles differ in shape too, for print in grey."""
    corners = _CORNERS[style % len(_CORNERS)]
    outline = radius * (1 + 2.5 / corners**2) * around(corners)
    return Shape(list(places[:, None] + outline), colour(style), filled=True, opacity=0.8)


def around(count: int) -> Floats:
    """Points on a circle, clockwise from the top."""
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angles), -np.cos(angles)])


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - (most + 1) // 2 :]}"


def _limits(values: ArrayLike) -> Floats:
    low, high = np.min(values), np.max(values)
    margin = 0.04 * max(high - low, 1e-3 * abs(high)) or 1.0
    return np.array([low - margin, high + margin])


def _ticks(limits: Floats, most: float) -> list[tuple[float, str]]:
    """Every second one where they would crowd, and zero among them."""
    ticks = scale(limits, 1)[1]
    numbers = np.round(ticks / (ticks[1] - ticks[0]))
    inside = (limits[0] <= ticks) & (ticks <= limits[1])
    if inside.sum() > most:
        inside &= numbers % 2 == 0
    return [(tick, f"{tick + 0:.5g}") for tick in ticks[inside].tolist()]


def _path(shape: Shape) -> str:
    steps = "".join(
        "M" + " ".join(f"{value:.1f}" for value in outline.ravel().tolist())
        for outline in shape.outlines
    )
    if shape.filled:
        return f'<path d="{steps}" fill="{shape.colour}" opacity="{shape.opacity:g}"/>'
    dashes = ' stroke-dasharray="5 3"' if shape.dashed else ""
    return (
        f'<path d="{steps}" fill="none" stroke="{shape.colour}" stroke-width="{shape.width:g}" '
        f'opacity="{shape.opacity:g}"{dashes}/>'
    )


def _text(text: Text) -> str:
    turn = " rotate(-90)" if text.upright else ""
    return (
        f'<text transform="translate({text.x:.1f} {text.y:.1f}){turn}" font-size="{text.size:g}" '
        f'text-anchor="{text.anchor}" fill="{text.colour}">{escape(text.words)}</text>'
    )
