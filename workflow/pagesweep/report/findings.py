"""The findings in sentences, for the page and the text alike. Each rests on verdicts alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import LOAD, QUERIES
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_number
from pagesweep.report import labels, page_costs, phrases
from pagesweep.report.answer import decide
from pagesweep.report.doubts import Doubts, WarningGroup
from pagesweep.report.phrases import Speaker, listed
from pagesweep.report.phrases import Statement as Statement
from pagesweep.report.queries import Query, find_queries
from pagesweep.report.results import Grid, Reading, Results

FIRST_FINDINGS = 7
FIRST_WORKLOADS = 4
MOST_NAMED = 3
MOST_TIMEOUTS = 2

Tone = Literal["gain", "loss", "same", "open", "fact"]
_Hit = tuple[Grid, Reading]
# What an OLTP and an OLAP cell must share to stand for one installation.
_INSTALLATION = (
    *("build", "storage", "filesystem", "fs_block_kb", "recordsize"),
    *("wal_segment_mb", "settings", "data_block_kb", "wal_block_kb"),
)


@dataclass(frozen=True)
class Finding:
    tone: Tone
    subject: str
    claims: tuple[Statement, ...]

    def __str__(self) -> str:
        return f"{self.subject}. {' '.join(claim.text for claim in self.claims)}"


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
    topics = list(grouped(main, _topic).values())
    runs = [_overall(speaker, grids) for grids in topics if grids[0].step != LOAD.step]
    ranked = [
        *runs[:FIRST_WORKLOADS],
        *_timeouts(speaker),
        *_trade_offs(speaker, topics),
        *_single_queries(speaker),
        *runs[FIRST_WORKLOADS:],
        *(_overall(speaker, grids) for grids in topics if grids[0].step == LOAD.step),
        *_scaled_costs(speaker, queries),
        *_plans(queries),
        *_bytes(speaker),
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
    return f"{answer.sentence} {phrases.caution(codes)}" if codes else answer.sentence


def query_grids(results: Results) -> list[Grid]:
    return [grid for grid in results.grids if grid.times_a_query]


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


def variant_of(results: Results, cell: CellColumns) -> tuple[str, ...]:
    return tuple(getattr(cell, column) for column in results.context.baseline)


def _topic(grid: Grid) -> tuple[str, str, str]:
    return grid.baseline.workload, grid.step, grid.metric


def _hits(grids: list[Grid], verdict: str) -> list[_Hit]:
    hits = ((grid, outcome) for grid in grids for outcome in grid.judged(verdict))
    return sorted(hits, key=lambda hit: -hit[1].effect)


def _overall(speaker: Speaker, grids: list[Grid]) -> Finding:
    """One metric of one workload, over all its conditions."""
    gains, losses = _hits(grids, "better"), _hits(grids, "worse")
    claims = [_extreme(speaker, "gain", gains, grids) if gains else _no_gain(speaker, grids)]
    if losses:
        claims.append(_extreme(speaker, "loss", losses, grids))
    verdicts = {outcome.verdict for grid in grids for outcome in grid.rivals} - {""}
    settled: Tone = "same" if verdicts == {"equivalent"} else "open"
    tone: Tone = "gain" if gains else "loss" if losses else settled
    metric = describe(grids[0].metric, grids[0].step).label
    return Finding(tone, f"{speaker.subject(grids[0])}, {metric}", tuple(claims))


def _extreme(speaker: Speaker, kind: str, hits: list[_Hit], grids: list[Grid]) -> Statement:
    grid, outcome = hits[0]
    text = f"{speaker.variant(outcome.cell)}, {phrases.effect(grid, outcome)}"
    text = f"{'Largest ' + kind if len(hits) > 1 else kind.capitalize()}: {text}"
    peers = sum(other is grid and _overlap(outcome, peer) for other, peer in hits[1:])
    if peers and kind == "gain":
        text += f", not told apart from {labels.count(peers, 'other variant')}"
    with_hits = len({other for other, _ in hits})
    chance = phrases.by_chance(outcome, with_hits, len(grids))
    text = speaker.sentence(text, [(grid, outcome.cell)], chance)
    if len(grids) > 1:
        text += f" {with_hits:,} of {len(grids):,} grids show{'s' * (with_hits == 1)} a {kind}."
    return Statement(text, grid, outcome.cell)


def _overlap(one: Reading, other: Reading) -> bool:
    lows, highs = (one.ratio_low, other.ratio_low), (one.ratio_high, other.ratio_high)
    return max(low or 0 for low in lows) <= min(high or float("inf") for high in highs)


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


def _timeout(speaker: Speaker, hits: list[_Hit]) -> Statement:
    grid, outcome = hits[0]
    base = grid.outcomes.get(grid.baseline)
    if base and base.timeouts:
        outcome = base
    rounds = f"{outcome.timeouts} of {labels.count(outcome.timeouts + outcome.n, 'round')}"
    text = f"{step_label(grid.step)} timed out in {rounds} with {speaker.variant(outcome.cell)}"
    if outcome is base:
        text += ", the baseline itself"
    elif outcome.ratio_low is not None:
        text += f", taking at least {show_number(outcome.ratio_low)} times the baseline's time"
        text += "" if outcome.verdict == "worse" else " (inconclusive)"
    text = speaker.sentence(text, [(grid, outcome.cell)])
    if len(hits) > 1:
        text += f" It timed out in {labels.count(len(hits) - 1, 'other cell')} too."
    return Statement(text, grid, outcome.cell)


def _trade_offs(speaker: Speaker, topics: list[list[Grid]]) -> Iterator[Finding]:
    """What each variant that wins a transactional workload does to the queries."""
    results = speaker.results
    winners = [hits[0][1].cell for g in topics if not g[0].step and (hits := _hits(g, "better"))]
    sums = [grid for grids in topics for grid in grids if grid.step == QUERIES.step]
    for cells in grouped(winners, lambda cell: variant_of(results, cell)).values():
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


def _same_installation(grids: list[Grid], cell: CellColumns) -> list[_Hit]:
    return [
        (grid, outcome)
        for grid in grids
        for outcome in grid.rivals
        if all(getattr(outcome.cell, name) == getattr(cell, name) for name in _INSTALLATION)
    ]


def _single_queries(speaker: Speaker) -> Iterator[Finding]:
    """The worst regressions. Timeouts have a finding of their own."""
    by_workload = grouped(query_grids(speaker.results), lambda grid: grid.baseline.workload)
    for workload, grids in by_workload.items():
        losses = [hit for hit in _hits(grids, "worse") if not hit[1].timeouts]
        worst = [hits[0] for hits in grouped(losses, lambda hit: hit[0].step).values()]
        if not worst:
            continue
        named = worst[:MOST_NAMED]
        parts = [
            f"{step_label(grid.step)} {phrases.effect(grid, outcome)} with "
            + speaker.variant(outcome.cell)
            for grid, outcome in named
        ]
        total = len({grid.step for grid in grids})
        text = f"Slower with some variant: {len(worst)} of {total}. Worst: {'; '.join(parts)}"
        grid, outcome = named[0]
        chance = phrases.by_chance(outcome, len({g for g, _ in losses}), len(grids))
        text = speaker.sentence(text, ((g, o.cell) for g, o in named), chance)
        yield Finding("loss", f"{workload}, single queries", (Statement(text, grid, outcome.cell),))


def _plans(queries: list[Query]) -> Iterator[Finding]:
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


def _scaled_costs(speaker: Speaker, queries: list[Query]) -> Iterator[Finding]:
    all_twins = page_costs.find_twins(queries)
    for twins in grouped(all_twins, lambda pair: pair.stock.conditions).values():
        compared = ((query.grid, cell) for query, cell in page_costs.compared(twins))
        text = speaker.sentence(page_costs.tell(twins, MOST_NAMED), compared)
        cell = twins[0].stock.grid.baseline
        options = ";".join(o for o in cell.options.split(";") if o != "page_costs=stock")
        where = speaker.results.condition_words(cell._replace(options=options))
        subject = ", ".join(filter(None, (cell.workload, where, "page costs")))
        yield Finding("fact", subject, (Statement(text, query=twins[0].stock),))


def _bytes(speaker: Speaker) -> Iterator[Finding]:
    """Device traffic, where it differs: it is the usual cause of a change in throughput."""
    for topic in grouped(device_grids(speaker.results), _topic).values():
        if _hits(topic, "better") or _hits(topic, "worse"):
            yield _overall(speaker, topic)
