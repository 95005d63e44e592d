"""The one rule for the answer, as docs/answer.md states it. It is pure, and reads no names."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped
from pagesweep.core.main_results import LOAD
from pagesweep.core.metrics import describe
from pagesweep.report.readings import distance, firmness, overlap
from pagesweep.tables.rows import ScoreRow

AnswerKind = Literal["switch", "trade", "stay", "undecided"]


@dataclass(frozen=True)
class Contender:
    """One variant in all the main results. In each list the weightiest comes first."""

    variant: CellColumns  # only the columns that the baseline fixes
    gains: list[ScoreRow]
    losses: list[ScoreRow]
    may_lose: list[ScoreRow]  # neither a loss, nor shown to be no worse
    may_gain: list[ScoreRow]  # neither a gain, nor shown to be no better
    results: int

    @property
    def strength(self) -> tuple[int, int, int, float]:
        """A database is loaded once, so a faster load counts for less than any other gain."""
        gained = math.fsum(map(firmness, self.gains))
        lost = math.fsum(map(distance, self.losses))
        return (
            sum(row.cell.step != LOAD.step for row in self.gains),
            len(self.gains),
            -len(self.losses),
            gained - lost if math.isfinite(lost) else -math.inf,
        )


@dataclass(frozen=True)
class Ruling:
    kind: AnswerKind
    named: Contender | None  # under `switch` and `trade`
    contenders: list[Contender]  # the strongest first

    @property
    def unbeaten(self) -> list[Contender]:
        """Those with a gain and no loss so far."""
        return [one for one in self.contenders if one.gains and not one.losses]


def rule(
    scorecard: Sequence[ScoreRow], side_losses: Iterable[ScoreRow], context: StudyContext
) -> Ruling:
    """`side_losses` count against a variant although they are no main results."""

    result = partial(_result, context)

    def variant(row: ScoreRow) -> CellColumns:
        return variant_columns(row.cell, context)

    wanted, harmed = set(map(result, scorecard)), grouped(side_losses, variant)
    contenders = []
    for columns, rows in grouped(scorecard, variant).items():
        if columns == CellColumns.of(context.baseline):
            continue
        own = {column: getattr(columns, column) for column in context.baseline}
        holes = [
            ScoreRow(cell._replace(**own), metric, status="missing")
            for cell, metric in wanted - set(map(result, rows))
        ]
        contenders.append(
            _contender(columns, rows + holes, harmed.get(columns, []), context.margin)
        )
    contenders.sort(key=lambda one: cell_key(one.variant))
    contenders.sort(key=lambda one: one.strength, reverse=True)

    gaining = [one for one in contenders if one.gains]
    if clean := [one for one in gaining if not one.losses and not one.may_lose]:
        return Ruling("switch", _plainest(clean, context), contenders)
    if mixed := [one for one in gaining if one.losses]:
        return Ruling("trade", _plainest(mixed, context), contenders)
    if contenders and not any(one.gains or one.may_gain for one in contenders):
        return Ruling("stay", None, contenders)
    return Ruling("undecided", None, contenders)


def variant_columns(cell: CellColumns, context: StudyContext) -> CellColumns:
    """Those that the baseline fixes."""
    return CellColumns.of({column: getattr(cell, column) for column in context.baseline})


def _result(context: StudyContext, row: ScoreRow) -> tuple[CellColumns, str]:
    return baseline_of(row.cell, context.baseline), row.metric


def _plainest(ranked: list[Contender], context: StudyContext) -> Contender:
    """Of those that cannot be told from the strongest, the one that changes least.

    Otherwise chance would decide whether the answer also changes a size that does nothing.
    """
    best, result = ranked[0], partial(_result, context)

    def is_alike(one: Contender) -> bool:
        own = {result(row): row for row in one.gains}
        return set(map(result, one.losses)) <= set(map(result, best.losses)) and all(
            result(row) in own and overlap(row, own[result(row)]) for row in best.gains
        )

    def changes(one: Contender) -> int:
        return sum(getattr(one.variant, c) != value for c, value in context.baseline.items())

    return min(filter(is_alike, ranked), key=changes)


def cannot_run(row: ScoreRow) -> bool:
    return row.status == "unsupported"


def no_worse(row: ScoreRow, margin: float) -> bool:
    """Whether the interval rules out a loss of more than the margin."""
    return row.verdict in ("better", "equivalent") or _bounded(row, margin, "worse")


def no_better(row: ScoreRow, margin: float) -> bool:
    return row.verdict in ("worse", "equivalent") or _bounded(row, margin, "better")


def _bounded(row: ScoreRow, margin: float, side: str) -> bool:
    low, high = row.ratio_low, row.ratio_high
    if row.verdict != "inconclusive" or low is None or high is None:
        return False
    upwards = (describe(row.metric, row.cell.step).good == "higher") == (side == "better")
    return high <= 1 + margin if upwards else low >= 1 - margin


def weightiest(rows: Iterable[ScoreRow]) -> list[ScoreRow]:
    """What gives no result at all comes first, and a load last."""
    return sorted(
        rows,
        key=lambda row: (
            row.ratio is not None,
            row.cell.step == LOAD.step,
            -distance(row),
            cell_key(row.cell),
            row.metric,
        ),
    )


def _contender(
    variant: CellColumns, rows: list[ScoreRow], side_losses: list[ScoreRow], margin: float
) -> Contender:
    rows = weightiest(rows)
    lost = [row for row in rows if row.verdict == "worse" or cannot_run(row)]
    ran = [row for row in rows if not cannot_run(row)]
    return Contender(
        variant,
        gains=[row for row in ran if row.verdict == "better"],
        losses=weightiest([*lost, *side_losses]),
        may_lose=[row for row in ran if row.verdict != "worse" and not no_worse(row, margin)],
        may_gain=[row for row in ran if row.verdict != "better" and not no_better(row, margin)],
        results=len(rows),
    )
