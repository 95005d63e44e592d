"""Which plans each cell's queries ran. Cells have the query as their step."""

from collections import Counter

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import PlanChange, PlanRow


@once
def _runs(results: Results) -> dict[CellColumns, list[PlanRow]]:
    return grouped(results.read(PlanRow), lambda row: row.cell)


@once
def plans_by_cell(results: Results) -> dict[CellColumns, tuple[int, ...]]:
    """The commonest first."""
    return {
        cell: tuple(n for n, _ in Counter(sorted(row.plan_id for row in rows)).most_common())
        for cell, rows in _runs(results).items()
    }


@once
def plan_causes(results: Results) -> dict[CellColumns, str]:
    """Why a query's plans differ, by its cell without the block sizes."""
    return {CellColumns(*row.conditions): row.cause for row in results.read(PlanChange)}


def other_plan(results: Results, cell: CellColumns) -> bool:
    """Whether it never ran a plan that its baseline ran."""
    own, base = _hashes(results, cell), _hashes(results, results.baseline_of(cell))
    return bool(own and base and own.isdisjoint(base))


def same_plan(results: Results, cell: CellColumns) -> bool:
    """Whether it and its baseline ran one plan throughout."""
    own = _hashes(results, cell)
    return len(own) == 1 and own == _hashes(results, results.baseline_of(cell))


def _hashes(results: Results, cell: CellColumns) -> set[str]:
    return {row.plan_hash for row in _runs(results).get(cell, [])}
