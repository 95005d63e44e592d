"""What the answer rests on, from a folder of tables. What a release did not write is worked out."""

from pathlib import Path

from pagesweep.analysis.contests import contests
from pagesweep.analysis.series import arrange
from pagesweep.analysis.stopping import Scorecard, scorecard
from pagesweep.core.context import StudyContext
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import ScoreRow, SideRow, TrialRow, Value


def read_scorecard(tables: Path) -> list[ScoreRow]:
    if (tables / "scorecard.csv").exists():
        return read_rows(tables, ScoreRow)
    return _worked_out(tables).rows


def read_side_results(tables: Path) -> list[SideRow]:
    return _worked_out(tables).sides if is_outdated(tables) else read_rows(tables, SideRow)


def is_outdated(tables: Path) -> bool:
    """Whether a release wrote them that paired late trials, and let one timeout decide."""
    return not (tables / "side_results.csv").exists()


def _worked_out(tables: Path) -> Scorecard:
    context = StudyContext.read(tables)
    grids = arrange(read_rows(tables, Value), context)
    return scorecard(context, contests(context, grids, read_rows(tables, TrialRow)))
