"""The findings on single queries and their plans, and on what a variant could not do."""

import textwrap
from collections.abc import Iterator

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_number
from pagesweep.report.deciding import page_costs
from pagesweep.report.deciding.queries import Query, extreme, rank, reversed_by_plan
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.phrases import Finding, Hit, Speaker, Statement, Tone, hits_in, listed

MOST_NAMED = 3
MOST_TIMEOUTS = 2
MOST_QUERIES = 2
MOST_CAUSE = 200


def query_grids(results: Results) -> list[Grid]:
    return [grid for grid in results.grids if grid.times_a_query]


def hindrances(speaker: Speaker) -> Iterator[Finding]:
    """What some variant could not do: hold the schema, get through a trial, finish a query."""
    results = speaker.results
    for topic, verb, reasons in (
        ("limits", "cannot run", results.unsupported),
        ("failed trials", "failed", results.failed),
    ):
        for workload, cells in grouped(reasons, lambda cell: cell.workload).items():
            names = listed(list(dict.fromkeys(map(results.variant_words, cells))), MOST_NAMED)
            cause = textwrap.shorten(reasons[cells[0]], MOST_CAUSE) or "no reason was recorded"
            text = f"It {verb} with {names}: {cause.removesuffix('.')}."
            grid = next((g for g in results.main if cells[0] in g.outcomes), None)
            yield Finding("loss", f"{workload}, {topic}", (Statement(text, grid, cells[0]),))
    yield from _timeouts(speaker)


def _timeouts(speaker: Speaker) -> Iterator[Finding]:
    stopped = [
        (grid, outcome)
        for grid in query_grids(speaker.results)
        for outcome in grid.outcomes.values()
        if outcome.timeouts
    ]
    for workload, hits in grouped(stopped, lambda hit: hit[0].baseline.workload).items():
        hits.sort(key=lambda hit: (hit[1].verdict != "worse", -hit[1].effect))
        by_step = list(grouped(hits, lambda hit: hit[0].step).values())
        claims = [_timeout(speaker, each) for each in by_step[:MOST_TIMEOUTS]]
        if rest := by_step[MOST_TIMEOUTS:]:
            names = listed([step_label(each[0][0].step) for each in rest], 8)
            grid, outcome = rest[0][0]
            claims.append(Statement(f"{names} timed out too.", grid, outcome.cell))
        tone: Tone = "loss" if hits[0][1].verdict == "worse" else "open"
        yield Finding(tone, f"{workload}, timeouts", tuple(claims))


def _timeout(speaker: Speaker, hits: list[Hit]) -> Statement:
    grid, outcome = hits[0]
    base = grid.outcomes.get(grid.baseline)
    if base and base.timeouts:
        outcome = base
    rounds = f"{outcome.timeouts} of {labels.count(outcome.timeouts + outcome.n, 'round')}"
    text = f"{step_label(grid.step)} timed out in {rounds} with {speaker.variant(outcome.cell)}"
    if outcome is base:
        text += ", the baseline itself"
    elif outcome.ratio_low is not None and outcome.ratio_low > 1:
        text += f", taking at least {show_number(outcome.ratio_low)} times the baseline's time"
        text += "" if outcome.verdict == "worse" else " (inconclusive)"
    text = speaker.sentence(text, [(grid, outcome.cell)])
    if len(hits) > 1:
        text += f" It timed out in {labels.count(len(hits) - 1, 'other cell')} too."
    return Statement(text, grid, outcome.cell)


