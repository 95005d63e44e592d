"""Each second's measurements, thinned so that the page stays small however long the runs were."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pagesweep.core.columns import CellColumns
from pagesweep.core.record import SERIES_COLUMNS
from pagesweep.report.series import Lack, means_over, read_run
from pagesweep.report.wording.labels import TRACKS

MOST_POINTS = 150
FEWEST_POINTS = 40
POINT_BUDGET = 60_000  # about 3 MB of page


def thin(series: pd.DataFrame, points: int) -> dict[str, Any]:
    series = series.reindex(columns=SERIES_COLUMNS)
    seconds = series["second"]
    step = max(1, math.ceil((seconds.max() - seconds.min() + 1) / points))
    means = means_over(series, step)
    starts = seconds[series["checkpoint"] == 1]
    thinned: dict[str, Any] = {
        "step": step,
        "span": [float(seconds.min()), float(seconds.max() + 1)],
        # A row is the second that begins at its number, and is drawn in the middle of that.
        "second": (means["second"] + 0.5).round(1).tolist(),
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
        (trial.round, cell, trial)
        for cell, rows in trials.items()
        for trial in rows
        if trial.raw and Path(trial.raw, "series.csv").is_file()
    ]
    files = sorted(files, key=lambda file: file[0])[: budget // FEWEST_POINTS]
    points = min(MOST_POINTS, budget // max(1, len(files)))
    collected: dict[CellColumns, list[dict[str, Any]]] = {}
    for number, cell, trial in files:
        if not isinstance(series := read_run(trial), Lack):
            collected.setdefault(cell, []).append({"round": int(number), **thin(series, points)})
    return collected
