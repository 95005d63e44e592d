"""Figures that give each variant a row: columns of plots, each with its numbers beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pagesweep.axes import words
from pagesweep.report.figures import facets, wording
from pagesweep.report.figures.colours import BETTER, INK, MUTED, NEUTRAL, WORSE
from pagesweep.report.figures.page import Align, Page, Pen, line_height, shorten, text_width, wrap
from pagesweep.report.figures.scales import Scale, Span
from pagesweep.report.readings import Reading

_HEIGHT, _GAP, _TYPE = 0.24, 0.3, 8.5
_VERDICTS = {"better": BETTER, "worse": WORSE, "equivalent": INK, "baseline": INK}


class Mark(NamedTuple):
    span: Span
    colour: str = INK
    marker: str = ""
    unsure: bool = False  # hollow and dashed


class Bar(NamedTuple):
    length: float
    colour: str
    text: str = ""


class RowEntry(NamedTuple):
    text: str = ""
    colour: str = INK
    marks: tuple[Mark, ...] = ()
    bars: tuple[Bar, ...] = ()  # end to end, from zero


class Column(NamedTuple):
    heading: str
    plot: float = 0  # its width; without one, the column holds only numbers
    scale: Scale = Scale()


class LabelledRow(NamedTuple):
    label: str
    entries: tuple[RowEntry, ...]
    baseline: bool = False
    bold: bool = False


class Panel(NamedTuple):
    title: str
    columns: tuple[Column, ...]
    rows: tuple[LabelledRow, ...]


def judged(span: Span, verdict: str) -> Mark:
    """A ratio as its verdict shows it."""
    marker = "s" if verdict == "equivalent" else "o"
    return Mark(span, _VERDICTS.get(verdict, MUTED), marker, unsure=verdict not in _VERDICTS)


def panels_of(
    points: Sequence[Reading], columns: Sequence[Column], fill: Callable[[Reading], list[RowEntry]]
) -> tuple[Panel, ...]:
    """A panel for each set of conditions, and in it a row for each variant."""
    differing = facets.differing(points)
    sizes = [column for column in words.differing(facets.cells(points)) if column not in differing]

    def row(point: Reading) -> LabelledRow:
        label = wording.variant_label(point.cell, sizes, point.is_baseline)
        return LabelledRow(label, tuple(fill(point)), point.is_baseline)

    return tuple(
        Panel(wording.panel_title(own, differing), tuple(columns), tuple(map(row, own)))
        for own in facets.group(points, facets.CONDITIONS)
    )


@dataclass(frozen=True)
class Rows:
    """Panels whose columns differ only in their scales."""

    panels: tuple[Panel, ...]
    key: tuple[Pen, ...] = ()
    across: int = 1

    def draw(self, page: Page) -> None:
        columns, rows = self.panels[0].columns, [row for one in self.panels for row in one.rows]
        # Where each column starts, and where the last one ends.
        edges = [max(text_width(shorten(row.label), bold=row.bold) for row in rows) + 0.15]
        for index, column in enumerate(columns):
            texts = [row.entries[index].text for row in rows]
            texts += [] if column.plot else column.heading.split()
            widest = max(text_width(text, _TYPE) for text in texts)
            edges.append(edges[-1] + column.plot + widest + _GAP)
        top = page.key(edges[0], 0, self.key, edges[-1] - edges[0])
        for column, left, right in zip(columns, edges, edges[1:], strict=False):
            lines = wrap(column.heading, right - left - _GAP / 2, _TYPE)
            x, align = (left, "left") if column.plot else (right - _GAP, "right")
            page.paragraph(x, top, lines, size=_TYPE, align=align)
        for index, panel in enumerate(self.panels):
            if index % self.across == 0:
                top = page.bottom + 0.08
            shift = index % self.across * (edges[-1] + _GAP / 2)
            _draw_panel(page, panel, shift, top, [shift + edge for edge in edges])


def _draw_panel(page: Page, panel: Panel, x: float, top: float, edges: list[float]) -> None:
    width = edges[-1] - x - _GAP / 2
    top = page.paragraph(x, top, wrap(panel.title, width, 9.5, bold=True), size=9.5, bold=True)
    top += line_height(2)
    placed = [(row, top + (index + 0.5) * _HEIGHT) for index, row in enumerate(panel.rows)]
    page.boxes(((x, y - _HEIGHT / 2, width, _HEIGHT), NEUTRAL) for row, y in placed if row.baseline)
    for row, y in placed:
        page.text(edges[0] - 0.15, y, shorten(row.label), align="right", bold=row.bold)
    for index, column in enumerate(panel.columns):
        column.scale.draw(page, (edges[index], top, column.plot, _HEIGHT * len(placed)))
        for row, y in placed:
            _draw_entry(page, row.entries[index], column, edges[index], edges[index + 1], y)


def _draw_entry(
    page: Page, entry: RowEntry, column: Column, left: float, right: float, y: float
) -> None:
    def at(value: float) -> float:
        return left + column.plot * column.scale.place(value)

    total, boxes = 0.0, []
    for bar in entry.bars:
        start, total = at(total), total + bar.length
        boxes.append(((start, y - 0.38 * _HEIGHT, at(total) - start, 0.76 * _HEIGHT), bar.colour))
        if at(total) - start > text_width(bar.text, 8) + 0.04:
            page.text((start + at(total)) / 2, y, bar.text, size=8, align="center")
    page.boxes(boxes)
    for index, ((value, low, high), colour, marker, unsure) in enumerate(entry.marks):
        # Each is a little lower than the last, so that their whiskers stay apart.
        ys = [y + 0.025 * (index - (len(entry.marks) - 1) / 2)] * 3
        style = {"ls": (0, (2, 1.5)), "mfc": "white"} if unsure else {}
        page.line([at(low), at(value), at(high)], ys, colour, marker=marker, markevery=[1], **style)
    # Where there are no ticks to read, a number follows its bar.
    x = (left + column.plot if column.scale.ticks else at(total)) + 0.1
    align: Align = "left" if column.plot else "right"
    x = x if column.plot else right - _GAP
    page.text(x, y, entry.text, size=_TYPE, colour=entry.colour, align=align)
