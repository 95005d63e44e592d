"""The effects that are firm, whatever their metric."""

import math
from collections.abc import Iterable

from pagesweep.axes.words import VARIANT
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.core.steps import LOAD_STEPS, is_query
from pagesweep.report.deciding.relations import mostly_catalogs
from pagesweep.report.readings import Grid, distance, firmness
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ScoreRow

# What the place of a binary's code alone can do to its speed.
LAYOUT_BIAS = 0.02

WRITES = ("wal", "writes", "device writes")

# Too erratic, or not comparable between page sizes, or the same thing again.
_NO_HEADLINE = (
    "growth_bytes_per_tx",
    "latency_max_ms",
    "latency_p50_ms",
    "latency_p95_ms",
    "seconds_min",
)


@once
def firm_effects(results: Results) -> list[ScoreRow]:
    """The main results that differ, and all else that differs by more than the margin.

    The firmest come first. Single queries are left to `queries`.
    """
    main = [row for row in results.scorecard if row.verdict in ("better", "worse")]
    least = math.log1p(results.context.margin)
    others = [
        row
        for grid in results.grids
        if _tells_of_its_own(results, grid)
        for outcome in grid.rivals
        if outcome.verdict in ("better", "worse") and outcome.ratio is not None
        if not negligible(grid, outcome.mean) and firmness(row := grid.score(outcome)) > least
        if not mostly_catalogs(results, grid, outcome.cell)
    ]
    return sorted([*main, *others], key=lambda r: (-firmness(r), cell_key(r.cell), r.metric))


def negligible(grid: Grid, mean: float | None) -> bool:
    """Whether both this mean and the baseline's are what the background alone would cause."""
    base = grid.base.mean if grid.base else None
    return max(mean or 0, base or 0) < (describe(grid.metric).negligible or 0)


def _tells_of_its_own(results: Results, grid: Grid) -> bool:
    metric = describe(grid.metric, grid.step)
    if grid in results.scored or grid.metric in _NO_HEADLINE or metric.family == "cache":
        return False
    if is_query(grid.step) or (grid.step in LOAD_STEPS and results.grid(grid.baseline.at("load"))):
        return False
    if grid.metric in ("latency_mean_ms", "rows_per_second"):
        # With a fixed number of clients, or of rows, it only restates the main result.
        twin = results.grid(grid.baseline.at(grid.step), "seconds" if grid.step else "tps")
        return twin not in results.scored
    return bool(metric.good) and (
        grid.metric not in COUNTERS
        or not results.grid(grid.baseline.at(grid.step), f"{grid.metric}_per_tx")
    )


def savings(effects: Iterable[ScoreRow]) -> list[ScoreRow]:
    """The gains in size or in bytes written that no loss of that kind offsets in the same cell."""
    kinds = (row for row in effects if describe(row.metric).family in (*WRITES, "size"))
    by_cell = grouped(kinds, lambda row: (row.cell, describe(row.metric).family == "size"))
    return [rows[0] for rows in by_cell.values() if all(row.verdict == "better" for row in rows)]


def may_be_layout(results: Results, row: ScoreRow) -> bool:
    """Whether a firm difference in speed is one that another binary's layout alone could give."""
    base = results.baseline_of(row.cell)
    return (
        not results.shuffled
        and row.verdict in ("better", "worse")
        and row.ratio is not None
        and describe(row.metric).is_speed
        and any(row.cell.value(column) != base.value(column) for column in VARIANT)
        and firmness(row) < LAYOUT_BIAS
        and distance(row) < 2 * LAYOUT_BIAS
    )
