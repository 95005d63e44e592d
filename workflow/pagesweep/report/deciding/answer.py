"""The answer: the ruling, what is still open, and what else has to be said beside it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pagesweep.core.main_results import QUERIES
from pagesweep.core.metrics import describe
from pagesweep.report.deciding import effects
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.deciding.rule import (
    Contender,
    Ruling,
    no_worse,
    rule,
    variant_columns,
    weightiest,
)
from pagesweep.report.deciding.side_losses import side_losses, side_risks
from pagesweep.report.results import Results, once
from pagesweep.tables.rows import ScoreRow


class Saving(NamedTuple):
    """A gain in size or in bytes written that is no main result."""

    row: ScoreRow
    contender: Contender
    is_free: bool  # it is shown to cost no speed


@dataclass(frozen=True)
class Answer(Ruling):
    """`gains` and `losses` are those of the variant named; if none is, of every variant."""

    variant: dict[str, str] | None  # the columns that the baseline fixes
    gains: list[ScoreRow]
    losses: list[ScoreRow]
    open: list[ScoreRow]  # each main comparison that is not decided
    risks: list[ScoreRow]  # the side results that keep a gain from being safe
    may_be_layout: bool  # all gains of the leading variant are as small as a binary's own
    # These are told only where no variant leads.
    saving: Saving | None
    query_gain: ScoreRow | None

    @property
    def leader(self) -> Contender | None:
        """The variant that is named, or else the strongest that has a gain and no loss so far."""
        return self.named or next(iter(self.unbeaten), None)

    @property
    def comparisons(self) -> int:
        return len({row for one in self.contenders for row in one.weighed})


@once
def decide(results: Results) -> Answer:
    # A workload that ran on the baseline alone has no row, and is open for every variant.
    alone = [ScoreRow(grid.baseline.at(grid.step), grid.metric) for grid in results.main]
    beside = [*side_losses(results), *side_risks(results)]
    ruling = rule([*results.scorecard, *alone], beside, results.context, results.controls)
    named, contenders = ruling.named, ruling.contenders
    shown = [named] if named else contenders
    leader = named or next(iter(ruling.unbeaten), None)
    return Answer(
        ruling.kind,
        named,
        contenders,
        variant={c: named.variant.value(c) for c in results.context.baseline} if named else None,
        gains=_each_once(one.gains for one in shown),
        losses=_each_once(one.losses for one in shown),
        open=_each_once([*one.may_lose, *one.may_gain] for one in contenders),
        risks=_each_once(one.risks for one in ruling.unbeaten),
        may_be_layout=leader is not None
        and all(effects.may_be_layout(results, row) for row in leader.gains),
        saving=None if leader else _saving(results, contenders),
        query_gain=None if leader else _query_gain(results, contenders),
    )


def doubted(results: Results) -> list[str]:
    """The codes of the warnings that undermine the results on which the answer rests."""
    answer = decide(results)
    if answer.named:
        rows = [*answer.gains, *answer.losses]
        compared = [(g, r.cell.at("")) for r in rows if (g := results.grid(r.cell, r.metric))]
    else:
        compared = [(grid, o.cell) for grid in results.main for o in grid.rivals if o.verdict]
    return doubts(results).codes(compared)


def _each_once(lists: Iterable[list[ScoreRow]]) -> list[ScoreRow]:
    """A result that stands for controls counts for several variants."""
    return list(dict.fromkeys(row for rows in lists for row in rows))


def _saving(results: Results, contenders: list[Contender]) -> Saving | None:
    """The firmest of those that cost least."""
    by_variant = {one.variant: one for one in contenders}
    found = [
        (row, one)
        for row in effects.savings(effects.firm_effects(results))
        if (one := by_variant.get(variant_columns(row.cell, results.context)))
    ]
    if not found:
        return None
    row, one = min(found, key=lambda pair: (bool(pair[1].losses), bool(pair[1].may_lose)))
    speeds = (r for r in results.scorecard if describe(r.metric).is_speed)
    timed = any(no_worse(r, results.context.margin) for r in speeds)
    return Saving(row, one, is_free=timed and one.is_safe)


def _query_gain(results: Results, contenders: list[Contender]) -> ScoreRow | None:
    """Where a timeout leaves the sum unknown, the queries that finished still tell something."""
    sums = (row for one in contenders for row in one.may_gain if row.cell.step == QUERIES.step)
    blind = {row.cell.at("") for row in sums if row.ratio is None}
    gains = weightiest(
        grid.score(outcome)
        for grid in results.grids
        if grid.times_a_query
        for outcome in grid.judged("better")
        if outcome.cell in blind and outcome.ratio is not None
    )
    return gains[0] if gains else None
