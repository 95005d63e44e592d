"""Studies that compare one variant under many conditions, such as the values of variables."""

from dataclasses import replace

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.report.deciding.rule import variant_columns
from pagesweep.report.deciding.variables import measured_points, variables
from pagesweep.report.readings import firmness
from pagesweep.report.results import Results, once
from pagesweep.report.wording import labels, names
from pagesweep.report.wording.scoreboard import (
    Scoreboard,
    ScorePanel,
    axis_factor,
    score_panel,
    scoreboard,
)
from pagesweep.tables.rows import ScoreRow

FEW_POINTS = 8  # each of so many gets figures of its own
_FEW_PANELS = 3
_MOST_ROWS = 96


@once
def sweeps(results: Results) -> dict[str, set[str]]:
    """For each workload with many values of its variables, the `options` that get figures.

    They are those of the lowest and the highest ratio in each main result.
    """
    many = (name for name in variables(results) if measured_points(results, name) > FEW_POINTS)
    found: dict[str, set[str]] = {name: set() for name in many}
    rated = (row for row in results.scorecard if row.ratio and row.cell.workload in found)
    for (workload, *_), rows in grouped(rated, _measure).items():
        ranked = sorted(rows, key=lambda row: row.ratio or 0)
        found[workload] |= {ranked[0].cell.options, ranked[-1].cell.options}
    return {name: own or {results.cells_of[name][0].options} for name, own in found.items()}


def compact_scoreboard(results: Results) -> Scoreboard:
    """Where each of many panels would hold one row, a metric has one, with a row for each."""
    every = results.scorecard
    variants = {variant_columns(row.cell, results.context) for row in every}
    if len(variants) != 1 or max(map(len, grouped(every, _measure).values())) <= _FEW_PANELS:
        return scoreboard(results)
    kept = set(sorted(every, key=lambda row: -firmness(row))[:_MOST_ROWS])
    rows = sorted((row for row in every if row in kept), key=lambda row: cell_key(row.cell))
    factor, by_measure = axis_factor(rows, results.context.margin), grouped(rows, _measure)
    order = [(grid.baseline.workload, grid.step, grid.metric) for grid in results.main]
    panels = [
        (results.grid(own[0].cell, own[0].metric), _panel(results, own, factor))
        for measure in dict.fromkeys([*order, *by_measure])
        if (own := by_measure.get(measure))
    ]
    note = (
        f"Change with {names.difference(results, every[0].cell)} against "
        f"{names.baseline(results)}; better is to the right. The 95% intervals hold for all main "
        "results at once, so they can be wider than a grid's own."
    )
    if rest := len(every) - len(rows):
        note += f" tables/scorecard.csv has {labels.count(rest, 'less clear result')} more."
    return Scoreboard(panels, note)


def _measure(row: ScoreRow) -> tuple[str, str, str]:
    return row.cell.workload, row.cell.step, row.metric


def _panel(results: Results, rows: list[ScoreRow], factor: float) -> ScorePanel:
    panel, first = score_panel(results, rows, factor, [False] * len(rows)), rows[0].cell
    alike = len({row.cell.value("shrink") for row in rows}) == 1

    def label(cell: CellColumns) -> str:
        own = cell.having(shrink="") if alike else cell
        return names.conditions(results, own) or names.difference(results, cell)

    subject = labels.joined(first.workload, step_label(first.step))
    subject = words.modelled(first, subject) if alike else subject
    return replace(
        panel,
        title=f"{subject}: {describe(rows[0].metric, first.step).label}",
        scores=tuple(replace(score, label=label(score.cell)) for score in panel.scores),
    )
