"""Data block against file system block or ZFS recordsize, for each storage and averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, geometric_mean

from pagesweep.axes import words
from pagesweep.core.metrics import describe
from pagesweep.core.steps import SUM_STEPS
from pagesweep.report.figures import facets, views, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.tiles import HeatMaps
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results

# For each axis: its label, its words in a title, and its part of a file name.
_AXES = {
    "fs_block_kb": ("fs block (kB)", "file system block", "fs-block"),
    "recordsize": ("recordsize", "recordsize", "recordsize"),
}
_STORAGE = ("storage", "filesystem")
_NOT_ON_ALL = "not on all"


def charts(results: Results) -> Iterator[Chart]:
    for measure, every in facets.measures(results).items():
        if measure.step not in ("", *SUM_STEPS):
            continue
        for column in _AXES:
            held = [c for c in (*CONDITIONS, WAL) if c not in (*_STORAGE, *_AXES)]
            sized = [point for point in every if getattr(point.cell, column)]
            for points in facets.group(sized, held):
                panels = facets.group(points, _STORAGE)
                if (
                    any(len(facets.axis(panel, column)) > 1 for panel in panels)
                    and len(facets.axis(points, DATA)) > 1
                    and facets.worth_drawing(points, measure.metric)
                ):
                    yield _chart(results, measure, points, column)


def over_storages(points: Sequence[Reading]) -> Reading:
    """One cell over all storages. Leaving one out would pass its absence off as an effect."""
    values = [point.value for point in points if point.value is not None]
    ratios = [point.ratio for point in points if point.ratio]
    if len(values) < len(points):
        return Reading(points[0].cell, points[0].metric, status=_NOT_ON_ALL)
    return Reading(
        points[0].cell._replace(workload=""),  # no cell of the study, so it gets no mark of one
        points[0].metric,
        status="ok",
        n=min(point.n for point in points),
        mean=fmean(values),
        ratio=geometric_mean(ratios) if len(ratios) == len(points) else None,
        verdict="baseline" if all(point.is_baseline for point in points) else "",
    )


def _chart(results: Results, measure: Measure, points: list[Reading], column: str) -> Chart:
    axis_label, said, name = _AXES[column]
    across, upward = facets.axis(points, DATA), facets.axis(points, column)
    grids, varied = {}, []
    for panel in facets.group(points, _STORAGE):
        title = words.in_words(panel[0].cell, _STORAGE)
        grids[title] = views.in_rows(panel, across, column, upward)
        # A storage with one size says nothing on this axis, and would empty the other rows.
        varied += [title] if len(facets.axis(panel, column)) > 1 else []
    averaged = ""
    if len(varied) > 1:
        grids["averaged"] = [
            [over_storages(cell) for cell in zip(*rows, strict=True)]
            for rows in zip(*(grids[title] for title in varied), strict=True)
        ]
        averaged = (
            f"Averaged over {' and '.join(varied)}, with equal weights: the arithmetic mean of the "
            "values and the geometric mean of the percentages, without interval or verdict, and "
            "only where all of them have the cell."
        )
    placed = [point for rows in grids.values() for row in rows for point in row]
    maps = tuple(
        tuple(view.heat_map(rows, column, axis_label, title) for title, rows in grids.items())
        for view in (views.amounts(points, measure), views.ratios(results, points, measure))
    )
    if averaged:
        maps = (maps[0], (*maps[1][:-1], replace(maps[1][-1], heading="% of baseline")))
    if not 1 < len(grids) <= facets.MOST_PANELS:
        maps = tuple(zip(*maps, strict=True))
    return chart_of(
        results,
        facets.cells(points),
        metrics=[measure.metric],
        topic=(measure.step, measure.metric, "by", name),
        title=f"{wording.measure_title(measure)}, page size against {said}",
        caption=(
            wording.explain_mean(points),
            ""
            if column in results.context.baseline
            else "Each row has its own baseline, so compare rows by their values.",
            "With recordsize match, a record is one page." if "match" in upward else "",
            wording.explain_ratio(points, results.context),
            wording.explain_opposed(points, results),
            wording.explain_overruled(points, results),
            views.FILLED,
            averaged,
            wording.explain_holes(placed),
            describe(measure.metric).note,
        ),
        body=HeatMaps(maps),
    )
