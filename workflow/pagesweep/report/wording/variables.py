"""The worst and the best point of a workload's variables, and how far a search has seen."""

from typing import Any

from pagesweep.report.deciding.variables import extremes
from pagesweep.report.results import Results
from pagesweep.tables.rows import ScoreRow

_TOLD = ("metric", "ratio", "ratio_low", "ratio_high", "verdict")


def extremes_as_json(results: Results) -> dict[str, Any]:
    def fields(row: ScoreRow) -> dict[str, Any]:
        return row.cell._asdict() | {name: getattr(row, name) for name in _TOLD}

    found = extremes(results)
    return {"best": found and fields(found.best), "worst": found and fields(found.worst)}
