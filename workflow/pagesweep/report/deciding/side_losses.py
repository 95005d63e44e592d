"""What counts against a variant whether or not it is a main result."""

from collections.abc import Iterator

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import LATENCY, QUERIES, TPS
from pagesweep.core.metrics import describe
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import FAILED, Results
from pagesweep.tables.rows import Caveat, ScoreRow

MUCH_LONGER = 1.5
FIRMLY_LONGER = 1.2  # tails are noisy, and their intervals hold only for their own grid
FAILURES = "failed_ratio"

_TAILS = ("latency_p99_ms", "latency_p95_ms", "latency_max_ms")


def side_losses(results: Results) -> list[ScoreRow]:
    main = {(row.cell, row.metric) for row in results.scorecard if row.verdict == "worse"}
    timed = {grid.baseline for grid in results.main if describe(grid.metric).is_speed}
    found = [
        grid.score(outcome)._replace(verdict="worse")
        for grid in results.grids
        if (base := grid.base) and base.n and not base.timeouts
        for outcome in grid.rivals
        if _is_loss(grid, outcome, base, speed_is_main=grid.baseline in timed)
    ]
    # Several percentiles of one run are one long tail.
    by_kind = grouped(found, lambda row: (row.cell, "" if row.metric in _TAILS else row.metric))
    rows = [
        min(each, key=lambda r: (*_TAILS, r.metric).index(r.metric)) for each in by_kind.values()
    ]
    rows += [*_failed_trials(results), *_uncounted_failures(results)]
    return [row for row in rows if (row.cell, row.metric) not in main]


def _is_loss(grid: Grid, outcome: Reading, base: Reading, *, speed_is_main: bool) -> bool:
    worse = outcome.verdict == "worse"
    if grid.times_a_query:
        return bool(outcome.timeouts) or outcome.status == "aborted"
    if grid.metric in _TAILS:
        # The longest latency is one transaction's, so its whole interval has to be that far up.
        least = MUCH_LONGER if grid.metric == "latency_max_ms" else FIRMLY_LONGER
        return (outcome.ratio or 0) >= MUCH_LONGER and (outcome.ratio_low or 0) >= least
    if grid.metric == FAILURES:
        return worse or (not base.max and bool(outcome.median))  # there is no ratio to none
    if (grid.step, grid.metric) == TPS and outcome.status == "aborted":
        return True
    return worse and not speed_is_main and (grid.step, grid.metric) in (TPS, LATENCY, QUERIES)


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
