"""What a notebook needs. `pagesweep` offers these names, and docs/python.md describes them."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pagesweep.core.columns import CELL
from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS
from pagesweep.importers.external import analyze_csv
from pagesweep.report.figures import grid_figure
from pagesweep.study.load import load_plan
from pagesweep.tables.files import read_table
from pagesweep.tables.rows import TABLES


class LoadedStudy:
    """A study file, read and checked as `pagesweep check` reads it."""

    def __init__(self, path: Path, overrides: Mapping[str, Any]) -> None:
        plan = load_plan(path, overrides)
        self.name: str = plan.study.study
        self.folder: Path = plan.folder
        self.keys: dict[str, Any] = plan.with_defaults()
        columns = [column for column in CELL if column != "step"]
        self.cells = pd.DataFrame([cell.columns for cell in plan.cells], columns=columns)


def load_study(path: str | Path, **overrides: Any) -> LoadedStudy:
    """Read a study file. `overrides` replace its keys, as `--config` does."""
    return LoadedStudy(Path(path), overrides)


def load_results(folder: str | Path) -> dict[str, pd.DataFrame]:
    """Every table in a study's folder, by name."""
    tables = Path(folder, "tables")
    if not (tables / "study.json").is_file():
        raise PagesweepError(f"{folder}: no tables. Give results/<study>, and run the study first.")
    return {name: read_table(tables, name) for name in TABLES if (tables / f"{name}.csv").exists()}


def analyze(
    table: pd.DataFrame | str | Path,
    study: str,
    *,
    baseline: Mapping[str, object] | None = None,
    margin: float | None = None,
    results: str | Path = RESULTS,
    max_rounds: int | None = None,
) -> Path:
    """Write the tables for measurements from anywhere, and return the study's folder."""
    chosen = None if baseline is None else {column: str(v) for column, v in baseline.items()}
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(table, pd.DataFrame):
            # Through a file, so that a frame is checked exactly as a file is.
            table.to_csv(path := Path(scratch, "DataFrame"), index=False)
        else:
            path = Path(table)
        return analyze_csv(
            path, study, Path(results), baseline=chosen, margin=margin, max_rounds=max_rounds
        )


def draw_grid(
    folder: str | Path,
    workload: str,
    metric: str | None = None,
    step: str | None = None,
    **columns: object,
) -> Figure:
    """One result of a workload, by default its first main one. `columns` choose among its cells."""
    chosen = {column: str(value) for column, value in columns.items()}
    return grid_figure(Path(folder), workload, metric, step, **chosen)
