"""Throughput and bytes against the number of clients, a line for each variant."""

from collections.abc import Callable, Iterator, Sequence

from pagesweep.axes import words
from pagesweep.core.main_results import LATENCY
from pagesweep.core.metrics import describe
from pagesweep.report.figures import facets, scales, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.lines import MOST_LINES, Line, Lines, Plot, Strip, line_keys, pens_for
from pagesweep.report.figures.scales import Scale, Span, amount_of, ratio_of
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

# Beyond this factor between the values, a linear axis would flatten the smaller ones.
_LINEAR_RANGE = 20


def charts(results: Results) -> Iterator[Chart]:
    for measure, every in facets.measures(results).items():
        metric = describe(measure.metric)
        if not (metric.is_rate or metric.layer or measure.metric == LATENCY.metric):
            continue
        counted = [p for p in every if p.cell.clients.isdecimal() and int(p.cell.clients) > 0]
        columns = line_keys(results, facets.cells(counted))
        held = [column for column in CONDITIONS if column not in ("clients", *columns)]
        for points in facets.group(counted, held):
            measured = [point for point in points if amount_of(point)]
            varied = len(facets.axis(measured, "clients")) > 1
            if varied and facets.worth_drawing(measured, measure.metric):
                yield _chart(results, measure, points, columns)


def _parts(points: list[Reading], columns: Sequence[str]) -> list[tuple[str, list[Reading]]]:
    """Panels of few enough lines: all in one, or a grid's rows and the columns that they miss."""
    if len(facets.group(points, columns)) <= MOST_LINES:
        return [("", points)]
    rows = [part for part in facets.group(points, [WAL]) if len(facets.axis(part, DATA)) > 1]
    placed = {point.cell for row in rows for point in row}
    stacks = [part for part in facets.group(points, [DATA]) if set(facets.cells(part)) - placed]
    parts = [(WAL, part) for part in rows] + [(DATA, part) for part in stacks]
    return [(words.in_words(part[0].cell, [held]), part) for held, part in parts]


def _across(clients: list[int]) -> Scale:
    span, labelled = clients[-1] / clients[0], clients[:1]
    for count in clients:
        labelled += [count] if count / labelled[-1] > span ** (1 / 14) else []
    ticks = tuple((count, str(count)) for count in labelled)
    return Scale(clients[0] / span**0.06, clients[-1] * span**0.06, ticks, log=True)


def _lines(
    results: Results,
    variants: list[list[Reading]],
    clients: list[int],
    read: Callable[[Reading], Span | None],
    apart: float = 0,
) -> tuple[Line, ...]:
    pens = pens_for(results, [variant[0].cell for variant in variants])
    lines = []
    for index, (pen, variant) in enumerate(zip(pens, variants, strict=True)):
        shift = (clients[-1] / clients[0]) ** (apart * (index - (len(pens) - 1) / 2))
        found = {int(point.cell.clients): read(point) for point in variant}
        spans = {count * shift: found.get(count) for count in clients}
        values = tuple(span.value if span else None for span in spans.values())
        whiskers = tuple((x, span.low, span.high) for x, span in spans.items() if span)
        lines.append(Line(pen, tuple(spans), values, whiskers))
    return tuple(lines)


def _chart(
    results: Results, measure: Measure, points: list[Reading], columns: Sequence[str]
) -> Chart:
    clients, unit = list(map(int, facets.axis(points, "clients"))), wording.unit(measure)
    least, *_, most = sorted(end for point in points for end in amount_of(point) or ())
    heading, amounts = wording.amount_title(measure), scales.from_zero(least, most, unit, 5)
    if least > 0 and most > _LINEAR_RANGE * least:
        heading, amounts = f"{heading}, logarithmic", scales.logarithmic(least, most, unit)
    ratios = scales.around_baseline([*filter(None, map(ratio_of, points))], results.context.margin)
    relative = f"% of baseline ({labels.direction(describe(measure.metric, measure.step).good)})"
    strips = []
    for title, part in _parts(points, columns):
        variants = facets.group(part, columns)
        left = Plot(heading, amounts, _lines(results, variants, clients, amount_of))
        # Moved apart, or the whiskers hide each other. On the left's slopes, that would look like
        # a difference.
        right = Plot(relative, ratios, _lines(results, variants, clients, ratio_of, 0.009))
        strips.append(Strip((left, right), 2.7, tuple(line.pen for line in left.lines), title))
    gaps = sorted({point.status for point in points if point.value is None})
    return chart_of(
        results,
        facets.cells(points),
        metrics=[measure.metric],
        topic=(measure.step, measure.metric, "by-clients"),
        title=f"{wording.measure_title(measure)} against clients",
        caption=(
            wording.explain_mean(points),
            "On the left, a whisker spans the lowest and highest round. On the right, it is the 95%"
            " interval of the paired ratio, which holds for the grid of one client count; where it"
            " crosses 100%, the cell is not distinguishable from the baseline."
            if any(map(wording.interval, points))
            else "There are no intervals, so no cell is distinguishable from the baseline.",
            wording.explain_opposed(points, results),
            wording.explain_overruled(points, results, marked=False),
            "There the band is the margin, and lines are moved sideways to keep them apart.",
            f"A line has a gap where a cell has no value ({', '.join(gaps)})." if gaps else "",
        ),
        body=Lines(_across(clients), "clients", tuple(strips)),
    )
