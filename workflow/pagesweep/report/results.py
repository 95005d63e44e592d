"""A study's tables, arranged as the report speaks of them: cells, outcomes and grids.

Cells have an empty `step` here: a step belongs to the grid.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from pagesweep.core.columns import CELL_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped, step_key
from pagesweep.errors import PagesweepError
from pagesweep.report import labels
from pagesweep.tables.files import read_table


@dataclass(frozen=True)
class Outcome:
    """A row of `summary.csv`. What is unknown is None."""

    cell: CellColumns
    verdict: str
    status: str
    n: int = 0
    timeouts: int = 0
    pairs: int = 0
    mean: float | None = None
    stdev: float | None = None
    min: float | None = None
    median: float | None = None
    max: float | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None

    @property
    def effect(self) -> float:
        """How far from the baseline, alike in both directions. For a timeout, the least."""
        ratios = [r for r in (self.ratio, self.ratio_low, self.ratio_high) if r is not None]
        if not ratios:
            return 0.0
        ratio = ratios[0]
        return abs(math.log(ratio)) if ratio > 0 else math.inf


@dataclass(frozen=True)
class Precision:
    """A row of `grids.csv`."""

    rounds: int = 0
    noise: float | None = None
    detectable: float | None = None
    rounds_needed: float | None = None


@dataclass(frozen=True, eq=False)
class Grid:
    """One metric of the cells that share a baseline."""

    baseline: CellColumns
    step: str
    metric: str
    outcomes: dict[CellColumns, Outcome]
    precision: Precision

    @property
    def rivals(self) -> list[Outcome]:
        return [outcome for cell, outcome in self.outcomes.items() if cell != self.baseline]

    def judged(self, verdict: str) -> list[Outcome]:
        """The outcomes with this verdict, the largest effect first."""
        return sorted((o for o in self.rivals if o.verdict == verdict), key=lambda o: -o.effect)


def known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


class Results:
    """Reads each table of `results/<study>/`, or of its preview, once and when first needed."""

    def __init__(self, folder: Path) -> None:
        self._tables = folder / "tables"
        if not (self._tables / "study.json").is_file():
            raise PagesweepError(f"{folder}: no tables to report on. Run the study first.")
        self.context = StudyContext.read(self._tables)
        self._frames: dict[str, pd.DataFrame] = {}

    def table(self, name: str) -> pd.DataFrame:
        if name not in self._frames:
            self._frames[name] = read_table(self._tables, name)
        return self._frames[name]

    def rows(self, name: str, **where: str) -> Iterator[tuple[CellColumns, Any]]:
        """A table's rows, each with its cell."""
        frame = self.table(name)
        for column, value in where.items():
            frame = frame[frame[column] == value]
        columns = frame.reindex(columns=list(CELL_COLUMNS), fill_value="").assign(step="")
        cells = map(CellColumns._make, columns.to_numpy().tolist())
        return zip(cells, frame.itertuples(index=False), strict=True)

    def baseline_of(self, cell: CellColumns) -> CellColumns:
        return baseline_of(cell, self.context.baseline)

    @cached_property
    def grids(self) -> list[Grid]:
        baselines = {cell: self.baseline_of(cell) for cell in self.cells}
        precision = {
            (cell, row.step, row.metric): Precision(
                int(known(row.rounds) or 0),
                known(row.noise),
                known(row.detectable),
                known(row.rounds_needed),
            )
            for cell, row in self.rows("grids")
        }
        found: dict[tuple[CellColumns, str, str], dict[CellColumns, Outcome]] = defaultdict(dict)
        for cell, row in self.rows("summary"):
            found[baselines[cell], row.step, row.metric][cell] = _outcome(cell, row)
        rank = {name: rank for rank, name in enumerate(self.workloads)}
        keys = sorted(found, key=lambda k: (rank[k[0].workload], cell_key(k[0]), step_key(k[1])))
        return [Grid(*key, found[key], precision.get(key, Precision())) for key in keys]

    @cached_property
    def members(self) -> dict[CellColumns, list[CellColumns]]:
        """Each baseline's cells, also those that have no outcome."""
        return grouped(self.cells, self.baseline_of)

    @cached_property
    def planned(self) -> list[CellColumns]:
        return [_cell(columns) for columns in self.context.cells]

    @cached_property
    def left_out(self) -> dict[CellColumns, str]:
        return {_cell(columns): columns["reason"] for columns in self.context.left_out}

    @cached_property
    def cells(self) -> list[CellColumns]:
        """Measured, planned or left out."""
        measured = (cell for cell, _ in self.rows("summary"))
        cells = dict.fromkeys([*self.planned, *measured, *self.trials, *self.left_out])
        return sorted(cells, key=cell_key)

    @cached_property
    def workloads(self) -> list[str]:
        """In the order of the study file."""
        return list(dict.fromkeys(cell.workload for cell in [*self.planned, *self.cells]))

    @cached_property
    def trials(self) -> dict[CellColumns, list[Any]]:
        trials = defaultdict(list)
        for cell, row in self.rows("trials"):
            trials[cell].append(row)
        return {cell: sorted(rows, key=lambda row: row.round) for cell, rows in trials.items()}

    @cached_property
    def facts(self) -> dict[str, dict[str, dict[str, list[str]]]]:
        """Topic, subject and name lead to every value that a record gave."""
        facts: dict[str, dict[str, dict[str, list[str]]]] = {}
        for topic, subject, name, value in self.table("facts").to_numpy().tolist():
            facts.setdefault(topic, {}).setdefault(subject, {}).setdefault(name, []).append(value)
        return facts

    @cached_property
    def _varying(self) -> dict[str, list[str]]:
        return {
            name: labels.varying(cell._asdict() for cell in self.cells if cell.workload == name)
            for name in self.workloads
        }

    def variant_words(self, cell: CellColumns) -> str:
        """What tells a cell from the others of its grid: `4 kB data / 8 kB WAL, build new`."""
        shown = {*labels.BLOCK_COLUMNS, *self._varying[cell.workload]}
        return labels.baseline({c: getattr(cell, c) for c in self.context.baseline if c in shown})

    def panel_words(self, cell: CellColumns) -> str:
        """The same without the block sizes: `build new`."""
        varying = set(self._varying[cell.workload]) - set(labels.BLOCK_COLUMNS)
        return labels.conditions(cell._asdict(), [c for c in self.context.baseline if c in varying])

    def condition_words(self, cell: CellColumns) -> str:
        """What tells a cell's grid from the others of its workload: `scale 10, 4 clients`."""
        varying = self._varying[cell.workload]
        return labels.conditions(
            cell._asdict(), [column for column in varying if column not in self.context.baseline]
        )

    def cell_words(self, cell: CellColumns) -> str:
        parts = (cell.workload, self.condition_words(cell), self.variant_words(cell))
        return ", ".join(part for part in parts if part)


def _cell(columns: Mapping[str, str]) -> CellColumns:
    return CellColumns._make(columns.get(column, "") for column in CELL_COLUMNS)


def _outcome(cell: CellColumns, row: Any) -> Outcome:
    n, timeouts, pairs = (int(known(value) or 0) for value in (row.n, row.timeouts, row.pairs))
    numbers = (row.mean, row.stdev, row.min, row.median, row.max)
    ratios = (row.ratio, row.ratio_low, row.ratio_high)
    return Outcome(
        cell, row.verdict, row.status, n, timeouts, pairs, *map(known, (*numbers, *ratios))
    )
