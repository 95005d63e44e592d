"""A study's tables, arranged as grids of cells.

In a grid, cells have an empty `step`: it belongs to the grid.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from pagesweep.analysis.control import Controls
from pagesweep.analysis.stored import read_scorecard, read_side_results
from pagesweep.axes.words import differing
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped, step_key
from pagesweep.core.main_results import StepMetric, main_results
from pagesweep.errors import PagesweepError
from pagesweep.report.readings import Grid, Reading
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import (
    Fact,
    GridRow,
    ScoreRow,
    SideRow,
    SummaryRow,
    TrialRow,
)

Row = TypeVar("Row", bound=tuple[Any, ...])
Derived = TypeVar("Derived")

# Why a cell has no value, beside the statuses in the tables.
NO_RESULT, LEFT_OUT, NOT_MEASURED = "no result", "left out", "not measured"
FAILED, OTHER_ROWS = "failed", "other rows"


def once(derive: Callable[["Results"], Derived]) -> Callable[["Results"], Derived]:
    """Keeps what a function derives from a study's results, for as long as those live."""

    @wraps(derive)
    def kept(results: Results) -> Derived:
        if derive not in results.kept:
            results.kept[derive] = derive(results)
        return cast(Derived, results.kept[derive])

    return kept


class Results:
    """Reads each table of `results/<study>/`, or of its preview, once and when first needed."""

    def __init__(self, folder: Path) -> None:
        self.tables = folder / "tables"
        if not (self.tables / "study.json").is_file():
            raise PagesweepError(f"{folder}: no tables to report on. Run the study first.")
        context = self.context = StudyContext.read(self.tables)
        self.is_measured_here = context.origin in ("live", "preview")
        self.planned = [CellColumns.of(cell) for cell in context.cells]
        self.failed = {CellColumns.of(cell): cell["cause"] for cell in context.failed}
        self.left_out = {CellColumns.of(cell): cell["reason"] for cell in context.left_out}
        self.kept: dict[object, Any] = {}

    def read(self, row: type[Row]) -> list[Row]:
        if row not in self.kept:
            self.kept[row] = read_rows(self.tables, row)
        return cast(list[Row], self.kept[row])

    def baseline_of(self, cell: CellColumns) -> CellColumns:
        return baseline_of(cell, self.context.baseline)

    @cached_property
    def cells(self) -> list[CellColumns]:
        """Measured, planned or left out."""
        measured = (row.cell.at("") for row in self.read(SummaryRow))
        return sorted({*self.planned, *measured, *self.trials, *self.left_out}, key=cell_key)

    @cached_property
    def members(self) -> dict[CellColumns, list[CellColumns]]:
        """Each baseline's cells, also those that have no outcome."""
        return grouped(self.cells, self.baseline_of)

    @cached_property
    def cells_of(self) -> dict[str, list[CellColumns]]:
        """By workload."""
        return grouped(self.cells, lambda cell: cell.workload)

    @cached_property
    def workloads(self) -> list[str]:
        """In the order of the study file."""
        return list(dict.fromkeys(cell.workload for cell in [*self.planned, *self.cells]))

    @cached_property
    def varying(self) -> dict[str, list[str]]:
        """By workload, the columns in which its cells differ."""
        return {name: differing(cells) for name, cells in self.cells_of.items()}

    @cached_property
    def varying_anywhere(self) -> list[str]:
        return differing(self.cells)

    @cached_property
    def trials(self) -> dict[CellColumns, list[TrialRow]]:
        by_cell = grouped(self.read(TrialRow), lambda row: row.cell)
        return {cell: sorted(rows, key=lambda row: row.round) for cell, rows in by_cell.items()}

    @cached_property
    def unsupported(self) -> dict[CellColumns, str]:
        """With PostgreSQL's message, where there is a record to hold one."""
        rows = (row for grid in self.grids for row in grid.outcomes.values())
        trials = (trial for each in self.trials.values() for trial in each)
        reasons = {row.cell: "" for row in rows if row.status == "unsupported"}
        return reasons | {t.cell: t.message for t in trials if t.status == "unsupported"}

    @cached_property
    def facts(self) -> dict[str, dict[str, dict[str, list[str]]]]:
        """Topic, subject and name lead to every value that a record gave."""
        facts: dict[str, dict[str, dict[str, list[str]]]] = {}
        for topic, subject, name, value in self.read(Fact):
            facts.setdefault(topic, {}).setdefault(subject, {}).setdefault(name, []).append(value)
        return facts

    def fact(self, workload: str, name: str) -> list[str]:
        return self.facts.get("workload", {}).get(workload, {}).get(name, [])

    @cached_property
    def tpch(self) -> set[str]:
        """Those workloads. Someone else's table has no kinds, but only TPC-H times its keys."""
        named = {grid.baseline.workload for grid in self.grids if grid.step == "pkey"}
        kinds = {workload: self.fact(workload, "kind") for workload in self.workloads}
        return {w for w, kind in kinds.items() if "tpch" in kind or (not kind and w in named)}

    @cached_property
    def tpcc(self) -> set[str]:
        return {workload for workload in self.workloads if "tpcc" in self.fact(workload, "kind")}

    @cached_property
    def grids(self) -> list[Grid]:
        precision = {(row.baseline, row.metric): row for row in self.read(GridRow)}
        found: dict[tuple[CellColumns, str], dict[CellColumns, Reading]] = defaultdict(dict)
        for row in self.read(SummaryRow):
            cell = row.cell.at("")
            # An interval without an end is one whose end is unknown.
            fields = (None if field in (math.inf, -math.inf) else field for field in row[1:])
            found[self.baseline_of(row.cell), row.metric][cell] = Reading._make((cell, *fields))
        grids = [
            Grid(
                base.at(""), base.step, name, rows, precision.get((base, name), GridRow(base, name))
            )
            for (base, name), rows in found.items()
        ]
        rank = {name: rank for rank, name in enumerate(self.workloads)}
        return sorted(
            grids, key=lambda g: (rank[g.baseline.workload], cell_key(g.baseline), step_key(g.step))
        )

    @cached_property
    def grids_of(self) -> dict[CellColumns, list[Grid]]:
        """By baseline."""
        return grouped(self.grids, lambda grid: grid.baseline)

    def grid(self, cell: CellColumns, metric: str = "seconds") -> Grid | None:
        """The one that holds this cell, at the cell's step."""
        return _by_baseline(self).get((self.baseline_of(cell), metric))

    @cached_property
    def main(self) -> list[Grid]:
        """What each workload is run for, under each of its conditions."""
        main = []
        for baseline, grids in self.grids_of.items():
            have = {StepMetric(grid.step, grid.metric): grid for grid in grids}
            main += [have[result] for result in main_results(self.context, baseline, have)]
        return main

    @cached_property
    def scorecard(self) -> list[ScoreRow]:
        """Every rival's main results. Its cells have their step."""
        rows = read_scorecard(self.tables)
        return [
            row._replace(ratio_high=None) if row.ratio_high == math.inf else row for row in rows
        ]

    @cached_property
    def side_results(self) -> dict[tuple[CellColumns, str], SideRow]:
        return {(row.cell, row.metric): row for row in read_side_results(self.tables)}

    def reading(self, row: ScoreRow) -> Reading:
        """A cell's means, with this row's interval and verdict."""
        cell, grid = row.cell.at(""), self.grid(row.cell, row.metric)
        own = (grid and grid.outcomes.get(cell)) or Reading(cell, row.metric, status=row.status)
        return own._replace(
            ratio=row.ratio, ratio_low=row.ratio_low, ratio_high=row.ratio_high, verdict=row.verdict
        )

    @cached_property
    def scored(self) -> dict[Grid, Grid]:
        """For each main grid, the same with the scorecard's intervals and verdicts."""
        rows = grouped(self.scorecard, lambda row: self.grid(row.cell, row.metric))
        scored = {}
        for grid in self.main:
            readings = (self.reading(row) for row in rows.get(grid, []))
            wider = {one.cell: one for one in readings if one.cell in grid.outcomes}
            scored[grid] = replace(grid, outcomes=grid.outcomes | wider)
        return scored

    @cached_property
    def controls(self) -> Controls:
        return Controls.of(self.context, self.read(Fact))

    @cached_property
    def shuffled(self) -> bool:
        """A build that could not be linked anew has kept one layout, whatever was planned."""
        builds = self.facts.get("build", {}).values()
        return self.context.shuffled and all(one.get("layouts") != ["fixed"] for one in builds)

    @cached_property
    def _mere_controls(self) -> set[CellColumns]:
        """Cells that are compared in nothing. No luck of theirs decides when they stop."""
        by_cell = grouped(self.scorecard, lambda row: row.cell.at(""))
        return {cell for cell, rows in by_cell.items() if all(map(self.controls.covers, rows))}

    def stopped_early(self, row: ScoreRow | Reading) -> bool:
        if row.cell.at("") in self._mere_controls:
            return False
        last = self.context.rounds
        return row.settled == "yes" and row.verdict != "baseline" and 0 < row.pairs < last


@once
def _by_baseline(results: Results) -> dict[tuple[CellColumns, str], Grid]:
    return {(grid.baseline.at(grid.step), grid.metric): grid for grid in results.grids}
