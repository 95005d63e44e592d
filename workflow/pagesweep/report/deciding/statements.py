"""The statements that make up a gain or a loss, and those that are a loss by themselves."""

import math
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import describe
from pagesweep.core.statements import MEAN_TIME
from pagesweep.core.steps import times_queries
from pagesweep.report.readings import distance, firmness
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ScoreRow, StatementSummary

MOST_NAMED = 3
LEAST_PART = 0.15  # of the difference in the time of all statements
_MOST, _ENOUGH = 0.5, 0.75


@dataclass(frozen=True)
class StatementPart:
    """Of a difference in the time of all statements, at the baseline's mix of calls."""

    row: StatementSummary
    share: float


@once
def statements_by_cell(results: Results) -> dict[CellColumns, dict[str, StatementSummary]]:
    by_cell = grouped(results.read(StatementSummary), lambda row: row.cell)
    return {cell: {row.statement: row for row in rows} for cell, rows in by_cell.items()}


def statement_of(results: Results, cell: CellColumns) -> StatementSummary | None:
    """The one that stands in a side result's step."""
    return statements_by_cell(results).get(cell.at(""), {}).get(cell.step)


def with_baseline(results: Results, row: StatementSummary) -> StatementSummary:
    """The baseline's row of a statement that has a ratio."""
    return statements_by_cell(results)[results.baseline_of(row.cell)][row.statement]


def parts_of(results: Results, result: ScoreRow) -> list[StatementPart]:
    """The few statements that make up most of a main result's difference in speed, if a few do."""
    own = statements_by_cell(results).get(result.cell.at(""), {}).values()
    if len(own) < 2 or not describe(result.metric).is_speed or times_queries(result.cell.step):
        return []
    way = 1 if result.verdict == "worse" else -1
    added = {row: with_baseline(results, row).share * (row.ratio - 1) for row in own if row.ratio}
    whole = math.fsum(added.values())
    # Otherwise the difference lies between the statements: in planning, or with the clients.
    if whole <= -1 or way * math.log1p(whole) <= _MOST * distance(result):
        return []
    parts = [
        StatementPart(row, time / whole)
        for row, time in added.items()
        if time / whole >= LEAST_PART and row.pairs > 1
        if row.verdict == result.verdict or row.slower == (row.pairs if way > 0 else 0)
    ]
    named: list[StatementPart] = []
    for part in sorted(parts, key=lambda part: -part.share)[:MOST_NAMED]:
        if sum(one.share for one in named) < _ENOUGH:
            named.append(part)
    return named if sum(part.share for part in named) >= _MOST else []


def much_slower(results: Results) -> list[StatementSummary]:
    """Those that are losses in the answer, the clearest first."""
    rows = (
        statement_of(results, row.cell)
        for row in results.side_results.values()
        if row.metric == MEAN_TIME and row.verdict == "worse" and not results.controls.covers(row)
    )
    return sorted(filter(None, rows), key=lambda row: -firmness(as_score(row)))


def as_score(row: StatementSummary) -> ScoreRow:
    ratios = row.ratio, row.ratio_low, row.ratio_high
    return ScoreRow(row.cell.at(row.statement), MEAN_TIME, *ratios, row.verdict, "ok", 0, row.pairs)
