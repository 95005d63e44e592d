"""Throughput and bytes against the number of clients, a line for each variant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from pagesweep.core.main_results import LATENCY
from pagesweep.core.metrics import describe
from pagesweep.report.figures import facets, ticks, views, wording
from pagesweep.report.figures.chart import Chart, chart_of, measure_title
from pagesweep.report.figures.estimate import Span, amount_of, ratio_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.lines import MOST_LINES, Pen, draw_key, line_keys, pens_for
from pagesweep.report.figures.page import MUTED, Page
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

_WIDTH, _HEIGHT, _INDENT = 4.2, 2.7, 0.75
# Beyond this factor between the values, a linear axis would flatten the smaller ones.
_LINEAR_RANGE = 20

Spans = tuple[Span | None, ...]  # one for each client count


@dataclass(frozen=True)
class Line:
    pen: Pen
    amounts: Spans
    ratios: Spans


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
            self._plot(axes, [(line.pen, line.amounts) for line in panel.lines], apart=0)
            axes = self._axes(page, right, top + 0.28, True, percents)
            axes.set_ylim(1 / reach, reach)
            axes.axhspan(1 - self.margin, 1 + self.margin, color="#e0e0e0", linewidth=0, zorder=0)
            axes.axhline(1, color=MUTED, linewidth=0.8)
            # Moved apart, or the whiskers hide each other. On the left's slopes, that would
            # look like a difference.
            self._plot(axes, [(line.pen, line.ratios) for line in panel.lines], apart=0.009)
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

    def _plot(self, axes: Axes, lines: Sequence[tuple[Pen, Spans]], apart: float) -> None:
        span = math.log2(self.clients[-1] / self.clients[0])
        for index, (pen, estimates) in enumerate(lines):
            shift = apart * span * (index - (len(lines) - 1) / 2)
            places = [math.log2(count) + shift for count in self.clients]
            values = [estimate.value if estimate else math.nan for estimate in estimates]
            axes.plot(places, values, color=pen.colour, marker=pen.marker, markersize=4, lw=1.2)
            known = [(x, e) for x, e in zip(places, estimates, strict=True) if e]
            lows, highs = [e.low for _, e in known], [e.high for _, e in known]
            axes.vlines([x for x, _ in known], lows, highs, colors=pen.colour, linewidth=1)


def charts(results: Results) -> Iterator[Chart]:
    for measure in facets.measures(results):
        metric = describe(measure.metric)
        if not (metric.is_rate or metric.layer or measure.metric == LATENCY.metric):
            continue
        counted = [
            point
            for point in results.points[measure]
            if point.cell.clients.isdecimal() and int(point.cell.clients) > 0
        ]
        columns = line_keys(results, facets.cells(counted))
        held = [column for column in CONDITIONS if column not in ("clients", *columns)]
        for points in facets.group(counted, held):
            measured = [point for point in points if amount_of(point)]
            if len(facets.axis(measured, "clients")) > 1 and facets.worth_drawing(
                measured, measure.metric
            ):
                yield _chart(results, measure, points, columns)


def _panel(points: list[Reading], clients: list[str], columns: Sequence[str], title: str) -> Panel:
    variants = facets.group(points, columns)
    pens = pens_for(
        [v[0].cell for v in variants], [all(p.is_baseline for p in v) for v in variants]
    )
    lines = []
    for pen, variant in zip(pens, variants, strict=True):
        at = {point.cell.clients: point for point in variant}
        amounts = tuple(amount_of(at[count]) if count in at else None for count in clients)
        ratios = tuple(ratio_of(at[count]) if count in at else None for count in clients)
        lines.append(Line(pen, amounts, ratios))
    return Panel(title, tuple(lines))


def _parts(points: list[Reading], columns: Sequence[str]) -> list[tuple[str, list[Reading]]]:
    """Panels of few enough lines: all in one, a cross's row and column, or each row of a grid."""
    if len(facets.group(points, columns)) <= MOST_LINES:
        return [("", points)]
    rows, stacks = (
        [
            (labels.condition(held, getattr(part[0].cell, held)), part)
            for part in facets.group(points, [held])
        ]
        for held in (WAL, DATA)
    )
    long_rows = [(title, part) for title, part in rows if len(facets.axis(part, DATA)) > 1]
    long_stacks = [(title, part) for title, part in stacks if len(facets.axis(part, WAL)) > 1]
    cross = long_rows + long_stacks
    if len(cross) == 2 and all(any(point in part for _, part in cross) for point in points):
        return cross
    return rows


def _chart(
    results: Results, measure: Measure, points: list[Reading], columns: Sequence[str]
) -> Chart:
    clients = facets.axis(points, "clients")
    panels = [_panel(part, clients, columns, title) for title, part in _parts(points, columns)]
    gaps = sorted({point.status for point in points if point.value is None})
    return chart_of(
        results,
        facets.cells(points),
        metrics=[measure.metric],
        topic=(measure.step, measure.metric, "by-clients"),
        title=f"{measure_title(measure)} against clients",
        caption=(
            wording.explain_mean(points),
            "On the left, a whisker spans the lowest and highest round. On the right, it is the 95%"
            " interval of the paired ratio, which holds for the grid of one client count; where it"
            " crosses 100%, the cell is not distinguishable from the baseline."
            if any(map(wording.interval, points))
            else "There are no intervals, so no cell is distinguishable from the baseline.",
            "There the band is the margin, and lines are moved sideways to keep them apart.",
            f"A line has a gap where a cell has no value ({', '.join(gaps)})." if gaps else "",
        ),
        body=Curves(
            heading=views.amount_title(measure),
            unit="bytes" if describe(measure.metric).unit == "bytes" else "",
            margin=results.context.margin,
            clients=tuple(map(int, clients)),
            panels=tuple(panels),
        ),
    )
