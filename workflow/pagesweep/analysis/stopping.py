"""Which cells need no further round, as a pure function of the records.

The looks are replayed from the first round, each with only what was known then. So nothing that
is measured later can undo a decision, and an interrupted study decides as any other would.
"""

from dataclasses import dataclass
from functools import cached_property

from pagesweep.analysis.contests import Contest, contests
from pagesweep.analysis.gather import Records, gather
from pagesweep.analysis.looks import Looks
from pagesweep.analysis.scorecard import DECIDED, score, score_cell, share_of_alpha
from pagesweep.analysis.series import GridSeries, arrange
from pagesweep.analysis.side_results import side_result, side_results, slow_statements
from pagesweep.analysis.summary import grid_alpha
from pagesweep.analysis.sums import sums
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS, StudyContext
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.main_results import is_side_result
from pagesweep.tables.rows import ScoreRow, SideRow

_COMPARABLE = ("ok", "timeout", "baseline_timeout")  # more rounds decide no other status


@dataclass(frozen=True)
class Standing:
    rounds: int  # finished
    settled: bool
    # About how many more a decision would take, which may be past the cap. 0 if it is settled,
    # and None if there is no telling. For a baseline, the most of its rivals.
    rounds_needed: int | None


@dataclass(frozen=True)
class Scorecard:
    rows: list[ScoreRow]
    sides: list[SideRow]
    looks: dict[CellColumns, Looks]  # by baseline; empty with a fixed number of rounds
    alpha: float  # of one main comparison


def standings(context: StudyContext, records: Records) -> dict[CellColumns, Standing]:
    """Of every planned cell.

    Unlike the tables, this leaves late trials paired, as they were when their study ran.
    Otherwise a study that was finished would be open again.
    """
    evidence = gather(records, context.baseline)
    wanted = {name: {metric for _, metric in main} for name, main in context.main.items() if main}
    values = [
        value
        for value in evidence.values
        if value.metric in (*wanted.get(value.cell.workload, [value.metric]), "transactions")
        or is_side_result(value.cell.step, value.metric)
    ]
    grids = arrange(values + sums(values), context)
    found = contests(context, grids, evidence.trials, evidence.facts, evidence.statements)
    card = scorecard(context, found)
    weighed: list[ScoreRow | SideRow] = [*card.rows, *card.sides]
    rows = grouped(weighed, lambda row: row.cell.at(""))
    result = {}
    for contest in found:
        stops = card.looks[contest.baseline].stops if card.looks else {}
        for cell, numbers in contest.rounds.items():
            done = len(numbers)
            judged = contest.rivals if cell == contest.baseline else [cell]
            needs = [row.rounds_needed for one in judged for row in rows.get(one, ())]
            more = max(filter(None, [*needs, max(0, FIRST_ROUNDS - done)]), default=None)
            result[cell] = Standing(done, cell in stops, 0 if cell in stops else more)
    return result


def scorecard(context: StudyContext, found: list[Contest]) -> Scorecard:
    alpha = share_of_alpha(found, context.sequential)
    looks = {one.baseline: _replay(one, context, alpha) for one in found if context.sequential}
    rows = [
        row for one in found for row in score(one, context.margin, alpha, looks.get(one.baseline))
    ]
    sides = [
        row
        for one in found
        for row in side_results(one, context.margin, alpha, looks.get(one.baseline))
    ]
    return Scorecard(sorted(rows, key=_place), sorted(sides, key=_place), looks, alpha)


def _place(row: ScoreRow | SideRow) -> tuple[object, ...]:
    return cell_key(row.cell), row.metric


