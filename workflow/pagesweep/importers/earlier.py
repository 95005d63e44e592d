"""What pagesweep's own tables say beside a `measurements.csv` that is analysed again.

Without this, a second analysis would lose the first one's warnings and plans.
"""

from dataclasses import replace
from pathlib import Path

from pagesweep.analysis.model import Evidence, SeenPlan
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.warnings import source
from pagesweep.errors import PagesweepError
from pagesweep.tables.files import Row, name_of, read_rows
from pagesweep.tables.rows import (
    Caveat,
    Fact,
    PlanRow,
    ProbeRow,
    ProfileRow,
    RelationRow,
    Result,
    Setting,
    StatementRow,
    TrialRow,
    WaitRow,
    WalRecordRow,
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


def never_measured(context: StudyContext, tables: Path) -> list[CellColumns]:
    """The planned cells that had no trial. Unlike those whose rows were deleted, they count."""
    measured = {trial.cell for trial in _rows(tables, TrialRow)}
    return [
        cell for cell in map(CellColumns.of, context.cells) if measured and cell not in measured
    ]


def carry_over(evidence: Evidence, tables: Path, same_baseline: bool) -> None:
    """Add the rows of the other tables that are about the trials in `evidence`."""
    trials = {(trial.cell, trial.block): trial for trial in evidence.trials}
    rounds: set[tuple[CellColumns, int | None]] = {(cell, block[0]) for cell, block in trials}
    rounds |= {(cell, None) for cell, _ in rounds}

    def rows(kind: type[Row]) -> list[Row]:
        return [
            row
            for row in _rows(tables, kind)
            if (row[0].at(""), getattr(row, "round", None)) in rounds
        ]

    earlier = {(trial.cell, trial.block): trial for trial in rows(TrialRow)}
    evidence.trials[:] = [earlier.get(key, trial) for key, trial in trials.items()]
    evidence.plans.extend(SeenPlan(row.cell, row.round, row.plan_hash) for row in rows(PlanRow))
    evidence.results.extend(rows(Result))
    evidence.settings.extend(rows(Setting))
    evidence.waits.extend(rows(WaitRow))
    evidence.relations.extend(rows(RelationRow))
    evidence.wal_records.extend(rows(WalRecordRow))
    evidence.profile.extend(rows(ProfileRow))
    evidence.probes.extend(rows(ProbeRow))
    evidence.statements.extend(row for row in rows(StatementRow) if (row.cell, row.block) in trials)
    for warning in rows(Caveat):
        if source(warning.code) == "baseline" and not same_baseline:
            warning = warning._replace(message=f"Under the earlier baseline: {warning.message}")
        if source(warning.code) != "tables":
            evidence.warnings.append(warning)
    evidence.facts.update(_rows(tables, Fact))
    evidence.read_only.update(fact.subject for fact in evidence.facts if fact.name == "read_only")


def _rows(tables: Path, kind: type[Row]) -> list[Row]:
    path = tables / f"{name_of(kind)}.csv"
    try:
        return read_rows(tables, kind) if path.is_file() else []
    except (OSError, ValueError, KeyError) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> PagesweepError:
    return PagesweepError(
        f"{path}: not as pagesweep wrote it ({str(error)[:200]}). To analyse the CSV file alone, "
        "copy it to another folder."
    )
