"""A metric's grid: amounts, percentages of the baseline and, for a query, plans.

Data block against WAL block is a heat map. A grid with one value on either axis is bars.
"""

from collections.abc import Iterator
from dataclasses import replace

from pagesweep.core.metrics import describe
from pagesweep.report.deciding.plans import plans_by_cell
from pagesweep.report.figures import colours, facets, scales, views, wording
from pagesweep.report.figures.chart import Body, Chart, chart_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.rows import Bar, Column, Mark, RowEntry, Rows, judged, panels_of
from pagesweep.report.figures.scales import Scale, Span, amount_of, ratio_of
from pagesweep.report.figures.tiles import HeatMaps
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import phrases

_PLANS = (
    "Plans are numbered within each grid, and 1 is its baseline's usual plan. A cell with several "
    "numbers changed plan between rounds."
)
_MARKS = (
    "Blue is better, and lies to the right; orange is worse; a square is within {margin}, the "
    "band; a hollow dot is not known. A line that meets the edge goes on."
)


def charts(results: Results) -> Iterator[Chart]:
    for measure, every in facets.measures(results).items():
        mapped = facets.has_two_axes(every)
        apart = ["scale", "clients"] if mapped else ["scale"]
        for family in facets.group(every, apart):
            if facets.worth_drawing(family, measure.metric):
                for points in (facets.split if mapped else facets.split_rows)(results, family):
                    yield grid_chart(results, measure, points, family if mapped else None)


def grid_chart(
    results: Results, measure: Measure, points: list[Reading], family: list[Reading] | None
) -> Chart:
    """As heat maps if there is a `family`, whose axes and colours its figures share; else bars."""
    with_plans = views.has_plans(results, points, measure)
    body: Body
    if family:
        body, placed = _heat_maps(results, measure, points, family)
        outlined = any(point.is_baseline for point in points)
        hints = ["The baseline is outlined." if outlined else "", views.FILLED]
    else:
        body, placed = _bars(results, measure, points), points
        marks = _MARKS.format(margin=phrases.margin(results))
        judgeable = describe(measure.metric, measure.step).good
        hints = [wording.explain_whisker(points), marks if judgeable else ""]
    return chart_of(
        results,
        facets.cells(points),
        metrics=[measure.metric],
        topic=(measure.step, measure.metric),
        title=wording.measure_title(measure) + (" and plan" if with_plans else ""),
        caption=(
            wording.explain_mean(points),
            wording.explain_ratio(points, results.context),
            wording.explain_opposed(points, results),
            wording.explain_overruled(points, results),
            *hints,
            wording.explain_holes(placed),
            _PLANS if with_plans else "",
            wording.explain_early(points, results),
            describe(measure.metric).note,
        ),
        body=body,
    )


def _heat_maps(
    results: Results, measure: Measure, points: list[Reading], family: list[Reading]
) -> tuple[HeatMaps, list[Reading]]:
    """The maps, and their points with the holes between them."""
    across, upward = facets.axis(family, DATA), facets.axis(family, WAL)
    with_plans = views.has_plans(results, points, measure)
    shown = [views.amounts(family, measure), views.ratios(results, family, measure)]
    shown += [views.plans(results)] if with_plans else []
    maps, placed = [], []
    for panel in facets.group(points, CONDITIONS):
        rows = views.in_rows(panel, across, WAL, upward)
        title = wording.panel_title(panel, facets.differing(points))
        maps.append(tuple(view.heat_map(rows, WAL, "WAL page (kB)", title) for view in shown))
        placed += [point for row in rows for point in row]
    # Conditions go side by side, unless that place is taken by a query's times and plans.
    if len(maps) > 1 and not with_plans:
        maps = list(zip(*maps, strict=True))
    return HeatMaps(tuple(maps)), placed


def _bars(results: Results, measure: Measure, points: list[Reading]) -> Rows:
    usual, with_plans = wording.usual_rounds(points), views.has_plans(results, points, measure)
    ends = [end for point in points for end in amount_of(point) or ()]
    falling = describe(measure.metric, measure.step).good == "lower"
    ratios = {point.cell: _ratio(point, results, falling=falling) for point in points}
    spans = [mark.span for entry in ratios.values() for mark in entry.marks]
    around = replace(scales.around_baseline(spans, results.context.margin), falling=falling)
    amounts = scales.from_zero(min(ends), max(ends), wording.unit(measure)) if ends else Scale()
    columns = [
        Column(wording.amount_title(measure), 2.5, amounts),
        Column("% of baseline", 2.5, around),
        *([Column("Plan", 0.8)] if with_plans else []),
    ]

    def entries(point: Reading) -> list[RowEntry]:
        ids = plans_by_cell(results).get(point.cell)
        plan = (Bar(1, colours.plan_colour(ids[0]), views.plan_numbers(ids)),) if ids else ()
        return [
            _amount(point, usual),
            ratios[point.cell],
            *([RowEntry(bars=plan)] if with_plans else []),
        ]

    return Rows(panels_of(points, columns, entries))


def _amount(point: Reading, usual: int) -> RowEntry:
    span, remark = amount_of(point), wording.remark(point, usual)
    text = wording.amount(point.value, point.metric) if point.value is not None else point.status
    text += f" ({remark})" if remark else ""
    if span is None:
        return RowEntry(text, colours.MUTED)
    return RowEntry(text, marks=(Mark(span),), bars=(Bar(span.value, colours.AMOUNT),))


def _ratio(point: Reading, results: Results, *, falling: bool) -> RowEntry:
    text = "100%" if point.is_baseline and point.ratio else wording.ratio(point)
    text += wording.overruled_mark(point, results)
    text += f"  ({interval})" if (interval := wording.interval(point)) else ""
    if span := ratio_of(point):
        return RowEntry(text, marks=(judged(span, point.verdict),))
    if bound := point.bound:
        arrow = judged(Span(bound, bound, bound), point.verdict)
        marker = ">" if bool(point.timeouts) != falling else "<"
        return RowEntry(text, marks=(arrow._replace(marker=marker),))
    return RowEntry(text, colours.MUTED)
