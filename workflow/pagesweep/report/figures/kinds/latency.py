"""Latency percentiles, a row for each variant."""

from collections.abc import Iterator

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import PERCENTILES
from pagesweep.core.units import show_number
from pagesweep.report.figures import colours, facets, scales, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.page import Pen
from pagesweep.report.figures.rows import Column, Mark, RowEntry, Rows, panels_of
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results


def charts(results: Results) -> Iterator[Chart]:
    for workload in results.varying:
        found = facets.by_cell(results, workload, "", PERCENTILES)
        for family in facets.group((own[0] for own in found.values()), ["scale"]):
            for points in facets.split_rows(results, family):
                if any(map(_span, points)):
                    yield _chart(results, points, found)


def _span(point: Reading) -> scales.Span | None:
    """A logarithmic axis has no place for zero, but the number is still printed."""
    span = scales.amount_of(point)
    return span if span and span.low > 0 else None


def _chart(
    results: Results, points: list[Reading], found: dict[CellColumns, list[Reading]]
) -> Chart:
    names = [PERCENTILES[one.metric] for one in found[points[0].cell]]
    pens = tuple(map(Pen, names, colours.LINES, colours.MARKERS))
    ends = [end for point in points for one in found[point.cell] for end in _span(one) or ()]
    scale = scales.logarithmic(min(ends), max(ends))
    columns = [Column("Latency in ms, logarithmic (lower is better)", 4.5, scale)]

    def entries(point: Reading) -> list[RowEntry]:
        spans = zip(map(_span, found[point.cell]), pens, strict=True)
        marks = tuple(Mark(span, pen.colour, pen.marker) for span, pen in spans if span)
        numbers = (
            RowEntry(one.status, colours.MUTED)
            if one.value is None
            else RowEntry(show_number(one.value))
            for one in found[point.cell]
        )
        return [RowEntry(marks=marks), *numbers]

    return chart_of(
        results,
        facets.cells(points),
        metrics=list(PERCENTILES),
        topic=("latency",),
        title="latency percentiles",
        caption=(
            "Percentiles are taken in each round.",
            wording.explain_mean(points),
            wording.explain_whisker(points),
            "Unless the workload sets a rate, a faster variant is also under more load.",
            wording.explain_holes(points),
        ),
        body=Rows(panels_of(points, [*columns, *map(Column, names)], entries), pens),
    )
