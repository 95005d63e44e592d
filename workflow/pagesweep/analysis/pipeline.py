"""From records, or from other people's data, to every file in `tables/`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pagesweep.analysis import plans
from pagesweep.analysis.gather import gather
from pagesweep.analysis.grids import cell_key
from pagesweep.analysis.model import Cell, Evidence, grouped
from pagesweep.analysis.series import arrange
from pagesweep.analysis.summary import describe_grid, summarise
from pagesweep.analysis.sums import sums
from pagesweep.analysis.tables import write_rows
from pagesweep.context import StudyContext

Row = TypeVar("Row", bound=tuple[Any, ...])


def write_tables(context: StudyContext, records: Iterable[Path], tables: Path) -> None:
    """Write every table, and `study.json`, from however many records there are."""
    evidence = gather(records)
    evidence.values.extend(sums(evidence.values))
    write_evidence(context, evidence, tables)


def write_evidence(context: StudyContext, evidence: Evidence, tables: Path) -> None:
    values = _in_order(evidence.values)
    seen_plans = _in_order(evidence.plans)
    grids = arrange(values, context.baseline)
    contents: dict[str, Iterable[tuple[Any, ...]]] = {
        "measurements": values,
        "summary": (row for grid in grids for row in summarise(grid, context.margin)),
        "grids": (describe_grid(grid, context.margin) for grid in grids),
        "hosts": [],
        "plans": plans.numbered(seen_plans, context.baseline),
        "plan_changes": plans.changes(seen_plans),
        "results": _in_order(evidence.results),
        "settings": _settings(evidence),
        "warnings": _in_order(evidence.warnings),
        "trials": _in_order(evidence.trials),
        "facts": sorted(evidence.facts),
    }
    for name, rows in contents.items():
        write_rows(tables, name, rows)
    context.write(tables)


def _settings(evidence: Evidence) -> Iterator[tuple[Cell, str, str]]:
    for cell, setups in grouped(evidence.setups, lambda setup: setup.trial.cell).items():
        for name, value in sorted({item for setup in setups for item in setup.settings.items()}):
            yield cell, name, value


def _in_order(rows: Iterable[Row]) -> list[Row]:
    """By cell and round, so that the order of the input leaves no trace."""
    by_cell = grouped(rows, lambda row: row[0])
    return [
        row
        for cell in sorted(by_cell, key=cell_key)
        for row in sorted(by_cell[cell], key=lambda row: row[1] or 0)
    ]
