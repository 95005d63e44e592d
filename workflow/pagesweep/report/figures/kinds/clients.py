"""Throughput and bytes against the number of clients, a line for each variant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from pagesweep.metrics import describe
from pagesweep.report import labels
from pagesweep.report.figures import facets, ticks, wording
from pagesweep.report.figures.chart import Chart, direction, make_chart, measure_title
from pagesweep.report.figures.estimate import Estimate, amount_of, ratio_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.lines import MOST_LINES, Pen, draw_key, make_pens
from pagesweep.report.figures.page import MUTED, Page
from pagesweep.report.figures.results import Measure, Point, Results

_WIDTH, _HEIGHT, _INDENT = 4.2, 2.7, 0.75
# Beyond this factor between the values, a linear axis would flatten the smaller ones.
_LINEAR_RANGE = 20

Estimates = tuple[Estimate | None, ...]  # one for each client count


@dataclass(frozen=True)
class Line:
    pen: Pen
    amounts: Estimates
    ratios: Estimates


@dataclass(frozen=True)
class Panel:
    title: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Curves:
    heading: str
    unit: str
    margin: float
    clients: tuple[int, ...]
    panels: tuple[Panel, ...]

    def draw(self, page: Page) -> None:
        lines = [line for panel in self.panels for line in panel.lines]
        amounts = [estimate for line in lines for estimate in line.amounts if estimate]
        ratios = [estimate for line in lines for estimate in line.ratios if estimate]
        least, most = min(e.low for e in amounts), max(e.high for e in amounts)
        logarithmic = least > 0 and most > _LINEAR_RANGE * least
        marks = (
            ticks.logarithmic(least, most, self.unit)
            if logarithmic
            else ticks.from_zero(most, self.unit, 5, least)
        )
        reach, percents = ticks.around_baseline(
            [e.value for e in ratios], [bound for e in ratios for bound in (e.low, e.high)]
        )
        top, right = 0.0, 2 * _INDENT + _WIDTH
        for panel in self.panels:
            if panel.title:
                top = page.paragraph(_INDENT, top, [panel.title], size=9.5, bold=True)
            top = draw_key(page, [line.pen for line in panel.lines], _INDENT, top, 2 * _WIDTH)
            page.text(_INDENT, top + 0.1, self.heading + (", logarithmic" if logarithmic else ""))
            page.text(right, top + 0.1, "% of baseline")
            axes = self._axes(page, _INDENT, top + 0.28, logarithmic, marks)
            axes.set_ylim(marks[0][0], marks[-1][0])
            self._plot(axes, [(line.pen, line.amounts) for line in panel.lines])
            axes = self._axes(page, right, top + 0.28, True, percents)
            axes.set_ylim(1 / reach, reach)
            axes.axhspan(1 - self.margin, 1 + self.margin, color="#e0e0e0", linewidth=0, zorder=0)
            axes.axhline(1, color=MUTED, linewidth=0.8)
            self._plot(axes, [(line.pen, line.ratios) for line in panel.lines])
            top = page.bottom + 0.2

    def _axes(self, page: Page, left: float, top: float, log: bool, marks: ticks.Ticks) -> Axes:
        axes = page.axes((left, top, _WIDTH, _HEIGHT))
        axes.set_yscale("log" if log else "linear")
        ticks.apply(axes.yaxis, marks)
        axes.grid(axis="y")
        places = [math.log2(count) for count in self.clients]
        span = places[-1] - places[0]
        labelled: list[tuple[float, str]] = []
        for place, count in zip(places, self.clients, strict=True):
            crowded = labelled and place - labelled[-1][0] < span / 14
            labelled += [] if crowded else [(place, str(count))]
        ticks.apply(axes.xaxis, tuple(labelled))
        axes.set_xlim(places[0] - 0.06 * span, places[-1] + 0.06 * span)
        page.text(left + _WIDTH / 2, top + _HEIGHT + 0.35, "clients", size=8.5, align="center")
        return axes

    def _plot(self, axes: Axes, lines: Sequence[tuple[Pen, Estimates]]) -> None:
        span = math.log2(self.clients[-1] / self.clients[0])
        for index, (pen, estimates) in enumerate(lines):
            # Lines are moved apart a little, or their whiskers would hide each other.
            shift = 0.009 * span * (index - (len(lines) - 1) / 2)
            places = [math.log2(count) + shift for count in self.clients]
            values = [estimate.value if estimate else math.nan for estimate in estimates]
            axes.plot(places, values, color=pen.colour, marker=pen.marker, markersize=4, lw=1.2)
            known = [(x, e) for x, e in zip(places, estimates, strict=True) if e]
            lows, highs = [e.low for _, e in known], [e.high for _, e in known]
            axes.vlines([x for x, _ in known], lows, highs, colors=pen.colour, linewidth=1)


def charts(results: Results) -> Iterator[Chart]:
    held = [column for column in CONDITIONS if column != "clients"]
    for measure in facets.main_measures(results):
        if measure.metric not in facets.RATES and "_bytes" not in measure.metric:
            continue
        counted = [
            point
            for point in results.points[measure]
            if point.cell["clients"].isdecimal() and int(point.cell["clients"]) > 0
        ]
        for points in facets.group(counted, held):
            measured = [point for point in points if amount_of(point)]
            if len(facets.axis(measured, "clients")) > 1 and facets.worth_drawing(
                measured, measure.metric
            ):
                yield _chart(results, measure, points)


def _panel(points: list[Point], clients: list[str], title: str) -> Panel:
    variants = facets.group(points, (DATA, WAL))
    pens = make_pens(
        [v[0].cell for v in variants], [all(p.is_baseline for p in v) for v in variants]
    )
    lines = []
    for pen, variant in zip(pens, variants, strict=True):
        at = {point.cell["clients"]: point for point in variant}
        amounts = tuple(amount_of(at[count]) if count in at else None for count in clients)
        ratios = tuple(ratio_of(at[count]) if count in at else None for count in clients)
        lines.append(Line(pen, amounts, ratios))
    return Panel(title, tuple(lines))


def _chart(results: Results, measure: Measure, points: list[Point]) -> Chart:
    clients = facets.axis(points, "clients")
    if len(facets.group(points, (DATA, WAL))) <= MOST_LINES:
        panels = [_panel(points, clients, "")]
    else:
        panels = [
            _panel(row, clients, labels.condition(WAL, row[0].cell[WAL]))
            for row in facets.group(points, [WAL])
        ]
    gaps = sorted({point.status for point in points if point.value is None})
    return make_chart(
        results,
        facets.cells(points),
        topic=(measure.step, measure.metric, "by-clients"),
        title=f"{measure_title(measure)} against clients",
        caption=(
            wording.explain_mean(points),
            "On the left, a whisker spans the lowest and highest round. On the right, it is the 95%"
            " interval of the paired ratio, which holds for a whole grid at once; where it crosses"
            " 100%, the cell is not distinguishable from the baseline."
            if any(map(wording.interval, points))
            else "There are no intervals, so no cell is distinguishable from the baseline.",
            "The grey band is the margin. Lines are moved sideways a little to keep them apart.",
            f"A line has a gap where a cell has no value ({', '.join(gaps)})." if gaps else "",
        ),
        body=Curves(
            heading=f"{wording.amount_heading(measure.metric)} ({direction(measure)})",
            unit="bytes" if describe(measure.metric).unit == "bytes" else "",
            margin=results.context.margin,
            clients=tuple(map(int, clients)),
            panels=tuple(panels),
        ),
    )
