"""Words for variants, conditions, sizes and numbers, the same in figures, page and text.

All of it is plain text: escaping is the business of whoever shows it. A cell is a mapping of
cell columns to their values as the tables spell them; a column may be absent or empty.
"""

import math
import re
from collections.abc import Iterable, Mapping

from pagesweep.core.columns import CELL_COLUMNS
from pagesweep.core.grids import step_key as step_key
from pagesweep.core.metrics import describe

TPCH = "derived from TPC-H"
NO_VALUE = "n/a"
BLOCK_COLUMNS = ("data_block_kb", "wal_block_kb")

_BYTE_UNITS = ("B", "kB", "MB", "GB", "TB", "PB")
_STEPS = {
    "queries": "all queries",
    "load": "whole load",
    "copy": "load: COPY",
    "pkey": "load: primary keys",
    "fkey": "load: foreign keys",
    "indexes": "load: indexes",
    "analyze": "load: VACUUM ANALYZE",
}
_CONDITIONS = {
    "scale": "scale {}",
    "build": "build {}",
    "storage": "storage {}",
    "fs_block_kb": "{} kB file system blocks",
    "wal_segment_mb": "{} MB WAL segments",
    "data_block_kb": "{} kB data blocks",
    "wal_block_kb": "{} kB WAL blocks",
}


def number(value: float | None, digits: int = 3) -> str:
    """`12,345`, `12.3`, `0.0123`: at least so many significant digits, and no exponent."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    if value == 0:
        return "0"
    rounded = float(f"{value:.{digits}g}")
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def byte_unit(value: float) -> tuple[int, str]:
    """The divisor and the unit that suit a number of bytes. As in PostgreSQL, 1 kB is 1024 B."""
    power = 0
    while abs(value) >= 1024 ** (power + 1) and power < len(_BYTE_UNITS) - 1:
        power += 1
    return 1024**power, _BYTE_UNITS[power]


def size(value: float | None) -> str:
    """A number of bytes: `512 B`, `8 kB`, `1.50 MB`."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    divisor, unit = byte_unit(value)
    scaled = value / divisor
    return f"{scaled:,.0f} {unit}" if scaled == int(scaled) else f"{number(scaled)} {unit}"


def quantity(value: float | None, metric: str) -> str:
    """A metric's value with its unit: `1,234 tps`, `8.12 kB`, `99.50%`."""
    if value is None or not math.isfinite(value):
        return NO_VALUE
    if metric == "cache_hit_ratio":
        return f"{100 * value:.2f}%"
    unit = describe(metric).unit
    return size(value) if unit == "bytes" else f"{number(value)} {unit}".strip()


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


def count(how_many: int, noun: str) -> str:
    """`1 round`, `5 rounds`."""
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def variant(data_block_kb: str, wal_block_kb: str) -> str:
    """`4 kB data / 8 kB WAL`."""
    return f"{data_block_kb} kB data / {wal_block_kb} kB WAL"


def short_variant(data_block_kb: str, wal_block_kb: str) -> str:
    """`4/8`: data block first, in kB."""
    return f"{data_block_kb}/{wal_block_kb}"


def step(name: str) -> str:
    """`Q7`, `all queries`, `load: primary keys`; a user's query keeps its name."""
    if re.fullmatch(r"q\d\d", name):
        return f"Q{int(name[1:])}"
    return _STEPS.get(name, name)


def condition(column: str, value: str) -> str:
    """One cell column's value in words: `scale 10`, `4 clients`. Empty if it does not apply."""
    if not value:
        return ""
    if column == "clients":
        return f"{value} client{'' if value == '1' else 's'}"
    if column == "step":
        return step(value)
    if column in ("options", "settings"):
        return value.replace(";", ", ")
    if column == "recordsize":
        return "recordsize = data block" if value == "match" else f"recordsize {value}"
    return _CONDITIONS.get(column, "{}").format(value)


def conditions(cell: Mapping[str, str], columns: Iterable[str]) -> str:
    """Some columns of a cell in words, in the order given: `rw, scale 10, 4 clients`."""
    columns = list(columns)
    if {"storage", "filesystem"} <= {*columns} and cell.get("storage") == cell.get("filesystem"):
        columns.remove("filesystem")  # not "storage xfs, xfs"
    words = (condition(column, cell.get(column, "")) for column in columns)
    return ", ".join(word for word in words if word)


def varying(cells: Iterable[Mapping[str, str]]) -> list[str]:
    """The cell columns in which these cells differ: what a label needs to tell them apart."""
    cells = list(cells)
    return [column for column in CELL_COLUMNS if len({cell.get(column, "") for cell in cells}) > 1]


def baseline(values: Mapping[str, str]) -> str:
    """A study's baseline: `8 kB data / 8 kB WAL, build stock`."""
    if not all(values.get(column) for column in BLOCK_COLUMNS):
        return conditions(values, CELL_COLUMNS)
    rest = conditions(values, [column for column in CELL_COLUMNS if column not in BLOCK_COLUMNS])
    blocks = variant(values["data_block_kb"], values["wal_block_kb"])
    return f"{blocks}, {rest}" if rest else blocks
