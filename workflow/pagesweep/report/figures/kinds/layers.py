"""Bytes by layer: from the WAL that is generated down to what the device sees."""

from collections.abc import Iterator

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import COUNTERS, LAYERS, describe
from pagesweep.core.steps import step_label
from pagesweep.report.deciding.measures import shown_measures
from pagesweep.report.figures import colours, facets, wording
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.rows import Bar, Column, RowEntry, Rows, panels_of
from pagesweep.report.figures.scales import Scale
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

_POSTGRES = "#56b4e9"
_DEVICE = {"device writes": "#e69f00", "device reads": "#009e73"}


def charts(results: Results) -> Iterator[Chart]:
    layered = (measure for measure in shown_measures(results) if describe(measure.metric).layer)
    for workload, step in dict.fromkeys((m.workload, m.step) for m in layered):
        # Totals compare only where the work is fixed, as it is in a step.
        metrics = [name if step else f"{name}_per_tx" for name in LAYERS]
        found = facets.by_cell(results, workload, step, metrics)
        for family in facets.group((own[0] for own in found.values()), ["scale"]):
            sized = [one for point in family for one in found[point.cell] if _is_bytes(one)]
            worth = any(facets.worth_drawing([one], _layer(one)) for one in sized)
            if worth and len({one.metric for one in sized}) > 1:
                for points in facets.split_rows(results, family):
                    yield _chart(results, points, found)


def _layer(point: Reading) -> str:
    return point.metric.removesuffix("_per_tx")


def _is_bytes(point: Reading) -> bool:
    """A count has no place on a scale of bytes."""
    return describe(_layer(point)).unit == "bytes"


def _entry(point: Reading) -> RowEntry:
    if point.value is None:
        return RowEntry(point.status, colours.MUTED)
    bar = Bar(point.value, _DEVICE.get(describe(_layer(point)).family, _POSTGRES))
    return RowEntry(
        labels.quantity(point.value, _layer(point)), bars=(bar,) if _is_bytes(point) else ()
    )


def _chart(
    results: Results, points: list[Reading], found: dict[CellColumns, list[Reading]]
) -> Chart:
    step, layers = points[0].cell.step, found[points[0].cell]
    every = [one for point in points for one in found[point.cell]]
    scale = Scale(high=max(one.value or 0 for one in every if _is_bytes(one)) or 1)
    columns = [Column(COUNTERS[_layer(one)], 0.85 * _is_bytes(one), scale) for one in layers]
    title = f"{step_label(step)}, bytes by layer, in total"
    return chart_of(
        results,
        facets.cells(points),
        metrics=[_layer(one) for one in layers],
        topic=(step, "layers"),
        title=title if step else "bytes by layer, per transaction",
        caption=(
            wording.explain_mean(points),
            "All bars share one scale, from zero. The layers do not add up, since the same byte",
            "passes through several: blue is counted by PostgreSQL, the rest by the device.",
            *(f"{one.heading.capitalize()} are a count." for one in columns if not one.plot),
            wording.explain_holes(every),
        ),
        body=Rows(panels_of(points, columns, lambda point: [*map(_entry, found[point.cell])])),
    )
