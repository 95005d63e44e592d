"""All queries against data block size: where time is lost, and whether the plan changed there."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from pagesweep.core.columns import CellColumns
from pagesweep.core.main_results import QUERIES
from pagesweep.core.steps import is_query, step_label
from pagesweep.report.deciding.measures import readings_by_measure
from pagesweep.report.deciding.plans import plan_causes, plans_by_cell
from pagesweep.report.deciding.queries import Query, find_queries, rank
from pagesweep.report.figures import facets, views, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL, key
from pagesweep.report.figures.tiles import HeatMaps, Tile
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import labels
from pagesweep.report.wording.queries import reversed_by_plan

_PANEL = tuple(column for column in CONDITIONS if column != "step")
_UNSTABLE = (
    "*\N{NBSP}This query's plan also differs between rounds or WAL page sizes, which points at "
    "ANALYZE's sampling."
)


def charts(results: Results) -> Iterator[Chart]:
    queries: dict[str, list[Reading]] = defaultdict(list)
    for measure, points in readings_by_measure(results).items():
        if measure.metric == QUERIES.metric and is_query(measure.step):
            queries[measure.workload] += points
    ranked = sorted(find_queries(results), key=rank)
    for workload, points in queries.items():
        size = facets.usual(results, facets.cells(points), WAL)
        row = [point for point in points if point.cell.wal_block_kb == size]
        if len(facets.axis(row, DATA)) < 2 or len(facets.axis(row, "step")) < 2:
            continue
        for family in facets.group(row, ("scale", "clients")):
            one_query = facets.group(family, ["step"])[0]
            for part in facets.split(results, one_query):
                panels = {key(point.cell, _PANEL) for point in part}
                shown = [point for point in family if key(point.cell, _PANEL) in panels]
                yield _chart(results, Measure(workload, *QUERIES), shown, ranked)


def _reversed(results: Results, queries: list[Query]) -> str:
    by_step = {query.grid.step: query for query in queries if query.reversal}
    return " ".join(
        f"The plan decides {step_label(step)}: {reversed_by_plan(results, query)}."
        for step, query in by_step.items()
    )


def _chart(results: Results, measure: Measure, points: list[Reading], ranked: list[Query]) -> Chart:
    cells = set(facets.cells(points))
    own = [q for q in ranked if any(cell.at(q.grid.step) in cells for cell in q.row)]
    steps = list(dict.fromkeys([*(q.grid.step for q in own), *facets.axis(points, "step")]))
    across = facets.axis(points, DATA)
    differing = [column for column in facets.differing(points) if column != "step"]
    ratios = views.ratios(results, points, measure)

    def tile(point: Reading) -> Tile:
        plain = ratios.tile(point)
        ids = plans_by_cell(results).get(point.cell, (1,))
        details = ["timeout"] if point.timeouts and plain.text != "timeout" else []
        details += [] if ids == (1,) else [f"plan {views.plan_numbers(ids)}"]
        if point.is_baseline and point.value is not None:
            plain = replace(plain, text=labels.quantity(point.value, measure.metric))
        if point.value is None and not point.timeouts:
            return plain
        return replace(plain, detail=", ".join(details))

    def unstable(point: Reading) -> bool:
        conditions = CellColumns(*key(point.cell, CONDITIONS))
        return plan_causes(results).get(conditions) in ("unstable", "both")

    def label(point: Reading) -> str:
        return ("* " if unstable(point) else "") + step_label(point.cell.step)

    view, maps = views.View("Time, % of baseline (lower is better)", tile, ratios.legend), []
    for panel in facets.group(points, _PANEL):
        rows = views.in_rows(panel, across, "step", steps[::-1])
        heat_map = view.heat_map(rows, "step", "", wording.panel_title(panel, differing))
        maps.append(replace(heat_map, rows=tuple(label(row[0]) for row in rows), tall=True))
    return chart_of(
        results,
        facets.cells(points),
        metrics=[measure.metric],
        topic=("overview",),
        title="every query against page size",
        caption=(
            "Queries are ranked by the time shown to be lost, then by the time gained.",
            _reversed(results, own),
            "The outlined baseline shows its own time.",
            "A cell names its plan unless that is always the baseline's usual one; plans are "
            "numbered for each query and grid."
            if views.has_plans(results, points, measure)
            else "",
            _UNSTABLE if any(map(unstable, points)) else "",
            wording.explain_mean(points),
            wording.explain_marks(points, results.context),
            wording.explain_overruled(points, results),
            views.FILLED,
            wording.explain_holes(points),
        ),
        body=HeatMaps((tuple(maps),)),
    )
