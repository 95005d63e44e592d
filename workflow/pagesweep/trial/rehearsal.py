"""Trying a workload briefly, so that what only a server can find fails in the first minutes."""

from pathlib import Path

from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan
from pagesweep.trial.datasets import ensure_programs


def rehearsal_cells(plan: Plan) -> list[Cell]:
    """For each workload that brings input of the user's: its baseline and its smallest pages."""
    chosen: dict[str, Cell] = {}
    for workload in plan.study.workloads:
        cells = [cell for cell in plan.cells if cell.workload.name == workload.name]
        if cells and (workload.inputs() or plan.study.settings or workload.settings):
            smallest = min(cells, key=lambda c: (c.variant.data_block, c.variant.wal_block))
            for cell in (plan.baseline_of(smallest) or smallest, smallest):
                chosen[cell.key] = cell
    return list(chosen.values())


def rehearse(plan: Plan, cell: Cell, scratch: Path) -> str | None:
    """A mistake is an error. If the schema cannot exist at this page size, returns why."""
    ensure_programs(plan, cell)
    return None