def _replay(contest: Contest, context: StudyContext, alpha: float) -> Looks:
    stops = {cell: min(contest.rounds[cell]) for cell in contest.unsupported}
    looks = Looks(context.rounds, len(contest.rivals), stops)
    base, rivals = contest.baseline, contest.rivals
    numbers = sorted(set().union(*contest.rounds.values()))
    for index, number in enumerate(numbers):
        running = [cell for cell in rivals if cell not in stops]
        if rivals and not running:
            break
        if index == 0 or _is_under_way(contest, running, numbers[index - 1], number):
            continue
        look = _Look(contest, context, alpha, looks, number)
        stops |= {cell: number for cell in running if look.settles(cell)}
    # A baseline with no rival to wait for still gets the rounds that show its spread.
    own = sorted(contest.rounds.get(base, ()))
    left = [cell for cell in rivals if cell not in stops]
    if base not in stops and len(own) >= FIRST_ROUNDS and contest.failed.issuperset(left):
        last = [max(contest.rounds[cell], default=0) for cell in left]
        stops[base] = max([own[FIRST_ROUNDS - 1], *stops.values(), *last])
    return looks


def _is_under_way(contest: Contest, running: list[CellColumns], before: int, number: int) -> bool:
    """A look pools the noise of the whole round, so it waits for cells that are still to come."""
    if any(later > number for later in contest.rounds.get(contest.baseline, ())):
        return False  # the study went on without them
    return any(
        before in contest.rounds[cell] and number not in contest.rounds[cell]
        for cell in (*running, contest.baseline)
        if cell in contest.rounds and cell not in contest.failed | contest.unsupported
    )


@dataclass(frozen=True)
class _Look:
    """A grid after one round."""

    contest: Contest
    context: StudyContext
    alpha: float
    looks: Looks
    number: int

    @cached_property
    def main(self) -> list[GridSeries]:
        return [self.looks.seen(grid, self.number) for grid in self.contest.results]

    @cached_property
    def beside(self) -> list[GridSeries]:
        return [self.looks.seen(grid, self.number) for grid in self.contest.beside]

    def settles(self, cell: CellColumns) -> bool:
        contest, margin, looks = self.contest, self.context.margin, self.looks
        if self.number not in contest.rounds[cell] or self._rounds(cell) < FIRST_ROUNDS:
            return False
        rows = [score_cell(contest, grid, cell, margin, self.alpha, looks) for grid in self.main]
        weighed = [
            (grid, row)
            for grid, row in zip(self.main, rows, strict=True)
            if not contest.controls.covers(row)
        ]
        if not all(self._is_final(*one) for one in weighed):
            return False
        # After one loss, no tail can change what is said of the variant. Without one, even a cell
        # that gains nothing goes on: the same variant may gain in another grid.
        if not self.context.settles_sides or any(row.verdict == "worse" for _, row in weighed):
            return True
        found = (
            side_result(contest, grid, cell, margin, (grid_alpha(grid, looks), self.alpha), looks)
            for grid in self.beside
        )
        slow = slow_statements(contest, cell, self.number, self.alpha, looks)
        own = (row for row in (*found, *slow) if row and not contest.controls.covers(row))
        verdicts = {row.verdict for row in own if row.status in _COMPARABLE}
        return "worse" in verdicts or "inconclusive" not in verdicts

    def _rounds(self, cell: CellColumns) -> int:
        return len([own for own in self.contest.rounds[cell] if own <= self.number])

    def _is_final(self, seen: GridSeries, row: ScoreRow) -> bool:
        """Whether this result is decided, or is such that more rounds would not decide it."""
        contest = self.contest
        if row.status == "ok":  # against a baseline of zero there is no ratio
            return row.verdict in DECIDED or (row.pairs >= FIRST_ROUNDS and row.ratio is None)
        base = seen.cells.get(seen.baseline)
        if row.status == "no_baseline":
            if contest.baseline not in contest.rounds or contest.baseline in contest.unsupported:
                return True
            aborted = base and base.status == "aborted"
            return self._rounds(contest.baseline) >= FIRST_ROUNDS and not aborted
        if row.status in ("timeout", "baseline_timeout"):
            if self.context.settles_sides:
                return row.verdict in DECIDED
            # Methods 1 and 2 stopped on less, and a study that they ended stays ended.
            slow = seen.cells[row.cell if row.timeouts else seen.baseline]
            ended = self.number == max(contest.rounds[row.cell.at("")])
            return ended and len(slow.timeouts) >= FIRST_ROUNDS
        return row.status in ("both_timeout", "unsupported", "unavailable")
