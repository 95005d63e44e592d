"""The rows of `side_results.csv`: tails, failures, single queries and statements.

Each can spoil a gain. A row is `worse` if it shows a loss, `bounded` if it rules one out, and else
`inconclusive`. The answer and the stopping rule both ask here, so that they cannot disagree.
"""

import math
from collections.abc import Iterator
from statistics import fmean

from pagesweep.analysis import intervals
from pagesweep.analysis.contests import Contest
from pagesweep.analysis.looks import Looks
from pagesweep.analysis.scorecard import more_rounds, score_cell
from pagesweep.analysis.series import GridSeries
from pagesweep.analysis.statements import contrasts
from pagesweep.analysis.summary import grid_alpha
from pagesweep.core.columns import CellColumns
from pagesweep.core.main_results import FAILURES, LONGEST, TAILS
from pagesweep.core.statements import MEAN_TIME
from pagesweep.tables.rows import ScoreRow, SideRow

MUCH_LONGER = 1.5  # about what ten rounds can rule out for a percentile with 15% noise
FIRMLY_LONGER = 1.2  # these intervals hold only for their own grid, and a study has many
_SIGN = 0.2  # the chance, for all of a cell's statements, at which one is in doubt
_FEW_FAILURES = 0.01  # of all transactions
_SHORT_RUN = 1000  # transactions, where a table does not say how many there were


def side_results(
    contest: Contest, margin: float, alpha: float, looks: Looks | None
) -> Iterator[SideRow]:
    """`alpha` is that of a main result."""
    for grid in contest.beside:
        view, shared = looks.views(grid) if looks else None, grid_alpha(grid, looks)
        for cell in contest.rivals:
            seen = view(cell) if view else grid
            if row := side_result(contest, seen, cell, margin, (shared, alpha), looks):
                yield row
    for cell in contest.rivals:
        last = looks.stops.get(cell, math.inf) if looks else math.inf
        yield from slow_statements(contest, cell, last, alpha, looks)


def slow_statements(
    contest: Contest, cell: CellColumns, last: float, alpha: float, looks: Looks | None
) -> Iterator[SideRow]:
    """After round `last`, those that show a loss, or a sign of one."""
    own, base = (contest.statements.get(one, {}) for one in (cell, contest.baseline))
    goes_on = looks and sum(number <= last for number in contest.rounds[cell]) < looks.most
    for name, contrast in contrasts(own, base, last).items():
        if contrast.pairs < 2 or (ratio := intervals.exp(fmean(contrast.logs))) < MUCH_LONGER:
            continue
        found = contrast.estimate(alpha, looks)
        row = SideRow(cell.at(name), MEAN_TIME, ratio, found.low, found.high, "worse", "ok")
        row = row._replace(pairs=contrast.pairs)
        if (found.low or 0) >= FIRMLY_LONGER:
            yield row
        # Of hundreds, some look long by chance. That is worth a round, but no answer.
        elif (goes_on and min(contrast.logs) >= math.log(FIRMLY_LONGER)) or (
            math.log(ratio) > contrast.half_width(_SIGN, None)
        ):
            more = contrast.rounds_needed(math.log(ratio / FIRMLY_LONGER), alpha, looks)
            yield row._replace(verdict="inconclusive", rounds_needed=more)


def side_result(
    contest: Contest,
    seen: GridSeries,
    cell: CellColumns,
    margin: float,
    alphas: tuple[float, float],
    looks: Looks | None,
) -> SideRow | None:
    """`alphas` are those of its grid and of a main result. None: there is nothing to weigh."""
    sides = (seen.cells.get(one) for one in (cell.at(seen.baseline.step), seen.baseline))
    if not any(side and (side.ok or side.timeouts) for side in sides):
        return None
    row = score_cell(contest, seen, cell, margin, alphas[0], looks)
    if row.status in ("missing", "failed", "unsupported"):  # its main results say so
        return None
    if seen.metric == FAILURES:
        alpha = looks.level(alphas[1], seen, row.cell) if looks else alphas[1]
        return _failures(contest, seen, row, margin, alpha)
    verdict, more = _verdict(row), None
    if verdict == "inconclusive" and row.ratio and not contest.controls.covers(row):
        goal = MUCH_LONGER if row.ratio < MUCH_LONGER else FIRMLY_LONGER
        more = more_rounds(seen, row, abs(math.log(row.ratio / goal)), alphas[0], looks)
    return _side(row, verdict)._replace(rounds_needed=more) if verdict else None


def _verdict(row: ScoreRow) -> str:
    low, high = row.ratio_low or 0, math.inf if row.ratio_high is None else row.ratio_high
    # The longest latency is one transaction's, so its whole interval has to be that far up.
    if low >= MUCH_LONGER:
        return "worse"
    if row.metric == LONGEST:
        return ""
    looks_long = (row.ratio or 0) >= MUCH_LONGER
    if looks_long and low >= FIRMLY_LONGER:
        return "worse"
    if high < MUCH_LONGER:
        return "bounded"
    # Queries are many, and their sum is bounded. One is waited for only if there is a sign.
    suspect = looks_long or row.status.endswith("timeout")
    return "inconclusive" if row.metric in TAILS or suspect else ""


def _failures(
    contest: Contest, seen: GridSeries, row: ScoreRow, margin: float, alpha: float
) -> SideRow:
    """By the difference of the shares, since there is no ratio to none."""
    pairs = seen.pairs(row.cell)
    if len(pairs) < 2:
        return _side(row, "inconclusive")
    counted = (contest.transactions.get(cell) for cell in (row.cell, seen.baseline))
    counts = [one.ok[block] for one in counted if one for block in pairs if block in one.ok]
    each = max(1, fmean(counts or [_SHORT_RUN]))
    low, high = intervals.excess_share(list(pairs.values()), each, alpha)
    usual = fmean(base for _, base in pairs.values())
    verdict = "inconclusive"
    if low > margin * usual:
        verdict = "worse"
    elif high < max(_FEW_FAILURES, (MUCH_LONGER - 1) * usual):
        verdict = "bounded"
    return _side(row, verdict)._replace(excess_low=low, excess_high=high)


def _side(row: ScoreRow, verdict: str) -> SideRow:
    ratios = row.ratio, row.ratio_low, row.ratio_high
    return SideRow(row.cell, row.metric, *ratios, verdict, row.status, row.timeouts, row.pairs)
