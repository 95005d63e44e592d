"""The files in `tables/`: their columns, and how they are written and read.

In a data frame, cell columns and all other text are strings, and "does not apply" is "".
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from pagesweep.files import sync_folder
from pagesweep.record import CELL_COLUMNS

CELL = list(CELL_COLUMNS)
CONDITIONS = [column for column in CELL if column not in ("data_block_kb", "wal_block_kb")]

COLUMNS = {
    # `value` is empty unless `status` is `ok`. A time that ran into its limit is `at_least` that.
    "measurements": [*CELL, "round", "host", "metric", "value", "status", "record", "at_least"],
    # `status` is `ok` if n > 0, else why not. `timeouts` counts the rounds that timed out; such a
    # cell's `ratio_low` is its least possible ratio. `pairs` is how many rounds are in the ratio.
    # With a timeout on either side there is no `ratio`, even under `worse` or `better`: if the
    # baseline timed out, `ratio_high` is the greatest possible ratio. `mean` to `max` describe the
    # n rounds that finished, so they flatter a cell that has `timeouts`.
    "summary": [
        *CELL,
        *["metric", "n", "mean", "stdev", "min", "median", "max"],
        *["ratio", "ratio_low", "ratio_high", "verdict", "status", "timeouts", "pairs"],
    ],
    # A row for each grid and metric, under its baseline's cell columns. `noise` and `detectable`
    # are fractions; `rounds_needed` would resolve the margin. Empty where unknown.
    "grids": [*CELL, "metric", "cells", "rounds", "noise", "detectable", "rounds_needed"],
    # Each host's own ratio, in studies that ran on several. `disagrees` is 1 or 0.
    "hosts": [*CELL, "metric", "host", "pairs", "ratio", "disagrees"],
    "plans": [*CELL, "round", "plan_id", "plan_hash"],
    "plan_changes": [*CONDITIONS, "plans", "cause"],
    "results": [*CELL, "round", "digest", "rows"],
    "settings": [*CELL, "name", "value"],
    "warnings": [*CELL, "round", "code", "message"],
    # A row for each record. `raw` is its folder of raw output, from the working directory.
    "trials": [
        *CELL,
        *["round", "host", "kind", "status", "message", "regime", "started", "finished"],
        *["record", "raw"],
    ],
    # The distinct facts in the records. `topic` is host, build, storage, storage_settings or
    # workload; `subject` is the name of that host, build, storage or workload.
    "facts": ["topic", "subject", "name", "value"],
}

_NUMBERS = {
    *["round", "n", "mean", "stdev", "min", "median", "max", "ratio", "ratio_low", "ratio_high"],
    *["timeouts", "pairs", "cells", "rounds", "noise", "detectable", "rounds_needed"],
    *["disagrees", "plan_id", "plans", "rows", "started", "finished", "at_least"],
}
# What a spreadsheet would take for a formula, also behind quotes that guard one already.
_FORMULA = r"'*(?:[=+@\t\r]|-(?![\d.]+$))"


def _is_number(table: str, column: str) -> bool:
    return column in _NUMBERS or (table, column) == ("measurements", "value")


def unguarded(text: str) -> str:
    """Text as it was before `write_rows` kept a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text[1:]) else text


@lru_cache(maxsize=2**16)
def _text_field(text: str | tuple[str, ...]) -> str:
    if isinstance(text, tuple):
        return ",".join(map(_text_field, text))
    if re.match(_FORMULA, text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text


def _field(value: Any) -> str:
    if isinstance(value, (str, tuple)):
        return _text_field(value)
    return "" if value is None or value != value else f"{value:.15g}"


def write_rows(tables: Path, name: str, rows: Iterable[Sequence[Any]]) -> None:
    """Write a table. Text that a spreadsheet would run gets a leading apostrophe.

    A tuple in a row, such as a cell, fills as many columns as it has items. Rows are streamed, as
    `settings.csv` can have millions, and the file appears whole or not at all.
    """
    tables.mkdir(parents=True, exist_ok=True)
    partial = tables / f".{name}.csv.{os.getpid()}.partial"
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(",".join(COLUMNS[name]) + "\n")
            file.writelines(",".join(map(_field, row)) + "\n" for row in rows)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(tables / f"{name}.csv")
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(tables)


def write_table(tables: Path, name: str, frame: pd.DataFrame) -> None:
    frame = frame.reindex(columns=COLUMNS[name]).astype(object)
    write_rows(tables, name, frame.where(frame.notna(), None).itertuples(index=False, name=None))


def read_table(tables: Path, name: str) -> pd.DataFrame:
    frame = pd.read_csv(tables / f"{name}.csv", dtype=str, keep_default_na=False)
    for column in frame.columns:
        if _is_number(name, column):
            frame[column] = pd.to_numeric(frame[column].replace("", None)).astype(float)
        else:
            guarded = [text for text in frame[column].unique() if text.startswith("'")]
            if guarded:
                frame[column] = frame[column].replace({text: unguarded(text) for text in guarded})
    return frame
