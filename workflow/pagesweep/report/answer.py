"""The main results of a study, and the one sentence that they add up to."""

from collections import Counter
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import LOAD
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.report import labels, phrases
from pagesweep.report.phrases import Speaker
from pagesweep.report.results import Grid, Reading, Results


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


@dataclass(frozen=True)
class _Standing:
    """One variant in all the main results."""

    outcomes: list[tuple[Grid, Reading]]

    def judged(self, verdict: str) -> list[tuple[Grid, Reading]]:
        return [(grid, outcome) for grid, outcome in self.outcomes if outcome.verdict == verdict]

    @property
    def losses(self) -> list[tuple[Grid, Reading]]:
        return self.judged("worse") + [p for p in self.outcomes if p[1].status == "unsupported"]

    @property
    def strength(self) -> tuple[int, int, float]:
        """A database is loaded once, so a faster load counts for less than any other win."""
        wins = self.judged("better")
        return (
            sum(grid.step != LOAD.step for grid, _ in wins),
            len(wins),
            sum(outcome.effect for _, outcome in wins),
        )


def answer(speaker: Speaker, main: list[Grid]) -> str:
    results = speaker.results
    rivals = [(grid, outcome) for grid in main for outcome in grid.rivals]
    judged = [(grid, outcome) for grid, outcome in rivals if outcome.verdict]
    if not judged:
        return "There is no verdict: no variant has a result that can be judged against a baseline."
    better = "faster" if all(describe(grid.metric).is_speed for grid in main) else "better"
    by_variant = grouped(rivals, lambda pair: variant_of(results, pair[1].cell))
    winners = [s for s in map(_Standing, by_variant.values()) if s.judged("better")]
    if not winners:
        return _no_winner(speaker, judged, better)
    if not all(standing.losses for standing in winners):
        return _candidate(speaker, winners, len(main), better)
    return _trade(speaker, max(winners, key=lambda s: s.strength), better)


def _where(speaker: Speaker, grid: Grid, outcome: Reading) -> str:
    return f"{speaker.place(grid)} by {phrases.effect(grid, outcome)}"


def _trade(speaker: Speaker, standing: _Standing, better: str) -> str:
    def largest(pairs: list[tuple[Grid, Reading]]) -> tuple[Grid, Reading]:
        return max(pairs, key=lambda pair: (pair[0].step != LOAD.step, pair[1].effect))

    (won, gain), (lost, loss) = largest(standing.judged("better")), largest(standing.losses)
    refused = loss.status == "unsupported"
    price = (
        f"cannot run {speaker.place(lost)}"
        if refused
        else f"loses in {_where(speaker, lost, loss)}"
    )
    return "It depends on the workload: each variant with a gain shown also has a loss. " + (
        speaker.sentence(
            f"{speaker.results.variant_words(gain.cell)} is {better} in "
            f"{_where(speaker, won, gain)} and {price}",
            [(won, gain.cell), (lost, loss.cell)],
        )
    )


def _no_winner(speaker: Speaker, judged: list[tuple[Grid, Reading]], better: str) -> str:
    results = speaker.results
    baseline = results.variant_words(judged[0][0].baseline)
    undecided = sum(outcome.verdict == "inconclusive" for _, outcome in judged)
    if undecided == len(judged) and all(outcome.pairs < 2 for _, outcome in judged):
        return "There is no verdict yet: an interval takes two rounds of a cell and its baseline."
    if undecided:
        some = f"{undecided:,} of {len(judged):,} comparisons" if judged[1:] else "the comparison"
        text = (
            f"No main result supports leaving {baseline}: no variant is shown to be {better}, "
            f"though {some} {'is' if undecided == 1 else 'are'} inconclusive and may hide a gain"
        )
    else:
        unfinished = results.context.origin == "preview"
        text = (
            f"{'So far, stay' if unfinished else 'Stay'} with {baseline}: in every main result, "
            f"each variant measured is within {phrases.margin(results)} of it or worse"
        )
    text = speaker.sentence(text, ((grid, outcome.cell) for grid, outcome in judged))
    if savings := [(g, o.cell) for g in device_grids(results) for o in g.judged("better")]:
        text += " " + speaker.sentence("Some variants do move fewer bytes at the device", savings)
    return text


def _candidate(speaker: Speaker, winners: list[_Standing], grids: int, better: str) -> str:
    results = speaker.results
    clean = [standing for standing in winners if not standing.losses]
    standing = max(clean, key=lambda standing: standing.strength)
    wins = standing.judged("better")
    best = max((outcome for _, outcome in wins), key=lambda outcome: outcome.effect)
    counts = Counter(outcome.verdict for _, outcome in standing.outcomes if outcome.verdict)
    counts["not compared"] = grids - counts.total()
    where = f"{len(wins):,} of {grids:,} main results"
    if len(wins) <= 2:
        where = phrases.listed([_where(speaker, *win) for win in wins])
    parts = [f"{better} than the baseline in {where}"]
    parts += [
        f"{verdict} in {labels.count(counts[verdict], 'other result')}"
        for verdict in ("equivalent", "inconclusive", "not compared")
        if counts[verdict]
    ]
    slower = {
        (grid.baseline.workload, grid.step)
        for grid in query_grids(results)
        for outcome in grid.judged("worse")
        if variant_of(results, outcome.cell) == variant_of(results, best.cell)
    }
    if slower:
        parts.append(f"slower on {len(slower):,} single quer{'y' if len(slower) == 1 else 'ies'}")
    lead = f"{results.variant_words(best.cell)} is "
    if len(winners) > 1:
        among = f"leads the {len(clean)} variants" if clean[1:] else "is the one variant"
        lead = f"{results.variant_words(best.cell)} {among} with a gain and no loss shown in the "
        lead += "main results: it is "
    return speaker.sentence(
        lead + phrases.listed(parts),
        ((grid, outcome.cell) for grid, outcome in wins),
        phrases.by_chance(best, len(wins), grids),
    )
