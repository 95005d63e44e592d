"""Statements in words."""

from pagesweep.core.statements import COMMITS
from pagesweep.report.deciding.statements import StatementPart, as_score, with_baseline
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, names, phrases
from pagesweep.report.wording.causes import part_of_difference, parts_told
from pagesweep.report.wording.labels import joined
from pagesweep.tables.rows import StatementSummary

# A commit waits for the WAL of all statements before it, and behind whatever else is written.
_AT_COMMIT = "waiting at commit"


def made_up_by(results: Results, parts: list[StatementPart]) -> str:
    def told(part: StatementPart) -> str:
        row, share = part.row, part_of_difference(part.share)
        text = f"{share} is {_name(results, row)}"
        change = joined(f"{labels.change(row.ratio)} a call", _plan(row))
        return text if row.text == COMMITS else f"{text} ({change})"

    each = parts_told(map(told, parts), (part.share for part in parts))
    return f"Of the difference in the statements' time, {each}."


def names_a_statement(parts: list[StatementPart]) -> bool:
    return any(part.row.text != COMMITS for part in parts)


def slower(results: Results, row: StatementSummary) -> str:
    score, base = as_score(row), with_baseline(results, row)
    where = names.difference(results, row.cell)
    if conditions := names.conditions(results, row.cell):
        where += f" ({conditions})"
    change = f"{phrases.amount(results, score)} with {where}"
    means = f"from {labels.from_to(base.mean_ms, row.mean_ms, score.metric)} a call"
    return f"{_name(results, row)}: {joined(change, means, _plan(row))}."


def _name(results: Results, row: StatementSummary) -> str:
    if row.text == COMMITS:
        return _AT_COMMIT
    return names.statement(results, row.cell.at(row.statement))


def _plan(row: StatementSummary) -> str:
    return "on another plan" if row.other_plan else ""
