"""All queries against data block size: where time is lost, and whether the plan changed there."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
from pagesweep.report import labels
from pagesweep.report.figures import facets, views, wording
from pagesweep.report.figures.chart import Chart, make_chart
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.results import Measure, Point, Results, key
from pagesweep.report.figures.tiles import HeatMap, HeatMaps, Tile

_PANEL = tuple(column for column in CONDITIONS if column != "step")
_MOST_PANELS = 4
_UNSTABLE = (
    "*\N{NBSP}This query's plan also differs between rounds or WAL block sizes, which points at "
    "ANALYZE's sampling."
)


def charts(results: Results) -> Iterator[Chart]:
    queries: dict[str, list[Point]] = defaultdict(list)
    for measure, points in results.points.items():
        if measure.metric == "seconds" and measure.step not in ("", *LOAD_STEPS, *SUM_STEPS):
            queries[measure.workload] += points
    for workload, points in queries.items():
        sizes = facets.axis(points, WAL)
        usual = results.context.baseline.get(WAL)
        row = [p for p in points if p.cell[WAL] == (usual if usual in sizes else sizes[0])]
        if len(facets.axis(row, DATA)) < 2 or len(facets.axis(row, "step")) < 2:
            continue
        for family in facets.group(row, ("scale", "clients")):
            one_query = facets.group(family, ["step"])[0]
            for part in facets.split(results, one_query, _MOST_PANELS):
                panels = {key(point.cell, _PANEL) for point in part}
                shown = [point for point in family if key(point.cell, _PANEL) in panels]
                yield _chart(results, Measure(workload, "queries", "seconds"), shown)


def time_lost(point: Point) -> float:
    """Seconds more than the baseline. A timeout's are unknown, and outrank all that are known."""
    if point.timeouts:
        return float("inf")
    return point.value - point.value / point.ratio if point.value and point.ratio else 0.0


def _chart(results: Results, measure: Measure, points: list[Point]) -> Chart:
    queries = sorted(facets.group(points, ["step"]), key=lambda query: -max(map(time_lost, query)))
    steps = [query[0].cell["step"] for query in queries]
    across = facets.axis(points, DATA)
    differing = [column for column in facets.differing(points) if column != "step"]
    ratios = views.ratios(points, measure)

    def tile(point: Point) -> Tile:
        plain = ratios.tile(point)
        ids = results.plans.get(key(point.cell), (1,))
        details = ["timeout"] if point.timeouts and plain.text != "timeout" else []
        details += [] if ids == (1,) else [f"plan {views.plan_numbers(ids)}"]
        if point.is_baseline and point.value is not None:
            plain = replace(plain, text=labels.quantity(point.value, "seconds"))
        if point.value is None and not point.timeouts:
            return plain
        return replace(plain, detail=", ".join(details))

    def label(point: Point) -> str:
        unstable = key(point.cell, CONDITIONS) in results.unstable
        return ("* " if unstable else "") + labels.step(point.cell["step"])

    maps = []
    for panel in facets.group(points, _PANEL):
        rows = views.lay_out(panel, across, "step", steps[::-1])
        maps.append(
            HeatMap(
                condition=views.panel_title(panel, differing),
                heading="Time, % of baseline (lower is better)",
                across=views.DATA_AXIS,
                upward="",
                columns=tuple(across),
                rows=tuple(label(row[0]) for row in rows),
                tiles=tuple(tuple(map(tile, row)) for row in rows),
                legend=ratios.legend,
                tall=True,
            )
        )
    return make_chart(
        results,
        facets.cells(points),
        topic=("overview",),
        title="every query against data block size",
        caption=(
            "Queries are ranked by the most seconds that any cell loses, timeouts first.",
            "The outlined baseline shows its own time.",
            "A cell names its plan unless that is always the baseline's usual one; plans are "
            "numbered for each query and grid."
            if views.has_plans(results, points, measure)
            else "",
            _UNSTABLE if any(key(p.cell, CONDITIONS) in results.unstable for p in points) else "",
            wording.explain_mean(points),
            wording.explain_marks(points, results.context),
            views.FILLED,
            wording.explain_holes(points),
        ),
        body=HeatMaps((tuple(maps),)),
    )
