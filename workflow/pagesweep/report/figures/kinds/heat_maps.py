"""Data block against WAL block: amounts, percentages of the baseline and, for a query, plans."""

from collections.abc import Iterator

from pagesweep.report.figures import facets, views, wording
from pagesweep.report.figures.chart import Chart, make_chart, measure_title
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.results import Measure, Point, Results
from pagesweep.report.figures.tiles import HeatMaps

_MOST_PANELS = 4


def charts(results: Results) -> Iterator[Chart]:
    for measure in facets.main_measures(results):
        if not facets.has_two_axes(results.points[measure]):
            continue
        for family in facets.group(results.points[measure], ("scale", "clients")):
            if facets.worth_drawing(family, measure.metric):
                for points in facets.split(results, family, _MOST_PANELS):
                    yield _chart(results, measure, points, family)


def _chart(results: Results, measure: Measure, points: list[Point], family: list[Point]) -> Chart:
    """`family` sets axes and colours, so that figures that had to be split stay comparable."""
    across, upward = facets.axis(family, DATA), facets.axis(family, WAL)
    with_plans = views.has_plans(results, points, measure)
    shown = [views.amounts(family, measure), views.ratios(family, measure)]
    shown += [views.plans(results)] if with_plans else []
    differing = facets.differing(points)
    maps, placed = [], []
    for panel in facets.group(points, CONDITIONS):
        rows = views.lay_out(panel, across, WAL, upward)
        title = views.panel_title(panel, differing)
        maps.append(tuple(view.heat_map(rows, WAL, "WAL block (kB)", title) for view in shown))
        placed += [point for row in rows for point in row]
    # Conditions go side by side, unless that place is taken by a query's times and plans.
    if len(maps) > 1 and not with_plans:
        maps = list(zip(*maps, strict=True))
    return make_chart(
        results,
        facets.cells(points),
        topic=(measure.step, measure.metric),
        title=measure_title(measure) + (" and plan" if with_plans else ""),
        caption=(
            wording.explain_mean(points),
            "The baseline is outlined." if any(point.is_baseline for point in placed) else "",
            wording.explain_ratio(points, results.context),
            views.FILLED,
            views.PLANS if with_plans else "",
            wording.explain_holes(placed),
            wording.explain_metric(measure.metric),
        ),
        body=HeatMaps(tuple(maps)),
    )
