"""The effects that are firm, whatever their metric, and the words for one."""

import math
from collections.abc import Iterable

from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.core.steps import LOAD_STEPS, is_query, step_label
from pagesweep.report.deciding.relations import mostly_catalogs
from pagesweep.report.deciding.side_losses import FAILURES
from pagesweep.report.readings import Grid, distance, firmness
from pagesweep.report.results import FAILED, Results
from pagesweep.report.wording import labels, phrases
from pagesweep.tables.rows import ScoreRow

# What the place of a binary's code alone can do to its speed.
LAYOUT_BIAS = 0.02
_SAME_RATIO = 0.005

WRITES = ("wal", "writes", "device writes")

# Too erratic, or not comparable between page sizes, or the same thing again.
_NO_HEADLINE = (
    "growth_bytes_per_tx",
    "latency_max_ms",
    "latency_p50_ms",
    "latency_p95_ms",
    "seconds_min",
)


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
    base = grid.outcomes.get(grid.baseline)
    return max(mean or 0, (base and base.mean) or 0) < (describe(grid.metric).negligible or 0)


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
    binary = ("build", "data_block_kb", "wal_block_kb")
    return (
        not results.context.shuffled
        and row.verdict in ("better", "worse")
        and row.ratio is not None
        and describe(row.metric).is_speed
        and any(getattr(row.cell, column) != getattr(base, column) for column in binary)
        and firmness(row) < LAYOUT_BIAS
        and distance(row) < 2 * LAYOUT_BIAS
    )


def place(results: Results, row: ScoreRow) -> str:
    """`rw (4 clients)`."""
    conditions = results.condition_words(row.cell)
    return row.cell.workload + (f" ({conditions})" if conditions else "")


def subject(results: Results, row: ScoreRow) -> str:
    """`throughput in rw (4 clients)`, `time of Q2 in olap`."""
    step, label = row.cell.step, describe(row.metric, row.cell.step).label
    if step:
        step = {"load": "the load", "copy": "COPY"}.get(step) or step_label(step)
        label += f" {'of' if label.endswith('time') else 'by'} {step}"
    return f"{label} in {place(results, row)}"


def amount(results: Results, row: ScoreRow) -> str:
    """`+11.0% (+8.1% to +14.0%)`."""
    grid = results.grid(row.cell, row.metric)
    if row.ratio and len(set(map(labels.change, (row.ratio, row.ratio_low, row.ratio_high)))) == 1:
        return labels.change(row.ratio)  # as a size is: the same in every round
    return phrases.effect(grid, results.reading(row)) if grid else "unknown"


def means(results: Results, row: ScoreRow) -> str:
    """`8,294 to 4,198 bytes`: from the baseline's mean to the cell's.

    Empty after a timeout, and where they are of different rounds and would not fit the ratio.
    """
    grid = results.grid(row.cell, row.metric)
    base = grid.outcomes.get(grid.baseline) if grid else None
    own = results.reading(row)
    old, new = base.value if base else None, own.value
    unlike = old and new and own.ratio and abs(new / old - own.ratio) > _SAME_RATIO
    return "" if unlike and base and base.n != own.n else labels.from_to(old, new, row.metric)


def told(results: Results, row: ScoreRow) -> str:
    """A gain or a loss as a clause, with its numbers."""
    reading, where = results.reading(row), place(results, row)
    what = f"{step_label(row.cell.step)} of {where}" if is_query(row.cell.step) else where
    if row.status == "unsupported":
        return f"it cannot run {where}"
    if row.status == FAILED:
        return f"every trial of {where} failed"
    if row.status == "aborted":
        return f"every run of {what} aborted"
    if reading.timeouts and is_query(row.cell.step):
        rounds = labels.count(reading.timeouts + reading.n, "round")
        if reading.n:
            return f"{what} timed out in {reading.timeouts} of {rounds}"
        grid = results.grid(row.cell, row.metric)
        base = grid.outcomes[grid.baseline].value if grid else None
        usual = f"; the baseline takes {labels.quantity(base, row.metric)}" if base else ""
        return f"{what} never finished (it timed out in {rounds}{usual})"
    if row.metric == FAILURES and row.ratio is None:
        how_many = phrases.share(reading.mean) if reading.mean else "some"
        return f"{how_many} of the transactions of {where} failed, and none of the baseline's"
    return f"{subject(results, row)} is {amount(results, row)}"
