"""What is worth telling of a study, and in which order. A finding rests on verdicts, or is exact.

This is the only place that chooses: mail, details, page and comparison take its list as it is.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pagesweep.analysis.intervals import ALPHA
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.main_results import QUERIES
from pagesweep.core.metrics import describe
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.causes import Explanation, explain
from pagesweep.report.deciding.effects import WRITES, firm_effects
from pagesweep.report.deciding.links import Link
from pagesweep.report.deciding.page_costs import Twins, find_twins
from pagesweep.report.deciding.queries import Query, find_queries, rank
from pagesweep.report.deciding.relations import moved_bytes, resized
from pagesweep.report.deciding.rule import variant_columns
from pagesweep.report.deciding.statements import StatementPart, much_slower, parts_of
from pagesweep.report.readings import Grid, Reading, firmness, overlap
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ScoreRow, StatementSummary

FIRST_FINDINGS = 7  # in the mail, and unfolded on the page
MOST_PANELS, MOST_VARIANTS = 12, 8  # of the scorecard as a picture

Hit = tuple[Grid, Reading]


@dataclass(frozen=True)
class Effect:
    """One metric's firmest gain and firmest loss."""

    rows: list[ScoreRow]  # the firmer first
    is_main: bool
    why: Explanation | None  # of the firmer
    parts: list[list[StatementPart]]  # for each row, the statements that make up most of it


@dataclass(frozen=True)
class SlowStatements:
    """Those of one workload that are losses by themselves, each where that is firmest."""

    rows: list[StatementSummary]


@dataclass(frozen=True)
class Resized:
    """The tables of one workload whose parts differ in size, in the cell where they differ most."""

    cell: CellColumns
    tables: list[list[Link]]


@dataclass(frozen=True)
class Hindrance:
    """The cells of one workload that cannot hold its schema, or did not get through a trial."""

    kind: Literal["unsupported", "failed"]
    cells: list[CellColumns]
    message: str


@dataclass(frozen=True)
class Timeouts:
    by_query: list[list[Hit]]  # the worst first, of queries and of cells


@dataclass(frozen=True)
class Shift:
    """The queries of a workload that are slower, or faster, with the most time first."""

    hits: list[Hit]  # each query once, but none that the plan decides
    queries: int  # with those
    may_be_chance: bool


@dataclass(frozen=True)
class SingleQueries:
    queries: list[Query]  # under every condition
    by_plan: list[Query]
    slower: Shift | None
    faster: Shift | None
    # Where none is slower at the baseline's WAL block size, those that are at another.
    slower_elsewhere: Shift | None


@dataclass(frozen=True)
class PlanChanges:
    example: Query
    queries: int
    changed: list[str]  # two data block sizes share no plan
    flipped: list[str]  # plans vary only as they do within one size


@dataclass(frozen=True)
class ScaledCosts:
    twins: list[Twins]


Finding = (
    Effect
    | Hindrance
    | Timeouts
    | SlowStatements
    | Resized
    | SingleQueries
    | PlanChanges
    | ScaledCosts
)


@once
def find(results: Results) -> list[Finding]:
    """The weightiest first; and among the first, those that bear on the answer."""
    effects, queries = _effects(results), find_queries(results)
    main = [one for one in effects[1:] if one.is_main]
    beside = [one for one in effects[1:] if not one.is_main]
    # The largest effect outside the main results must not be crowded out by those.
    early = 1 if effects and effects[0].is_main else 0
    workloads = grouped(queries, lambda query: query.conditions.workload).values()
    twins = grouped(find_twins(queries), lambda pair: pair.stock.conditions).values()
    found: list[Finding] = [
        *effects[:1],
        *_hindrances(results),
        *_slow_statements(results),
        *beside[:early],
        *main,
        *_resized(results, effects),
        *filter(None, map(partial(_single_queries, results), workloads)),
        *beside[early:],
        *map(ScaledCosts, twins),
        *filter(None, map(_plan_changes, workloads)),
    ]
    return sorted(found[:FIRST_FINDINGS], key=_is_aside) + found[FIRST_FINDINGS:]


def _is_aside(finding: Finding) -> bool:
    if isinstance(finding, Effect):
        return not finding.is_main
    return not isinstance(finding, Hindrance | Timeouts | SlowStatements)


