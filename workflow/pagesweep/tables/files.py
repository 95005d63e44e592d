"""Writing and reading the files in `tables/`.

In a data frame, cell columns and all other text are strings, and "does not apply" is "".
"""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

import pandas as pd

from pagesweep.core.columns import CellColumns
from pagesweep.core.public import public
from pagesweep.files import atomic_file
from pagesweep.tables.rows import COLUMNS, TABLES, WIDE

Row = TypeVar("Row", bound=tuple[Any, ...])

# What a spreadsheet would take for a formula, also behind quotes that guard one already.
_FORMULA = r"'*(?:[=+@\t\r\n]|-(?![\d.]+$))"
# A study that was finished before there were such tables has no rows of them.
_ADDED = {"waits", "relations", "side_results", "statements", "statement_summary"}
_ADDED |= {"wal_records", "profile", "screening"}
_ROWS_AT_ONCE = 20_000


def unguarded(text: str) -> str:
    """Text as it was before `write_rows` kept a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text[1:]) else text


@lru_cache(maxsize=2**16)
def _guarded(texts: str | tuple[str, ...]) -> list[str]:
    if isinstance(texts, tuple):
        return [field for text in texts for field in _guarded(text)]
    # Python 3.11's `csv` leaves a bare carriage return unquoted, where it would end the row.
    text = re.sub(r"\r(?!\n)", "\n", texts)
    return [f"'{text}" if re.match(_FORMULA, text) else text]


def _fields(row: Sequence[Any]) -> list[str]:
    fields = []
    for value in row:
        if isinstance(value, (str, tuple)):
            fields += _guarded(value)
        else:
            fields.append("" if value is None or value != value else f"{value:.15g}")
    return fields


def write_rows(
    tables: Path, name: str, rows: Iterable[Sequence[Any]], columns: Sequence[str] | None = None
) -> None:
    """Write a table. Text that a spreadsheet would run gets a leading apostrophe.

    A tuple in a row, such as a cell, fills as many columns as it has items. Rows are streamed, as
    `settings.csv` can have millions, and the file appears whole or not at all.
    """
    with atomic_file(tables / f"{name}.csv") as file:
        text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(columns or COLUMNS[name])
        writer.writerows(map(_fields, public(name, rows)))
        text.detach()


def _numeric(name: str) -> dict[str, type]:
    """The columns that hold numbers, each with `int` or `float`."""
    return {
        column: kind
        for column, hint in TABLES[name].__annotations__.items()
        for kind in (hint, *get_args(hint))
        if kind in (int, float)
    }


def read_table(tables: Path, name: str) -> pd.DataFrame:
    """With all of today's columns. One that an earlier release did not write is empty."""
    return pd.concat(_pieces(tables, name), ignore_index=True)


def _pieces(tables: Path, name: str) -> Iterator[pd.DataFrame]:
    """As text, a whole table would take many times the memory of its rows."""
    path = tables / f"{name}.csv"
    if name in _ADDED and not path.exists():
        yield _typed(pd.DataFrame(columns=COLUMNS[name], dtype=str), name)
        return
    with pd.read_csv(path, dtype=str, keep_default_na=False, chunksize=_ROWS_AT_ONCE) as pieces:
        yield from (_typed(piece, name) for piece in pieces)


def _typed(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    frame = frame.assign(**{new: "" for new in TABLES[name]._field_defaults if new not in frame})
    numeric = _numeric(name)
    for column in frame.columns:
        if column in numeric:
            frame[column] = pd.to_numeric(frame[column].replace("", None)).astype(float)
        elif guarded := [text for text in frame[column].unique() if text.startswith("'")]:
            frame[column] = frame[column].replace({text: unguarded(text) for text in guarded})
    return frame


def name_of(row: type) -> str:
    return next(name for name, kind in TABLES.items() if kind is row)


def read_rows(tables: Path, row: type[Row]) -> list[Row]:
    """The rows of the table of this type."""
    name = name_of(row)
    kind, numeric = TABLES[name], _numeric(name)
    cell = lru_cache(None)(CellColumns._make)

    def values(frame: pd.DataFrame, field: str) -> Iterable[Any]:
        if field in WIDE:
            make = tuple if field == "conditions" else cell
            return map(make, zip(*(frame[column].tolist() for column in WIDE[field]), strict=True))
        if number := numeric.get(field):
            blank = kind._field_defaults.get(field)
            return [number(value) if value == value else blank for value in frame[field].tolist()]
        return map(sys.intern, frame[field].tolist())

    rows = (
        kind._make(fields)
        for frame in _pieces(tables, name)
        for fields in zip(*(values(frame, field) for field in kind._fields), strict=True)
    )
    return list(public(name, rows))
