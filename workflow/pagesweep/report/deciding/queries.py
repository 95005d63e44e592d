"""Each query along the data block sizes: how its time moves, and which plans it ran."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.deciding.plans import plan_causes
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import PlanRow

NOT_KNOWN = "not known"


@dataclass(frozen=True, eq=False)
class Query:
    """One query under one set of conditions."""

    grid: Grid
    row: tuple[CellColumns, ...]  # each data block size, at the baseline's WAL block size
    runs: tuple[PlanRow, ...]  # at every WAL block size, and the baseline's
    cause: str
    # The same query's verdicts at one data block size, under these and other conditions, where
    # some are losses and some gains, and no plan is on both sides.
    reversal: tuple[tuple[Grid, Reading], ...] = ()

    @property
    def conditions(self) -> CellColumns:
        return _conditions(self.row[0])

    @property
    def outcomes(self) -> list[Reading]:
        return [self.grid.outcomes[cell] for cell in self.row if cell in self.grid.outcomes]

    @property
    def is_classed(self) -> bool:
        """Against another build or storage, a verdict mixes that with the block size."""
        return self.grid.baseline in self.row and len(self.row) > 1

    @property
    def off_row(self) -> list[Reading]:
        """The outcomes at the other WAL block sizes."""
        others = (one for one in self.grid.rivals if one.cell not in self.row)
        return [one for one in others if _conditions(one.cell) == self.conditions]

    @property
    def trend(self) -> str:
        if self.grid.baseline not in self.row:
            return NOT_KNOWN
        if self.reversal:
            return "plan"
        found = trend(self.outcomes)
        return NOT_KNOWN if found == "flat" and len(self.outcomes) < len(self.row) else found

    @property
    def worst(self) -> Reading | None:
        """Of the cells that are shown to be worse."""
        worse = (outcome for outcome in self.outcomes if outcome.verdict == "worse")
        return max(worse, key=lambda outcome: outcome.effect, default=None)

    @property
    def best(self) -> Reading | None:
        """Of the cells that are shown to be better."""
        better = (outcome for outcome in self.outcomes if outcome.verdict == "better")
        return max(better, key=lambda outcome: outcome.effect, default=None)

    @property
    def seconds_gained(self) -> float:
        base = self.grid.base
        if not self.best or not base or base.mean is None:
            return 0.0
        return -base.mean * math.expm1(-self.best.effect)

    @property
    def seconds_lost(self) -> float:
        base = self.grid.base
        if not self.worst or not base or base.mean is None:
            return 0.0
        return base.mean * math.expm1(self.worst.effect)

    def plans_at(self, data_block_kb: str) -> set[int]:
        wanted = (self.conditions, data_block_kb)
        return {
            r.plan_id for r in self.runs if (_conditions(r.cell), r.cell.data_block_kb) == wanted
        }

    def changes_plan_at(self, cell: CellColumns) -> bool:
        """Whether that data block size shares no plan with the baseline's size."""
        own, base = (self.plans_at(c.data_block_kb) for c in (cell, self.grid.baseline))
        return bool(own and base) and own.isdisjoint(base)

    def usual_plan(self, cell: CellColumns) -> int | None:
        counts = Counter(run.plan_id for run in self.runs if run.cell == cell)
        return counts.most_common(1)[0][0] if counts else None


def trend(outcomes: Sequence[Reading]) -> str:
    """Class a query by its outcomes, given in the order of their data block sizes.

    Time moves between two sizes only if one of them is better or worse than the baseline and
    their intervals, which hold together, do not meet.
    """
    moves = set()
    for smaller, larger in combinations(outcomes, 2):
        if {smaller.verdict, larger.verdict} & {"better", "worse"}:
            (low, high), (next_low, next_high) = _bounds(smaller), _bounds(larger)
            if next_low > high:
                moves.add("worsens")
            elif next_high < low:
                moves.add("improves")
    if moves:
        return moves.pop() if len(moves) == 1 else "flaps"
    verdicts = {outcome.verdict for outcome in outcomes}
    return "flat" if verdicts == {"baseline", "equivalent"} else NOT_KNOWN


def _bounds(outcome: Reading) -> tuple[float, float]:
    if outcome.verdict == "baseline":
        return 1.0, 1.0
    if outcome.verdict == "inconclusive" and outcome.ratio is None:
        return 0.0, math.inf  # the bound from an occasional timeout is no interval
    return outcome.ratio_low or 0.0, outcome.ratio_high or math.inf


def _conditions(cell: CellColumns) -> CellColumns:
    return cell._replace(data_block_kb="", wal_block_kb="")


@once
def find_queries(results: Results) -> list[Query]:
    """By conditions, and within them by the time lost and then by the time gained."""
    runs: dict[tuple[CellColumns, str], list[PlanRow]] = defaultdict(list)
    for run in results.read(PlanRow):
        cell = run.cell.at("")
        runs[_conditions(cell), run.cell.step].append(run._replace(cell=cell))
    queries = []
    for grid in results.grids:
        if not grid.times_a_query:
            continue
        for conditions, cells in grouped(results.members[grid.baseline], _conditions).items():
            row = [cell for cell in cells if cell.wal_block_kb == grid.baseline.wal_block_kb]
            own = runs[conditions, grid.step]
            if grid.baseline not in cells:
                base = runs[_conditions(grid.baseline), grid.step]
                own = [*(run for run in base if run.cell == grid.baseline), *own]
            if row:
                cause = plan_causes(results).get(conditions.at(grid.step), "")
                queries.append(Query(grid, tuple(row), tuple(own), cause))
    alike = grouped(queries, lambda q: (q.row[0].workload, q.row[0].scale, q.grid.step))
    reversals = {query: found for group in alike.values() for query, found in _reversals(group)}
    queries = [replace(query, reversal=reversals.get(query, ())) for query in queries]
    return [
        query
        for group in grouped(queries, lambda query: query.conditions).values()
        for query in sorted(group, key=rank)
    ]


def _reversals(group: list[Query]) -> Iterator[tuple[Query, tuple[tuple[Grid, Reading], ...]]]:
    def hashes(of: Query, cell: CellColumns) -> frozenset[str]:
        return frozenset(run.plan_hash for run in of.runs if run.cell == cell)

    @cache
    def reversal(usual: frozenset[str], size: str) -> tuple[tuple[Grid, Reading], ...]:
        found = [
            (other, outcome)
            for other in group
            # Baselines that ran one plan are one yardstick.
            if usual & hashes(other, other.grid.baseline)
            for outcome in other.outcomes
            if outcome.cell.data_block_kb == size and outcome.verdict in ("better", "worse")
        ]
        slow, fast = (
            {plan for other, o in found if o.verdict == verdict for plan in hashes(other, o.cell)}
            for verdict in ("worse", "better")
        )
        is_reversed = slow and fast and slow.isdisjoint(fast)
        return tuple((other.grid, outcome) for other, outcome in found if is_reversed)

    for query in group:
        usual = hashes(query, query.grid.baseline)
        firm = (own for own in query.outcomes if own.verdict in ("better", "worse"))
        sizes = (own.cell.data_block_kb for own in sorted(firm, key=lambda own: -own.effect))
        yield query, next(filter(None, (reversal(usual, size) for size in sizes)), ())


def rank(query: Query) -> tuple[float, float, bool]:
    """The order of queries in text, page and figures."""
    return -query.seconds_lost, -query.seconds_gained, query.cause in ("none", "")
