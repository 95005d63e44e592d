"""Which of the answer's gains and losses a reader needs first. It changes no ruling."""

from collections.abc import Iterable

from pagesweep.core.main_results import LONGEST, QUERIES
from pagesweep.report.deciding.rule import weightiest
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ScoreRow


@once
def _main(results: Results) -> set[ScoreRow]:
    return set(results.scorecard)


def is_main(results: Results, row: ScoreRow) -> bool:
    return row in _main(results)


def leading(results: Results, rows: Iterable[ScoreRow]) -> list[ScoreRow]:
    """What has no result or a wrong one; the main results; the others; the one longest latency."""
    ranked = weightiest(rows)
    # A sum that holds a timeout says less than the query that ran into it.
    stopped = {row.cell.at("") for row in ranked if row.timeouts and row.cell.step != QUERIES.step}
    telling = (r for r in ranked if r.cell.step != QUERIES.step or r.cell.at("") not in stopped)

    def rank(row: ScoreRow) -> int:
        if row.status not in ("ok", ""):
            return 0
        return 1 if is_main(results, row) else 3 if row.metric == LONGEST else 2

    return sorted(telling, key=rank)
