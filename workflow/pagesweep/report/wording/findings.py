"""The findings in sentences, for the mail, the details and the page alike."""

from typing import Literal, NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_number
from pagesweep.report.deciding.findings import (
    Effect,
    Hindrance,
    Hit,
    PlanChanges,
    Resized,
    ScaledCosts,
    Shift,
    SingleQueries,
    SlowStatements,
    Timeouts,
    find,
)
from pagesweep.report.deciding.queries import Query
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results, once
from pagesweep.report.wording import labels, names, phrases, queries, statements
from pagesweep.report.wording.causes import goes_with, table_sizes
from pagesweep.report.wording.labels import cut, joined, listed
from pagesweep.tables.rows import StatementSummary

MOST_QUERIES = 2  # with their numbers, in one finding


class LinkedText(NamedTuple):
    """A sentence or two, and where their evidence is."""

    text: str
    grid: Grid | None = None
    cell: CellColumns | None = None
    query: Query | None = None
    statement: StatementSummary | None = None


class Told(NamedTuple):
    tone: Literal["gain", "loss", "open", "fact"]
    subject: str
    claims: list[LinkedText]


@once
def tell(results: Results) -> list[Told]:
    told = []
    for finding in find(results):
        match finding:
            case Effect():
                told.append(_effect(results, finding))
            case Hindrance():
                told.append(_hindrance(results, finding))
            case Timeouts():
                told.append(_timeouts(results, finding))
            case SlowStatements():
                told.append(_slow_statements(results, finding))
            case Resized():
                told.append(_resized(results, finding))
            case SingleQueries():
                told.append(_single_queries(results, finding))
            case PlanChanges():
                told.append(_plan_changes(finding))
            case ScaledCosts():
                told.append(_scaled_costs(results, finding))
    return told


def _effect(results: Results, effect: Effect) -> Told:
    first, claims = effect.rows[0], []
    for row, parts in zip(effect.rows, effect.parts, strict=True):
        text = f"{phrases.amount(results, row)} with {names.difference(results, row.cell)}"
        if (own := names.conditions(results, row.cell)) != names.conditions(results, first.cell):
            text += f" ({own})"
        text = joined(text, phrases.means(results, row), between=", from ")
        storages = phrases.storage_settings(results, phrases.compared(results, [row]))
        grid = results.grid(row.cell, row.metric)
        claims.append(LinkedText(f"{text}. {storages}".strip(), grid, row.cell.at("")))
        if parts:
            claims.append(LinkedText(statements.made_up_by(results, parts), statement=parts[0].row))
    # Statements that make it up explain it better than that nothing does.
    if effect.why and (effect.why.moved or not effect.parts[0]) and (why := goes_with(effect.why)):
        claims.insert(1, LinkedText(why))
    subject = names.result(results, first.cell, first.metric)
    subject = subject if subject.startswith("pg") else subject[0].upper() + subject[1:]
    if effect.rows[1:]:  # a mark for either way would hide the other
        return Told("fact", subject, claims)
    return Told("gain" if first.verdict == "better" else "loss", subject, claims)


def _slow_statements(results: Results, found: SlowStatements) -> Told:
    told, rest = found.rows[:MOST_QUERIES], found.rows[MOST_QUERIES:]
    claims = [LinkedText(statements.slower(results, row), statement=row) for row in told]
    if rest:
        text = f"And {len(rest):,} more, in tables/statement_summary.csv."
        claims.append(LinkedText(text, statement=rest[0]))
    return Told("loss", f"{told[0].cell.workload}, slower statements", claims)


def _resized(results: Results, found: Resized) -> Told:
    cell, rest = found.cell, len(found.tables[MOST_QUERIES:])
    where = joined(names.difference(results, cell), names.conditions(results, cell))
    text = f"{where} changes {'; '.join(map(table_sizes, found.tables[:MOST_QUERIES]))}"
    if rest:
        text += f"; and parts of {labels.count(rest, 'more table')}"
    grid = results.grid(cell, "table_bytes")
    return Told("fact", f"{cell.workload}, sizes", [LinkedText(f"{text}.", grid, cell)])


def _hindrance(results: Results, hindrance: Hindrance) -> Told:
    topics = {"unsupported": ("limits", "cannot run"), "failed": ("failed trials", "failed")}
    (topic, verb), first = topics[hindrance.kind], hindrance.cells[0]
    who = listed(list(dict.fromkeys(names.variant(results, cell) for cell in hindrance.cells)), 3)
    cause = cut(hindrance.message, 200).removesuffix(".") or "no reason was recorded"
    grid = next((grid for grid in results.main if first in grid.outcomes), None)
    claim = LinkedText(f"It {verb} with {who}: {cause}.", grid, first)
    return Told("loss", f"{first.workload}, {topic}", [claim])


