"""The main results of a study, and the one sentence that they add up to."""

from collections import Counter
from dataclasses import dataclass

from pagesweep.analysis.model import Cell, grouped, is_query
from pagesweep.metrics import describe
from pagesweep.report import labels, phrases
from pagesweep.report.phrases import Speaker
from pagesweep.report.results import Grid, Outcome, Results

_SPEEDS = ("tps", "seconds", "latency_mean_ms")


def main_grids(results: Results) -> list[Grid]:
    """What each workload is run for, under each of its conditions."""
    main = []
    for baseline, grids in grouped(results.grids, lambda grid: grid.baseline).items():
        have = {(grid.step, grid.metric): grid for grid in grids}
        # At a fixed rate every variant has the same throughput, and latency is the result.
        paced = _paced(results, baseline) and ("", "latency_mean_ms") in have
        wanted = [
            ("", "latency_mean_ms" if paced else "tps"),
            ("", "seconds"),
            ("queries", "seconds"),
            ("load" if ("load", "seconds") in have else "copy", "seconds"),
        ]
        judged = [grid for grid in grids if describe(grid.metric, grid.step).good]
        main += [have[key] for key in wanted if key in have] or (judged or grids)[:1]
    return main


def _paced(results: Results, cell: Cell) -> bool:
    options = dict(pair.partition("=")[::2] for pair in cell.options.split(";"))
    rates = results.facts.get("workload", {}).get(cell.workload, {}).get("rate", [""])
    return options.get("rate", rates[0]).replace(".", "").lstrip("0").isdigit()


def query_grids(results: Results) -> list[Grid]:
    return [grid for grid in results.grids if grid.metric == "seconds" and is_query(grid.step)]


def variant_of(results: Results, cell: Cell) -> tuple[str, ...]:
    return tuple(getattr(cell, column) for column in results.context.baseline)


@dataclass(frozen=True)
class _Standing:
    """One variant in all the main results."""

    outcomes: list[tuple[Grid, Outcome]]

    def judged(self, verdict: str) -> list[tuple[Grid, Outcome]]:
        return [(grid, outcome) for grid, outcome in self.outcomes if outcome.verdict == verdict]

    @property
    def losses(self) -> list[tuple[Grid, Outcome]]:
        return self.judged("worse") + [p for p in self.outcomes if p[1].status == "unsupported"]

    @property
    def strength(self) -> tuple[int, float]:
        wins = self.judged("better")
        return len(wins), sum(outcome.effect for _, outcome in wins)


def answer(speaker: Speaker, main: list[Grid]) -> str:
    results = speaker.results
    rivals = [(grid, outcome) for grid in main for outcome in grid.rivals]
    judged = [(grid, outcome) for grid, outcome in rivals if outcome.verdict]
    if not judged:
        return "There is no verdict: no variant has a result that can be judged against a baseline."
    better = "faster" if all(grid.metric in _SPEEDS for grid in main) else "better"
    by_variant = grouped(rivals, lambda pair: variant_of(results, pair[1].cell))
    winners = [s for s in map(_Standing, by_variant.values()) if s.judged("better")]
    if not winners:
        return _no_winner(speaker, judged, better)
    if clean := [standing for standing in winners if not standing.losses]:
        return _candidate(speaker, max(clean, key=lambda s: s.strength), len(main), better)
    return _trade(speaker, max(winners, key=lambda s: s.strength), better)


def _trade(speaker: Speaker, standing: _Standing, better: str) -> str:
    def largest(pairs: list[tuple[Grid, Outcome]]) -> tuple[Grid, Outcome]:
        return max(pairs, key=lambda pair: pair[1].effect)

    (won, gain), (lost, loss) = largest(standing.judged("better")), largest(standing.losses)
    verb = "cannot run" if loss.status == "unsupported" else "loses in"
    return "It depends on the workload: each variant with a gain shown also has a loss. " + (
        speaker.sentence(
            f"{speaker.results.variant_words(gain.cell)} is {better} in {speaker.place(won)} and "
            f"{verb} {speaker.place(lost)}",
            [(won, gain.cell), (lost, loss.cell)],
        )
    )


def _no_winner(speaker: Speaker, judged: list[tuple[Grid, Outcome]], better: str) -> str:
    baseline = speaker.results.variant_words(judged[0][0].baseline)
    open_ = sum(outcome.verdict == "inconclusive" for _, outcome in judged)
    if open_ == len(judged) and all(outcome.pairs < 2 for _, outcome in judged):
        return "There is no verdict yet: an interval takes two rounds of a cell and its baseline."
    if open_:
        text = (
            f"Nothing here supports leaving {baseline}: no variant is shown to be {better}, though "
            f"{open_:,} of {labels.count(len(judged), 'main comparison')} "
            f"{'is' if open_ == 1 else 'are'} inconclusive and may hide a gain"
        )
    else:
        unfinished = speaker.results.context.origin == "preview"
        text = (
            f"{'So far, stay' if unfinished else 'Stay'} with {baseline}: in every main result, "
            f"each variant measured is within {phrases.margin(speaker.results)} of it or worse"
        )
    return speaker.sentence(text, ((grid, outcome.cell) for grid, outcome in judged))


def _candidate(speaker: Speaker, standing: _Standing, grids: int, better: str) -> str:
    results = speaker.results
    wins = standing.judged("better")
    best = max((outcome for _, outcome in wins), key=lambda outcome: outcome.effect)
    counts = Counter(outcome.verdict for _, outcome in standing.outcomes if outcome.verdict)
    counts["not compared"] = grids - counts.total()
    where = f"{len(wins):,} of {grids:,} main results" if grids > 1 else "the main result"
    parts = [f"{better} than the baseline in {where}"]
    others = ("equivalent", "inconclusive", "not compared")
    parts += [f"{verdict} in {counts[verdict]:,}" for verdict in others if counts[verdict]]
    slower = {
        (grid.baseline.workload, grid.step)
        for grid in query_grids(results)
        for outcome in grid.judged("worse")
        if variant_of(results, outcome.cell) == variant_of(results, best.cell)
    }
    if slower:
        parts.append(f"slower on {len(slower):,} single quer{'y' if len(slower) == 1 else 'ies'}")
    return speaker.sentence(
        f"The strongest candidate is {results.variant_words(best.cell)}: {phrases.listed(parts)}",
        ((grid, outcome.cell) for grid, outcome in wins),
        phrases.by_chance(best, len(wins), grids),
    )
