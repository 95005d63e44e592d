"""Reads a `measurements.csv` from anywhere."""

import difflib
import functools
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pagesweep.core.columns import BLOCK_COLUMNS, CELL, CellColumns
from pagesweep.core.metrics import METRICS, TIMES
from pagesweep.core.record import Status
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
from pagesweep.core.units import spell_number
from pagesweep.errors import PagesweepError
from pagesweep.importers import spreadsheet
from pagesweep.importers.spreadsheet import Numbers, Row, problem, quoted
from pagesweep.tables.files import unguarded
from pagesweep.tables.rows import COLUMNS, Block, Value

REQUIRED = ("workload", "data_block_kb", "wal_block_kb", "round", "metric", "value")

_STATUSES = get_args(Status)
_AMOUNTS = ("scale", "clients", "fs_block_kb", "wal_segment_mb")
_NUMERIC = (*_AMOUNTS, "round", "value", "at_least")
_NAMES = ("workload", "step", "build", "storage", "filesystem", "recordsize", "host", "metric")
# A header may differ from these in letter case, spaces and punctuation.
_KNOWN = {column.replace("_", ""): column for column in COLUMNS["measurements"]}


@dataclass(frozen=True)
class _Sheet:
    path: Path
    text: str
    delimiter: str
    line: int  # of the header
    header: list[str]

    @property
    def ignored(self) -> list[str]:
        return [name for name in self.header if name and not _column(name)]

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        columns = [_column(name) for name in self.header]
        width = max(index for index, name in enumerate(self.header) if name) + 1
        metric = columns.index("metric")
        for line, fields in spreadsheet.rows(self.path, self.text, self.delimiter):
            if line <= self.line or (fields[0].startswith("#") and len(fields) < width):
                continue
            if any(fields[width:]) or len(fields) <= max(metric, columns.index("round")):
                raise problem(
                    self.path,
                    line,
                    f"{len(fields)} field{'s' * (len(fields) > 1)}, but the header has {width}. "
                    f"Quote any value that holds {self.delimiter!r}, and remove notes and totals.",
                )
            if fields[metric].lower() == "metric" and list(map(_column, fields)) == columns:
                continue  # files that were joined repeat their header
            yield line, dict(zip(columns, fields, strict=False))


def read_measurements(path: Path, exact_names: bool = False) -> tuple[list[Value], list[str]]:
    """The file's values, and notes on how it was read. `exact_names` keeps `RW` apart from `rw`."""
    text = spreadsheet.read_text(path)
    # An accent may be stored with its letter or after it, and nobody can see which.
    sheet = _open(path, text if exact_names else unicodedata.normalize("NFC", text))
    spellings: Counter[tuple[str, str]] = Counter()

    def numeric() -> Iterator[tuple[int, str]]:
        for line, fields in sheet.rows():
            yield from ((line, fields[column]) for column in _NUMERIC if fields.get(column))
            if not exact_names:
                spellings.update((column, fields[column]) for column in _NAMES if column in fields)

    # Where commas separate the fields, a point is a decimal point unless the file shows otherwise.
    numbers = Numbers.of(path, numeric(), "." if sheet.delimiter == "," else "")
    usual_case = {(c, text.casefold()): text for (c, text), _ in reversed(spellings.most_common())}

    @functools.cache
    def named(column: str, text: str) -> str:
        return unguarded(usual_case.get((column, text.casefold()), text))

    values: list[Value] = []
    cells: dict[tuple[str, ...], CellColumns] = {}
    seen: dict[tuple[Block, str], dict[CellColumns, int]] = defaultdict(dict)
    for line, fields in sheet.rows():
        texts = {c: text if c in _NUMERIC else named(c, text) for c, text in fields.items()}
        row = Row(numbers, line, texts)
        if (key := tuple(row[column] for column in CELL)) not in cells:
            cells[key] = CellColumns(*(_cell_field(row, column) for column in CELL))
        value = _value(row, cells[key])
        if (first := seen[value.block, value.metric].setdefault(value.cell, line)) != line:
            hint = f" Not read: {', '.join(map(quoted, sheet.ignored))}." if sheet.ignored else ""
            raise row.problem(
                f"the same cell, round and metric as line {first}. Give repeated runs their own "
                f"round, and other conditions a column such as scale, clients or options.{hint}"
            )
        values.append(value)
    if not values:
        raise PagesweepError(f"{path}: a header, but no measurements. Add a row for each.")
    return values, _notes(sheet, values)