def _timeouts(results: Results, found: Timeouts) -> Told:
    claims = [_timeout(results, hits) for hits in found.by_query[:MOST_QUERIES]]
    if rest := [hits[0] for hits in found.by_query[MOST_QUERIES:]]:
        others = listed([step_label(grid.step) for grid, _ in rest], 8)
        claims.append(LinkedText(f"{others} timed out too.", rest[0][0], rest[0][1].cell))
    worst = found.by_query[0][0][1]
    subject = f"{worst.cell.workload}, timeouts"
    return Told("loss" if worst.verdict == "worse" else "open", subject, claims)


def _timeout(results: Results, hits: list[Hit]) -> LinkedText:
    grid, outcome = hits[0]
    if grid.base and grid.base.timeouts:
        outcome = grid.base
    rounds = f"{outcome.timeouts} of {labels.count(outcome.timeouts + outcome.n, 'round')}"
    text = f"{step_label(grid.step)} timed out in {rounds} with {_variant(results, outcome.cell)}"
    if outcome is grid.base:
        text += ", the baseline itself"
    elif outcome.ratio_low is not None and outcome.ratio_low > 1:
        text += f", taking at least {show_number(outcome.ratio_low)} times the baseline's time"
        text += "" if outcome.verdict == "worse" else " (inconclusive)"
    if others := len(hits) - 1:
        text += f". It timed out in {labels.count(others, 'other cell')} too"
    return LinkedText(f"{text}.", grid, outcome.cell)


def _variant(results: Results, cell: CellColumns) -> str:
    conditions = names.conditions(results, cell)
    return names.variant(results, cell) + (f" ({conditions})" if conditions else "")


def _single_queries(results: Results, found: SingleQueries) -> Told:
    total = len({query.grid.step for query in found.queries})

    def extreme(hit: Hit) -> str:
        grid, outcome = hit
        where = joined(names.conditions(results, outcome.cell), names.panel(results, outcome.cell))
        text = f"{step_label(grid.step)} {queries.extreme(results, grid, outcome)}"
        return f"{text} ({where})" if where else text

    def claim(text: str, shift: Shift) -> LinkedText:
        grid, outcome = shift.hits[0]
        if shift.may_be_chance:
            text += f"; caution: among {len(found.queries):,} grids chance alone can give this"
        storages = phrases.storage_settings(results, [(grid, outcome.cell)])
        return LinkedText(f"{text}. {storages}".strip(), grid, outcome.cell)

    claims = [
        LinkedText(
            f"For {step_label(query.grid.step)} the plan decides it: "
            f"{queries.reversed_by_plan(results, query)}.",
            query=query,
        )
        for query in found.by_plan[:MOST_QUERIES]
    ]
    for word, side, shift in (("Slower", "lost", found.slower), ("Faster", "gained", found.faster)):
        if shift:
            most = "; ".join(map(extreme, shift.hits[:MOST_QUERIES]))
            text = f"{word} at some size: {shift.queries} of {total}; most time {side}: {most}"
            claims.append(claim(text, shift))
    if shift := found.slower_elsewhere:
        grid, outcome = shift.hits[0]
        text = f"{step_label(grid.step)} is slower with {_variant(results, outcome.cell)}"
        claims.append(claim(f"{text}: {phrases.effect(grid, outcome)}", shift))
    only_faster = found.faster and not found.slower and not found.by_plan
    subject = f"{found.queries[0].conditions.workload}, single queries"
    return Told("gain" if only_faster else "loss", subject, claims)


def _plan_changes(found: PlanChanges) -> Told:
    changed, flipped = (
        listed([step_label(step) for step in steps], 6) for steps in (found.changed, found.flipped)
    )
    text = "No query's plan is shown to change with the data block size."
    if changed:
        some = f"{len(found.changed)} of {found.queries} queries"
        text = f"For {some}, two data block sizes share no plan: {changed}."
    if flipped:
        text += (
            f" For {flipped}, plans vary only as they do within one size, which points at "
            "ANALYZE's sampling."
        )
    subject = f"{found.example.conditions.workload}, plans"
    return Told("fact", subject, [LinkedText(text, query=found.example)])


def _scaled_costs(results: Results, found: ScaledCosts) -> Told:
    first = found.twins[0].stock
    cell = first.grid.baseline.having(page_costs="")
    subject = joined(cell.workload, names.conditions(results, cell), "page costs")
    return Told("fact", subject, [LinkedText(queries.scaled_costs(found.twins), query=first)])
