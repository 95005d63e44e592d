"""Where the answer, with its wider intervals, gives a cell another verdict than its grid does."""

from pagesweep.core.columns import CellColumns
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results, once
from pagesweep.report.wording import phrases

MARK = "‡"
LEAD = "Judged with all main results at once, as the answer is,"


@once
def overruled(results: Results) -> dict[tuple[CellColumns, str], Reading]:
    """The answer's reading, by the cell at its step and the metric."""
    verdicts = phrases.verdicts(results)
    return {
        (wider.cell.at(grid.step), grid.metric): wider
        for grid, scored in results.scored.items()
        for wider in scored.rivals
        if wider.verdict in verdicts and wider.verdict != grid.outcomes[wider.cell].verdict
    }
