"""The answer in words: what to do, the numbers that it rests on, and what is not known."""

from collections.abc import Iterator
from typing import Any

from pagesweep.core.grids import grouped
from pagesweep.core.steps import step_label
from pagesweep.core.units import show_time
from pagesweep.report.deciding.answer import Answer, decide
from pagesweep.report.deciding.leading import is_main, leading
from pagesweep.report.deciding.outlook import Cost, costs, going_on
from pagesweep.report.deciding.rule import Contender
from pagesweep.report.deciding.variables import extremes
from pagesweep.report.results import Results, once
from pagesweep.report.wording import labels, names, phrases, replanned, variables
from pagesweep.report.wording.findings import LinkedText, linked
from pagesweep.report.wording.headline import headline
from pagesweep.report.wording.labels import joined, listed
from pagesweep.report.wording.not_known import not_known, reasons
from pagesweep.tables.rows import ScoreRow

MOST_TOLD = 2


@once
def claims(results: Results) -> list[LinkedText]:
    """The answer in pieces, each with its evidence if it has any."""
    answer = decide(results)
    # In the order of reading. Each part is silent where it has nothing to say.
    parts = (
        _numbers,
        _points,
        _not_known,
        _rest_of_leader,
        _saving,
        _worst,
        _query_gain,
        _rivals,
        _limits,
    )
    found = [*headline(results).claims, *(one for part in parts for one in part(results, answer))]
    once_each: dict[str, LinkedText] = {}
    for claim in found:
        once_each.setdefault(claim.text, claim)
    return [claim for text, claim in once_each.items() if text]


def sentence(results: Results) -> str:
    return " ".join(claim.text for claim in claims(results))


def outlook(results: Results) -> str:
    """How much is not known, why, and what would decide it. Empty if nothing is."""
    answer = decide(results)
    if not (rows := [*answer.open, *answer.risks]):
        return ""
    total = answer.comparisons
    some = f"{len(answer.open):,} of {total:,} main comparisons" if total > 1 else "the main result"
    risks = f"{labels.count(len(answer.risks), 'result')} that could spoil a gain"
    what = joined(some if answer.open else "", risks if answer.risks else "", between=", and ")
    text = f"Not known: {what} ({reasons(results, rows)})."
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
        return f"{text} The report will note that as testing twice."
    return text


def still_open(results: Results) -> list[str]:
    rows = [*decide(results).open, *decide(results).risks]
    return [_with(results, row, not_known(results, row)) for row in rows]


def as_json(results: Results) -> dict[str, Any]:
    answer = decide(results)

    def each(rows: list[ScoreRow]) -> list[str]:
        return [_with(results, row, phrases.in_full(results, row)) for row in rows]

    return {
        "answer": answer.kind,
        "variant": answer.variant,
        "sentence": sentence(results),
        "gains": each(answer.gains),
        "losses": each(answer.losses),
        "open": still_open(results),
        "outlook": outlook(results),
    } | variables.extremes_as_json(results)


def _with(results: Results, row: ScoreRow, text: str) -> str:
    return f"With {names.difference(results, row.cell)}, {text}."


def _stated(results: Results, row: ScoreRow, text: str = "") -> Iterator[LinkedText]:
    """A gain or a loss, and the part of plans in it."""
    yield linked(results, text or _with(results, row, phrases.in_full(results, row)), row)
    if replanned.has_changed_plans(results, row):  # or else it is left to the findings
        yield linked(results, replanned.share_in_plans(results, row), row)
    yield LinkedText(replanned.page_costs(results, row))


def _numbers(results: Results, _: Answer) -> Iterator[LinkedText]:
    """What the first sentence had no room for."""
    head = headline(results)
    for row in head.rows:
        if row in head.quantified:
            side = "gain" if row.verdict == "better" else "loss"
            numbers = joined(
                phrases.values(results, row), phrases.amount(results, row), between=": "
            )
            yield from _stated(results, row, f"The {side} is {numbers}.")
        elif phrases.in_full(results, row) not in head.text:
            yield from _stated(results, row)


def _points(results: Results, answer: Answer) -> Iterator[LinkedText]:
    yield from variables.extreme_points(results, answer, headline(results).rows)
    yield from variables.searched(results)


def _not_known(results: Results, answer: Answer) -> Iterator[LinkedText]:
    if unexplained := headline(results).unexplained:
        yield linked(results, f"The reason: {reasons(results, unexplained)}.", unexplained[0])
    if answer.kind == "undecided" and answer.leader:
        first, *rest = [*answer.leader.may_lose, *answer.leader.risks]
        more = f"; nor {'are' if rest[1:] else 'is'} {labels.count(len(rest), 'more result')}"
        text = f"The change in {not_known(results, first)}{more if rest else ''}."
        yield linked(results, text, first)


