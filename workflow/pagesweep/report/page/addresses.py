"""What a grid, a cell and a query are called in the page's address, such as `writes/tps/clients:4`.

A name holds no position, so a link outlives more rounds, more variants and more workloads.
"""

from collections.abc import Iterable
from urllib.parse import quote

from pagesweep.core.columns import CellColumns
from pagesweep.report.deciding.queries import Query
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.wording.names import condition_columns, panel_columns


def of_grid(results: Results, grid: Grid) -> str:
    return _joined(_grid(results, grid))


def of_cell(results: Results, cell: CellColumns) -> str:
    """Within its grid."""
    return _joined([f"{cell.data_block_kb}-{cell.wal_block_kb}", *_panel(results, cell)])


def of_query(results: Results, query: Query) -> str:
    return _joined([*_grid(results, query.grid), *_panel(results, query.row[0])])


def of_statements(results: Results, cell: CellColumns) -> str:
    conditions = _named(cell, condition_columns(results, cell))
    return f"{_joined([cell.workload, *conditions])}/{of_cell(results, cell)}"


def _grid(results: Results, grid: Grid) -> list[str]:
    cell = grid.baseline
    return [cell.workload, grid.step, grid.metric, *_named(cell, condition_columns(results, cell))]


def _panel(results: Results, cell: CellColumns) -> list[str]:
    return _named(cell, panel_columns(results, cell))


def _named(cell: CellColumns, columns: Iterable[str]) -> list[str]:
    return [f"{column}:{value}" for column in columns if (value := getattr(cell, column))]


def _joined(parts: Iterable[str]) -> str:
    return "/".join(quote(part, ":=;", errors="replace") for part in parts if part)