def _column(name: str) -> str:
    return _KNOWN.get(re.sub(r"[\W_]", "", name.lower()), "")


def _open(path: Path, text: str) -> _Sheet:
    candidates = [_Sheet(path, text, *one) for one in spreadsheet.first_rows(path, text)]
    if not candidates:
        raise PagesweepError(f"{path}: empty. It needs the columns {', '.join(REQUIRED)}.")
    sheet = max(candidates, key=lambda s: len(set(REQUIRED) & set(map(_column, s.header))))
    columns = Counter(filter(None, map(_column, sheet.header)))
    if repeated := [column for column, count in columns.items() if count > 1]:
        raise problem(path, sheet.line, f"the column {repeated[0]} is there twice. Remove one.")
    # Left unread, a misspelt `status` would let failed runs into the statistics.
    absent = [column for column in _KNOWN.values() if column not in columns]
    for name in sheet.ignored:
        if near := difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.85):
            text = f"the column {quoted(name)} is unknown. Rename it to {near[0]}, or remove it."
            raise problem(path, sheet.line, text)
    if missing := [column for column in REQUIRED if column not in columns]:
        raise problem(
            path,
            sheet.line,
            f"the header lacks {', '.join(missing)}. It needs {', '.join(REQUIRED)}, with a row "
            "for each value.",
        )
    return sheet


def _cell_field(row: Row, column: str) -> str:
    text = row[column]
    if column in BLOCK_COLUMNS:
        return row.block_size(column)
    if column in _AMOUNTS:
        return spell_number(row.number(column)) if row.has(column) else ""
    if column in ("options", "settings"):
        pairs = (pair.partition("=") for pair in text.split(";") if pair.strip())
        return ";".join("".join(pair) for pair in sorted(tuple(map(str.strip, p)) for p in pairs))
    if column == "step" and (
        text.lower() in (*LOAD_STEPS, *SUM_STEPS) or re.fullmatch(r"Q\d\d", text)
    ):
        return text.lower()
    if column == "workload" and not text:
        raise row.problem("workload is empty. Fill it in on every row.")
    return text


def _value(row: Row, cell: CellColumns) -> Value:
    if not (metric := row["metric"]):
        raise row.problem("metric is empty. Name one, such as tps or seconds.")
    known = metric.lower() in METRICS
    metric = sys.intern(metric.lower()) if known else metric
    number, bound = row.optional("value"), row.optional("at_least")
    implied = "unavailable" if number is None else "ok"
    status = sys.intern(row.choice("status", _STATUSES)) if row["status"] else implied
    if status == "ok" and number is None:
        raise row.problem("status is ok, but there is no value. Use status unavailable.")
    if known and min(number or 0, bound or 0) < 0:
        raise row.problem(f"{metric} is negative. Leave empty what was not measured.")
    return Value(
        cell,
        row.whole("round"),
        row["host"],
        metric,
        number if status == "ok" else None,
        status,
        row["record"],
        (bound or number) if status == "timeout" and metric in TIMES else None,
        row["sitting"],
        row["moved_to"],
    )


def _notes(sheet: _Sheet, values: list[Value]) -> list[str]:
    notes = []
    if sheet.ignored:
        notes.append(f"These columns were not read: {', '.join(sheet.ignored)}.")
    if unknown := sorted({value.metric for value in values} - METRICS.keys()):
        notes.append(f"There is no verdict on {', '.join(unknown)}: which way is good is unknown.")
    return notes
