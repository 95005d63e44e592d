"""Each grid's planned cells with their main results: what the answer and the stopping rest on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from pagesweep.analysis.control import Controls
from pagesweep.analysis.series import GridSeries, Series
from pagesweep.analysis.statements import Timings, timings
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, cell_key, grouped
from pagesweep.core.main_results import StepMetric, is_side_result
from pagesweep.tables.rows import Fact, StatementRow, TrialRow


@dataclass(frozen=True)
class Contest:
    """All its cells are whole ones, with no step."""

    baseline: CellColumns
    rounds: dict[CellColumns, set[int]]  # of each planned cell, the finished ones
    results: list[GridSeries]  # with no cells, if nothing of it is measured
    unsupported: frozenset[CellColumns] = frozenset()
    failed: frozenset[CellColumns] = frozenset()
    beside: list[GridSeries] = field(default_factory=list)  # the side results
    transactions: dict[CellColumns, Series] = field(default_factory=dict)
    controls: Controls = field(default_factory=Controls)
    statements: dict[CellColumns, Timings] = field(default_factory=dict)

    @property
    def rivals(self) -> list[CellColumns]:
        return [cell for cell in self.rounds if cell != self.baseline]


def contests(
    context: StudyContext,
    grids: Iterable[GridSeries],
    trials: Iterable[TrialRow],
    facts: Collection[Fact] = (),
    statements: Iterable[StatementRow] = (),
) -> list[Contest]:
    controls, timed = Controls.of(context, facts), timings(statements)
    by_cell = grouped(trials, lambda trial: trial.cell)
    planned = sorted({*map(CellColumns.of, context.cells), *by_cell}, key=cell_key)
    failed = frozenset(map(CellColumns.of, context.failed))
    measured = grouped(grids, lambda grid: grid.baseline.at(""))
    return [
        Contest(
            base,
            {cell: {trial.round for trial in by_cell.get(cell, ())} for cell in cells},
            _main(context, base, measured.get(base, [])),
            frozenset(
                c for c in cells if {t.status for t in by_cell.get(c, ())} == {"unsupported"}
            ),
            failed.intersection(cells),
            [g for g in measured.get(base, ()) if is_side_result(g.baseline.step, g.metric)],
            {
                cell: series
                for grid in measured.get(base, ())
                if grid.metric == "transactions"
                for cell, series in grid.cells.items()
            },
            controls,
            {cell: timed[cell] for cell in cells if cell in timed},
        )
        for base, cells in grouped(planned, lambda c: baseline_of(c, context.baseline)).items()
    ]


def _main(context: StudyContext, base: CellColumns, grids: list[GridSeries]) -> list[GridSeries]:
    """A result that the study names counts even while nothing of it is measured."""
    have = {StepMetric(grid.baseline.step, grid.metric): grid for grid in grids}
    if named := context.main.get(base.workload):
        return [
            have.get(result) or GridSeries(base.at(result.step), result.metric, {}, True)
            for result in map(StepMetric._make, named)
        ]
    return [have[result] for result in sorted(have) if have[result].is_headline]
