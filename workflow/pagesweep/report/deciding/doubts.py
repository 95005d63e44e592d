"""The warnings: which of them undermine a result, and a short account of them all."""

from collections.abc import Iterable
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.steps import step_label
from pagesweep.core.warnings import clause, concerns, undermines
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.wording import labels
from pagesweep.tables.rows import Caveat

MOST_EXAMPLES = 3


@dataclass(frozen=True)
class Doubt:
    """A row of `warnings.csv`. An empty cell column stands for every value."""

    cell: CellColumns
    step: str
    code: str
    message: str


@dataclass(frozen=True)
class WarningGroup:
    code: str
    text: str
    examples: tuple[str, ...]


class Doubts:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._all = list(
            dict.fromkeys(
                Doubt(row.cell.at(""), row.cell.step, row.code, row.message)
                for row in results.read(Caveat)
            )
        )
        by_cell = grouped(self._all, lambda doubt: doubt.cell)
        masks = dict.fromkeys(tuple(map(bool, cell)) for cell in by_cell)
        self._on_cell = {
            cell: [
                doubt
                for pattern in dict.fromkeys(_masked(cell, mask) for mask in masks)
                for doubt in by_cell.get(pattern, [])
            ]
            for cell in results.cells
        }

    def about(self, grid: Grid, cell: CellColumns) -> list[Doubt]:
        """Those on the cell itself that undermine this grid's metric."""
        return self.on(cell, grid.step, grid.metric)

    def on(self, cell: CellColumns, step: str, metric: str) -> list[Doubt]:
        return [
            doubt
            for doubt in self._on_cell.get(cell, [])
            if concerns(doubt.code, doubt.step, step) and undermines(doubt.code, metric, step)
        ]

    def codes(self, compared: Iterable[tuple[Grid, CellColumns]]) -> list[str]:
        """What undermines these ratios, on either side of them."""
        sides = dict.fromkeys(
            (grid, side) for grid, cell in compared for side in (cell, grid.baseline)
        )
        return list(dict.fromkeys(d.code for grid, cell in sides for d in self.about(grid, cell)))

    def groups(self) -> list[WarningGroup]:
        """One for each code, the most widespread first."""
        cells: dict[str, set[CellColumns]] = {doubt.code: set() for doubt in self._all}
        for cell, doubts in self._on_cell.items():
            for doubt in doubts:
                cells[doubt.code].add(cell)
        by_code = grouped(self._all, lambda doubt: doubt.code)
        return [
            WarningGroup(code, self._extent(code, cells[code]), self._examples(by_code[code]))
            for code in sorted(cells, key=lambda code: -len(cells[code]))
        ]

    def _extent(self, code: str, cells: set[CellColumns]) -> str:
        words = clause(code)
        if words.startswith("it "):
            words = "a cell " + words.removeprefix("it ")
        names = [name for name in self._results.workloads if any(c.workload == name for c in cells)]
        total = labels.count(len(self._results.cells), "cell")
        where = f"; {', '.join(names)}" if len(names) < len(self._results.workloads) else ""
        return f"{words} ({len(cells):,} of {total}{where})" if cells else words

    def _examples(self, doubts: list[Doubt]) -> tuple[str, ...]:
        by_message = grouped(doubts, lambda doubt: doubt.message)
        examples = []
        for message, (first, *more) in list(by_message.items())[:MOST_EXAMPLES]:
            if first.cell in self._on_cell and not more:
                step = f", {step_label(first.step)}" if first.step else ""
                message = f"{self._results.cell_words(first.cell)}{step}: {message}"
            examples.append(message)
        if (rest := len(by_message) - len(examples)) > 0:
            examples.append(f"{rest:,} more in tables/warnings.csv.")
        return tuple(examples)


def _masked(cell: CellColumns, mask: tuple[bool, ...]) -> CellColumns:
    return CellColumns._make(value if kept else "" for value, kept in zip(cell, mask, strict=True))
