"""Figures that draw each variant as a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pagesweep.axes import AXES, words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.report.figures import colours, wording
from pagesweep.report.figures.facets import key
from pagesweep.report.figures.page import Box, Page, Pen, shorten
from pagesweep.report.figures.scales import Scale
from pagesweep.report.results import Results

MOST_LINES = len(colours.LINES)
_INDENT, _WIDTH = 0.75, 9.2


class Line(NamedTuple):
    pen: Pen
    xs: tuple[float, ...]
    ys: tuple[float | None, ...]
    whiskers: tuple[tuple[float, float, float], ...] = ()  # x, low and high
    joined: bool = True


class Plot(NamedTuple):
    heading: str
    scale: Scale
    lines: tuple[Line, ...]


class Strip(NamedTuple):
    """Plots side by side."""

    plots: tuple[Plot, ...]
    height: float
    key: tuple[Pen, ...] = ()
    title: str = ""


@dataclass(frozen=True)
class Lines:
    across: Scale
    label: str  # of that scale
    strips: tuple[Strip, ...]

    def draw(self, page: Page) -> None:
        top = 0.0
        for strip in self.strips:
            top = page.paragraph(_INDENT, top, filter(None, [strip.title]), size=9.5, bold=True)
            top = page.key(_INDENT, top, strip.key, _WIDTH - _INDENT)
            width = _WIDTH / len(strip.plots) - _INDENT
            for index, plot in enumerate(strip.plots):
                left = _INDENT + index * (width + _INDENT)
                page.text(left, top + 0.1, plot.heading)
                self._draw_plot(page, plot, (left, top + 0.25, width, strip.height))
                if strip is self.strips[-1]:
                    under = top + strip.height + 0.55
                    page.text(left + width / 2, under, self.label, size=8.5, align="center")
            top = page.bottom + 0.05

    def _draw_plot(self, page: Page, plot: Plot, box: Box) -> None:
        left, top, width, height = box

        def x(value: float) -> float:
            return left + width * self.across.place(value)

        def y(value: float | None) -> float:
            return math.nan if value is None else top + height * (1 - plot.scale.place(value))

        self.across.draw(page, box)
        plot.scale.draw(page, box, upward=True)
        for pen, xs, ys, whiskers, joined in plot.lines:
            style = {"markevery": 1 + len(xs) // 40} if joined else {"ls": "none"}
            page.line([*map(x, xs)], [*map(y, ys)], pen.colour, marker=pen.marker, ms=3.5, **style)
            for at, low, high in whiskers:
                page.line([x(at)] * 2, [y(low), y(high)], pen.colour)


def line_keys(results: Results, cells: Sequence[CellColumns]) -> tuple[str, ...]:
    """What makes a line: the block sizes, and build and storage too if the lines stay few."""
    sections = ("postgres", "storage") if "storage" in results.context.baseline else ("postgres",)
    columns = (*(axis.column for axis in AXES.values() if axis.section in sections), *BLOCK_COLUMNS)
    few = len({key(cell, columns) for cell in cells}) <= MOST_LINES
    return columns if few else BLOCK_COLUMNS


def pens_for(results: Results, cells: Sequence[CellColumns]) -> list[Pen]:
    """A pen for each cell. The baseline's is black."""
    differing, pens = words.differing(cells), []
    for index, cell in enumerate(cells):
        baseline = results.baseline_of(cell) == cell
        label = shorten(wording.variant_label(cell, differing, baseline), 6)
        colour = colours.INK if baseline else colours.LINES[index % MOST_LINES]
        pens.append(Pen(label, colour, colours.MARKERS[index % MOST_LINES]))
    return pens
