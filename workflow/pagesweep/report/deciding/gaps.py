"""The rounds that gave no value: those that have not run, and those that aborted."""

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS
from pagesweep.core.grids import grouped
from pagesweep.report.results import Results
from pagesweep.tables.rows import Value


def missing_rounds(results: Results) -> dict[CellColumns, list[int]]:
    missing = {}
    if results.is_measured_here:
        for cell in results.planned:
            done = {trial.round for trial in results.trials.get(cell, [])}
            due = results.context.rounds
            if results.context.sequential:  # a cell that stops early lacks nothing
                due = max(min(FIRST_ROUNDS, due), *done, 0)
            rounds = [n for n in range(1, due + 1) if n not in done]
            if rounds and cell not in results.left_out:
                missing[cell] = rounds
    return missing


def aborted_rounds(results: Results) -> dict[CellColumns, list[int]]:
    rows = (row for row in results.read(Value) if row.status == "aborted")
    runs = sorted({(row.cell.at(""), row.round) for row in rows})
    return {cell: [n for _, n in each] for cell, each in grouped(runs, lambda r: r[0]).items()}
