"""A study's tables, arranged as text, page and figures speak of them.

In a grid, cells have an empty `step`: it belongs to the grid.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from pagesweep.analysis.contests import contests
from pagesweep.analysis.series import arrange
from pagesweep.analysis.stopping import scorecard
from pagesweep.core.columns import BLOCK_COLUMNS, CELL_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped, step_key
from pagesweep.core.main_results import StepMetric, main_results
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.core.steps import is_tpch_query, sum_of
from pagesweep.errors import PagesweepError
from pagesweep.report.readings import Grid as Grid
from pagesweep.report.readings import Measure as Measure
from pagesweep.report.readings import Reading as Reading
from pagesweep.report.wording import labels
from pagesweep.tables.files import name_of, read_rows, read_table
from pagesweep.tables.rows import (
    Fact,
    GridRow,
    PlanChange,
    PlanRow,
    RelationRow,
    ScoreRow,
    SummaryRow,
    TrialRow,
    Value,
    WaitRow,
)

Row = TypeVar("Row", bound=tuple[Any, ...])

# Why a cell has no value, beside the statuses in the tables.
NO_RESULT, LEFT_OUT, NOT_MEASURED = "no result", "left out", "not measured"
FAILED = "failed"


class Results:
    """Reads each table of `results/<study>/`, or of its preview, once and when first needed."""

    def __init__(self, folder: Path) -> None:
        self._tables = folder / "tables"
        if not (self._tables / "study.json").is_file():
            raise PagesweepError(f"{folder}: no tables to report on. Run the study first.")
        self.context = StudyContext.read(self._tables)
        self._rows: dict[type, list[Any]] = {}

    def read(self, row: type[Row]) -> list[Row]:
        if row not in self._rows:
            self._rows[row] = read_rows(self._tables, row)
        return self._rows[row]

    def _has(self, row: type) -> bool:
        """Tables written by an earlier release lack some files."""
        return (self._tables / f"{name_of(row)}.csv").is_file()

    def table(self, name: str) -> pd.DataFrame:
        """For a table that is too long to be worth making rows of."""
        return read_table(self._tables, name)

    def rows(self, name: str, **where: str) -> Iterator[tuple[CellColumns, Any]]:
        """A table's rows by their columns, each with its cell. The report itself uses `read`."""
        frame = self.table(name)
        for column, value in where.items():
            frame = frame[frame[column] == value]
        columns = frame.reindex(columns=list(CELL_COLUMNS), fill_value="").assign(step="")
        cells = map(CellColumns._make, columns.to_numpy().tolist())
        return zip(cells, frame.itertuples(index=False), strict=True)

    def stopped_early(self, row: ScoreRow | Reading) -> bool:
        last = self.context.rounds
        return row.settled == "yes" and row.verdict != "baseline" and 0 < row.pairs < last

    def baseline_of(self, cell: CellColumns) -> CellColumns:
        return baseline_of(cell, self.context.baseline)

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
    def main(self) -> list[Grid]:
        """What each workload is run for, under each of its conditions."""
        main = []
        for baseline, grids in grouped(self.grids, lambda grid: grid.baseline).items():
            have = {StepMetric(grid.step, grid.metric): grid for grid in grids}
            # Where `study.json` names no main results, a rate that is no axis is only a fact.
            if "rate=" not in baseline.options and (rate := self.fact(baseline.workload, "rate")):
                baseline = baseline._replace(options=f"{baseline.options};rate={rate[0]}")
            main += [have[result] for result in main_results(self.context, baseline, have)]
        return main

    def grid(self, cell: CellColumns, metric: str = "seconds") -> Grid | None:
        """The one that holds this cell, at the cell's step."""
        return self._by_baseline.get((self.baseline_of(cell), metric))

    @cached_property
    def _by_baseline(self) -> dict[tuple[CellColumns, str], Grid]:
        return {(grid.baseline.at(grid.step), grid.metric): grid for grid in self.grids}

    @cached_property
    def scorecard(self) -> list[ScoreRow]:
        """Every rival's main results. Its cells have their step."""
        if self._has(ScoreRow):
            rows = self.read(ScoreRow)
        else:
            main: dict[str, list[list[str]]] = defaultdict(list)
            for workload, *result in {
                (g.baseline.workload, g.step, g.metric): 0 for g in self.main
            }:
                main[workload].append(result)
            # Without a fixed rate for an axis, only the workload's facts tell what is main.
            paced = {name: each for name, each in main.items() if self.fact(name, "rate")}
            context = replace(self.context, main=paced | self.context.main)
            grids = arrange(self.read(Value), context)
            rows = scorecard(context, contests(context, grids, self.read(TrialRow))).rows
        return [
            row._replace(ratio_high=None) if row.ratio_high == math.inf else row for row in rows
        ]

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
    def waits(self) -> dict[CellColumns, dict[int, dict[str, float]]]:
        """Cell, round and wait lead to a share of the active backends' time."""
        waits: dict[CellColumns, dict[int, dict[str, float]]] = {}
        for row in self.read(WaitRow) if self._has(WaitRow) else []:
            waits.setdefault(row.cell, {}).setdefault(row.round, {})[row.wait] = row.share
        return waits

    @cached_property
    def relations(self) -> dict[CellColumns, list[RelationRow]]:
        rows = self.read(RelationRow) if self._has(RelationRow) else []
        return grouped(rows, lambda row: row.cell)

    @cached_property
    def failed(self) -> dict[CellColumns, str]:
        """The cells with trials that failed, and the cause."""
        return {CellColumns.of(columns): columns["cause"] for columns in self.context.failed}

    @cached_property
    def points(self) -> dict[Measure, list[Reading]]:
        """A row for every cell of the workload, with its step, so that none is dropped unsaid."""
        holes = dict.fromkeys(self.unsupported, "unsupported")
        holes |= dict.fromkeys(self.left_out, LEFT_OUT)
        cells = grouped(self.cells, lambda cell: cell.workload)
        baselines = {cell for cell in self.cells if cell in self.members}
        by_measure = grouped(self.grids, lambda g: Measure(g.baseline.workload, g.step, g.metric))
        points: dict[Measure, list[Reading]] = {}
        for measure in sorted(by_measure, key=lambda m: (m.workload, step_key(m.step), m.metric)):
            rows = {c: row for grid in by_measure[measure] for c, row in grid.outcomes.items()}
            for cell in cells[measure.workload]:
                row = rows.get(cell) or Reading(
                    cell, measure.metric, status=holes.get(cell, NO_RESULT)
                )
                points.setdefault(measure, []).append(
                    row._replace(
                        cell=cell.at(measure.step),
                        status="timeout" if row.timeouts else row.status,
                        verdict="baseline" if cell in baselines else row.verdict,
                    )
                )
        return points

    @cached_property
    def shown(self) -> list[Measure]:
        """The main results, and what is shown beside them. The tables hold the rest."""
        main = [Measure(grid.baseline.workload, grid.step, grid.metric) for grid in self.main]
        there = {(m.workload, m.step) for m in self.points}

        def beside(m: Measure) -> bool:
            metric, total = describe(m.metric, m.step), sum_of(m.step)
            summed = m.metric in COUNTERS and total and (m.workload, total) in there
            rival = Measure(m.workload, m.step, metric.gives_way_to)
            return metric.shown and not summed and rival not in main

        return list(dict.fromkeys([*main, *filter(beside, self.points)]))

    @cached_property
    def unsupported(self) -> dict[CellColumns, str]:
        """With PostgreSQL's message, where there is a record to hold one."""
        rows = (row for grid in self.grids for row in grid.outcomes.values())
        trials = (trial for each in self.trials.values() for trial in each)
        reasons = {row.cell: "" for row in rows if row.status == "unsupported"}
        return reasons | {t.cell: t.message for t in trials if t.status == "unsupported"}

    @cached_property
    def plans(self) -> dict[CellColumns, tuple[int, ...]]:
        """The plans of each cell's query, the commonest first."""
        return {
            cell: tuple(n for n, _ in Counter(sorted(row.plan_id for row in rows)).most_common())
            for cell, rows in grouped(self.read(PlanRow), lambda row: row.cell).items()
        }

    def other_plan(self, cell: CellColumns) -> bool:
        """Whether a cell's query never ran a plan that its baseline ran."""
        own, base = (self._hashes.get(side) for side in (cell, self.baseline_of(cell)))
        return bool(own and base and own.isdisjoint(base))

    @cached_property
    def _hashes(self) -> dict[CellColumns, set[str]]:
        by_cell = grouped(self.read(PlanRow), lambda row: row.cell)
        return {cell: {row.plan_hash for row in rows} for cell, rows in by_cell.items()}

    @cached_property
    def causes(self) -> dict[CellColumns, str]:
        """Why a query's plans differ, by its cell without the block sizes."""
        return {CellColumns(*row.conditions): row.cause for row in self.read(PlanChange)}

    @cached_property
    def tpch(self) -> set[str]:
        """Those workloads. Someone else's table has no kinds, but only TPC-H names its steps so."""
        named = {grid.baseline.workload for grid in self.grids if is_tpch_query(grid.step)}
        return {
            w for w in self.workloads if "tpch" in (self.fact(w, "kind") or ["tpch"] * (w in named))
        }

    def fact(self, workload: str, name: str) -> list[str]:
        return self.facts.get("workload", {}).get(workload, {}).get(name, [])

    @cached_property
    def members(self) -> dict[CellColumns, list[CellColumns]]:
        """Each baseline's cells, also those that have no outcome."""
        return grouped(self.cells, self.baseline_of)

    @cached_property
    def planned(self) -> list[CellColumns]:
        return [CellColumns.of(columns) for columns in self.context.cells]

    @cached_property
    def left_out(self) -> dict[CellColumns, str]:
        return {CellColumns.of(columns): columns["reason"] for columns in self.context.left_out}

    @cached_property
    def cells(self) -> list[CellColumns]:
        """Measured, planned or left out."""
        measured = (row.cell.at("") for row in self.read(SummaryRow))
        cells = dict.fromkeys([*self.planned, *measured, *self.trials, *self.left_out])
        return sorted(cells, key=cell_key)

    @cached_property
    def workloads(self) -> list[str]:
        """In the order of the study file."""
        return list(dict.fromkeys(cell.workload for cell in [*self.planned, *self.cells]))

    @cached_property
    def trials(self) -> dict[CellColumns, list[TrialRow]]:
        trials = list(self.read(TrialRow))
        by_cell = grouped(trials, lambda row: row.cell)
        return {cell: sorted(rows, key=lambda row: row.round) for cell, rows in by_cell.items()}

    @cached_property
    def facts(self) -> dict[str, dict[str, dict[str, list[str]]]]:
        """Topic, subject and name lead to every value that a record gave."""
        facts: dict[str, dict[str, dict[str, list[str]]]] = {}
        for topic, subject, name, value in self.read(Fact):
            facts.setdefault(topic, {}).setdefault(subject, {}).setdefault(name, []).append(value)
        return facts

    @cached_property
    def varying(self) -> dict[str, list[str]]:
        """By workload, the columns in which its cells differ."""
        by_workload = grouped(self.cells, lambda cell: cell.workload)
        return {name: labels.differing(cells) for name, cells in by_workload.items()}

    @cached_property
    def varying_anywhere(self) -> list[str]:
        return labels.differing(self.cells)

    def variant_words(self, cell: CellColumns) -> str:
        """What tells a cell from the others of its grid: `4 kB data / 8 kB WAL, build new`."""
        shown = {*BLOCK_COLUMNS, *self.varying[cell.workload]}
        return labels.baseline({c: getattr(cell, c) for c in self.context.baseline if c in shown})

    def panel_words(self, cell: CellColumns) -> str:
        """The same without the block sizes: `build new`."""
        varying = set(self.varying[cell.workload]) - set(BLOCK_COLUMNS)
        return labels.in_words(cell, [c for c in self.context.baseline if c in varying])

    def condition_words(self, cell: CellColumns) -> str:
        """What tells a cell's grid from the others of its workload: `scale 10, 4 clients`."""
        varying = self.varying[cell.workload]
        return labels.in_words(
            cell, [column for column in varying if column not in self.context.baseline]
        )

    def cell_words(self, cell: CellColumns) -> str:
        parts = (cell.workload, self.condition_words(cell), self.variant_words(cell))
        return ", ".join(part for part in parts if part)
