"""What the tables of the first release lack, worked out from what they hold."""

from dataclasses import replace
from pathlib import Path

from pagesweep.analysis.contests import contests
from pagesweep.analysis.series import arrange
from pagesweep.analysis.stopping import scorecard
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import StepMetric, main_results
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import Fact, ScoreRow, SummaryRow, TrialRow, Value


def read_context(tables: Path) -> StudyContext:
    """`study.json` named no main results, and a rate that is no axis shows only as a fact."""
    context = StudyContext.read(tables)
    if context.main:
        return context
    rates = {fact.subject: fact.value for fact in read_rows(tables, Fact) if fact.name == "rate"}
    rows = read_rows(tables, SummaryRow) if rates else []
    main = {}
    for name, own in grouped(rows, lambda row: row.cell.workload).items():
        if name in rates and not any(row.cell.value("rate") for row in own):
            have = {StepMetric(row.cell.step, row.metric) for row in own}
            paced = own[0].cell.having(rate=rates[name])
            main[name] = [list(result) for result in main_results(context, paced, have)]
    return replace(context, main=main)


def read_scorecard(tables: Path) -> list[ScoreRow]:
    if (tables / "scorecard.csv").exists():
        return read_rows(tables, ScoreRow)
    context = read_context(tables)
    grids = arrange(read_rows(tables, Value), context)
    return scorecard(context, contests(context, grids, read_rows(tables, TrialRow))).rows
