"""The answer in words: the ruling, the numbers that it rests on, and what is still open."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.report.deciding import effects, outlook
from pagesweep.report.deciding.rule import (
    AnswerKind,
    Contender,
    Ruling,
    no_worse,
    rule,
    variant_columns,
    weightiest,
)
from pagesweep.report.deciding.side_losses import side_losses
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.phrases import Statement, listed
from pagesweep.tables.rows import ScoreRow

MOST_TOLD = 2
_GAINS, _LOSSES = ("gain", "gains"), ("loss", "losses")
MAY_BE_LAYOUT = "So small a gain may be due to the binary's code layout."


@dataclass(frozen=True)
class Answer:
    """`gains` and `losses` are those of the variant named; if none is, of every variant."""

    kind: AnswerKind
    variant: dict[str, str] | None  # the columns that the baseline fixes
    sentence: str
    gains: tuple[Statement, ...]
    losses: tuple[Statement, ...]
    open: tuple[Statement, ...]  # one for each comparison that is not decided
    outlook: str  # how much is open, why, and what would settle it; empty if nothing is

    def as_json(self) -> dict[str, Any]:
        lists = {"gains": self.gains, "losses": self.losses, "open": self.open}
        return {
            "answer": self.kind,
            "variant": self.variant,
            "sentence": self.sentence,
            **{name: [statement.text for statement in each] for name, each in lists.items()},
            "outlook": self.outlook,
        }


@lru_cache(maxsize=1)  # findings, notes and mail each ask
def decide(results: Results) -> Answer:
    # A workload that ran on the baseline alone has no row, and is open for every variant.
    alone = [ScoreRow(grid.baseline.at(grid.step), grid.metric) for grid in results.main]
    ruling = rule([*results.scorecard, *alone], side_losses(results), results.context)
    named = ruling.named
    shown = [named] if named else ruling.contenders
    undecided = [
        row for one in ruling.contenders for row in dict.fromkeys([*one.may_lose, *one.may_gain])
    ]

    def stated(row: ScoreRow, text: str) -> Statement:
        cell = row.cell.at("")
        text = f"{results.variant_words(cell)}: {text}."
        return Statement(text, results.grid(row.cell, row.metric), cell)

    return Answer(
        ruling.kind,
        {c: getattr(named.variant, c) for c in results.context.baseline} if named else None,
        _WORDS[ruling.kind](results, ruling),
        tuple(stated(row, effects.told(results, row)) for one in shown for row in one.gains),
        tuple(stated(row, effects.told(results, row)) for one in shown for row in one.losses),
        tuple(stated(row, _open(results, row)) for row in undecided),
        _outlook(results, ruling, undecided),
    )


def _name(results: Results, variant: CellColumns) -> str:
    shown = {"data_block_kb", "wal_block_kb", *results.varying_anywhere}
    return labels.baseline({c: getattr(variant, c) for c in results.context.baseline if c in shown})


def _baseline(results: Results) -> str:
    return _name(results, CellColumns.of(results.context.baseline))


def _told(results: Results, rows: list[ScoreRow], noun: tuple[str, str]) -> str:
    # A sum that holds a timeout says less than the query that ran into it.
    stopped = {row.cell.at("") for row in rows if row.timeouts and row.cell.step != "queries"}
    rows = [r for r in rows if r.cell.step != "queries" or r.cell.at("") not in stopped]
    clauses = list(dict.fromkeys(effects.told(results, row) for row in rows))
    if rest := len(clauses[MOST_TOLD:]):
        return f"{', '.join(clauses[:MOST_TOLD])}, with {rest:,} other {noun[rest > 1]}"
    return " and ".join(clauses)


def _merit(rows: Iterable[ScoreRow]) -> str:
    """Only a speed is faster."""

    def word(row: ScoreRow) -> str:
        metric = describe(row.metric, row.cell.step)
        if metric.family in effects.WRITES:
            return "writes less"
        if metric.family == "size":
            return "is smaller"
        return "is faster" if metric.is_speed else "is better"

    return listed(sorted(set(map(word, rows)))).replace(" and is ", " and ")


def _switch(results: Results, ruling: Ruling) -> str:
    assert ruling.named
    best = ruling.named
    text = (
        f"{_name(results, best.variant)} {_merit(best.gains)} than {_baseline(results)}: "
        f"{_told(results, best.gains, _GAINS)}."
    )
    if rest := best.results - len(best.gains):
        others = f"the other {rest:,} main results" if rest > 1 else "the other main result"
        text += f" In {others} it is no worse, within {phrases.margin(results)}."
    peers = [one for one in ruling.unbeaten if one is not best and not one.may_lose]
    if peers:
        names = listed([_name(results, one.variant) for one in peers], MOST_TOLD)
        text += f" {names} also gain{'s' * (len(peers) == 1)} with no loss."
    return text + _storages(results, best.gains) + _layout(results, best.gains)


def _storages(results: Results, gains: list[ScoreRow]) -> str:
    """A storage's own settings are part of what it gains."""
    compared = [(grid, r.cell) for r in gains if (grid := results.grid(r.cell, r.metric))]
    settings = phrases.storage_settings(results, compared)
    return f" Here {settings}." if settings else ""


