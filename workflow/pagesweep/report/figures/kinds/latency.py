"""Latency percentiles, a row for each variant."""

from collections.abc import Iterator
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import PERCENTILES
from pagesweep.core.units import show_number
from pagesweep.report.figures import colours, facets, ticks, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.estimate import Span, amount_of
from pagesweep.report.figures.page import INK, MUTED, Page, text_width
from pagesweep.report.figures.rows import Row, draw_frame, make_rows
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results

_PLOT = 4.5


@dataclass(frozen=True)
class Latency:
    estimate: Span | None
    text: str


@dataclass(frozen=True)
class Percentiles:
    names: tuple[str, ...]
    rows: tuple[Row[tuple[Latency, ...]], ...]

    def draw(self, page: Page) -> None:
        latencies = [latency for row in self.rows for latency in row.content]
        each = max(0.8, *(text_width(latency.text) + 0.15 for latency in latencies))
        frame = draw_frame(page, self.rows, 0.22, _PLOT + each * len(self.names) + 0.1)
        axes = frame.axes(page, frame.left, _PLOT)
        known = [latency.estimate for latency in latencies if latency.estimate]
        marks = ticks.logarithmic(min(e.low for e in known), max(e.high for e in known))
        axes.set_xscale("log")
        ticks.apply(axes.xaxis, marks)
        axes.set_xlim(marks[0][0], marks[-1][0])
        frame.rule(axes, [value for value, _ in marks])
        page.text(frame.left, 0.08, "Latency in ms, logarithmic (lower is better)")
        for index, name in enumerate(self.names):
            colour, right = colours.LINES[index], frame.left + _PLOT + (index + 1) * each
            column = [
                (y, row.content[index]) for row, y in zip(self.rows, frame.middles, strict=True)
            ]
            page.text(right, 0.08, name, align="right")
            page.text(
                right - text_width(name) - 0.05,
                0.08,
                colours.GLYPHS[index],
                align="right",
                colour=colour,
            )
            for y, latency in column:
                ink = INK if latency.estimate else MUTED
                page.text(right, y, latency.text, align="right", colour=ink)
            # Each percentile is a little lower than the last, so that their whiskers stay apart.
            drop = 0.025 * (index - (len(self.names) - 1) / 2)
            shown = [(y + drop, one.estimate) for y, one in column if one.estimate]
            heights = [y for y, _ in shown]
            axes.hlines(
                heights, [e.low for _, e in shown], [e.high for _, e in shown], colour, lw=1
            )
            values = [estimate.value for _, estimate in shown]
            axes.scatter(values, heights, s=20, c=colour, marker=colours.MARKERS[index], zorder=3)


def charts(results: Results) -> Iterator[Chart]:
    for workload in results.varying:
        measures = {name: Measure(workload, "", metric) for metric, name in PERCENTILES.items()}
        there = {name: results.points[m] for name, m in measures.items() if m in results.points}
        if not there:
            continue
        percentiles = {
            name: {point.cell: point for point in points} for name, points in there.items()
        }
        for family in facets.group(next(iter(there.values())), ["scale"]):
            for points in facets.split_rows(results, family):
                if any(_latency(point).estimate for point in points):
                    yield _chart(results, points, percentiles)


def _latency(point: Reading) -> Latency:
    estimate = amount_of(point)
    if estimate is None:
        return Latency(None, point.status)
    # A logarithmic axis has no place for zero, but the number is still printed.
    return Latency(estimate if estimate.low > 0 else None, show_number(estimate.value))


def _chart(
    results: Results, points: list[Reading], percentiles: dict[str, dict[CellColumns, Reading]]
) -> Chart:
    def latencies(point: Reading) -> tuple[Latency, ...]:
        return tuple(_latency(percentile[point.cell]) for percentile in percentiles.values())

    return chart_of(
        results,
        facets.cells(points),
        metrics=list(PERCENTILES),
        topic=("latency",),
        title="latency percentiles",
        caption=(
            "Percentiles are taken in each round.",
            wording.explain_mean(points),
            "A whisker spans the lowest and highest round."
            if wording.usual_rounds(points) > 1
            else "",
            "Unless the workload sets a rate, a faster variant is also under more load.",
            wording.explain_holes(points),
        ),
        body=Percentiles(tuple(percentiles), make_rows(points, latencies)),
    )
