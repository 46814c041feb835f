"""Figures as SVG. One drawing serves the page, where its plots flow, and a file of its own, where they form a grid.

A file must open the same in a browser, a word processor and a drawing program, so it uses attributes and plain shapes
alone: no style sheet, no clipping and no nested SVG.
"""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from ...models.arrays import Floats, Ints
from ...models.wording import legible
from .blocks import macro

SIDE = 280
"""Of the plotting area, in the SVG's units, like the lengths below."""
LEFT = 52
WIDTH = LEFT + SIDE + 14
TEXT_LINE = 16
SPREAD_HEIGHT = 48
AXIS_HEIGHT = 48

_PLOTS_IN_A_ROW = 3
_MOST_POINTS = 600
_MOST_STEPS = 6
_LETTERS_IN_A_LINE = 38
_MOST_LINES_OF_A_NAME = 3
# Okabe and Ito's colours, which colour-blind readers can tell apart. The dashes do the same in black and white.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c6bd1", "#8c6d31", "#7f7f7f")
_DASHES = ("none", "7 3", "none", "2 3", "9 3 2 3")


class Pen(NamedTuple):
    colour: str
    dashes: str = "none"
    width: float = 1.5

    @classmethod
    def numbered(cls, number: int) -> "Pen":
        """The first is the boldest, and no two of the first 45 are alike."""
        return cls(_COLOURS[number % len(_COLOURS)], _DASHES[number % len(_DASHES)], 1.5 if number else 2.2)


GUIDE = Pen("#8a93a0", "3 3", 1)
SOLID_GUIDE = Pen("#8a93a0", "none", 1)


class Axis(NamedTuple):
    """It runs from its first tick to its last, and by default from 0 to 1."""

    title: str
    ticks: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1)
    is_log: bool = False
    start: float | None = None
    """Where it starts, if that is before the first tick."""

    @classmethod
    def covering(cls, title: str, values: Sequence[float] | Floats) -> "Axis":
        """With a few round ticks, between which all the values lie."""
        low = float(np.min(values))
        high = float(np.max(values))
        least_step = (high - low or 1) / _MOST_STEPS
        power = 10 ** math.floor(math.log10(least_step))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
        counts = range(math.floor(low / step), math.floor(high / step) + 2)
        return cls(title, [round(step * count, 12) for count in counts])

    def share(self, values: float | Floats) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        scale = np.log if self.is_log else np.asarray
        start, end = scale([self.ticks[0] if self.start is None else self.start, self.ticks[-1]])
        return np.asarray((scale(values) - start) / (end - start))


class Band(NamedTuple):
    """The interval around a line, at each of its points."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class Line:
    x: Floats
    y: Floats
    pen: Pen
    label: str = ""
    """Its entry in the legend, if it has one."""
    note: str = ""
    """A figure at the right of that entry."""
    band: Band | None = None

    @property
    def label_lines(self) -> list[str]:
        return _wrapped(self.label, _LETTERS_IN_A_LINE - len(self.note) * 3 // 4)


class Dot(NamedTuple):
    """A point with its interval."""

    x: float
    y: float
    low: float
    high: float


class Histogram(NamedTuple):
    """Counts in equal steps along the x axis, drawn up and down from one line."""

    down: Ints
    up: Ints
    colour: str


@dataclass(frozen=True)
class Plot:
    """A square plot."""

    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    notes_heading: str = ""
    """Says what the figures in the legend are."""
    dots: Sequence[Dot] = ()
    spread: Histogram | None = None
    corner_lines: Sequence[str] = ()
    """Lines of text in the top left corner, or in the bottom right where that is the emptier."""

    @property
    def title_lines(self) -> list[str]:
        return _wrapped(self.title, _LETTERS_IN_A_LINE)

    @property
    def top(self) -> int:
        """Where the plotting area starts, under the title."""
        return TEXT_LINE * len(self.title_lines) + 12

    @property
    def x_axis(self) -> int:
        """How far under the plotting area's top the x axis lies."""
        return SIDE + SPREAD_HEIGHT if self.spread else SIDE

    @property
    def height(self) -> int:
        legend = TEXT_LINE * (bool(self.notes_heading) + sum(len(line.label_lines) for line in self.lines))
        return self.top + self.x_axis + AXIS_HEIGHT + legend + 4

    @property
    def is_above_diagonal(self) -> bool:
        return sum(dot.y - dot.x for dot in self.dots) > 0

    def across(self, x: float | Floats) -> Floats:
        return (self.x.share(x) * SIDE).round(1)

    def down(self, y: float | Floats) -> Floats:
        return ((1 - self.y.share(y).clip(0, 1)) * SIDE).round(1)

    def path(self, x: Floats, y: Floats) -> str:
        """Path data for a line, which ends where it leaves the plot and starts again where it returns."""
        kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int))
        is_inside = np.abs(self.y.share(y[kept]) - 0.5) <= 0.5
        is_joined = np.r_[False, is_inside[1:] | is_inside[:-1]]
        commands = np.where(is_joined, "L", "M").tolist()
        across = self.across(x[kept]).tolist()
        down = self.down(y[kept]).tolist()
        return "".join(map("{}{:g} {:g}".format, commands, across, down))

    def outline(self, x: Floats, band: Band) -> str:
        """Path data for a band, which is cut off at the plot's edges."""
        across = self.across(np.r_[x, x[::-1]]).tolist()
        down = self.down(np.r_[band.low, band.high[::-1]]).tolist()
        return f"M{'L'.join(map('{:g} {:g}'.format, across, down))}Z"

    def bars(self, spread: Histogram, counts: Ints, direction: int) -> str:
        """Path data for one half of the spread. A single patient still shows."""
        step = SIDE / len(counts)
        scale = (SPREAD_HEIGHT / 2 - 4) / max(spread.up.max(), spread.down.max())
        return "".join(
            f"M{(position + 0.5) * step:g} {SIDE + SPREAD_HEIGHT / 2:g}v{direction * max(count * scale, 1):.1f}"
            for position, count in enumerate(counts.tolist())
            if count
        )


@dataclass(frozen=True)
class Figure:
    """A block of a page."""

    title: str
    caption: str
    plots: Sequence[Plot]
    numbers: Sequence[dict[str, object]] = field(repr=False)
    """All that is drawn, as the rows of a table."""

    def __html__(self) -> Markup:
        drawings = [_drawing([plot], f"{self.title}: {plot.title}") for plot in self.plots]
        return macro("blocks.html", "figure", self.title, self.caption, drawings)

    def svg(self) -> str:
        return as_svg_file(_drawing(self.plots, self.title, self.caption))


def as_svg_file(drawing: Markup) -> str:
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{drawing}'


def _drawing(plots: Sequence[Plot], title: str, description: str = "") -> Markup:
    columns = 2 if len(plots) == 4 else min(len(plots), _PLOTS_IN_A_ROW)
    row_height = max(plot.height for plot in plots)
    placed = [(plot, at % columns * WIDTH, at // columns * row_height) for at, plot in enumerate(plots)]
    height = placed[-1][2] + row_height
    sizes = {"side": SIDE, "left": LEFT, "text_line": TEXT_LINE, "axis": AXIS_HEIGHT, "spread": SPREAD_HEIGHT}
    return macro(
        "drawing.html", "drawing", legible(title), legible(description), placed, columns * WIDTH, height, sizes
    )


def _wrapped(text: str, letters: int) -> list[str]:
    return textwrap.wrap(legible(text), letters, max_lines=_MOST_LINES_OF_A_NAME, placeholder="…")
