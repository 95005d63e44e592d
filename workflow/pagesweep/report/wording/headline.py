"""The answer's first sentence: what to do, in 30 words that are true without the rest.

Names can be of any length, so the sentence is tried with less and less detail until it fits. It
gives no number without the circumstance that governs it. What it leaves out follows it.
"""

from dataclasses import dataclass, field
from enum import IntEnum

from pagesweep.axes import words
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import cell_key
from pagesweep.core.main_results import FAILURES, QUERIES
from pagesweep.core.metrics import describe
from pagesweep.core.statements import is_statement
from pagesweep.core.steps import is_query, step_label
from pagesweep.core.units import show_number
from pagesweep.report.deciding.answer import Answer, decide
from pagesweep.report.deciding.leading import leading
from pagesweep.report.deciding.outlook import Open, why_open
from pagesweep.report.deciding.rule import Contender
from pagesweep.report.deciding.variables import coverage, measured_points
from pagesweep.report.results import FAILED, OTHER_ROWS, Results, once
from pagesweep.report.wording import names, phrases
from pagesweep.report.wording.findings import LinkedText, linked
from pagesweep.report.wording.labels import joined
from pagesweep.report.wording.not_known import reason
from pagesweep.tables.rows import ScoreRow

MOST_WORDS = 30
# A change is given as one number if the near end of its interval is at least this share of it.
_NARROW = 0.75


class Detail(IntEnum):
    """Each names what the one before it does, and more. `NOTHING` has no word of the user's."""

    NOTHING = 0
    VARIANTS = 1
    RESULTS = 2
    NUMBERS = 3


@dataclass
class Headline:
    claims: list[LinkedText] = field(default_factory=list)
    rows: list[ScoreRow] = field(default_factory=list)  # the gains and losses that it speaks of
    quantified: list[ScoreRow] = field(default_factory=list)  # those of them with name and size
    unexplained: list[ScoreRow] = field(default_factory=list)  # not known, and it does not say why

    @property
    def text(self) -> str:
        return " ".join(claim.text for claim in self.claims)


@once
def headline(results: Results) -> Headline:
    tries = (_Writer(results, decide(results), detail).write() for detail in reversed(Detail))
    return next(one for one in tries if len(one.text.split()) <= MOST_WORDS)


