"""What pagesweep's own tables say beside a `measurements.csv` that is analysed again.

Without this, a second analysis would lose the first one's warnings and plans.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagesweep.analysis.model import (
    Caveat,
    Cell,
    Evidence,
    Fact,
    Plan,
    Result,
    Setting,
    Trial,
)
from pagesweep.analysis.tables import CELL, COLUMNS, read_table
from pagesweep.context import StudyContext
from pagesweep.errors import PagesweepError

_FOUND_AGAIN = (
    *("unpaired_host", "no_baseline", "hosts_disagree", "wal_control", "results_differ"),
    "partial_timeout",
)
_AGAINST_BASELINE = (
    *("late", "other_compiler", "other_pgbench", "settings_differ", "stock_settings"),
    "version_defaults",
)


def earlier_context(tables: Path) -> StudyContext | None:
    if not (tables / "study.json").is_file():
        return None
    try:
        context = StudyContext.read(tables)
        return replace(
            context,
            baseline={column: str(value) for column, value in context.baseline.items()},
            margin=float(context.margin),
        )
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise _damaged(tables / "study.json", error) from None


def carry_over(evidence: Evidence, tables: Path, same_baseline: bool) -> None:
    """Add the rows of the other tables that are about the trials in `evidence`."""
    trials = {(trial.cell, trial.round, trial.host): trial for trial in evidence.trials}
    rounds: set[tuple[Cell, int | None]] = {(cell, number) for cell, number, _ in trials}
    rounds |= {(cell, None) for cell, _ in rounds}

    def rows(name: str) -> Iterator[list[Any]]:
        for row in _rows(tables, name):
            cell, rest = Cell(*row[: len(CELL)]), row[len(CELL) :]
            if (cell.at(""), None if name == "settings" else rest[0]) in rounds:
                yield [cell, *rest]

    earlier = {(t.cell, t.round, t.host): t for t in map(Trial._make, rows("trials"))}
    evidence.trials[:] = [earlier.get(key, trial) for key, trial in trials.items()]
    evidence.plans.extend(Plan(cell, number, plan) for cell, number, _, plan in rows("plans"))
    evidence.results.extend(map(Result._make, rows("results")))
    evidence.settings.extend(map(Setting._make, rows("settings")))
    for warning in map(Caveat._make, rows("warnings")):
        if warning.code in _AGAINST_BASELINE and not same_baseline:
            warning = warning._replace(message=f"Under the earlier baseline: {warning.message}")
        if warning.code not in _FOUND_AGAIN:
            evidence.warnings.append(warning)
    evidence.facts.update(map(Fact._make, _rows(tables, "facts")))
    evidence.read_only.update(fact.subject for fact in evidence.facts if fact.name == "read_only")


def _rows(tables: Path, name: str) -> Iterator[list[Any]]:
    path = tables / f"{name}.csv"
    if not path.is_file():
        return
    try:
        frame = read_table(tables, name)[COLUMNS[name]]
    except (OSError, ValueError, KeyError) as error:
        raise _damaged(path, error) from None
    for row in frame.itertuples(index=False, name=None):
        yield [_plain(value) for value in row]


def _plain(value: Any) -> Any:
    """A data frame holds whole numbers as floats, and NaN for none."""
    if not isinstance(value, float):
        return value
    return None if value != value else int(value) if value.is_integer() else value


def _damaged(path: Path, error: Exception) -> PagesweepError:
    return PagesweepError(
        f"{path}: not as pagesweep wrote it ({str(error)[:200]}). To analyse the CSV file alone, "
        "copy it to another folder."
    )
