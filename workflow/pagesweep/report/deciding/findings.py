"""The findings in sentences, for the page and the text alike. Each rests on verdicts alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import LOAD, QUERIES
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.doubts import Doubts, WarningGroup
from pagesweep.report.deciding.queries import Query, find_queries
from pagesweep.report.deciding.rule import variant_columns
from pagesweep.report.headlines import headlines
from pagesweep.report.query_findings import (
    hindrances,
    plan_changes,
    query_grids,
    scaled_costs,
    single_queries,
)
from pagesweep.report.readings import Grid, overlap
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.phrases import Finding as Finding
from pagesweep.report.wording.phrases import Hit, Speaker, Tone, hits_in, listed
from pagesweep.report.wording.phrases import Statement as Statement

FIRST_FINDINGS = 7
FIRST_WORKLOADS = 4

# What an OLTP and an OLAP cell must share to stand for one installation.
_INSTALLATION = (
    *("build", "storage", "filesystem", "fs_block_kb", "recordsize"),
    *("wal_segment_mb", "settings", "data_block_kb", "wal_block_kb"),
)


@dataclass(frozen=True)
class Findings:
    speaker: Speaker
    main: list[Grid]
    queries: list[Query]
    answer: str
    first: list[Finding]
    more: list[Finding]
    warnings: list[WarningGroup]


def find(results: Results, *, cautious: bool = True) -> Findings:
    speaker = Speaker(results, Doubts(results), cautious)
    main, queries = results.main, find_queries(results)
    topics = list(grouped(results.scored.values(), _topic).values())
    runs = [_overall(speaker, grids) for grids in topics if grids[0].step != LOAD.step]
    ranked = [
        *runs[:FIRST_WORKLOADS],
        *hindrances(speaker),
        *_trade_offs(speaker, topics),
        *single_queries(speaker, queries),
        *runs[FIRST_WORKLOADS:],
        *(_overall(speaker, grids) for grids in topics if grids[0].step == LOAD.step),
        *scaled_costs(speaker, queries),
        *plan_changes(queries),
        *_beside(speaker),
    ]
    # A claim quotes the scorecard, and points at the grid that the page shows.
    shown: dict[Grid | None, Grid] = {scored: grid for grid, scored in results.scored.items()}
    ranked = [
        replace(one, claims=tuple(replace(c, grid=shown.get(c.grid, c.grid)) for c in one.claims))
        for one in ranked
    ]
    first, more = ranked[:FIRST_FINDINGS], ranked[FIRST_FINDINGS:]
    warnings = speaker.doubts.groups()
    return Findings(speaker, main, queries, cautioned(speaker), first, more, warnings)


def cautioned(speaker: Speaker) -> str:
    """The answer's sentence, with the warnings that bear on the results that it rests on."""
    answer, results = decide(speaker.results), speaker.results
    compared = [(s.grid, s.cell) for s in (*answer.gains, *answer.losses) if s.grid and s.cell]
    if not answer.variant:
        compared = [(grid, o.cell) for grid in results.main for o in grid.rivals if o.verdict]
    codes = speaker.doubts.codes(compared) if speaker.cautious else []
    doubts = f"; caution: {listed(list(map(clause, codes)))}" if codes else ""
    return f"{answer.sentence.removesuffix('.')}{doubts}."


def device_grids(results: Results) -> list[Grid]:
    """Device bytes a transaction, where there are more than the background alone would cause."""
    return [
        grid
        for grid in results.grids
        if grid.metric not in COUNTERS
        and (metric := describe(grid.metric)).shown
        and metric.family.startswith("device")
        and (base := grid.outcomes.get(grid.baseline))
        and (base.mean or 0) >= (metric.negligible or 0)
    ]


def _topic(grid: Grid) -> tuple[str, str, str]:
    return grid.baseline.workload, grid.step, grid.metric


def _overall(speaker: Speaker, grids: list[Grid]) -> Finding:
    """One metric of one workload, over all its conditions."""
    gains, losses = hits_in(grids, "better"), hits_in(grids, "worse")
    claims = [_extreme(speaker, "gain", gains, grids) if gains else _no_gain(speaker, grids)]
    if losses:
        claims.append(_extreme(speaker, "loss", losses, grids))
    verdicts = {outcome.verdict for grid in grids for outcome in grid.rivals} - {""}
    settled: Tone = "same" if verdicts == {"equivalent"} else "open"
    tone: Tone = "gain" if gains else "loss" if losses else settled
    metric = describe(grids[0].metric, grids[0].step).label
    return Finding(tone, f"{speaker.subject(grids[0])}, {metric}", tuple(claims))


