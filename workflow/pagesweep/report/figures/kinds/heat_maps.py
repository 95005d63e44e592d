"""Data block against WAL block: amounts, percentages of the baseline and, for a query, plans."""

from collections.abc import Iterator

from pagesweep.report.figures import facets, views, wording
from pagesweep.report.figures.chart import Chart
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.tiles import HeatMaps
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results

_MOST_PANELS = 4


def charts(results: Results) -> Iterator[Chart]:
    for measure in facets.measures(results):
        if not facets.has_two_axes(results.points[measure]):
            continue
        for family in facets.group(results.points[measure], ("scale", "clients")):
            if facets.worth_drawing(family, measure.metric):
                for points in facets.split(results, family, _MOST_PANELS):
                    yield heat_map_chart(results, measure, points, family)


def heat_map_chart(
    results: Results, measure: Measure, points: list[Reading], family: list[Reading]
) -> Chart:
    """`family` sets axes and colours, so that figures that had to be split stay comparable."""
    across, upward = facets.axis(family, DATA), facets.axis(family, WAL)
    with_plans = views.has_plans(results, points, measure)
    shown = [views.amounts(family, measure), views.ratios(family, measure)]
    shown += [views.plans(results)] if with_plans else []
    differing = facets.differing(points)
    maps, placed = [], []
    for panel in facets.group(points, CONDITIONS):
        rows = views.in_rows(panel, across, WAL, upward)
        title = views.panel_title(panel, differing)
        maps.append(tuple(view.heat_map(rows, WAL, "WAL block (kB)", title) for view in shown))
        placed += [point for row in rows for point in row]
    # Conditions go side by side, unless that place is taken by a query's times and plans.
    if len(maps) > 1 and not with_plans:
        maps = list(zip(*maps, strict=True))
    outlined = "The baseline is outlined." if any(point.is_baseline for point in placed) else ""
    hints = (outlined, views.FILLED, wording.explain_holes(placed))
    return views.grid_chart(results, measure, points, HeatMaps(tuple(maps)), *hints)
