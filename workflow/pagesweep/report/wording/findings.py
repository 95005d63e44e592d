"""The findings in sentences, for the mail, the details and the page alike."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.statements import is_statement
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_number
from pagesweep.report.deciding.findings import (
    Effect,
    Finding,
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
    led_by_answer,
)
from pagesweep.report.deciding.queries import Query
from pagesweep.report.deciding.statements import statement_of
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results, once
from pagesweep.report.wording import labels, names, phrases, queries, replanned, statements
from pagesweep.report.wording.causes import goes_with, table_sizes
from pagesweep.report.wording.labels import cut, joined, listed
from pagesweep.tables.rows import ScoreRow, StatementSummary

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


def linked(results: Results, text: str, row: ScoreRow) -> LinkedText:
    """A text about this result. A cell that has none is found in its workload's main grid."""
    if is_statement(row.cell.step):
        return LinkedText(text, statement=statement_of(results, row.cell))
    cell = row.cell.at("")
    main = (grid for grid in results.main if grid.baseline == results.baseline_of(cell))
    grid = results.grid(row.cell, row.metric or "seconds") or next(main, None)
    return LinkedText(text, grid, cell)


@once
def tell(results: Results) -> list[Told]:
    return [_told(results, finding) for finding in find(results)]


def tell_beside(results: Results, tabled: Collection[Grid | None]) -> list[Told]:
    """For a reader who has these grids' tables, and little time.

    What only repeats a table is left out, and so is a side effect that another workload has shown.
    """
    found, metrics = [], set()
    for finding, told in zip(find(results), tell(results), strict=True):
        if not isinstance(finding, Effect):
            found.append(told)
        elif not finding.is_main:
            if (kind := (finding.rows[0].metric, finding.rows[0].verdict)) not in metrics:
                found.append(told)
            metrics.add(kind)
        else:
            effect = led_by_answer(results, finding)
            is_tabled = all(results.grid(row.cell, row.metric) in tabled for row in effect.rows)
            short = _effect(results, effect, is_tabled=is_tabled)
            found += [short] if short.claims[1:] or not is_tabled else []
    return found


def _told(results: Results, finding: Finding) -> Told:
    match finding:
        case Effect():
            told = _effect(results, finding)
        case Hindrance():
            told = _hindrance(results, finding)
        case Timeouts():
            told = _timeouts(results, finding)
        case SlowStatements():
            told = _slow_statements(results, finding)
        case Resized():
            told = _resized(results, finding)
        case SingleQueries():
            told = _single_queries(results, finding)
        case PlanChanges():
            told = _plan_changes(results, finding)
        case ScaledCosts():
            told = _scaled_costs(results, finding)
    return told


def _effect(results: Results, effect: Effect, *, is_tabled: bool = False) -> Told:
    first, claims = effect.rows[0], []
    for row, parts in zip(effect.rows, effect.parts, strict=True):
        is_short = is_tabled and row.ratio is not None
        amount = labels.change(row.ratio) if is_short else phrases.amount(results, row)
        text = f"{amount} with {names.difference(results, row.cell)}"
        if (own := names.conditions(results, row.cell)) != names.conditions(results, first.cell):
            text += f" ({own})"
        text = joined(text, "" if is_short else phrases.means(results, row), between=", from ")
        storages = phrases.storage_settings(results, phrases.compared(results, [row]))
        if not is_tabled or row is first or statements.names_a_statement(parts):
            claims.append(linked(results, f"{text}. {storages}".strip(), row))
            if parts:
                made_up = statements.made_up_by(results, parts)
                claims.append(LinkedText(made_up, statement=parts[0].row))
        if share := replanned.share_in_plans(results, row):
            claims.append(linked(results, share, row))
    # Statements that make it up explain it better than that nothing does.
    if effect.why and (effect.why.moved or not effect.parts[0]) and (why := goes_with(effect.why)):
        claims.insert(1, LinkedText(why))
    advice = dict.fromkeys(replanned.page_costs(results, row) for row in effect.rows)
    claims += [LinkedText(text) for text in advice if text]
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
    tables = "; ".join(map(table_sizes, found.tables[:MOST_QUERIES]))
    text = f"With {_variant(results, cell)}, there is a change in {tables}"
    if rest:
        text += f"; and parts of {labels.count(rest, 'more table')}"
    grid = results.grid(cell, "table_bytes")
    return Told("fact", f"{cell.workload}, sizes", [LinkedText(f"{text}.", grid, cell)])


def _hindrance(results: Results, hindrance: Hindrance) -> Told:
    topics = {"unsupported": ("limits", "cannot run"), "failed": ("failed trials", "failed")}
    (topic, verb), first = topics[hindrance.kind], hindrance.cells[0]
    who = names.differences(results, hindrance.cells, 3)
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
    if outcome is not grid.base and outcome.ratio_low is not None and outcome.ratio_low > 1:
        text += f", taking at least {show_number(outcome.ratio_low)} times the baseline's time"
        text += "" if outcome.verdict == "worse" else " (whether it is worse is not known)"
    if others := len(hits) - 1:
        text += f". It timed out in {labels.count(others, 'other cell')} too"
    return LinkedText(f"{text}.", grid, outcome.cell)


def _variant(results: Results, cell: CellColumns) -> str:
    conditions = names.conditions(results, cell)
    return names.difference(results, cell) + (f" ({conditions})" if conditions else "")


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
    sizes_vary = "data_block_kb" in results.varying[found.queries[0].conditions.workload]
    somewhere = " at some size" if sizes_vary else ""
    for word, side, shift in (("Slower", "lost", found.slower), ("Faster", "gained", found.faster)):
        if shift:
            most = "; ".join(map(extreme, shift.hits[:MOST_QUERIES]))
            text = f"{word}{somewhere}: {shift.queries} of {total}; most time {side}: {most}"
            claims.append(claim(text, shift))
    if shift := found.slower_elsewhere:
        grid, outcome = shift.hits[0]
        text = f"{step_label(grid.step)} is slower with {_variant(results, outcome.cell)}"
        claims.append(claim(f"{text}: {phrases.effect(grid, outcome)}", shift))
    only_faster = found.faster and not found.slower and not found.by_plan
    subject = f"{found.queries[0].conditions.workload}, single queries"
    return Told("gain" if only_faster else "loss", subject, claims)


def _plan_changes(results: Results, found: PlanChanges) -> Told:
    changed, flipped = (
        listed([step_label(step) for step in steps], 6) for steps in (found.changed, found.flipped)
    )
    text = "No query's plan is shown to change with the page size."
    if changed:
        some = f"{len(found.changed)} of {found.queries} queries"
        text = f"For {some}, two page sizes share no plan: {changed}."
    if flipped:
        text += (
            f" For {flipped}, plans vary only as they do within one size, which points at "
            "ANALYZE's sampling."
        )
    subject = f"{found.example.conditions.workload}, plans"
    claims = [LinkedText(text, query=found.example)]
    if changed and not any(cell.value("page_costs") == "scaled" for cell in results.cells):
        claims.append(LinkedText(replanned.PAGE_COSTS))
    return Told("fact", subject, claims)


def _scaled_costs(results: Results, found: ScaledCosts) -> Told:
    first = found.twins[0].stock
    cell = first.grid.baseline.having(page_costs="")
    subject = joined(cell.workload, names.conditions(results, cell), "page costs")
    return Told("fact", subject, [LinkedText(queries.scaled_costs(found.twins), query=first)])
