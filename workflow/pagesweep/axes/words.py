"""Variants and conditions in words: the same on the console, in warnings and in the report.

All of it is plain text: escaping is the business of whoever shows it.
"""

from collections.abc import Iterable

from pagesweep.axes import named
from pagesweep.core.columns import BLOCK_COLUMNS, CELL_COLUMNS, CellColumns, unpaired
from pagesweep.core.steps import step_label

# What is compiled.
VARIANT = (*BLOCK_COLUMNS, "build")


def condition(column: str, value: str) -> str:
    """One cell column's value in words: `scale 10`, `4 clients`. Empty if it does not apply."""
    if not value or column == "workload":
        return value
    if column == "step":
        return step_label(value)
    if column == "options":
        options = unpaired(value).items()
        return ", ".join(named(name).in_words(one) if one else name for name, one in options)
    return named(column).in_words(value)


def in_words(cell: CellColumns, columns: Iterable[str]) -> str:
    """Some columns of a cell in words, in the order given: `rw, scale 10, 4 clients`."""
    columns = list(columns)
    if {"storage", "filesystem"} <= {*columns} and cell.storage == cell.filesystem:
        columns.remove("filesystem")  # not "storage xfs, xfs"
    return ", ".join(filter(None, (condition(column, cell.value(column)) for column in columns)))


def variant(cell: CellColumns, columns: Iterable[str] = BLOCK_COLUMNS) -> str:
    """With the block sizes first: `4 kB data / 8 kB WAL, build new`, or just `4 kB pages`."""
    shown = set(columns)
    if not all(column in shown and cell.value(column) for column in BLOCK_COLUMNS):
        return in_a_sentence(cell, shown, ", ")
    blocks = f"{cell.data_block_kb} kB data / {cell.wal_block_kb} kB WAL"
    return ", ".join(filter(None, [blocks, _beside_blocks(cell, shown)]))


def in_a_sentence(cell: CellColumns, columns: Iterable[str], between: str = " and ") -> str:
    """`32 kB pages`, `4 kB WAL pages and build new`."""
    shown = set(columns)
    sizes = [condition(one, cell.value(one)) for one in BLOCK_COLUMNS if one in shown]
    return between.join(filter(None, [*sizes, _beside_blocks(cell, shown)]))


def short_variant(cell: CellColumns, columns: Iterable[str] = ()) -> str:
    """For a narrow column, in kB and with the data block first: `4/8`, `4/8 build new`."""
    return f"{cell.data_block_kb}/{cell.wal_block_kb} {_beside_blocks(cell, set(columns))}".strip()


def _beside_blocks(cell: CellColumns, shown: set[str]) -> str:
    return in_words(cell, [c for c in CELL_COLUMNS if c in shown and c not in BLOCK_COLUMNS])


def modelled(cell: CellColumns, subject: str) -> str:
    """`a 1:500 model of` its subject, if the cell is a scale model."""
    model = condition("shrink", cell.value("shrink"))
    return f"{model} of {subject}" if model else subject


def tag(column: str, value: str) -> str:
    """For the name of a file: `s10`, `d4`. Empty if it does not apply."""
    return named(column).tag.format(value) if value else ""


def differing(cells: Iterable[CellColumns]) -> list[str]:
    """The cell columns in which these cells differ: what a label needs to tell them apart."""
    cells = list(cells)
    return [column for column in CELL_COLUMNS if len({getattr(cell, column) for cell in cells}) > 1]
