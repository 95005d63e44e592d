"""What moved with a result: counters, waits, relations, plans and functions, as a chain to check.

A study varies the variant and nothing in the chain, so a link goes with a result and is never
said to cause it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

from pagesweep.analysis.intervals import ALPHA, critical, variance
from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import describe
from pagesweep.core.steps import SUM_STEPS, is_query, sum_of
from pagesweep.report.deciding import effects, functions, relations
from pagesweep.report.deciding.links import Link
from pagesweep.report.deciding.paired import paired
from pagesweep.report.deciding.plans import other_plan, plans_by_cell, same_plan
from pagesweep.report.deciding.statements import statements_by_cell
from pagesweep.report.deciding.waits import is_sampled, waits_by_cell
from pagesweep.report.deciding.wal_records import wal_parts
from pagesweep.report.readings import Grid, Reading, distance, firmness
from pagesweep.report.results import Results

MOST_LINKS, MOST_FUNCTIONS = 4, 3
LEAST_SHIFT = 0.05  # of the active backends' time

# The costs of a transaction, in the order in which one leads to the next. Of the counters that
# share a place in the chain, the first that moved is told.
_CHAIN = (
    ("hot_update_ratio",),
    ("failed_ratio",),
    ("buffer_misses_per_tx",),
    ("device_read_bytes_per_tx",),
    ("wal_bytes_per_tx", "pg_wal_write_bytes_per_tx", "pg_data_write_bytes_per_tx"),
    ("device_write_bytes_per_tx",),
    ("wal_syncs_per_tx", "wal_writes_per_tx"),
)
_CPU = "server_cpu_us_per_tx"
_OF_A_STEP = (("device_read_bytes",), ("wal_bytes",), ("device_write_bytes",))
_OF_THE_RECORDS = (("", "wal_bytes_per_tx"), ("copy", "wal_bytes"))
# Under one event in a hundred transactions explains nothing, whatever its ratio.
_RARE = 0.01


@dataclass(frozen=True)
class Explanation:
    """`moved` went the way that would explain the result, in the order of the chain."""

    moved: tuple[Link, ...]
    steady: tuple[str, ...]  # counters shown to be within the margin
    measured: bool  # whether there was anything to look at
    of_writes: bool = False  # bytes written follow from a block size without any link between
    replanned: int = 0  # queries or statements whose plans were not the baseline's throughout
    even_profile: bool = False  # there are profiles, and no function stands out in them
    is_told: bool = False  # all of it, with a main result


def explain(results: Results, grid: Grid, cell: CellColumns) -> Explanation:
    """Of one cell's difference from its baseline. A lesser result repeats no main one's links."""
    cell = cell.at("")
    why = _explain(results, grid, cell)
    if grid in results.scored or describe(grid.metric).family == "size":
        return why
    told = [
        _explain(results, main, cell)
        for main in results.grids_of[grid.baseline]
        if main in results.scored
        and (outcome := results.scored[main].outcomes.get(cell))
        and outcome.verdict in ("better", "worse")
    ]
    links = {link[1:4] for one in told for link in one.moved}
    steady = {name for one in told for name in one.steady}
    moved = tuple(link for link in why.moved if link[1:4] not in links)
    if why.moved and not moved:
        return Explanation((), (), measured=True, is_told=True)
    return replace(why, moved=moved, steady=tuple(one for one in why.steady if one not in steady))


def _explain(results: Results, grid: Grid, cell: CellColumns) -> Explanation:
    outcome, metric = grid.outcomes.get(cell), describe(grid.metric, grid.step)
    if outcome is None or outcome.ratio is None or cell == grid.baseline:
        return Explanation((), (), measured=False)
    if metric.family == "size":
        parts = tuple(relations.account_in(results, grid, cell))
        return Explanation(parts, (), measured=bool(parts) or cell in relations.sizes(results))
    gain = (outcome.ratio > 1) == (metric.good == "higher")
    chain = _OF_A_STEP if grid.step else _CHAIN
    counters = {
        name: other
        for place in (*chain, (_CPU,))
        for name in place
        if name != grid.metric
        and (other := results.grid(cell.at(grid.step), name))
        and all(c in other.outcomes and other.outcomes[c].n for c in (cell, grid.baseline))
    }

    def first_moved(place: tuple[str, ...]) -> list[Link]:
        links = (_counter(results, counters[n], cell, gain) for n in place if n in counters)
        return [link for link in links if link][:1]

    moved = [*relations.toasted(results, cell), *_steps(results, grid, cell)]
    if (itself := _counter(results, grid, cell, gain)) and itself.wal_parts:
        moved.append(itself._replace(kind="records"))
    moved += [link for place in chain for link in first_moved(place)]
    if metric.family == "speed" and not grid.step:
        moved += [*_waits(results, cell, gain), *first_moved((_CPU,))]
    steady = tuple(
        name
        for name in ("wal_bytes_per_tx", "wal_syncs_per_tx", _CPU)
        if name in counters and _steady(results, counters[name], cell)
    )
    kept = sorted(moved, key=lambda link: -link.weight)[:MOST_LINKS]
    is_time = metric.family in ("speed", "cpu")
    profile = functions.changes(results, cell.at(grid.step)) if is_time else []
    named = [
        Link("function", one.symbol, one.before, one.after)
        for one in profile
        if one.is_clear and (one.difference < 0) == gain
    ]
    measured = bool(counters or moved or profile or cell in waits_by_cell(results))
    replanned = _replanned(results, grid, cell) if is_time else 0
    return Explanation(
        (*(link for link in moved if link in kept), *named[:MOST_FUNCTIONS]),
        steady,
        measured or bool(replanned) or grid.step in SUM_STEPS,
        metric.family in effects.WRITES,
        replanned,
        even_profile=bool(profile) and not named and bool(profile[0].interval),
    )


def _replanned(results: Results, grid: Grid, cell: CellColumns) -> int:
    if not grid.step:
        return sum(row.other_plan for row in statements_by_cell(results).get(cell, {}).values())
    steps = {part.step for part in results.grids_of[grid.baseline]}
    return sum(
        all(side.at(step) in plans_by_cell(results) for side in (cell, grid.baseline))
        and not same_plan(results, cell.at(step))
        for step in steps
        if grid.step in (step, sum_of(step))
    )


def _matters(grid: Grid, outcome: Reading) -> bool:
    largest = max(outcome.mean or 0, grid.outcomes[grid.baseline].mean or 0)
    return largest >= _RARE and not effects.negligible(grid, outcome.mean)


def _steady(results: Results, grid: Grid, cell: CellColumns) -> bool:
    outcome, margin = grid.outcomes[cell], results.context.margin
    low, high = outcome.ratio_low, outcome.ratio_high
    return _matters(grid, outcome) and 1 - margin <= (low or 0) and (high or 2) <= 1 + margin


def _counter(results: Results, grid: Grid, cell: CellColumns, gain: bool) -> Link | None:
    outcome, base = grid.outcomes[cell], grid.outcomes[grid.baseline]
    if not _matters(grid, outcome):
        return None
    # There is no ratio to nothing.
    appeared = not base.max and bool(outcome.min) and outcome.n > 1
    if not appeared and firmness(outcome) <= math.log1p(results.context.margin):
        return None
    metric, rose = describe(grid.metric), (outcome.mean or 0) > (base.mean or 0)
    if (rose == (metric.good == "higher")) != gain:
        return None
    weight = 1.0 if appeared else min(distance(outcome), 3.0)
    is_wal = (grid.step, grid.metric) in _OF_THE_RECORDS
    parts = wal_parts(results, cell, rose=rose) if is_wal else ()
    before, after = _values(results, grid, cell)
    return Link("counter", grid.metric, before, after, weight, grid, wal_parts=parts)


def _values(results: Results, grid: Grid, cell: CellColumns) -> tuple[float, float]:
    """Of the rounds in the ratio, as everywhere in a sentence."""
    base, own = (grid.outcomes[one] for one in (grid.baseline, cell))
    return paired(results, grid, own) or (base.mean or 0, own.mean or 0)


def _waits(results: Results, cell: CellColumns, gain: bool) -> list[Link]:
    """The wait whose share clearly fell most with a gain, or grew most with a loss."""
    sides = (cell, results.baseline_of(cell))
    own, base = (waits_by_cell(results)[c] if is_sampled(results, c) else {} for c in sides)
    rounds = sorted(own.keys() & base.keys())
    if len(rounds) < 2:
        return []
    names = sorted({name for side in (own, base) for n in rounds for name in side[n]} - {"CPU"})
    shares = {
        name: [[side[n].get(name, 0.0) for n in rounds] for side in (base, own)] for name in names
    }
    large = {n: pair for n, pair in shares.items() if max(map(fmean, pair)) >= LEAST_SHIFT}
    found = []
    for name, (before, after) in large.items():
        shifts = [(b - a if gain else a - b) for b, a in zip(before, after, strict=True)]
        error = math.sqrt(variance(shifts) / len(shifts))
        if fmean(shifts) >= max(LEAST_SHIFT, critical(len(shifts) - 1, ALPHA / len(large)) * error):
            found.append(Link("wait", name, fmean(before), fmean(after), 1 + fmean(shifts)))
    return sorted(found, key=lambda link: -link.weight)[:1]


def _steps(results: Results, grid: Grid, cell: CellColumns) -> Iterator[Link]:
    """The few queries, or steps of a load, that make up most of a difference in their sum."""

    def difference(of: Grid) -> float:
        own, base = (of.outcomes[c].mean if c in of.outcomes else 0 for c in (cell, of.baseline))
        return (own or 0) - (base or 0)

    if is_query(grid.step) and other_plan(results, cell.at(grid.step)):
        yield Link("plan")
    if grid.step not in SUM_STEPS or not (whole := difference(grid)):
        return
    beside = results.grids_of[grid.baseline]
    steps = [one for one in beside if (one.metric, sum_of(one.step)) == (grid.metric, grid.step)]
    if len(steps) == 1:  # it would only repeat the sum
        yield from _steps(results, steps[0], cell)
        return
    parts = [
        part
        for part in steps
        if cell in part.outcomes
        and firmness(part.outcomes[cell]) > 0
        and difference(part) / whole >= 0.2
    ]
    for part in sorted(parts, key=lambda part: -difference(part) / whole)[:2]:
        before, after = _values(results, part, cell)
        weight, replanned = 1 + difference(part) / whole, other_plan(results, cell.at(part.step))
        yield Link("step", part.step, before, after, weight, part, replanned)
