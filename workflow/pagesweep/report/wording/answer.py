"""The answer in words: the ruling, the numbers that it rests on, and what is still open."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pagesweep.analysis.side_results import MUCH_LONGER
from pagesweep.core.columns import CellColumns
from pagesweep.core.main_results import FAILURES
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_time
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.answer import Answer, decide
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.deciding.effects import WRITES
from pagesweep.report.deciding.outlook import Cost, Open, costs, going_on, timed_out, why_open
from pagesweep.report.deciding.rule import Contender, variant_columns, weightiest
from pagesweep.report.results import LEFT_OUT, Results, once
from pagesweep.report.wording import labels, names, phrases
from pagesweep.report.wording.findings import LinkedText
from pagesweep.report.wording.labels import joined, listed
from pagesweep.tables.rows import ScoreRow

MOST_TOLD = 2
_GAINS, _LOSSES = ("gain", "gains"), ("loss", "losses")
_OPEN = {
    Open.WIDE: "the interval is too wide",
    Open.TOO_FEW: "an interval takes two rounds of a cell and its baseline",
    Open.BASELINE_FAILED: "the baseline's trials failed",
    Open.BASELINE_ABORTED: "every run of the baseline aborted",
    Open.BASELINE_UNSUPPORTED: "the baseline cannot run it",
    Open.NO_BASELINE: "the baseline has no value",
    Open.FAILED: "the variant's trials failed",
    Open.LEFT_OUT: f"the variant was {LEFT_OUT}",
    Open.ABORTED: "every run of the variant aborted",
    Open.NOT_MEASURED: "the variant was not measured",
    Open.UNPAIRED: "no round has both the variant and its baseline",
    Open.NO_DIRECTION: "it is not known which way this metric is good",
    Open.MAY_BE_ZERO: "the baseline's value may be zero",
    Open.OTHER_ROWS: "the variant returned other rows than the baseline",
}


@once
def claims(results: Results) -> list[LinkedText]:
    """The answer in pieces, each with its evidence if it has any."""
    answer = decide(results)
    tell = {"switch": _switch, "trade": _trade, "stay": _stay, "undecided": _undecided}
    lead, *rest = filter(None, tell[answer.kind](results, answer))
    rows = [*answer.gains, *answer.losses, *answer.open]
    evidence = [(results.grid(r.cell, r.metric), r.cell.at("")) for r in rows] or [(None, None)]
    return [LinkedText(lead, *evidence[0]), *map(LinkedText, rest)]


def sentence(results: Results) -> str:
    return " ".join(claim.text for claim in claims(results))


def cautioned(results: Results) -> str:
    """The sentence, with the warnings that bear on the results that it rests on."""
    answer = decide(results)
    if answer.named:
        compared = phrases.compared(results, [*answer.gains, *answer.losses])
    else:
        compared = [(grid, o.cell) for grid in results.main for o in grid.rivals if o.verdict]
    if not (codes := doubts(results).codes(compared)):
        return sentence(results)
    return f"{sentence(results).removesuffix('.')}; caution: {listed(list(map(clause, codes)))}."


def outlook(results: Results) -> str:
    """How much is open, why, and what would settle it. Empty if nothing is."""
    answer = decide(results)
    if not (rows := [*answer.open, *answer.risks]):
        return ""
    total = answer.comparisons
    some = f"{len(answer.open):,} of {total:,} main comparisons" if total > 1 else "the main result"
    risks = f"{labels.count(len(answer.risks), 'result')} that could spoil a gain"
    what = joined(some if answer.open else "", risks if answer.risks else "", between=", and ")
    text = f"Still open: {what} ({_reasons(results, rows)})."
    if not (found := costs(results, rows)):
        return text + _advice(results, rows)
    nearest, whole = found[0], found[-1]
    if _price(nearest) == _price(whole):
        text += f" At this ratio and noise, a decision would take about {_price(whole)}."
    else:
        text += (
            f" At these ratios and noise, deciding the nearest {nearest.comparisons:,} would take "
            f"about {_price(nearest)}, and all {whole.comparisons:,} about {_price(whole)}."
        )
    return text + _advice(results, rows)


def _advice(results: Results, rows: list[ScoreRow]) -> str:
    if not (keys := going_on(results, rows)):
        return ""
    lines = listed([f"`{key}: {value}`" for key, value in keys.items()])
    text = f" To go on, set {lines} in the study file and run it again."
    if "method" in keys:
        return f"{text} That measures every trial anew."
    if results.context.sequential and "max_rounds" in keys:
        return f"{text} The report will note that as looking twice."
    return text


def still_open(results: Results) -> list[str]:
    rows = [*decide(results).open, *decide(results).risks]
    return [_with_variant(results, row, _open(results, row)) for row in rows]


def as_json(results: Results) -> dict[str, Any]:
    answer = decide(results)

    def each(rows: list[ScoreRow]) -> list[str]:
        return [_with_variant(results, row, phrases.told(results, row)) for row in rows]

    return {
        "answer": answer.kind,
        "variant": answer.variant,
        "sentence": sentence(results),
        "gains": each(answer.gains),
        "losses": each(answer.losses),
        "open": still_open(results),
        "outlook": outlook(results),
    }


def _switch(results: Results, answer: Answer) -> list[str]:
    assert answer.named
    best = answer.named
    parts = [f"{_beats(results, best)}: {_told(results, best.gains, _GAINS)}."]
    if rest := len(best.weighed) - len(best.gains):
        which = f"the other {rest:,} main results" if rest > 1 else "the other main result"
        parts.append(f"In {which} it is no worse, within {phrases.margin(results)}.")
    if peers := [one for one in answer.unbeaten if one is not best and one.is_safe]:
        who = listed([names.contender(results, one.variant) for one in peers], MOST_TOLD)
        parts.append(f"{who} also {'gain' if peers[1:] else 'gains'} with no loss.")
    larger = (one for one in answer.unbeaten if not one.is_safe and one.gained > best.gained)
    others = [_may_be_better(results, one) for one in larger][:1]
    return [*parts, _storages(results, best), _layout(answer), *others]


def _trade(results: Results, answer: Answer) -> list[str]:
    assert answer.named
    best = answer.named
    others = [_may_be_better(results, one) for one in answer.unbeaten[:1]]
    return [_traded(results, best), _storages(results, best), _layout(answer), *others]


def _traded(results: Results, one: Contender) -> str:
    return (
        f"{names.contender(results, one.variant)} is a trade against {_baseline(results)}: "
        f"{_told(results, one.gains, _GAINS)}, but {_told(results, one.losses, _LOSSES)}."
    )


def _may_be_better(results: Results, one: Contender) -> str:
    return (
        f"{names.contender(results, one.variant)} has no loss so far, and "
        f"{phrases.told(results, one.gains[0])}, but it is open in "
        f"{labels.count(len(one.may_lose) + len(one.risks), 'result')}."
    )


def _stay(results: Results, answer: Answer) -> list[str]:
    stay = "So far, stay" if results.context.origin == "preview" else "Stay"
    rest = (
        f"with {_baseline(results)}: no variant gains more than {phrases.margin(results)} "
        "in any main result."
    )
    saving = _saving(results, answer)
    if answer.saving and answer.saving.is_free:
        return [saving, "For speed alone,", stay.lower(), rest]
    return [stay, rest, saving, _worst(results, answer, saving)]


def _undecided(results: Results, answer: Answer) -> list[str]:
    if answer.unbeaten:
        trades = [one for one in answer.contenders if one.gains and one.losses]
        others = [_traded(results, one) for one in trades[:1]]
        return [_promising(results, answer.unbeaten[0]), _layout(answer), *others]
    hidden = list(dict.fromkeys(row for one in answer.contenders for row in one.may_gain))
    if not (total := answer.comparisons) and results.scorecard:
        return [
            "There is no verdict: reading writes no WAL, so another WAL block size is only a "
            "control. Add a workload that writes, or another data block size."
        ]
    if not hidden:
        return [
            "There is no verdict: no variant has a result that can be judged against a baseline."
        ]
    reasons = Counter(why_open(results, row) for row in hidden)
    if reasons[Open.TOO_FEW] == total:
        return [f"There is no verdict yet: {_OPEN[Open.TOO_FEW]}."]
    if len(hidden) == total and not reasons[Open.WIDE]:
        text = f"There is no verdict: {_reasons(results, hidden)}."
    else:
        speeds = all(describe(row.metric).is_speed for row in results.scorecard)
        some = f"{len(hidden):,} of {total:,} comparisons" if total > 1 else "the comparison"
        state = "inconclusive" if reasons[Open.WIDE] == len(hidden) else "open"
        text = (
            f"Undecided: no variant is shown to be {'faster' if speeds else 'better'} than "
            f"{_baseline(results)}, but {some} {'are' if hidden[1:] else 'is'} {state} and "
            "may hide a gain."
        )
    saving = _saving(results, answer)
    parts = [text, saving, _worst(results, answer, saving)]
    if row := answer.query_gain:
        parts.append(
            f"Of the queries that finished, {step_label(row.cell.step)} gains most: its time is "
            f"{phrases.amount(results, row)} with {names.variant(results, row.cell)}."
        )
    return parts


def _promising(results: Results, best: Contender) -> str:
    first, *rest = [*best.may_lose, *best.risks]
    more = f"; so {'are' if rest[1:] else 'is'} {labels.count(len(rest), 'more result')}"
    return (
        f"Undecided: {_beats(results, best)}, as {_told(results, best.gains, _GAINS)}, but it may "
        f"lose elsewhere: {_open(results, first)}{more if rest else ''}."
    )


def _baseline(results: Results) -> str:
    return names.contender(results, CellColumns.of(results.context.baseline))


def _with_variant(results: Results, row: ScoreRow, text: str) -> str:
    return f"{names.variant(results, row.cell)}: {text}."


def _beats(results: Results, one: Contender) -> str:
    return f"{names.contender(results, one.variant)} {_merit(one.gains)} than {_baseline(results)}"


def _merit(rows: Iterable[ScoreRow]) -> str:
    """Only a speed is faster."""

    def word(row: ScoreRow) -> str:
        metric = describe(row.metric, row.cell.step)
        if metric.family in WRITES:
            return "writes less"
        if metric.family == "size":
            return "is smaller"
        return "is faster" if metric.is_speed else "is better"

    return listed(sorted(set(map(word, rows)))).replace(" and is ", " and ")


def _told(results: Results, rows: list[ScoreRow], noun: tuple[str, str]) -> str:
    # A sum that holds a timeout says less than the query that ran into it.
    stopped = {row.cell.at("") for row in rows if row.timeouts and row.cell.step != "queries"}
    rows = [r for r in rows if r.cell.step != "queries" or r.cell.at("") not in stopped]
    clauses = list(dict.fromkeys(phrases.told(results, row) for row in rows))
    if rest := len(clauses[MOST_TOLD:]):
        return f"{', '.join(clauses[:MOST_TOLD])}, with {rest:,} other {noun[rest > 1]}"
    return " and ".join(clauses)


def _storages(results: Results, one: Contender) -> str:
    return phrases.storage_settings(results, phrases.compared(results, one.gains))


def _layout(answer: Answer) -> str:
    return "So small a gain may be due to the binary's code layout." if answer.may_be_layout else ""


def _saving(results: Results, answer: Answer) -> str:
    if not answer.saving:
        return ""
    row, one, is_free = answer.saving
    lead = f"{names.contender(results, one.variant)} {_merit([row])}"
    numbers = joined(phrases.told(results, row), phrases.means(results, row), between=", from ")
    if one.losses:
        return f"{lead}: {numbers}; but {_told(results, one.losses, _LOSSES)}."
    return f"{lead}, with no loss in speed: {numbers}." if is_free else f"{lead}: {numbers}."


def _worst(results: Results, answer: Answer, said: str) -> str:
    if not (losses := weightiest(answer.losses)):
        return ""
    telling = [row for row in losses if row.cell.step != "queries" or not row.timeouts]
    row = (telling or losses)[0]
    if (loss := phrases.told(results, row)) in said:
        return ""
    name = names.contender(results, variant_columns(row.cell, results.context))
    return f"The largest loss is with {name}: {loss}." if telling[1:] else f"With {name}, {loss}."


def _open(results: Results, row: ScoreRow) -> str:
    subject = names.result(results, row.cell, row.metric)
    if why_open(results, row) is Open.WIDE:
        interval = phrases.excess_points(results, row) or phrases.interval(row)
        if row.metric != FAILURES and row in _risks(results):
            interval += f", where {MUCH_LONGER - 1:+.0%} is a loss"
        return f"{subject} is open ({interval})"
    return f"{subject} is open, as {_reason(results, row)}"


@once
def _risks(results: Results) -> set[ScoreRow]:
    return set(decide(results).risks)


def _reason(results: Results, row: ScoreRow) -> str:
    if (reason := why_open(results, row)) is not Open.TIMEOUT:
        return _OPEN[reason]
    sides = {"the variant": row.cell, "the baseline": results.baseline_of(row.cell)}
    stopped = {
        who: _timeouts(results, cell)
        for who, cell in sides.items()
        if results.reading(row._replace(cell=cell)).timeouts
    }
    if len(stopped) == 2 and len(set(stopped.values())) == 1:
        stopped = {"both variant and baseline": stopped["the variant"]}
    clauses = (f"{queries} timed out with {who}{when}" for who, (queries, when) in stopped.items())
    return ", and ".join(clauses)


def _timeouts(results: Results, cell: CellColumns) -> tuple[str, str]:
    """The queries that timed out; and of a single one, how often."""
    found = timed_out(results, cell)
    when = [
        f" in {one.timeouts} of {labels.count(one.timeouts + one.n, 'round')}"
        for one in found.values()
    ]
    return listed(list(map(step_label, found)), 3) or "a query", when[0] if len(when) == 1 else ""


def _reasons(results: Results, rows: list[ScoreRow]) -> str:
    counts = Counter(_reason(results, row) for row in rows)
    ranked = sorted(counts, key=lambda reason: (-counts[reason], reason))
    if len(ranked) == 1:
        return ranked[0]
    return "; ".join(f"for {counts[reason]:,}, {reason}" for reason in ranked[:3])


def _price(cost: Cost) -> str:
    def rounded(number: float) -> float:
        return float(f"{number:.2g}")

    rounds = labels.count(int(rounded(cost.rounds)), "more round")
    return f"{show_time(rounded(cost.seconds))} ({rounds})" if cost.seconds else rounds