def _layout(results: Results, gains: list[ScoreRow]) -> str:
    if not all(effects.may_be_layout(results, row) for row in gains):
        return ""
    return f" {MAY_BE_LAYOUT}"


def _trade(results: Results, ruling: Ruling) -> str:
    assert ruling.named
    best = ruling.named
    text = (
        f"{_name(results, best.variant)} is a trade against {_baseline(results)}: "
        f"{_told(results, best.gains, _GAINS)}, but {_told(results, best.losses, _LOSSES)}."
    )
    text += _storages(results, best.gains) + _layout(results, best.gains)
    if ruling.unbeaten:
        other = ruling.unbeaten[0]
        text += (
            f" {_name(results, other.variant)} gains with no loss so far, but is open in "
            f"{labels.count(len(other.may_lose), 'main result')}."
        )
    return text


def _stay(results: Results, ruling: Ruling) -> str:
    stay = "So far, stay" if results.context.origin == "preview" else "Stay"
    text = (
        f"{stay} with {_baseline(results)}: no variant gains more than {phrases.margin(results)} "
        "in any main result."
    )
    saving, free = _saving(results, ruling)
    if free:
        return f"{saving} For speed alone, {text[0].lower()}{text[1:]}"
    return " ".join(filter(None, (text, saving, _worst(results, ruling, saving))))


def _undecided(results: Results, ruling: Ruling) -> str:
    if ruling.unbeaten:
        return _promising(results, ruling.unbeaten[0])
    hidden = [row for one in ruling.contenders for row in one.may_gain]
    if not hidden:
        return "There is no verdict: no variant has a result that can be judged against a baseline."
    reasons = Counter(outlook.why_open(results, row) for row in hidden)
    total = sum(one.results for one in ruling.contenders)
    if reasons[outlook.TOO_FEW] == total:
        return f"There is no verdict yet: {outlook.TOO_FEW}."
    if len(hidden) == total and not reasons[outlook.WIDE]:
        text = f"There is no verdict: {_reasons(reasons)}."
    else:
        speeds = all(describe(row.metric).is_speed for row in results.scorecard)
        some = f"{len(hidden):,} of {total:,} comparisons" if total > 1 else "the comparison"
        state = "inconclusive" if reasons[outlook.WIDE] == len(hidden) else "open"
        text = (
            f"Undecided: no variant is shown to be {'faster' if speeds else 'better'} than "
            f"{_baseline(results)}, but {some} {'is' if len(hidden) == 1 else 'are'} {state} and "
            "may hide a gain."
        )
    saving, _ = _saving(results, ruling)
    parts = (text, saving, _worst(results, ruling, saving), _query_gain(results, hidden))
    return " ".join(filter(None, parts))