def _extreme(speaker: Speaker, kind: str, hits: list[Hit], grids: list[Grid]) -> Statement:
    grid, outcome = hits[0]
    text = f"{speaker.variant(outcome.cell)}, {phrases.effect(grid, outcome)}"
    text = f"{'Largest ' + kind if len(hits) > 1 else kind.capitalize()}: {text}"
    peers = sum(other is grid and overlap(outcome, peer) for other, peer in hits[1:])
    if peers and kind == "gain":
        text += f", not told apart from {labels.count(peers, 'other variant')}"
    with_hits = len({other for other, _ in hits})
    chance = phrases.by_chance(outcome, with_hits, len(grids))
    text = speaker.sentence(text, [(grid, outcome.cell)], chance)
    if len(grids) > 1:
        text += f" {with_hits:,} of {len(grids):,} grids show{'s' * (with_hits == 1)} a {kind}."
    why = explain(speaker.results, grid, outcome.cell)
    telling = why.is_worth_telling(main=grid in speaker.results.scored.values())
    return Statement(text, grid, outcome.cell, why=why.text if telling else "")


def _no_gain(speaker: Speaker, grids: list[Grid]) -> Statement:
    judged = [(grid, outcome) for grid in grids for outcome in grid.rivals if outcome.verdict]
    if not judged:
        return Statement(f"No verdict, as {_why_unjudged(grids)}.", grids[0])
    counts = Counter(outcome.verdict for _, outcome in judged)
    margin = phrases.margin(speaker.results)
    if counts["equivalent"] == len(judged):
        text = f"Every variant measured is equivalent to the baseline, within {margin}"
    else:
        words = {"worse": "worse", "equivalent": f"within {margin}", "inconclusive": "inconclusive"}
        tally = ", ".join(f"{counts[v]:,} {word}" for v, word in words.items() if counts[v])
        text = f"No variant is shown to be better ({tally})"
    text = speaker.sentence(text, ((grid, outcome.cell) for grid, outcome in judged))
    undecided = [grid for grid in grids if grid.judged("inconclusive")]
    shown = max(undecided, key=lambda grid: grid.precision.detectable or 0, default=grids[0])
    if undecided and shown.precision.noise:
        precision = phrases.precision(shown, speaker.results)
        text += f" In the noisiest grid, n{precision[1:]}" if grids[1:] else f" {precision}"
    elif undecided and all(outcome.pairs == 1 for _, outcome in judged):
        text += " A single round gives no interval."
    return Statement(text, shown)


def _why_unjudged(grids: list[Grid]) -> str:
    if not describe(grids[0].metric, grids[0].step).good:
        return "it is not known which way this metric is good"
    bases = (grid.outcomes.get(grid.baseline) for grid in grids)
    if not any(base and (base.n or base.timeouts) for base in bases):
        return "the baseline has no value"
    return "no other variant has a value"


def _trade_offs(speaker: Speaker, topics: list[list[Grid]]) -> Iterator[Finding]:
    """What each variant that wins a transactional workload does to the queries."""
    results = speaker.results
    winners = [hits[0][1].cell for g in topics if not g[0].step and (hits := hits_in(g, "better"))]
    sums = [grid for grids in topics for grid in grids if grid.step == QUERIES.step]
    for cells in grouped(winners, lambda cell: variant_columns(cell, results.context)).values():
        totals = [hit for hit in _same_installation(sums, cells[0]) if hit[1].verdict]
        if not totals:
            continue
        order = ("worse", "inconclusive", "equivalent", "better")
        grid, total = min(totals, key=lambda hit: (order.index(hit[1].verdict), -hit[1].effect))
        names = listed(list(dict.fromkeys(cell.workload for cell in cells)))
        text = (
            f"For {results.variant_words(total.cell)}, which leads {names}, the time of "
            f"{speaker.place(grid)} is {total.verdict}: {phrases.effect(grid, total)}"
        )
        claims = [Statement(speaker.sentence(text, [(grid, total.cell)]), grid, total.cell)]
        singles = _same_installation(query_grids(results), cells[0])
        if slower := [hit for hit in singles if hit[1].verdict == "worse"]:
            grid, worst = max(slower, key=lambda hit: hit[1].effect)
            text = f"Its worst query is in {speaker.place(grid)}: {phrases.effect(grid, worst)}"
            chance = phrases.by_chance(worst, len(slower), len(singles))
            text = speaker.sentence(text, [(grid, worst.cell)], chance)
            claims.append(Statement(text, grid, worst.cell))
        tone: Tone = "loss" if slower or total.verdict == "worse" else "fact"
        yield Finding(tone, "OLTP against OLAP", tuple(claims))


def _same_installation(grids: list[Grid], cell: CellColumns) -> list[Hit]:
    return [
        (grid, outcome)
        for grid in grids
        for outcome in grid.rivals
        if all(getattr(outcome.cell, name) == getattr(cell, name) for name in _INSTALLATION)
    ]


def _beside(speaker: Speaker) -> Iterator[Finding]:
    """The firm effects that are no main results, and device traffic wherever it differs."""
    results = speaker.results
    rows = (one.row for one in headlines(results) if not one.is_main)
    wanted = [(row.cell.workload, row.cell.step, row.metric) for row in rows]
    wanted += map(_topic, device_grids(results))
    topics = grouped((grid for grid in results.grids if grid not in results.scored), _topic)
    for grids in filter(None, map(topics.get, dict.fromkeys(wanted))):
        if hits_in(grids, "better") or hits_in(grids, "worse"):
            yield _overall(speaker, grids)
