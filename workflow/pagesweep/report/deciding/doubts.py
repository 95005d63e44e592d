"""The warnings, and which results they undermine."""

from collections.abc import Iterable
from typing import NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.warnings import concerns, undermines
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import Caveat


class WarningGroup(NamedTuple):
    code: str
    cells: set[CellColumns]
    caveats: list[Caveat]


class Doubts:
    """In a row of `warnings.csv`, an empty cell column stands for every value."""

    def __init__(self, results: Results) -> None:
        self._all = list(dict.fromkeys(row._replace(round=None) for row in results.read(Caveat)))
        by_cell = grouped(self._all, lambda row: row.cell.at(""))
        masks = dict.fromkeys(tuple(map(bool, cell)) for cell in by_cell)
        self._on_cell = {
            cell: [
                row
                for pattern in dict.fromkeys(_masked(cell, mask) for mask in masks)
                for row in by_cell.get(pattern, [])
            ]
            for cell in results.cells
        }

    def on(self, cell: CellColumns, step: str, metric: str) -> list[Caveat]:
        """Those on the cell itself that undermine this metric."""
        return [
            row
            for row in self._on_cell.get(cell, [])
            if concerns(row.code, row.cell.step, step) and undermines(row.code, metric, step)
        ]

    def codes(self, compared: Iterable[tuple[Grid, CellColumns]]) -> list[str]:
        """What undermines these ratios, on either side of them."""
        sides = dict.fromkeys((g, side) for g, cell in compared for side in (cell, g.baseline))
        rows = (row for grid, cell in sides for row in self.on(cell, grid.step, grid.metric))
        return list(dict.fromkeys(row.code for row in rows))

    def groups(self) -> list[WarningGroup]:
        """One for each code, the most widespread first."""
        by_code = grouped(self._all, lambda row: row.code)
        groups = {code: WarningGroup(code, set(), rows) for code, rows in by_code.items()}
        for cell, rows in self._on_cell.items():
            for row in rows:
                groups[row.code].cells.add(cell)
        return sorted(groups.values(), key=lambda group: -len(group.cells))


@once
def doubts(results: Results) -> Doubts:
    return Doubts(results)


def _masked(cell: CellColumns, mask: tuple[bool, ...]) -> CellColumns:
    return CellColumns._make(value if kept else "" for value, kept in zip(cell, mask, strict=True))