def _promising(results: Results, best: Contender) -> str:
    first, *rest = best.may_lose
    more = f"; so {'are' if rest[1:] else 'is'} {labels.count(len(rest), 'more result')}"
    return (
        f"Undecided: {_name(results, best.variant)} {_merit(best.gains)} than "
        f"{_baseline(results)}, as {_told(results, best.gains, _GAINS)}, but it may lose "
        f"elsewhere: {_open(results, first)}{more if rest else ''}."
    ) + _layout(results, best.gains)


def _open(results: Results, row: ScoreRow) -> str:
    subject, reason = effects.subject(results, row), outlook.why_open(results, row)
    if reason == outlook.WIDE:
        return f"{subject} is open ({phrases.interval(results.reading(row))})"
    return f"{subject} is open, as {reason}"


def _reasons(reasons: Counter[str]) -> str:
    ranked = sorted(+reasons, key=lambda reason: (-reasons[reason], reason))
    if len(ranked) == 1:
        return ranked[0]
    return "; ".join(f"for {reasons[reason]:,}, {reason}" for reason in ranked[:3])


def _saving(results: Results, ruling: Ruling) -> tuple[str, bool]:
    """A sentence on the largest gain in size or bytes written, and whether it costs no speed."""
    by_variant = {one.variant: one for one in ruling.contenders}
    found = []
    for row in effects.savings(effects.firm_effects(results)):
        if one := by_variant.get(variant_columns(row.cell, results.context)):
            found.append((row, one))
    if not found:
        return "", False
    row, one = min(found, key=lambda pair: (bool(pair[1].losses), bool(pair[1].may_lose)))
    lead = f"{_name(results, one.variant)} {_merit([row])}"
    numbers = ", from ".join(
        filter(None, (effects.told(results, row), effects.means(results, row)))
    )
    if one.losses:
        return f"{lead}: {numbers}; but {_told(results, one.losses, _LOSSES)}.", False
    speeds = [r for r in results.scorecard if describe(r.metric).is_speed]
    if one.may_lose or not any(no_worse(r, results.context.margin) for r in speeds):
        return f"{lead}: {numbers}.", False
    return f"{lead}, with no loss in speed: {numbers}.", True


def _worst(results: Results, ruling: Ruling, said: str) -> str:
    owners = {row: one for one in ruling.contenders for row in one.losses}
    told = [row for row in weightiest(owners) if row.cell.step != "queries" or not row.timeouts]
    if not owners:
        return ""
    row = (told or weightiest(owners))[0]
    if (clause := effects.told(results, row)) in said:
        return ""
    name = _name(results, owners[row].variant)
    return f"The largest loss is with {name}: {clause}." if told[1:] else f"With {name}, {clause}."


def _query_gain(results: Results, hidden: list[ScoreRow]) -> str:
    """Where a timeout leaves the sum unknown, the queries that finished still tell something."""
    blind = {row.cell.at("") for row in hidden if row.cell.step == "queries" and row.ratio is None}
    gains = weightiest(
        grid.score(outcome)
        for grid in results.grids
        if grid.times_a_query
        for outcome in grid.judged("better")
        if outcome.cell in blind and outcome.ratio is not None
    )
    if not gains:
        return ""
    return (
        f"Of the queries that finished, {step_label(gains[0].cell.step)} gains most: its time is "
        f"{effects.amount(results, gains[0])} with {results.variant_words(gains[0].cell.at(''))}."
    )


def _outlook(results: Results, ruling: Ruling, undecided: list[ScoreRow]) -> str:
    if not undecided:
        return ""
    total = sum(one.results for one in ruling.contenders)
    reasons = _reasons(Counter(outlook.why_open(results, row) for row in undecided))
    some = f"{len(undecided):,} of {total:,} main comparisons" if total > 1 else "the main result"
    text = f"Still open: {some} ({reasons})."
    if cost := outlook.cost(results, undecided):
        fixed = results.context.origin == "live" and not results.context.sequential
        advice = " Use `rounds: auto`: raising a fixed number is looking twice."
        text += f" {cost}{advice * fixed}"
    return text


_WORDS = {"switch": _switch, "trade": _trade, "stay": _stay, "undecided": _undecided}