def _rest_of_leader(results: Results, answer: Answer) -> Iterator[LinkedText]:
    """Its other main results by name, since a table has them. Its other losses in full."""
    if not (leader := answer.leader):
        return
    told = [*headline(results).rows, *(extremes(results) or ())]
    gains, losses = (
        [row for row in leading(results, rows) if row not in told]
        for rows in (leader.gains, leader.losses)
    )
    tabled = [row for row in losses if is_main(results, row) and row.ratio is not None]
    # What cannot run is a loss in each of its results, and is said once.
    said = {phrases.told(results, row) for row in told}
    others = grouped((r for r in losses if r not in tabled), lambda r: phrases.told(results, r))
    beside = [rows[0] for text, rows in others.items() if text not in said]
    for row in beside[:MOST_TOLD]:
        yield linked(results, f"Also, {phrases.in_full(results, row)}.", row)
    for verdict, rows in (("worse", [*tabled, *beside[MOST_TOLD:]]), ("better", gains)):
        if rows:
            subjects = list(dict.fromkeys(_subject(results, row) for row in rows))
            yield linked(results, f"Also {verdict}: {listed(subjects, MOST_TOLD)}.", rows[0])


def _subject(results: Results, row: ScoreRow) -> str:
    if not row.metric:
        return names.place(results, row.cell)
    return names.result(results, row.cell, row.metric)


def _saving(results: Results, answer: Answer) -> Iterator[LinkedText]:
    if not answer.saving:
        return
    row, one, _ = answer.saving
    if row in headline(results).rows:
        yield LinkedText(f"No main result is over {phrases.margin(results)} better.")
    else:
        yield from _beside_loss(results, row, one)


def _beside_loss(results: Results, gain: ScoreRow, one: Contender) -> Iterator[LinkedText]:
    """No gain is told without what it costs."""
    text = f"With {names.difference(results, one.variant)}, {phrases.in_full(results, gain)}"
    loss = next(iter(leading(results, one.losses)), None)
    if loss is None or loss in headline(results).rows:
        yield linked(results, f"{text}.", gain)
    else:
        yield linked(results, f"{text};", gain)
        yield linked(results, f"but {phrases.in_full(results, loss)}.", loss)


def _worst(results: Results, answer: Answer) -> Iterator[LinkedText]:
    if answer.leader or not (losses := leading(results, answer.losses)):
        return
    row = losses[0]
    of_saving = leading(results, answer.saving.contender.losses)[:1] if answer.saving else []
    if row in (*headline(results).rows, *of_saving, *(extremes(results) or ())):
        return
    text = ""
    if losses[1:]:
        text = (
            f"Of {len(losses):,} losses, the one that matters most is with "
            f"{names.difference(results, row.cell)}: {phrases.in_full(results, row)}."
        )
    yield from _stated(results, row, text)


def _query_gain(results: Results, answer: Answer) -> Iterator[LinkedText]:
    if row := answer.query_gain:
        text = (
            f"Of the queries that finished, {step_label(row.cell.step)} gains most: with "
            f"{names.difference(results, row.cell)}, {phrases.in_full(results, row)}."
        )
        yield linked(results, text, row)


def _rivals(results: Results, answer: Answer) -> Iterator[LinkedText]:
    """The other variants that a reader might choose."""
    if not (best := answer.leader):
        return
    if answer.kind == "undecided":
        for one in [one for one in answer.contenders if one.gains and one.losses][:1]:
            yield from _beside_loss(results, one.gains[0], one)
        return
    others = [one for one in answer.unbeaten if one is not best]
    if peers := [one for one in others if one.is_safe]:
        who = names.differences(results, (one.variant for one in peers), MOST_TOLD)
        yield linked(results, f"There is also a gain and no loss with {who}.", peers[0].gains[0])
    unsure = [one for one in others if not one.is_safe]
    for one in [o for o in unsure if answer.kind == "trade" or o.gained > best.gained][:1]:
        count = len(one.may_lose) + len(one.risks)
        text = (
            f"With {names.difference(results, one.variant)}, "
            f"{phrases.in_full(results, one.gains[0])}; no loss is shown there so far, but "
            f"{labels.count(count, 'result')} {'is' if count == 1 else 'are'} not known."
        )
        yield linked(results, text, one.gains[0])


def _limits(results: Results, answer: Answer) -> Iterator[LinkedText]:
    """What else differs from the baseline than the name of a variant says."""
    compared = [answer.leader] if answer.leader else answer.contenders
    for build in list(dict.fromkeys(one.variant.build for one in compared))[:MOST_TOLD]:
        if names.patch(results, build) and (other := names.beside_patches(results, build)):
            yield LinkedText(f"Beside the patch, build {build} differs in {listed(other)}.")
    if answer.leader:
        gains = phrases.compared(results, answer.leader.gains)
        yield LinkedText(phrases.storage_settings(results, gains))
    if answer.may_be_layout:
        yield LinkedText("So small a gain may be due to the binary's code layout.")


def _price(cost: Cost) -> str:
    def rounded(number: float) -> float:
        return float(f"{number:.2g}")

    rounds = labels.count(int(rounded(cost.rounds)), "more round")
    return f"{show_time(rounded(cost.seconds))} ({rounds})" if cost.seconds else rounds
