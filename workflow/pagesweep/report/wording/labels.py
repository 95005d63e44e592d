"""Words for variants, conditions and ratios, the same in figures, page and text.

All of it is plain text: escaping is the business of whoever shows it.
"""

import math
from collections.abc import Iterable, Mapping

from pagesweep.core.columns import BLOCK_COLUMNS, CELL_COLUMNS, CellColumns
from pagesweep.core.metrics import Direction, describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import NO_VALUE, show_number, show_size

TPCH = "derived from TPC-H"
# Not letters, which would read as units after a number.
MARKS = {"better": "*", "worse": "!", "equivalent": "=", "inconclusive": "?"}
_CONDITIONS = {
    "scale": "scale {}",
    "build": "build {}",
    "storage": "storage {}",
    "fs_block_kb": "{} kB file system blocks",
    "wal_segment_mb": "{} MB WAL segments",
    "data_block_kb": "{} kB data blocks",
    "wal_block_kb": "{} kB WAL blocks",
}


def quantity(value: float | None, metric: str) -> str:
    """A metric's value with its unit: `1,234 tps`, `8.12 kB`, `99.50%`."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    if describe(metric).is_share:
        return f"{100 * value:.2f}%"
    unit = describe(metric).unit
    return show_size(value) if unit == "bytes" else f"{show_number(value)} {unit}".strip()


def from_to(before: float | None, after: float | None, metric: str) -> str:
    """`8,294 to 4,198 bytes`, `1.20 to 40 MB`, `80.1% to 99.6%`. Empty if either is unknown."""
    if before is None or after is None:
        return ""
    if describe(metric).is_share:
        return f"{before:.1%} to {after:.1%}"
    unit = describe(metric).unit
    if unit == "bytes" and max(before, after) >= 100_000:
        return f"{show_size(before)} to {show_size(after)}"
    shown = (
        f"{value:,.0f}" if unit == "bytes" else show_number(value) for value in (before, after)
    )
    return f"{' to '.join(shown)} {unit}".strip()


def percent(ratio: float | None) -> str:
    """A ratio as a percentage of the baseline: `98.5%`, `250%`."""
    if ratio is None or not math.isfinite(ratio):
        return NO_VALUE
    return f"{100 * ratio:,.1f}%" if ratio < 1.9995 else f"{100 * ratio:,.0f}%"


def change(ratio: float | None) -> str:
    """A ratio as a difference from the baseline: `+12.3%`, `-0.4%`, `0.0%`."""
    if ratio is None or not math.isfinite(ratio):
        return NO_VALUE
    difference = round(100 * (ratio - 1), 1)
    if difference == 0:
        return "0.0%"
    return f"{difference:+,.1f}%" if abs(difference) < 100 else f"{difference:+,.0f}%"


def margin(share: float) -> str:
    return f"{100 * share:g}%"


def direction(good: Direction) -> str:
    return f"{good} is better" if good else "neither way is better"


def widest_factor(ratios: Iterable[float | None]) -> float:
    """How far a scale must reach from 1, either way, to hold them all."""
    return max((max(r, 1 / r) for r in ratios if r is not None and r > 0), default=1.0)


def count(how_many: int, noun: str) -> str:
    """`1 round`, `5 rounds`."""
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def variant(data_block_kb: str, wal_block_kb: str) -> str:
    """`4 kB data / 8 kB WAL`."""
    return f"{data_block_kb} kB data / {wal_block_kb} kB WAL"


def short_variant(data_block_kb: str, wal_block_kb: str) -> str:
    """`4/8`: data block first, in kB."""
    return f"{data_block_kb}/{wal_block_kb}"


def condition(column: str, value: str) -> str:
    """One cell column's value in words: `scale 10`, `4 clients`. Empty if it does not apply."""
    if not value:
        return ""
    if column == "clients":
        return f"{value} client{'' if value == '1' else 's'}"
    if column == "step":
        return step_label(value)
    if column in ("options", "settings"):
        return value.replace(";", ", ")
    if column == "recordsize":
        return "recordsize = data block" if value == "match" else f"recordsize {value}"
    return _CONDITIONS.get(column, "{}").format(value)


def in_words(cell: CellColumns, columns: Iterable[str]) -> str:
    """Some columns of a cell in words, in the order given: `rw, scale 10, 4 clients`."""
    columns = list(columns)
    if {"storage", "filesystem"} <= {*columns} and cell.storage == cell.filesystem:
        columns.remove("filesystem")  # not "storage xfs, xfs"
    words = (condition(column, getattr(cell, column)) for column in columns)
    return ", ".join(word for word in words if word)


def differing(cells: Iterable[CellColumns]) -> list[str]:
    """The cell columns in which these cells differ: what a label needs to tell them apart."""
    cells = list(cells)
    return [column for column in CELL_COLUMNS if len({getattr(cell, column) for cell in cells}) > 1]


def baseline(values: Mapping[str, str]) -> str:
    """A study's baseline: `8 kB data / 8 kB WAL, build stock`."""
    if not all(values.get(column) for column in BLOCK_COLUMNS):
        return in_words(CellColumns.of(values), CELL_COLUMNS)
    rest = in_words(
        CellColumns.of(values), [column for column in CELL_COLUMNS if column not in BLOCK_COLUMNS]
    )
    blocks = variant(values["data_block_kb"], values["wal_block_kb"])
    return f"{blocks}, {rest}" if rest else blocks
