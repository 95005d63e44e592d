"""The rows of `scorecard.csv`: the main results, with intervals that hold for all at once."""

import math
from collections.abc import Iterator
from dataclasses import replace

from pagesweep.analysis import intervals
from pagesweep.analysis.contests import Contest
from pagesweep.analysis.looks import Looks
from pagesweep.analysis.series import GridSeries
from pagesweep.analysis.spending import level
from pagesweep.analysis.summary import compare, repeats
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS
from pagesweep.tables.rows import ScoreRow

DECIDED = ("better", "worse", "equivalent")


def share_of_alpha(contests: list[Contest], sequential: bool) -> float:
    """Each comparison's chance of a false alarm (Bonferroni). With looks, all planned count."""
    if sequential:
        count = sum(len(contest.rivals) * len(contest.results) for contest in contests)
    else:
        count = sum(len(repeats(grid)) for contest in contests for grid in contest.results)
    return intervals.ALPHA / max(1, count)


def score(contest: Contest, margin: float, alpha: float, looks: Looks | None) -> Iterator[ScoreRow]:
    for grid in contest.results:
        view = looks.views(grid) if looks else None
        for cell in contest.rivals:
            seen = view(cell) if view else grid
            row = score_cell(contest, seen, cell, margin, alpha, looks)
            done = contest.controls.covers(row) or (looks and cell in looks.stops)
            if row.ratio and row.verdict not in DECIDED and not done:
                # The interval has to exclude 1, or to fit the margin.
                distance = abs(math.log(row.ratio))
                room = max(distance, math.log1p(margin) - distance)
                row = row._replace(rounds_needed=more_rounds(seen, row, room, alpha, looks))
            yield row._replace(settled=looks.settled(cell)) if looks else row


def score_cell(
    contest: Contest,
    seen: GridSeries,
    cell: CellColumns,
    margin: float,
    alpha: float,
    looks: Looks | None,
) -> ScoreRow:
    own = cell.at(seen.baseline.step)
    status = _status(contest, seen, cell)
    if own not in seen.cells:
        return ScoreRow(own, seen.metric, status=status)
    alpha = looks.level(alpha, seen, own) if looks else alpha
    found, verdict, pairs = compare(seen, own, margin, alpha)
    verdict = "" if status == "unpaired" else verdict
    timeouts = len(seen.cells[own].timeouts)
    return ScoreRow(
        own, seen.metric, found.ratio, found.low, found.high, verdict, status, timeouts, pairs
    )


def _status(contest: Contest, grid: GridSeries, cell: CellColumns) -> str:
    own, base = grid.cells.get(cell.at(grid.baseline.step)), grid.cells.get(grid.baseline)
    if cell in contest.unsupported:
        return "unsupported"
    if not contest.rounds[cell]:
        return "failed" if cell in contest.failed else "missing"
    if own is None or not (own.ok or own.timeouts):
        return own.status if own else "unavailable"
    if base is None or not (base.ok or base.timeouts):
        return "no_baseline"
    if base.timeouts:
        return "both_timeout" if own.timeouts else "baseline_timeout"
    if own.timeouts:
        return "timeout"
    return "ok" if own.pairs(base) else "unpaired"


def more_rounds(
    grid: GridSeries, row: ScoreRow, room: float, alpha: float, looks: Looks | None
) -> int | None:
    """Until the interval's half-width would be under `room`, if the noise stays as it is."""
    pairs = grid.pairs(row.cell).values()
    if len(pairs) < FIRST_ROUNDS or min(map(min, pairs)) <= 0 or room < 1e-9:
        return None
    own = intervals.variance([math.log(value / base) for value, base in pairs])

    def enough(rounds: int) -> bool:
        freedom = grid.noise.freedom + rounds - len(pairs)
        noise = replace(grid.noise, freedom=freedom, baseline_freedom=rounds - 1 if looks else None)
        then = level(alpha, rounds, looks.most) if looks else alpha
        return intervals.half_width(own, rounds, noise, then) < room

    return intervals.fewest(lambda more: enough(len(pairs) + more))
