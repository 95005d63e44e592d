"""Each second's measurements, thinned so that the page stays small however long the runs were."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pagesweep.core.columns import CellColumns
from pagesweep.core.record import SERIES_COLUMNS

MOST_POINTS = 150
FEWEST_POINTS = 40
POINT_BUDGET = 60_000  # about 3 MB of page

# For each column of series.csv: heading, unit, and the least that its axis reaches, so that an
# idle resource looks idle.
TRACKS = {
    "tps": ("Throughput, tps", "", 0),
    "latency_ms": ("Mean latency", "ms", 0),
    "cpu_percent": ("CPU", "%", 100),
    "iowait_percent": ("iowait", "%", 10),
    "disk_util_percent": ("Disk utilisation", "%", 100),
    "device_read_bytes": ("Read from the device, a second", "bytes", 2**20),
    "device_write_bytes": ("Written to the device, a second", "bytes", 2**20),
}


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


def thin(series: pd.DataFrame, points: int) -> dict[str, Any]:
    series = series.reindex(columns=SERIES_COLUMNS)
    seconds = series["second"]
    step = max(1, math.ceil((seconds.max() - seconds.min() + 1) / points))
    means = means_over(series, step)
    starts = seconds[series["checkpoint"] == 1]
    thinned: dict[str, Any] = {
        "step": step,
        "second": means["second"].round(1).tolist(),
        "checkpoints": starts.groupby((starts // step).to_numpy()).first().tolist(),
    }
    for column in TRACKS:
        if means[column].notna().any():
            thinned[column] = [None if math.isnan(v) else float(f"{v:.4g}") for v in means[column]]
    return thinned


def collect_series(
    trials: Mapping[CellColumns, Sequence[Any]], budget: int = POINT_BUDGET
) -> dict[CellColumns, list[dict[str, Any]]]:
    """Within the budget: first fewer points a run, then fewer rounds, then fewer cells."""
    files = [
        (trial.round, cell, path)
        for cell, rows in trials.items()
        for trial in rows
        if trial.raw and (path := Path(trial.raw) / "series.csv").is_file()
    ]
    files = sorted(files, key=lambda file: file[0])[: budget // FEWEST_POINTS]
    points = min(MOST_POINTS, budget // max(1, len(files)))
    collected: dict[CellColumns, list[dict[str, Any]]] = {}
    for number, cell, path in files:
        if len(series := read_seconds(path)) > 1:
            collected.setdefault(cell, []).append({"round": int(number), **thin(series, points)})
    return collected
