"""Reading a trial's `series.csv`, which has a row for each second."""

import math
from enum import Enum, auto
from pathlib import Path

import pandas as pd

from pagesweep.core.record import SERIES_COLUMNS
from pagesweep.tables.rows import TrialRow

FEWEST_SECONDS = 2  # of the timed run: a line takes two points


class Lack(Enum):
    NOT_KEPT = auto()
    GONE = auto()
    UNREADABLE = auto()
    SHORT = auto()


def read_run(trial: TrialRow) -> pd.DataFrame | Lack:
    """The seconds to draw. The warm-up gets at most half of them, or it would hide the run."""
    if not trial.raw:
        return Lack.NOT_KEPT
    if not (raw := Path(trial.raw)).is_dir():
        return Lack.GONE
    series = read_seconds(path := raw / "series.csv")
    if (timed := (series["second"] >= 0).sum()) >= FEWEST_SECONDS:
        return series[series["second"] >= -timed]
    # A run of under a second leaves only the header.
    is_sound = path.is_file() and path.read_bytes().startswith(",".join(SERIES_COLUMNS).encode())
    return Lack.SHORT if is_sound else Lack.UNREADABLE


def read_seconds(path: Path) -> pd.DataFrame:
    """No verdict rests on a series, so what is damaged in one is unknown, and costs no report."""
    try:
        series = pd.read_csv(path, encoding_errors="replace", on_bad_lines="skip", index_col=False)
    except (OSError, ValueError):
        series = pd.DataFrame()
    columns = series.reindex(columns=SERIES_COLUMNS).items()
    series = pd.DataFrame({name: pd.to_numeric(each, errors="coerce") for name, each in columns})
    return series.astype(float).replace([math.inf, -math.inf], math.nan).dropna(subset="second")


def means_over(series: pd.DataFrame, step: int) -> pd.DataFrame:
    """Means over spans of `step` seconds, none of which mixes the warm-up with the timed window."""
    spans = (series["second"] // step).astype(int).to_numpy()
    means = series.groupby(spans).mean()
    # Latency is a mean over transactions, so a busy second counts for more.
    weights = series["tps"].where(series["latency_ms"].notna())
    weighted = (series["latency_ms"] * weights).groupby(spans).sum() / weights.groupby(spans).sum()
    return means.assign(latency_ms=weighted.fillna(means["latency_ms"]))
