"""Why a comparison is open, what it would take to decide it, and what settled early."""

import math
from collections.abc import Iterable
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import MAX_ROUNDS, MAX_TRIALS, NEWEST_METHOD
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import FAILURES
from pagesweep.core.statements import is_statement
from pagesweep.core.steps import is_query
from pagesweep.core.units import spell_time
from pagesweep.report.readings import Reading
from pagesweep.report.results import OTHER_ROWS, Results
from pagesweep.tables.rows import ScoreRow

_MOST_ADVISED = 1000  # rounds
_LONGEST_BUDGET = 115 * 86400  # that a study file takes
_SPARE_SECONDS = 300  # of a budget, for the reports and for starting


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
    OTHER_ROWS = auto()


class Cost(NamedTuple):
    """Of deciding some comparisons, if their ratios and noise stay as they are."""

    comparisons: int
    rounds: int
    seconds: float | None


def why_open(results: Results, row: ScoreRow) -> Open:
    cell, grid = row.cell.at(""), results.grid(row.cell, row.metric)
    own, base = results.reading(row), grid.base if grid else None
    if row.status == OTHER_ROWS:
        return Open.OTHER_ROWS
    if is_statement(row.cell.step):
        return Open.WIDE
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
    if row.ratio_low is not None or (row.metric == FAILURES and excess(results, row)):
        return Open.WIDE
    return Open.TOO_FEW if own.pairs < 2 and base.max else Open.MAY_BE_ZERO


def excess(results: Results, row: ScoreRow) -> tuple[float, float] | None:
    """For failures, the interval of the cell's share minus the baseline's."""
    side = results.side_results.get((row.cell, row.metric))
    if not side or side.excess_low is None or side.excess_high is None:
        return None
    return side.excess_low, side.excess_high


def timed_out(results: Results, cell: CellColumns) -> dict[str, Reading]:
    """The queries that did with this cell: all that are in its step."""
    grids = results.grids_of.get(results.baseline_of(cell.at("")), [])
    return {
        grid.step: own
        for grid in grids
        if grid.times_a_query and (grid.step == cell.step or not is_query(cell.step))
        if (own := grid.outcomes.get(cell.at(""))) and own.timeouts
    }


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


def going_on(results: Results, rows: list[ScoreRow]) -> dict[str, str]:
    """The keys under which the study gets the rounds for the nearest of `costs`, if any do."""
    context = results.context
    curable = [row for row in rows if why_open(results, row) in (Open.WIDE, Open.TOO_FEW)]
    if context.origin != "live" or not curable:
        return {}
    done = max((trial.round for own in results.trials.values() for trial in own), default=0)
    more = next((cost.rounds for cost in costs(results, rows)), 1)
    most = min(done + more, _MOST_ADVISED, MAX_TRIALS // max(1, len(context.cells)))
    if most <= done:
        return {}
    keys = {} if context.settles_sides else {"method": str(NEWEST_METHOD)}
    if not context.sequential:
        keys |= {"rounds": "auto", "max_rounds": str(max(most, MAX_ROUNDS))}
    elif most > context.rounds:
        keys["max_rounds"] = str(most)
    if context.budget:
        # Another cap judges all looks anew, so any cell may need them.
        seconds = sum(
            _trial_seconds(results, cell.workload)
            * max(0, most - (0 if "method" in keys else len(results.trials.get(cell, []))))
            for cell in results.planned
        )
        whole = (context.spent or 0) + 1.1 * seconds + _SPARE_SECONDS
        if whole > context.budget:
            unit = 300 if whole < 3 * 3600 else 3600
            keys["budget"] = spell_time(min(math.ceil(whole / unit) * unit, _LONGEST_BUDGET))
    return keys


def _trial_seconds(results: Results, workload: str) -> float:
    """0 where nothing tells, as for someone else's table."""
    if known := results.context.round_seconds.get(workload):
        return known
    spans = [
        trial.finished - trial.started
        for cell in results.cells_of[workload]
        for trial in results.trials.get(cell, [])
        if trial.started and trial.finished
    ]
    return median(spans) if spans else 0.0


def settled_early(results: Results) -> list[int]:
    """Under `rounds: auto`, the rounds of each cell that stopped before the last."""
    return [
        max(row.pairs for row in rows)
        for rows in grouped(results.scorecard, lambda row: row.cell.at("")).values()
        if results.context.sequential and all(map(results.stopped_early, rows))
    ]
