import csv
import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pagesweep.core.record import SERIES_COLUMNS
from pagesweep.report.figures.kinds.series import Trace, trace_of
from pagesweep.report.figures.lines import Pen

Second = dict[str, float]


def read_series(path: Path) -> list[Second]:
    """The measured fields of each second. A damaged file must not stop the other figures."""
    try:
        with path.open(newline="", errors="replace") as file:
            rows = [
                {name: value for name, text in row.items() if (value := _number(text)) is not None}
                for row in csv.DictReader(file)
            ]
    except (OSError, csv.Error):
        return []
    return [row for row in rows if "second" in row]


def _number(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except (ValueError, TypeError):
        return None
    return value if math.isfinite(value) else None


def make_trace(pen: Pen, seconds: Sequence[Second], step: int) -> Trace:
    return trace_of(pen, pd.DataFrame(seconds).reindex(columns=SERIES_COLUMNS), step)
