"""The files in `tables/`: their columns, and how they are written and read.

In a data frame, cell columns and all other text are strings, and "does not apply" is "".
"""

import csv
from pathlib import Path

import pandas as pd

from pagesweep.files import write_atomically
from pagesweep.record import CELL_COLUMNS

CELL = list(CELL_COLUMNS)
CONDITIONS = [column for column in CELL if column not in ("data_block_kb", "wal_block_kb")]

COLUMNS = {
    "measurements": [*CELL, "round", "host", "metric", "value", "status", "record"],
    # `status` is `ok` if n > 0, else why not. `timeouts` counts the rounds that timed out; such a
    # cell's `ratio_low` is its least possible ratio. `pairs` is how many rounds are in the ratio.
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
    *["disagrees", "plan_id", "plans", "rows", "started", "finished"],
}
# What a spreadsheet would take for a formula, also behind quotes that guard one already.
_FORMULA = r"'*(?:[=+@\t\r]|-(?![\d.]+$))"


def _is_number(table: str, column: str) -> bool:
    return column in _NUMBERS or (table, column) == ("measurements", "value")


def write_table(tables: Path, name: str, frame: pd.DataFrame) -> None:
    """Write a table. Text that a spreadsheet would run gets a leading apostrophe."""
    frame = frame.reindex(columns=COLUMNS[name])
    for column in frame.columns:
        if not _is_number(name, column):
            distinct = pd.Series(frame[column].dropna().unique(), dtype=str)
            risky = distinct[distinct.str.match(_FORMULA)]
            if len(risky):
                frame[column] = frame[column].astype(str).replace({t: f"'{t}" for t in risky})
    text = frame.to_csv(
        index=False, lineterminator="\n", float_format="%.15g", quoting=csv.QUOTE_MINIMAL
    )
    write_atomically(tables / f"{name}.csv", text)


def read_table(tables: Path, name: str) -> pd.DataFrame:
    frame = pd.read_csv(tables / f"{name}.csv", dtype=str, keep_default_na=False)
    for column in frame.columns:
        if _is_number(name, column):
            frame[column] = pd.to_numeric(frame[column].replace("", None)).astype(float)
        else:
            guarded = frame[column].str.match("'" + _FORMULA)
            frame.loc[guarded, column] = frame.loc[guarded, column].str[1:]
    return frame
