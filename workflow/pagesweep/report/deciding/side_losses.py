"""What counts against a variant whether or not it is a main result."""

from collections.abc import Iterator

from pagesweep.analysis.results import other_rows
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import FAILURES, LATENCY, LONGEST, QUERIES, TAILS, TPS
from pagesweep.core.metrics import describe
from pagesweep.core.steps import is_query
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import FAILED, OTHER_ROWS, Results, once
from pagesweep.tables.rows import Caveat, Result, ScoreRow

_PERCENTILES = (*TAILS, LONGEST)


def side_losses(results: Results) -> list[ScoreRow]:
    main = {(row.cell, row.metric) for row in results.scorecard if row.verdict == "worse"}
    timed = {grid.baseline for grid in results.main if describe(grid.metric).is_speed}
    rows = [
        grid.score(outcome)._replace(verdict="worse")
        for grid in results.grids
        if (base := grid.base) and base.n and not base.timeouts
        for outcome in grid.rivals
        if _is_loss(grid, outcome, speed_is_main=grid.baseline in timed)
    ]
    rows += [
        row
        for row in _judged(results, "worse")
        # A slow query is in its sum's loss already.
        if row.timeouts
        or not is_query(row.cell.step)
        or (row.cell.at("queries"), row.metric) not in main
    ]
    rows += [*_failed_trials(results), *_uncounted_failures(results)]
    return [
        *(row for row in rows if (row.cell, row.metric) not in main),
        *(ScoreRow(cell, "", verdict="worse", status=OTHER_ROWS) for cell in unlike(results)),
    ]


def side_risks(results: Results) -> list[ScoreRow]:
    """The side results that neither show a loss nor rule one out."""
    return _judged(results, "inconclusive")


@once
def unlike(results: Results) -> dict[CellColumns, tuple[Result, Result]]:
    return other_rows(results.read(Result), results.context.baseline)


def _judged(results: Results, verdict: str) -> list[ScoreRow]:
    rows = (
        ScoreRow(*row[:9], rounds_needed=row.rounds_needed)
        for row in results.side_results.values()
        if row.verdict == verdict
    )
    # Several percentiles of one run are one long tail.
    by_kind = grouped(rows, lambda row: (row.cell, row.metric in _PERCENTILES or row.metric))
    return [
        min(each, key=lambda row: (*_PERCENTILES, row.metric).index(row.metric))
        for each in by_kind.values()
    ]


def _is_loss(grid: Grid, outcome: Reading, *, speed_is_main: bool) -> bool:
    result = grid.step, grid.metric
    if outcome.status == "aborted":
        return grid.times_a_query or result == TPS
    return outcome.verdict == "worse" and not speed_is_main and result in (TPS, LATENCY, QUERIES)


def _failed_trials(results: Results) -> Iterator[ScoreRow]:
    """Cells that never got to the end of a trial, where their baseline always did."""
    for cell in results.failed:
        base = results.baseline_of(cell)
        if cell not in results.trials and base in results.trials and base not in results.failed:
            yield ScoreRow(cell, "", verdict="worse", status=FAILED)


def _uncounted_failures(results: Results) -> Iterator[ScoreRow]:
    """Older records have no share of failed transactions, only a warning."""
    counted = {grid.baseline for grid in results.grids if grid.metric == FAILURES}
    warned: set[CellColumns] = {
        row.cell.at("") for row in results.read(Caveat) if row.code == "failed_transactions"
    }
    for cell in results.cells:
        base = results.baseline_of(cell)
        if cell in warned and base in results.trials and base not in warned | counted:
            yield ScoreRow(cell, FAILURES, verdict="worse", status="ok")