def _effects(results: Results) -> list[Effect]:
    """One for each thing that a reader would tell apart, the firmest first."""
    main = {(row.cell, row.metric) for row in results.scorecard}

    def topic(row: ScoreRow) -> tuple[str, ...]:
        cell, family = row.cell, describe(row.metric).family
        if (cell, row.metric) in main:
            return cell.workload, cell.step, row.metric
        if family not in WRITES:
            return cell.workload, family
        # Bytes written are one story at every layer, but the WAL block size has its own.
        base = results.baseline_of(cell)
        return cell.workload, "wal" if cell.data_block_kb == base.data_block_kb else "data"

    found: dict[object, Effect] = {}
    for rows in grouped(firm_effects(results), topic).values():
        alike = (r for r in rows if (r.cell.step, r.metric) == (rows[0].cell.step, rows[0].metric))
        told = [_plainest(results, each) for each in grouped(alike, lambda r: r.verdict).values()]
        first = told[0]
        is_main, grid = (first.cell, first.metric) in main, results.grid(first.cell, first.metric)
        why = explain(results, grid, first.cell) if grid else None
        # That nothing explains it is news only of a main result.
        telling = why and why.measured and (is_main or why.moved or why.of_writes)
        # Workloads on the same data have the same sizes.
        same = (first.metric, first.ratio, is_main and first.cell)
        parts = [parts_of(results, row) if is_main else [] for row in told]
        found.setdefault(same, Effect(told, is_main, why if telling else None, parts))
    # CPU time is no news of its own where it has been given as a link of a main result.
    links = (link for one in found.values() if one.is_main and one.why for link in one.why.moved)
    linked = {link.grid for link in links if link.grid and describe(link.name).family == "cpu"}
    return [
        one
        for one in found.values()
        if one.is_main or results.grid(one.rows[0].cell, one.rows[0].metric) not in linked
    ]


def led_by_answer(results: Results, effect: Effect) -> Effect:
    """With the answer's variant first, and so with the explanation of that."""
    leader, row = decide(results).leader, effect.rows[-1]
    grid = results.grid(row.cell, row.metric)
    if not (leader and grid and effect.rows[1:] and row in (*leader.gains, *leader.losses)):
        return effect
    why = explain(results, grid, row.cell)
    if not why.measured:
        return effect
    return Effect(effect.rows[::-1], effect.is_main, why, effect.parts[::-1])


def _plainest(results: Results, rows: list[ScoreRow]) -> ScoreRow:
    """The first, or its twin at the baseline's WAL block size if the two cannot be told apart."""
    first, margin = rows[0], results.context.margin
    twin = first.cell._replace(wal_block_kb=results.baseline_of(first.cell).wal_block_kb)
    return next((row for row in rows if row.cell == twin and overlap(row, first, margin)), first)


def _hindrances(results: Results) -> Iterator[Hindrance | Timeouts]:
    for cells in grouped(results.unsupported, lambda cell: cell.workload).values():
        yield Hindrance("unsupported", cells, results.unsupported[cells[0]])
    for cells in grouped(results.failed, lambda cell: cell.workload).values():
        yield Hindrance("failed", cells, results.failed[cells[0]])
    grids = (grid for grid in results.grids if grid.times_a_query)
    stopped = ((grid, one) for grid in grids for one in grid.outcomes.values() if one.timeouts)
    for hits in grouped(stopped, lambda hit: hit[0].baseline.workload).values():
        hits.sort(key=lambda hit: (hit[1].verdict != "worse", -hit[1].effect))
        yield Timeouts(list(grouped(hits, lambda hit: hit[0].step).values()))


def _slow_statements(results: Results) -> Iterator[SlowStatements]:
    for rows in grouped(much_slower(results), lambda row: row.cell.workload).values():
        yield SlowStatements([each[0] for each in grouped(rows, lambda r: r.statement).values()])


def _resized(results: Results, effects: list[Effect]) -> Iterator[Resized]:
    """Without what stands under an effect already, or under another workload on the same data."""
    told = {link[:4] for one in effects if one.why for link in one.why.moved}
    for cells in results.cells_of.values():
        found = [Resized(cell, resized(results, cell)) for cell in cells]
        most = max(
            found,
            key=lambda one: (
                sum(map(moved_bytes, one.tables)),
                one.cell.wal_block_kb == results.baseline_of(one.cell).wal_block_kb,
            ),
        )
        if new := [links for links in most.tables if any(link[:4] not in told for link in links)]:
            told |= {link[:4] for links in new for link in links}
            yield Resized(most.cell, new)


