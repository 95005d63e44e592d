"""Why a comparison has no verdict, in words."""

from collections import Counter

from pagesweep.analysis.side_results import MUCH_LONGER
from pagesweep.core.columns import CellColumns
from pagesweep.core.main_results import FAILURES
from pagesweep.core.steps import step_label
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.outlook import Open, timed_out, why_open
from pagesweep.report.results import LEFT_OUT, Results, once
from pagesweep.report.wording import labels, names, phrases
from pagesweep.report.wording.labels import listed
from pagesweep.tables.rows import ScoreRow

_REASONS = {
    Open.WIDE: "the interval is too wide",
    Open.TOO_FEW: "an interval takes two rounds of a cell and its baseline",
    Open.BASELINE_FAILED: "the baseline's trials failed",
    Open.BASELINE_ABORTED: "every run of the baseline aborted",
    Open.BASELINE_UNSUPPORTED: "the baseline cannot run it",
    Open.NO_BASELINE: "the baseline has no value",
    Open.FAILED: "the variant's trials failed",
    Open.LEFT_OUT: f"the variant was {LEFT_OUT}",
    Open.ABORTED: "every run of the variant aborted",
    Open.NOT_MEASURED: "the variant was not measured",
    Open.UNPAIRED: "no round has both the variant and its baseline",
    Open.NO_DIRECTION: "it is not known which way this metric is good",
    Open.MAY_BE_ZERO: "the baseline's value may be zero",
    Open.OTHER_ROWS: "the variant returned other rows than the baseline",
}


def not_known(results: Results, row: ScoreRow) -> str:
    """As a clause, with its interval or else its reason."""
    subject = names.result(results, row.cell, row.metric)
    if why_open(results, row) is Open.WIDE:
        interval = phrases.excess_points(results, row) or phrases.interval(row)
        if row.metric != FAILURES and row in _risks(results):
            interval += f", where {MUCH_LONGER - 1:+.0%} is a loss"
        return f"{subject} is not known ({interval})"
    return f"{subject} is not known, as {reason(results, row)}"


@once
def _risks(results: Results) -> set[ScoreRow]:
    return set(decide(results).risks)


def reason(results: Results, row: ScoreRow) -> str:
    if (why := why_open(results, row)) is not Open.TIMEOUT:
        return _REASONS[why]
    sides = {"the variant": row.cell, "the baseline": results.baseline_of(row.cell)}
    stopped = {
        who: _timeouts(results, cell)
        for who, cell in sides.items()
        if results.reading(row._replace(cell=cell)).timeouts
    }
    if len(stopped) == 2 and len(set(stopped.values())) == 1:
        stopped = {"both variant and baseline": stopped["the variant"]}
    clauses = (f"{queries} timed out with {who}{when}" for who, (queries, when) in stopped.items())
    return ", and ".join(clauses)


def _timeouts(results: Results, cell: CellColumns) -> tuple[str, str]:
    """The queries that timed out; and of a single one, how often."""
    found = timed_out(results, cell)
    when = [
        f" in {one.timeouts} of {labels.count(one.timeouts + one.n, 'round')}"
        for one in found.values()
    ]
    return listed(list(map(step_label, found)), 3) or "a query", when[0] if len(when) == 1 else ""


def reasons(results: Results, rows: list[ScoreRow]) -> str:
    counts = Counter(reason(results, row) for row in rows)
    ranked = sorted(counts, key=lambda text: (-counts[text], text))
    if len(ranked) == 1:
        return ranked[0]
    return "; ".join(f"for {counts[text]:,}, {text}" for text in ranked[:3])
