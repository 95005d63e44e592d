"""Reading a trial's `series.csv`, which has a row for each second."""

import math
from pathlib import Path

import pandas as pd

from pagesweep.core.record import SERIES_COLUMNS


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