def _single_queries(results: Results, queries: list[Query]) -> SingleQueries | None:
    """Timeouts have a finding of their own."""
    ranked = sorted(queries, key=rank)
    by_plan = grouped((query for query in ranked if query.reversal), lambda q: q.grid.step)
    reversed_ = {(query.grid, one) for query in ranked if query.reversal for one in query.outcomes}

    def shift(found: list[Hit], among: int) -> Shift | None:
        own = grouped((hit for hit in found if hit not in reversed_), lambda hit: hit[0].step)
        if not (hits := [each[0] for each in own.values()]):
            return None
        steps = {grid.step for grid, _ in found}
        return Shift(hits, len(steps), _may_be_chance(hits[0][1], len(found), among))

    slower = [(q.grid, q.worst) for q in ranked if q.worst and not q.worst.timeouts]
    faster = [(q.grid, q.best) for q in sorted(ranked, key=lambda q: -q.seconds_gained) if q.best]
    grids = dict.fromkeys(query.grid for query in queries)
    elsewhere = [
        (grid, losses[0])
        for grid in ([] if any(query.worst for query in queries) else grids)
        if (losses := [one for one in grid.judged("worse") if not one.timeouts])
    ]
    elsewhere.sort(key=lambda hit: -hit[1].effect)
    shifts = shift(slower, len(queries)), shift(faster, len(queries)), shift(elsewhere, len(grids))
    # With no page sizes to follow, the only query would repeat what is told of all queries.
    base = queries[0].grid.baseline
    alone = (
        len({grid.step for grid in grids}) == 1
        and not {*BLOCK_COLUMNS} & {*results.varying[base.workload]}
        and any((main.baseline, main.step) == (base, QUERIES.step) for main in results.main)
    )
    if not by_plan and (alone or not any(shifts)):
        return None
    return SingleQueries(ranked, [each[0] for each in by_plan.values()], *shifts)


def _may_be_chance(outcome: Reading, hits: int, grids: int) -> bool:
    """Intervals hold for one grid, so a lone narrow verdict among many grids may be luck."""
    low, high = outcome.ratio_low, outcome.ratio_high
    if not low or not high or grids * ALPHA < 0.5 or hits > math.ceil(grids * ALPHA):
        return False
    # An effect that would survive an interval twice as wide is no accident of looking often.
    return outcome.effect <= math.log(high / low)


def _plan_changes(queries: list[Query]) -> PlanChanges | None:
    planned = [query for query in queries if query.cause]
    by_size = [query for query in planned if query.cause in ("data_block", "both")]
    changed = list(dict.fromkeys(query.grid.step for query in by_size))
    flipped = {query.grid.step for query in planned if query.cause == "unstable"} - set(changed)
    if len({cell.data_block_kb for query in planned for cell in query.row}) < 2 and not flipped:
        return None
    steps = {query.grid.step for query in planned}
    return PlanChanges((by_size or planned)[0], len(steps), changed, sorted(flipped))


def leading_scores(results: Results) -> list[list[ScoreRow]]:
    """The scorecard by main result. Of a large one, the answer's variant and the firmest rest."""

    def variant(row: ScoreRow) -> CellColumns:
        return variant_columns(row.cell, results.context)

    def result(row: ScoreRow) -> tuple[CellColumns, str]:
        return results.baseline_of(row.cell), row.metric

    named = CellColumns.of(decide(results).variant or {})
    firmest = sorted(results.scorecard, key=lambda row: -firmness(row))
    # A variant that gains is a candidate, and what a candidate loses is what must not be missed.
    by_gain = sorted(firmest, key=lambda row: (variant(row) != named, row.verdict != "better"))
    variants = list(dict.fromkeys(map(variant, by_gain)))
    by_loss = sorted(firmest, key=lambda row: variant(row) != named or row.verdict != "worse")
    topics = list(dict.fromkeys(map(result, [*by_gain[:1], *by_loss])))
    kept = {*variants[:MOST_VARIANTS], *topics[:MOST_PANELS]}
    rows = [row for row in results.scorecard if variant(row) in kept and result(row) in kept]
    order = {(g.baseline.at(g.step), g.metric): place for place, g in enumerate(results.main)}
    rows.sort(key=lambda row: (order.get(result(row), len(order)), cell_key(row.cell)))
    return list(grouped(rows, result).values())
