"""Why a cell has no time series, for the page and the figures alike."""

from collections.abc import Sequence

from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.series import FEWEST_SECONDS, Lack, read_run
from pagesweep.tables.rows import TrialRow

WARM_UP = "The warm-up is shaded; of one that is longer than the timed run, only the end is drawn."
_LACKS = {
    Lack.NOT_KEPT: "these results came without the trials' raw output",
    Lack.GONE: "the trials' raw output has been moved or deleted",
    Lack.UNREADABLE: "series.csv in the trials' raw output is missing or damaged",
    Lack.SHORT: f"the timed run had fewer than {FEWEST_SECONDS} whole seconds",
}
_OF_A_RUN = ("tps", "transactions", "latency_mean_ms", "rows_per_second")


def is_followed(results: Results, grid: Grid) -> bool:
    """Whether its step has seconds and waits: a query and a load are only timed as a whole."""
    return any(results.grid(grid.baseline.at(grid.step), metric) for metric in _OF_A_RUN)


def why_no_series(trials: Sequence[TrialRow]) -> str:
    """Of one cell. Empty if any of its trials has a series."""
    lack = Lack.NOT_KEPT
    for trial in trials:
        if not isinstance(run := read_run(trial), Lack):
            return ""
        lack = run
    return _LACKS[lack]
