"""The one rule for the answer, as docs/answer.md states it. It is pure, and reads no names."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pagesweep.analysis.control import Controls
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped
from pagesweep.core.main_results import LOAD
from pagesweep.core.metrics import describe
from pagesweep.report.readings import distance, firmness, overlap
from pagesweep.report.results import OTHER_ROWS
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
    risks: list[ScoreRow]  # side results that may hide a loss, where no main result may
    weighed: list[ScoreRow]  # all its main results; for a control, its twin's

    @property
    def is_safe(self) -> bool:
        return not (self.losses or self.may_lose or self.risks)

    @property
    def gained(self) -> tuple[bool, float]:
        """A database is loaded once, so a faster load counts only where nothing else is gained."""
        lasting = [row for row in self.gains if row.cell.step != LOAD.step]
        return bool(lasting), math.fsum(map(firmness, lasting or self.gains))

    @property
    def strength(self) -> tuple[bool, bool, float, float, int]:
        """By the size of what it gains and loses: many small gains must not hide a large one."""
        lasting, gained = self.gained
        # What gives no result at all outweighs any ratio.
        lost = math.fsum(distance(row) or math.inf for row in self.losses)
        return lasting, bool(self.gains), gained - lost, gained, len(self.gains)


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
    scorecard: Sequence[ScoreRow],
    beside: Iterable[ScoreRow],
    context: StudyContext,
    controls: Controls = Controls(),  # noqa: B008 (it is frozen)
) -> Ruling:
    """`beside` are no main results: each is a loss if it is `worse`, and else may hide one."""

    result = partial(_result, context)

    def variant(row: ScoreRow) -> CellColumns:
        return variant_columns(row.cell, context)

    wanted, harmed = set(map(result, scorecard)), grouped(beside, variant)
    by_variant = grouped(scorecard, variant)
    by_variant.pop(CellColumns.of(context.baseline), None)
    contenders = []
    for columns, rows in by_variant.items():
        own = {column: getattr(columns, column) for column in context.baseline}
        holes = [
            ScoreRow(cell._replace(**own), metric, status="missing")
            for cell, metric in wanted - set(map(result, rows))
        ]
        twin = columns._replace(wal_block_kb=controls.wal_block)
        stood_for = {controls.twin(row.cell) for row in rows if controls.covers(row)}
        main = [row for row in rows + holes if not controls.covers(row)]
        main += [row for row in by_variant.get(twin, []) if row.cell in stood_for]
        sides = [row for row in harmed.get(columns, []) if not controls.covers(row)]
        sides += [
            row
            for row in harmed.get(twin, [])
            if controls.twin(row.cell._replace(wal_block_kb=columns.wal_block_kb))
        ]
        if main or sides:
            contenders.append(_contender(columns, main, sides, context.margin))
    contenders.sort(key=lambda one: cell_key(one.variant))
    contenders.sort(key=lambda one: one.strength, reverse=True)

    gaining = [one for one in contenders if one.gains]
    if clean := [one for one in gaining if one.is_safe]:
        return Ruling("switch", _plainest(clean, context), contenders)
    if mixed := [one for one in gaining if one.losses]:
        trade = _plainest(mixed, context)
        if all(one.gained < trade.gained for one in gaining if not one.losses):
            return Ruling("trade", trade, contenders)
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
    low, high = row.ratio_low or 0, math.inf if row.ratio_high is None else row.ratio_high
    if row.verdict != "inconclusive":
        return False
    upwards = (describe(row.metric, row.cell.step).good == "higher") == (side == "better")
    return high <= 1 + margin if upwards else low >= 1 - margin


def weightiest(rows: Iterable[ScoreRow]) -> list[ScoreRow]:
    """What gives a wrong result or none comes first, and a load last."""
    return sorted(
        rows,
        key=lambda row: (
            row.status != OTHER_ROWS,
            row.ratio is not None,
            row.cell.step == LOAD.step,
            -distance(row),
            cell_key(row.cell),
            row.metric,
        ),
    )


def _contender(
    variant: CellColumns, rows: list[ScoreRow], beside: list[ScoreRow], margin: float
) -> Contender:
    rows = weightiest(rows)
    lost = [row for row in rows if row.verdict == "worse" or cannot_run(row)]
    ran = [row for row in rows if not cannot_run(row)]
    may_lose = [row for row in ran if row.verdict != "worse" and not no_worse(row, margin)]
    still_open = {row.cell.at("") for row in may_lose}
    risks = [row for row in beside if row.verdict != "worse" and row.cell.at("") not in still_open]
    # A variant that returns other rows may be fast because it is wrong, so it has shown no gain.
    is_sound = all(row.status != OTHER_ROWS for row in beside)
    gains = [row for row in ran if row.verdict == "better"]
    unproven = [] if is_sound else [row._replace(status=OTHER_ROWS) for row in gains]
    return Contender(
        variant,
        gains=gains if is_sound else [],
        losses=weightiest([*lost, *(row for row in beside if row.verdict == "worse")]),
        may_lose=may_lose,
        may_gain=unproven
        + [row for row in ran if row.verdict != "better" and not no_better(row, margin)],
        risks=weightiest(risks),
        weighed=rows,
    )
