"""Each query along the data block sizes: how its time moves, and which plans it ran."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.results import Grid, Reading, Results
from pagesweep.tables.rows import PlanRow

TRENDS = {
    "improves": "It gets faster with larger data blocks.",
    "worsens": "It gets slower with larger data blocks.",
    "flaps": "Its time goes both up and down as the data blocks grow.",
    "flat": "Its time is equivalent to the baseline's at every data block size.",
    "unresolved": "The verdicts do not show how its time moves with the data block size.",
}
CAUSES = {
    "none": "It ran one plan throughout.",
    "data_block": "Its plan changes with the data block size, and is stable within each size.",
    "unstable": "Its plan varies within one data block size, which points at ANALYZE's sampling.",
    "both": "Some data block sizes share no plan, and its plan also varies within one size, which "
    "points at ANALYZE's sampling.",
}


@dataclass(frozen=True, eq=False)
class Query:
    """One query under one set of conditions."""

    grid: Grid
    row: tuple[CellColumns, ...]  # each data block size, at the baseline's WAL block size
    runs: tuple[PlanRow, ...]  # at every WAL block size, and the baseline's
    cause: str

    @property
    def conditions(self) -> CellColumns:
        return _conditions(self.row[0])

    @property
    def outcomes(self) -> list[Reading]:
        return [self.grid.outcomes[cell] for cell in self.row if cell in self.grid.outcomes]

    @property
    def trend(self) -> str:
        # Against another build or storage, a verdict mixes that with the block size.
        if self.grid.baseline not in self.row:
            return "unresolved"
        found = trend(self.outcomes)
        return "unresolved" if found == "flat" and len(self.outcomes) < len(self.row) else found

    @property
    def worst(self) -> Reading | None:
        """Of the cells that are shown to be worse."""
        worse = (outcome for outcome in self.outcomes if outcome.verdict == "worse")
        return max(worse, key=lambda outcome: outcome.effect, default=None)

    @property
    def seconds_lost(self) -> float:
        base = self.grid.outcomes.get(self.grid.baseline)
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
    return "flat" if verdicts == {"baseline", "equivalent"} else "unresolved"


def _bounds(outcome: Reading) -> tuple[float, float]:
    if outcome.verdict == "baseline":
        return 1.0, 1.0
    if outcome.verdict == "inconclusive" and outcome.ratio is None:
        return 0.0, math.inf  # the bound from an occasional timeout is no interval
    return outcome.ratio_low or 0.0, outcome.ratio_high or math.inf


def _conditions(cell: CellColumns) -> CellColumns:
    return cell._replace(data_block_kb="", wal_block_kb="")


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
                cause = results.causes.get(conditions.at(grid.step), "")
                queries.append(Query(grid, tuple(row), tuple(own), cause))
    return [
        query
        for group in grouped(queries, lambda query: query.conditions).values()
        for query in sorted(group, key=rank)
    ]


def rank(query: Query) -> tuple[float, bool, bool]:
    """The order of queries in text, page and figures."""
    return -query.seconds_lost, query.trend != "improves", query.cause in ("none", "")
