"""The scorecard of a folder of tables. The first release wrote none, so there it is worked out."""

from pathlib import Path

from pagesweep.analysis.contests import contests
from pagesweep.analysis.series import arrange
from pagesweep.analysis.stopping import scorecard
from pagesweep.core.context import StudyContext
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import ScoreRow, TrialRow, Value


def read_scorecard(tables: Path) -> list[ScoreRow]:
    if (tables / "scorecard.csv").exists():
        return read_rows(tables, ScoreRow)
    context = StudyContext.read(tables)
    grids = arrange(read_rows(tables, Value), context)
    return scorecard(context, contests(context, grids, read_rows(tables, TrialRow))).rows
