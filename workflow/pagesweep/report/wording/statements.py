"""Statements in words."""

from pagesweep.report.deciding.statements import StatementPart, as_score, with_baseline
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, names, phrases
from pagesweep.report.wording.labels import joined, listed
from pagesweep.tables.rows import StatementSummary


def made_up_by(results: Results, parts: list[StatementPart]) -> str:
    def told(part: StatementPart) -> str:
        row = part.row
        # It can be more than the whole, where others go the other way.
        share = "all" if part.share > 0.995 else f"{part.share:.0%}"
        name = names.statement(results, row.cell.at(row.statement))
        return f"{share} is {name} ({joined(f'{labels.change(row.ratio)} a call', _plan(row))})"

    return f"Of the difference in the statements' time, {listed(list(map(told, parts)))}."


def slower(results: Results, row: StatementSummary) -> str:
    score, base = as_score(row), with_baseline(results, row)
    where = names.difference(results, row.cell)
    if conditions := names.conditions(results, row.cell):
        where += f" ({conditions})"
    change = f"{phrases.amount(results, score)} with {where}"
    means = f"from {labels.from_to(base.mean_ms, row.mean_ms, score.metric)} a call"
    return f"{names.statement(results, score.cell)}: {joined(change, means, _plan(row))}."


def _plan(row: StatementSummary) -> str:
    return "on another plan" if row.other_plan else ""