class _Writer:
    def __init__(self, results: Results, answer: Answer, detail: Detail) -> None:
        self.results, self.answer, self.detail = results, answer, detail
        self.head, self.margin = Headline(), phrases.margin(results)
        patches = [names.is_patch(results, one.variant) for one in answer.contenders]
        self.not_yet = f"Do not {'apply' if patches and all(patches) else 'switch'} yet:"
        self.names_a_model = False
        self.speaks_of_all = answer.kind in ("switch", "stay")

    def write(self) -> Headline:
        answer = self.answer
        if answer.leader:
            {"switch": self.switch, "trade": self.trade}.get(answer.kind, self.wait)(answer.leader)
        elif answer.kind == "stay":
            self.stay()
        else:
            self.undecided()
        claims = self.head.claims
        if self.results.context.origin == "preview":
            text = claims[0].text
            claims[0] = claims[0]._replace(text=f"So far, {text[0].lower()}{text[1:]}")
        last = joined(claims[-1].text, self.reach(), between=" ")
        claims[-1] = claims[-1]._replace(text=f"{last}.")
        return self.head

    def switch(self, best: Contender) -> None:
        verb = "Apply" if names.is_patch(self.results, best.variant) else "Switch to"
        self.say(f"{verb} {self.variant(best)}:")
        gain = leading(self.results, best.gains)[0]
        if len(best.weighed) == 1:
            self.cite(gain)
            return
        self.cite(gain, "{},")
        if len(best.gains) == len(best.weighed):
            self.say("and every main result is better")
        else:
            self.say(f"and no main result is over {self.margin} worse")

    def trade(self, best: Contender) -> None:
        self.say(f"Treat {self.variant(best)} as a trade:")
        gain, loss = (leading(self.results, rows)[0] for rows in (best.gains, best.losses))
        first, second = (self.circumstance(row) for row in (gain, loss))
        if first and first == second:
            self.cite(gain, "{},", circumstance="")
            self.cite(loss, "but {}", circumstance=f"(both {second})")
        else:
            self.cite(gain, "{},")
            self.cite(loss, "but {}")

    def wait(self, best: Contender) -> None:
        self.say(f"{self.not_yet} with {self.variant(best)},")
        self.cite(leading(self.results, best.gains)[0], "{},")
        risk = [*best.may_lose, *best.risks][0]
        subject = self.result(risk) if self.detail >= Detail.RESULTS else "another"
        self.say(f"but {subject} may be worse", risk)

    def stay(self) -> None:
        answer = self.answer
        if answer.saving and answer.saving.is_free:
            row, one, _ = answer.saving
            aim = "save space" if describe(row.metric).family == "size" else "write less"
            self.say(f"Stay, unless you want to {aim}: with {self.variant(one)},")
            self.cite(row, "{}, at no loss in speed")
            return
        self.say(f"Stay with {self.baseline()}:")
        losses = leading(self.results, answer.losses)
        if losses and len(answer.contenders) == 1 and self.detail >= Detail.RESULTS:
            self.say(f"with {self.rivals()},")
            says_all = answer.contenders[0].weighed == losses[:1]
            self.cite(losses[0], "{}" if says_all else "{},")
            if not says_all:
                self.say(f"and no main result is over {self.margin} better")
        else:
            rows = [row for one in answer.contenders for row in one.weighed]
            self.say(f"no main result is over {self.margin} better with {self.rivals()}", *rows[:1])

    def undecided(self) -> None:
        results, answer = self.results, self.answer
        hidden = list(dict.fromkeys(row for one in answer.contenders for row in one.may_gain))
        wrong = [row for row in leading(results, answer.losses) if row.status == OTHER_ROWS]
        if not answer.comparisons and results.scorecard:
            self.say(
                "Add a workload that writes, or another page size: reading writes no WAL, so "
                "another WAL page size is only a control"
            )
        elif not hidden:
            self.say(
                f"{self.not_yet} there is no verdict, as nothing can be compared with a baseline"
            )
        elif wrong:
            is_named = self.detail >= Detail.VARIANTS
            name = names.difference(results, wrong[0].cell) if is_named else "one variant"
            self.say(f"{self.not_yet} with {name},")
            self.cite(wrong[0])
        elif len(hidden) == answer.comparisons and not any(
            why_open(results, row) is Open.WIDE for row in hidden
        ):
            self.no_verdict(hidden)
        elif answer.losses and not answer.contenders[1:] and self.detail >= Detail.RESULTS:
            self.say(f"{self.not_yet} with {self.rivals()},")
            self.cite(leading(results, answer.losses)[0], "{},")
            self.say("and no gain is clear so far", hidden[0])
        else:
            self.speaks_of_all = True
            self.say(f"{self.not_yet} no main result is clearly better with {self.rivals()},")
            self.say("but a gain is not ruled out", hidden[0])

    def no_verdict(self, rows: list[ScoreRow]) -> None:
        text = f"{self.not_yet} there is no verdict on {self.rivals()}"
        reasons = {reason(self.results, row) for row in rows}
        if len(reasons) == 1 and self.detail is Detail.NUMBERS:
            text += f", as {reasons.pop()}"
        else:
            self.head.unexplained = rows
            if all(why_open(self.results, row) is Open.TIMEOUT for row in rows):
                text += " after timeouts"
        self.say(text, rows[0])

    def say(self, text: str, row: ScoreRow | None = None) -> None:
        self.head.claims.append(linked(self.results, text, row) if row else LinkedText(text))

    def cite(self, row: ScoreRow, form: str = "{}", circumstance: str | None = None) -> None:
        """A gain or a loss."""
        self.head.rows.append(row)
        if self.has_number(row):
            beside = self.circumstance(row) if circumstance is None else circumstance
            text = joined(self.with_number(row), beside, between=" ")
            self.head.quantified += [] if is_statement(row.cell.step) else [row]
        else:
            text = self.without_number(row)
        self.say(form.format(text), row)

    def has_number(self, row: ScoreRow) -> bool:
        return self.detail is Detail.NUMBERS and bool(row.ratio) and row.metric != FAILURES

    def circumstance(self, row: ScoreRow) -> str:
        return phrases.circumstance(self.results, row) if self.has_number(row) else ""

    def with_number(self, row: ScoreRow) -> str:
        """`throughput in rw is 20% higher`, `q05 in olap takes 3.0 times as long`."""
        step = row.cell.step
        if is_statement(step):
            subject = "a statement"
        elif row.metric == QUERIES.metric and step:
            subject = {"queries": "the queries", "load": "the load"}.get(step) or step_label(step)
        else:
            return f"{self.result(row)} is {_size(row, 'lower', 'higher', 'as high')}"
        verb = "take" if step == QUERIES.step else "takes"
        size = _size(row, "less time", "longer", "as long")
        return f"{subject} in {self.place(row)} {verb} {size}"

    def without_number(self, row: ScoreRow) -> str:
        is_named, step = self.detail >= Detail.RESULTS, row.cell.step
        where = what = self.place(row) if is_named else "a workload"
        if is_query(step):
            what = f"{step_label(step)} of {where}" if is_named else "a query"
        by_status = {
            "unsupported": f"{where} cannot run",
            FAILED: f"every trial of {where} failed",
            OTHER_ROWS: f"{what} returned other rows than with the baseline",
            "aborted": f"every run of {what} aborted",
        }
        if row.status in by_status:
            return by_status[row.status]
        if row.timeouts:
            return f"{what} timed out"
        if row.metric == FAILURES and row.verdict == "worse":
            return f"more transactions fail in {where}"
        return f"{self.result(row) if is_named else 'a result'} is {row.verdict}"

    def place(self, row: ScoreRow) -> str:
        self.names_a_model |= bool(row.cell.value("shrink"))
        return names.place(self.results, row.cell)

    def result(self, row: ScoreRow) -> str:
        place = self.place(row)
        if is_statement(row.cell.step):
            return f"a statement in {place}"
        return names.result(self.results, row.cell, row.metric)

    def variant(self, one: Contender) -> str:
        if self.detail is Detail.NOTHING:
            return "one variant"
        return names.difference(self.results, one.variant)

    def baseline(self) -> str:
        """By what the variants have otherwise."""
        if self.detail is Detail.NOTHING:
            return "the baseline"
        base = CellColumns.of(self.results.context.baseline)
        variants = (one.variant for one in self.answer.contenders)
        return words.in_a_sentence(base, words.differing([base, *variants]))

    def rivals(self) -> str:
        """All of them: `4 or 32 kB pages`, `any variant`."""
        variants = sorted((one.variant for one in self.answer.contenders), key=cell_key)
        each = [names.difference(self.results, variant) for variant in variants]
        if self.detail is Detail.NOTHING or (each[1:] and self.detail is Detail.VARIANTS):
            return _counted(len(each))
        base = CellColumns.of(self.results.context.baseline)
        if words.differing([base, *variants]) in (["data_block_kb"], ["wal_block_kb"]):
            each[:-1] = (name.split()[0] for name in each[:-1])
        elif each[2:]:
            return _counted(len(each))
        return joined(", ".join(each[:-1]), each[-1], between=" or ")

    def reach(self) -> str:
        """What is said of all main results holds only for the points that a search has measured."""
        spaces = coverage(self.results) if self.speaks_of_all else {}
        points = sum(one.points for one in spaces.values())
        fresh = sum(measured_points(self.results, workload) for workload in spaces)
        if fresh == points:
            return self.models()
        some = f"{fresh:,} of {points:,} points"
        return f"({some}, with scale models)" if self.models() else f"(at {some})"

    def models(self) -> str:
        """Where the advice rests on scale models, and has not said so."""
        rows = (row for one in self.answer.contenders for row in one.weighed if row.pairs)
        modelled = {bool(row.cell.value("shrink")) for row in rows}
        if self.names_a_model or True not in modelled:
            return ""
        return f"(measured {'partly ' if False in modelled else ''}in scale models)"


def _counted(variants: int) -> str:
    return "any variant" if variants > 1 else "the variant"


def _size(row: ScoreRow, less: str, more: str, times: str) -> str:
    """`20% higher`; or `4.1% to 46% lower`, where one number would claim too much."""
    ratio = row.ratio or 1
    ends = sorted(filter(None, (row.ratio_low, row.ratio_high)), key=lambda end: abs(end - 1))
    is_wide = len(ends) == 2 and abs(ends[0] - 1) < _NARROW * abs(ratio - 1)
    shown = ends if is_wide else [ratio]
    if shown[0] >= 2:
        return f"{' to '.join(show_number(one, 2) for one in shown)} times {times}"
    return f"{' to '.join(_percent(abs(one - 1)) for one in shown)} {more if ratio > 1 else less}"


def _percent(share: float) -> str:
    """A fall of 99.7% is not one of 100%."""
    return f"{share:,.0%}" if 0.095 <= share < 0.99 or share >= 1 else f"{share:.1%}"
