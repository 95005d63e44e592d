"""A cell's result, and the grid of cells that it is compared in."""

import math
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.main_results import QUERIES
from pagesweep.core.steps import is_query
from pagesweep.tables.rows import GridRow, ScoreRow, SummaryRow


def distance(row: SummaryRow | ScoreRow) -> float:
    """How far from the baseline, alike in both directions. For a timeout, the least."""
    ratio = next((r for r in (row.ratio, row.ratio_low, row.ratio_high) if r is not None), 1)
    return abs(math.log(ratio)) if ratio > 0 else math.inf


def firmness(row: SummaryRow | ScoreRow) -> float:
    """The distance of the interval's near end: 0 if it holds 1."""
    low, high = row.ratio_low or 0, math.inf if row.ratio_high is None else row.ratio_high
    return math.log(low) if low > 1 else -math.log(max(high, 1e-9)) if high < 1 else 0.0


def overlap(one: SummaryRow | ScoreRow, other: SummaryRow | ScoreRow, slack: float = 0) -> bool:
    """Whether their intervals meet, or come within this fraction of each other."""
    low = max(row.ratio_low or 0 for row in (one, other))
    return low <= (1 + slack) * min(row.ratio_high or math.inf for row in (one, other))


class Reading(SummaryRow):
    """A summary row as it is, with what the report reads from it."""

    __slots__ = ()

    @property
    def is_baseline(self) -> bool:
        return self.verdict == "baseline"

    @property
    def value(self) -> float | None:
        """The mean, unless a round timed out: the mean of the others would flatter the cell."""
        return None if self.timeouts else self.mean

    @property
    def bound(self) -> float | None:
        """After a timeout, the least ratio if it was this cell's, else the greatest."""
        if self.ratio is not None:
            return None
        return self.ratio_low if self.timeouts else self.ratio_high

    @property
    def effect(self) -> float:
        return distance(self)


@dataclass(frozen=True)
class Measure:
    workload: str
    step: str
    metric: str


@dataclass(frozen=True, eq=False)
class Grid:
    """One metric of the cells that share a baseline."""

    baseline: CellColumns
    step: str
    metric: str
    outcomes: dict[CellColumns, Reading]
    precision: GridRow

    @property
    def measure(self) -> Measure:
        return Measure(self.baseline.workload, self.step, self.metric)

    @property
    def base(self) -> Reading | None:
        return self.outcomes.get(self.baseline)

    @property
    def rivals(self) -> list[Reading]:
        return [outcome for cell, outcome in self.outcomes.items() if cell != self.baseline]

    @property
    def times_a_query(self) -> bool:
        return self.metric == QUERIES.metric and is_query(self.step)

    @property
    def largest_effect(self) -> float:
        return max((o.effect for o in self.judged("better") + self.judged("worse")), default=0)

    def judged(self, verdict: str) -> list[Reading]:
        """The outcomes with this verdict, the largest effect first."""
        return sorted((o for o in self.rivals if o.verdict == verdict), key=lambda o: -o.effect)

    def score(self, outcome: Reading) -> ScoreRow:
        """An outcome in the scorecard's form, which names its step."""
        return ScoreRow(
            outcome.cell.at(self.step),
            self.metric,
            outcome.ratio,
            outcome.ratio_low,
            outcome.ratio_high,
            outcome.verdict,
            outcome.status,
            outcome.timeouts,
            outcome.pairs,
            outcome.settled,
        )
