"""Why a comparison is open, what it would take to decide it, and what settled early."""

from collections.abc import Iterable
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.results import Results
from pagesweep.tables.rows import ScoreRow


class Open(Enum):
    """More rounds cure only the first two."""

    WIDE = auto()
    TOO_FEW = auto()
    BASELINE_FAILED = auto()
    BASELINE_ABORTED = auto()
    BASELINE_UNSUPPORTED = auto()
    NO_BASELINE = auto()
    FAILED = auto()
    LEFT_OUT = auto()
    ABORTED = auto()
    NOT_MEASURED = auto()
    TIMEOUT = auto()
    UNPAIRED = auto()
    NO_DIRECTION = auto()
    MAY_BE_ZERO = auto()


class Cost(NamedTuple):
    """Of deciding some comparisons, if their ratios and noise stay as they are."""

    comparisons: int
    rounds: int
    seconds: float | None


def why_open(results: Results, row: ScoreRow) -> Open:
    cell, grid = row.cell.at(""), results.grid(row.cell, row.metric)
    own, base = results.reading(row), grid.base if grid else None
    if base is None or not (base.n or base.timeouts):
        if results.baseline_of(cell) in results.failed:
            return Open.BASELINE_FAILED
        by_status = {"aborted": Open.BASELINE_ABORTED, "unsupported": Open.BASELINE_UNSUPPORTED}
        return by_status.get(base.status if base else "", Open.NO_BASELINE)
    if not (own.n or own.timeouts):
        if cell in results.failed:
            return Open.FAILED
        if cell in results.left_out:
            return Open.LEFT_OUT
        return Open.ABORTED if own.status == "aborted" else Open.NOT_MEASURED
    if own.timeouts or base.timeouts:
        return Open.TIMEOUT
    if row.status == "unpaired":
        return Open.UNPAIRED
    if not row.verdict:
        return Open.NO_DIRECTION
    if row.ratio_low is not None:
        return Open.WIDE
    return Open.TOO_FEW if own.pairs < 2 and base.max else Open.MAY_BE_ZERO


def timed_out(results: Results, cell: CellColumns) -> list[str]:
    """The queries that did, with this cell or its baseline."""
    base = results.baseline_of(cell)
    return [
        grid.step
        for grid in results.grids
        if grid.baseline == base and grid.times_a_query
        if any(side in grid.outcomes and grid.outcomes[side].timeouts for side in (cell, base))
    ]


def costs(results: Results, rows: Iterable[ScoreRow]) -> list[Cost]:
    """Of all that more rounds would decide; before that, if they are many, of the nearest half.

    One ratio close to the margin can take a hundred times as long as the rest.
    """
    seconds = {name: _trial_seconds(results, name) for name in results.workloads}
    wide = [row for row in rows if row.rounds_needed and why_open(results, row) is Open.WIDE]
    wide.sort(key=lambda row: (row.rounds_needed or 0) * (seconds[row.cell.workload] or 1))

    def cost(some: list[ScoreRow]) -> Cost:
        needs: dict[CellColumns, int] = {}
        for row in some:
            # The baseline runs as long as any of its rivals does.
            for cell in (row.cell.at(""), results.baseline_of(row.cell.at(""))):
                needs[cell] = max(needs.get(cell, 0), row.rounds_needed or 0)
        each = [seconds[cell.workload] * more for cell, more in needs.items()]
        return Cost(len(some), max(needs.values()), sum(each) if all(each) else None)

    nearest = wide[: len(wide) // 2] if len(wide) >= 4 else []
    return [cost(some) for some in (nearest, wide) if some]


def _trial_seconds(results: Results, workload: str) -> float:
    """0 where nothing tells, as for someone else's table."""
    if known := results.context.round_seconds.get(workload):
        return known
    spans = [
        trial.finished - trial.started
        for cell, trials in results.trials.items()
        for trial in trials
        if cell.workload == workload and trial.started and trial.finished
    ]
    return median(spans) if spans else 0.0


def settled_early(results: Results) -> list[int]:
    """Under `rounds: auto`, the rounds of each cell that stopped before the last."""
    return [
        max(row.pairs for row in rows)
        for rows in grouped(results.scorecard, lambda row: row.cell.at("")).values()
        if results.context.sequential and all(map(results.stopped_early, rows))
    ]
