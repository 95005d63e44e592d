"""The frame of figures that give each variant a row, under a heading for each set of conditions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from matplotlib.axes import Axes

from pagesweep.report.figures import facets, views, wording
from pagesweep.report.figures.page import Page, line_height, text_width, wrap
from pagesweep.report.readings import Reading
from pagesweep.report.wording import labels

HEIGHT = 0.26
T = TypeVar("T")


@dataclass(frozen=True)
class Row(Generic[T]):
    heading: str  # of the group that this row opens; else empty
    label: str
    baseline: bool
    content: T


def make_rows(points: Sequence[Reading], content: Callable[[Reading], T]) -> tuple[Row[T], ...]:
    differing, sizes = facets.differing(points), labels.differing(facets.cells(points))
    return tuple(
        Row(
            heading="" if index else views.panel_title(panel, differing),
            label=wording.variant_label(point.cell, sizes)
            + (" (baseline)" if point.is_baseline else ""),
            baseline=point.is_baseline,
            content=content(point),
        )
        for panel in facets.group(points, facets.CONDITIONS)
        for index, point in enumerate(facets.by_variant(panel))
    )


@dataclass(frozen=True)
class Frame:
    left: float  # where the labels end
    top: float
    bottom: float
    middles: tuple[float, ...]  # of the rows
    groups: tuple[tuple[float, float], ...]  # the top and bottom of each run of rows

    def axes(self, page: Page, left: float, width: float) -> Axes:
        """Axes beside the rows, whose y is the page's."""
        axes = page.axes((left, self.top, width, self.bottom - self.top))
        axes.set_ylim(self.bottom, self.top)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
        return axes

    def rule(self, axes: Axes, values: Sequence[float], colour: str = "#dcdcdc") -> None:
        """Vertical lines that leave the headings clear."""
        lines = [(value, *group) for value in values for group in self.groups]
        if lines:
            across, tops, bottoms = zip(*lines, strict=True)
            axes.vlines(across, tops, bottoms, colors=colour, linewidth=0.8, zorder=1)


def draw_frame(page: Page, rows: Sequence[Row[T]], top: float, width: float) -> Frame:
    """Draw headings and labels, for content of this width to their right."""
    left = max(text_width(row.label) for row in rows) + 0.15
    y = top
    middles: list[float] = []
    groups: list[tuple[float, float]] = []
    for row in rows:
        if row.heading:
            lines = wrap(row.heading, left + width, 9.5, bold=True)
            y = page.paragraph(0, y + line_height(4), lines, size=9.5, bold=True)
        if row.heading or not groups:
            groups.append((y, y))
        if row.baseline:
            page.boxes([((0, y, left + width, HEIGHT), "#f2f2f2")])
        page.text(left - 0.12, y + HEIGHT / 2, row.label, align="right")
        middles.append(y + HEIGHT / 2)
        y += HEIGHT
        groups[-1] = (groups[-1][0], y)
    return Frame(left, top, y + 0.04, tuple(middles), tuple(groups))
