"""How a metric's cells are divided into figures and panels."""

from collections.abc import Iterable, Iterator, Sequence

from pagesweep.axes import words
from pagesweep.core import columns
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.grids import grouped, natural_key, ordered
from pagesweep.core.metrics import describe
from pagesweep.report.deciding.measures import readings_by_measure, shown_measures
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording.sweeps import sweeps

DATA, WAL = BLOCK_COLUMNS
CONDITIONS = tuple(columns.CONDITIONS)

MOST_PANELS = 4
_MOST_ROWS = 64
_ALWAYS_DRAWN = 24  # bytes: one WAL record header. Scripts ask for such figures by their paths.


def key(cell: CellColumns, columns: Iterable[str]) -> tuple[str, ...]:
    return tuple(getattr(cell, column) for column in columns)


def group(points: Iterable[Reading], columns: Sequence[str]) -> list[list[Reading]]:
    """The points that agree in these columns, with the groups in their natural order."""
    groups = grouped(points, lambda point: key(point.cell, columns))
    return [groups[values] for values in sorted(groups, key=lambda v: [*map(natural_key, v)])]


def by_cell(
    results: Results, workload: str, step: str, metrics: Iterable[str]
) -> dict[CellColumns, list[Reading]]:
    """Each cell's points in those of the metrics that the workload has."""
    every = readings_by_measure(results)
    each = (every.get(Measure(workload, step, metric), []) for metric in metrics)
    return grouped((point for points in each for point in points), lambda point: point.cell)


def axis(points: Iterable[Reading], column: str) -> list[str]:
    return ordered((getattr(point.cell, column) for point in points), column)


def cells(points: Iterable[Reading]) -> list[CellColumns]:
    return [point.cell for point in points]


def differing(points: Iterable[Reading]) -> list[str]:
    """The conditions that tell these points' panels apart."""
    return [column for column in words.differing(cells(points)) if column in CONDITIONS]


def split(
    results: Results, points: list[Reading], panels: int = MOST_PANELS
) -> Iterator[list[Reading]]:
    """Divide points into figures of at most so many panels, along whole conditions if possible.

    Panels that share a baseline are the last to be parted.
    """
    if points[0].cell.workload in sweeps(results) and len(axis(points, "options")) > 1:
        for part in group(points, ["options"]):
            yield from split(results, part, panels)
        return
    groups = group(points, CONDITIONS)
    if len(groups) <= panels:
        yield points
        return
    first, *others = sorted(differing(points), key=lambda c: c in results.context.baseline)
    if others:
        for part in group(points, [first]):
            yield from split(results, part, panels)
        return
    figures = -(-len(groups) // panels)
    each = -(-len(groups) // figures)
    for start in range(0, len(groups), each):
        yield [point for panel in groups[start : start + each] for point in panel]


def split_rows(results: Results, points: list[Reading]) -> Iterator[list[Reading]]:
    """The same for figures that give each point a row, and each panel a heading."""
    tallest = max(len(panel) for panel in group(points, CONDITIONS))
    return split(results, points, max(1, _MOST_ROWS // (tallest + 1)))


def usual(results: Results, cells: Iterable[CellColumns], column: str) -> str:
    """The baseline's value in this column, or the least if no cell has that."""
    values = ordered((getattr(cell, column) for cell in cells), column)
    wanted = results.context.baseline.get(column, "")
    return wanted if wanted in values else values[0]


def has_two_axes(points: Sequence[Reading]) -> bool:
    return len(axis(points, DATA)) > 1 and len(axis(points, WAL)) > 1


def measures(results: Results) -> dict[Measure, list[Reading]]:
    """Those that the report shows. Of someone else's table that has no usual metric, all."""
    every = readings_by_measure(results)
    known = {m.workload for m in every if describe(m.metric, m.step).shown}
    others = (measure for measure in every if measure.workload not in known)
    return {measure: every[measure] for measure in (*shown_measures(results), *others)}


def worth_drawing(points: Iterable[Reading], metric: str) -> bool:
    least = describe(metric).negligible
    least = least and min(least, _ALWAYS_DRAWN)
    return any(
        point.status == "timeout"
        or (point.status == "unsupported" and describe(metric).is_speed)
        or (point.value is not None and (least is None or point.value >= least))
        for point in points
    )
