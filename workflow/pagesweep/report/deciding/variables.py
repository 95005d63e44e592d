"""Where a workload's variables are axes: which they are, and the worst and the best point."""

import math
from typing import NamedTuple

from pagesweep.axes import AXES
from pagesweep.axes.defined.workload import SCALE
from pagesweep.core.columns import CellColumns, unpaired
from pagesweep.core.grids import cell_key
from pagesweep.core.metrics import describe
from pagesweep.core.screening import Coverage
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ScoreRow


class Extremes(NamedTuple):
    worst: ScoreRow
    best: ScoreRow


@once
def variables(results: Results) -> dict[str, list[str]]:
    """By workload that has any. In someone else's table, an option that varies is taken for one."""
    found = {}
    for workload, cells in results.cells_of.items():
        names = {name for cell in cells for name in unpaired(cell.options)} - AXES.keys()
        names |= {SCALE.name} if "sql" in results.fact(workload, "kind") else set()
        values = {name: {cell.value(name) for cell in cells} for name in sorted(names)}
        least = 1 if results.is_measured_here else 2
        if own := [name for name, ones in values.items() if "" not in ones and len(ones) >= least]:
            found[workload] = own
    return found


def without_variables(results: Results, cell: CellColumns) -> CellColumns:
    return cell.having(**dict.fromkeys(variables(results)[cell.workload], ""))


def measured_points(results: Results, workload: str) -> int:
    names, cells = variables(results).get(workload, ()), results.cells_of[workload]
    return len({tuple(map(cell.value, names)) for cell in cells if cell in results.trials})


@once
def coverage(results: Results) -> dict[str, Coverage]:
    """By workload that was searched."""
    return {name: Coverage(**fields) for name, fields in results.context.searches.items()}


def loss(row: ScoreRow) -> float:
    """The logarithm of how many times worse it is. After a timeout, at least so many."""
    ratio = next(one for one in (row.ratio, row.ratio_low, row.ratio_high) if one is not None)
    size = math.log(ratio) if ratio > 0 else -math.inf
    return -size if describe(row.metric, row.cell.step).good == "higher" else size


def extremes_of(rows: list[ScoreRow]) -> Extremes | None:
    """A verdict goes before a ratio, which may be luck."""
    judged = [row for row in rows if row.ratio is not None or row.verdict in ("better", "worse")]
    judged.sort(key=lambda row: (cell_key(row.cell), row.metric))
    if not judged:
        return None
    return Extremes(
        max(judged, key=lambda row: (row.verdict == "worse", loss(row))),
        max(judged, key=lambda row: (row.verdict == "better", -loss(row))),
    )


@once
def extremes(results: Results) -> Extremes | None:
    """Their intervals hold for all points at once, so also for the two that are picked."""
    rows = (row for row in results.scorecard if row.cell.workload in variables(results))
    return extremes_of([row for row in rows if not results.controls.covers(row)])
