"""The parts of sentences that state a result, with all that has to be said beside it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pagesweep.analysis.intervals import ALPHA
from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import NO_VALUE, show_number
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.doubts import Doubts
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

if TYPE_CHECKING:
    from pagesweep.report.deciding.queries import Query

Tone = Literal["gain", "loss", "same", "open", "fact"]
Hit = tuple[Grid, Reading]


@dataclass(frozen=True)
class Statement:
    """A sentence or two, and where their evidence is."""

    text: str
    grid: Grid | None = None
    cell: CellColumns | None = None
    query: "Query | None" = None
    why: str = ""  # what moved with it


@dataclass(frozen=True)
class Finding:
    tone: Tone
    subject: str
    claims: tuple[Statement, ...]

    def __str__(self) -> str:
        texts = (text for claim in self.claims for text in (claim.text, claim.why))
        return f"{self.subject}. {' '.join(filter(None, texts))}"


def hits_in(grids: list[Grid], verdict: str) -> list[Hit]:
    hits = ((grid, outcome) for grid in grids for outcome in grid.judged(verdict))
    return sorted(hits, key=lambda hit: -hit[1].effect)


def listed(items: Sequence[str], most: int = 0) -> str:
    """`a, b and c`, or with a limit `a, b and 7 more`."""
    if most and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def assignments(settings: Mapping[str, list[str]]) -> str:
    return ", ".join(f"{name}={'/'.join(values)}" for name, values in settings.items())


def caution(codes: Iterable[str]) -> str:
    return f"Caution: {listed(list(map(clause, codes)))}."


def share(fraction: float | None) -> str:
    return NO_VALUE if fraction is None else f"{show_number(100 * fraction, 2)}%"


def margin(results: Results) -> str:
    return labels.margin(results.context.margin)


def interval(outcome: Reading) -> str:
    if outcome.ratio_low is None or outcome.ratio_high is None:
        return "no interval"
    if is_very_wide(outcome):
        return "very wide"
    return f"{labels.change(outcome.ratio_low)} to {labels.change(outcome.ratio_high)}"


def is_very_wide(outcome: Reading) -> bool:
    """From under a tenth to over ten times: its ends would only look like information."""
    low, high = outcome.ratio_low, outcome.ratio_high
    return low is not None and high is not None and low < 0.1 and high > 10


def effect(grid: Grid, outcome: Reading) -> str:
    """`+11.0% (+8.1% to +14.0%)`. A timeout on either side leaves only a bound."""
    if outcome.timeouts:
        rounds = f"timed out in {outcome.timeouts} of {outcome.timeouts + outcome.n} rounds"
        # A sum that is cut short can be the smaller one, which shows no gain.
        if outcome.ratio_low is None or outcome.ratio_low <= 1:
            return f"unknown ({rounds})"
        return f"at least {labels.change(outcome.ratio_low)} ({rounds})"
    base = grid.outcomes.get(grid.baseline)
    if base and base.timeouts:
        bound = outcome.ratio_high
        return f"{f'{labels.change(bound)} or better' if bound else 'unknown'} (baseline timed out)"
    return f"{labels.change(outcome.ratio)} ({interval(outcome)})"


def precision(grid: Grid, results: Results) -> str:
    """How noisy a grid was, what it could detect, and what it would take to resolve the margin."""
    known = grid.precision
    if known.noise is None:
        return "Noise is unknown: it takes two rounds of values above zero, baseline included."
    if known.noise == 0:
        return "These values did not vary between rounds."
    text = (
        f"Noise is {share(known.noise)} a trial; the smallest effect detectable in "
        f"{labels.count(known.rounds, 'round')} is {share(known.detectable)}"
    )
    if known.rounds_needed is not None:
        needed = int(known.rounds_needed)
        verb = "would resolve" if needed > known.rounds else "suffice for"
        text += f", and {needed:,} rounds {verb} the {margin(results)} margin"
    return text + "."


def by_chance(outcome: Reading, hits: int, grids: int) -> str:
    """Intervals hold for one grid, so a lone narrow verdict among many grids may be luck."""
    low, high = outcome.ratio_low, outcome.ratio_high
    if not low or not high or grids * ALPHA < 0.5 or hits > math.ceil(grids * ALPHA):
        return ""
    # An effect that would survive an interval twice as wide is no accident of looking often.
    if outcome.effect > math.log(high / low):
        return ""
    return f"among {grids:,} grids chance alone can give such a verdict"


@dataclass(frozen=True)
class Speaker:
    """Words that depend on the study: names, and what qualifies a comparison."""

    results: Results
    doubts: Doubts
    cautious: bool = True  # False for a text that gives each caution once, in a place of its own

    def subject(self, grid: Grid) -> str:
        """`olap, all queries`. A COPY workload has one step, which needs no name."""
        kinds = self.results.fact(grid.baseline.workload, "kind")
        step = "" if kinds == ["copy"] else step_label(grid.step)
        return ", ".join(filter(None, (grid.baseline.workload, step)))

    def place(self, grid: Grid) -> str:
        """For use inside a sentence: `olap (all queries, scale 10)`."""
        workload = grid.baseline.workload
        step = self.subject(grid).removeprefix(workload).removeprefix(", ")
        detail = ", ".join(filter(None, (step, self.results.condition_words(grid.baseline))))
        return f"{workload} ({detail})" if detail else workload

    def title(self, grid: Grid) -> str:
        parts = (self.subject(grid), self.results.condition_words(grid.baseline))
        return f"{', '.join(filter(None, parts))}: {describe(grid.metric, grid.step).label}"

    def variant(self, cell: CellColumns) -> str:
        """With its grid's conditions, where the workload has several."""
        conditions = self.results.condition_words(cell)
        return self.results.variant_words(cell) + (f" ({conditions})" if conditions else "")

    def sentence(self, text: str, compared: Iterable[tuple[Grid, CellColumns]], *more: str) -> str:
        """End a sentence with whatever limits the comparisons that it rests on."""
        compared = list(compared)
        if storages := self.storage_settings(compared):
            text += f", where {storages}"
        codes = self.doubts.codes(compared) if self.cautious else []
        doubts = [*map(clause, codes), *filter(None, more)]
        return f"{text}; caution: {listed(doubts)}." if doubts else f"{text}."

    def storage_settings(self, compared: list[tuple[Grid, CellColumns]]) -> str:
        return storage_settings(self.results, compared)


def storage_settings(results: Results, compared: list[tuple[Grid, CellColumns]]) -> str:
    names = dict.fromkeys(
        name
        for grid, cell in compared
        if cell.storage != grid.baseline.storage
        for name in (cell.storage, grid.baseline.storage)
    )
    own = results.facts.get("storage_settings", {})
    if not any(name in own for name in names):
        return ""
    return listed([f"storage {n} sets {assignments(own.get(n, {})) or 'nothing'}" for n in names])