def single_queries(speaker: Speaker, queries: list[Query]) -> Iterator[Finding]:
    """The most time lost and gained. Timeouts have a finding of their own."""
    results = speaker.results
    for workload, group in grouped(queries, lambda query: query.conditions.workload).items():
        ranked = sorted(group, key=rank)
        slower = [q for q in ranked if q.worst and not q.worst.timeouts]
        faster = sorted((q for q in ranked if q.best), key=lambda q: -q.seconds_gained)
        by_plan = _each_step([query for query in ranked if query.reversal])
        total = len(_each_step(ranked))
        claims = []
        for query in by_plan[:MOST_QUERIES]:
            text = f"For {step_label(query.grid.step)} the plan decides it: "
            claims.append(Statement(f"{text}{reversed_by_plan(results, query)}.", query=query))
        for word, side, found in (("Slower", "lost", slower), ("Faster", "gained", faster)):
            steps = _each_step(found)
            named = [
                (q, outcome)
                for q in _each_step([q for q in found if not q.reversal])[:MOST_QUERIES]
                if (outcome := q.worst if side == "lost" else q.best)
            ]
            if not named:
                continue
            parts = [
                f"{step_label(q.grid.step)} {extreme(results, q, o)}"
                + (f" ({where})" if (where := _where(results, o.cell)) else "")
                for q, o in named
            ]
            text = f"{word} at some size: {len(steps)} of {total}; most time {side}: "
            query, outcome = named[0]
            chance = phrases.by_chance(outcome, len(found), len(group))
            text = speaker.sentence(
                text + "; ".join(parts), [(q.grid, o.cell) for q, o in named], chance
            )
            claims.append(Statement(text, query.grid, outcome.cell))
        claims += _off_the_row(speaker, group)
        if claims:
            tone: Tone = "gain" if faster and not slower else "loss"
            yield Finding(tone, f"{workload}, single queries", tuple(claims))


def _each_step(queries: list[Query]) -> list[Query]:
    return [each[0] for each in grouped(queries, lambda query: query.grid.step).values()]


def _where(results: Results, cell: CellColumns) -> str:
    return ", ".join(filter(None, (results.condition_words(cell), results.panel_words(cell))))


def _off_the_row(speaker: Speaker, group: list[Query]) -> list[Statement]:
    """Where nothing is slower at the baseline's WAL block size, the worst at any other."""
    grids = list(dict.fromkeys(query.grid for query in group))
    losses = [hit for hit in hits_in(grids, "worse") if not hit[1].timeouts]
    if not losses or any(query.worst for query in group):
        return []
    grid, outcome = losses[0]
    text = (
        f"{step_label(grid.step)} is slower with {speaker.variant(outcome.cell)}: "
        + phrases.effect(grid, outcome)
    )
    chance = phrases.by_chance(outcome, len({grid for grid, _ in losses}), len(grids))
    return [Statement(speaker.sentence(text, [(grid, outcome.cell)], chance), grid, outcome.cell)]


def plan_changes(queries: list[Query]) -> Iterator[Finding]:
    planned = [query for query in queries if query.cause]
    for workload, group in grouped(planned, lambda query: query.conditions.workload).items():
        steps = {query.grid.step for query in group}
        by_size = [query for query in group if query.cause in ("data_block", "both")]
        changed = dict.fromkeys(query.grid.step for query in by_size)
        flipped = {query.grid.step for query in group if query.cause == "unstable"} - set(changed)
        if len({cell.data_block_kb for query in group for cell in query.row}) < 2 and not flipped:
            continue
        text = (
            f"For {len(changed)} of {len(steps)} queries, two data block sizes share no plan: "
            f"{listed([step_label(step) for step in changed], 6)}."
            if changed
            else "No query's plan is shown to change with the data block size."
        )
        if flipped:
            names = listed([step_label(step) for step in sorted(flipped)], 6)
            text += (
                f" For {names}, plans vary only as they do within one size, which points at "
                "ANALYZE's sampling."
            )
        yield Finding("fact", f"{workload}, plans", (Statement(text, query=(by_size or group)[0]),))


def scaled_costs(speaker: Speaker, queries: list[Query]) -> Iterator[Finding]:
    all_twins = page_costs.find_twins(queries)
    for twins in grouped(all_twins, lambda pair: pair.stock.conditions).values():
        compared = ((query.grid, cell) for query, cell in page_costs.compared(twins))
        text = speaker.sentence(page_costs.tell(twins, MOST_NAMED), compared)
        cell = twins[0].stock.grid.baseline
        options = ";".join(o for o in cell.options.split(";") if o != "page_costs=stock")
        where = speaker.results.condition_words(cell._replace(options=options))
        subject = ", ".join(filter(None, (cell.workload, where, "page costs")))
        yield Finding("fact", subject, (Statement(text, query=twins[0].stock),))
