"""The answer over the scorecard: every main result of every variant, with its interval."""

from collections.abc import Sequence

from pagesweep.axes import words
from pagesweep.report.figures.chart import ALWAYS_NAMED, Chart, caveats
from pagesweep.report.figures.rows import Column, LabelledRow, Panel, RowEntry, Rows, judged
from pagesweep.report.figures.scales import Scale, Span
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.answer import sentence
from pagesweep.report.wording.scoreboard import EARLY, Score, ScorePanel
from pagesweep.report.wording.sweeps import compact_scoreboard


def scorecard_chart(results: Results) -> Chart | None:
    board = compact_scoreboard(results)
    if not board.panels:
        return None
    panels = [panel for _, panel in board.panels]
    caption = (
        board.note,
        explain_scores(panels, phrases.margin(results)),
        _conditions(results),
        f"The queries are {labels.TPCH}." if results.tpch else "",
        f"Order entry is {labels.TPCC}." if results.tpcc else "",
    )
    return Chart(
        name=("scorecard",),
        workload="",
        title=f"{results.context.name}: every main result against the baseline",
        subtitle=sentence(results),
        caption=labels.joined(*caption, between=" "),
        notes=caveats(results, [(row.cell, row.metric) for row in results.scorecard]),
        body=score_rows(panels),
    )


def score_rows(panels: Sequence[ScorePanel]) -> Rows:
    def panel(one: ScorePanel) -> Panel:
        column = Column("", 2.3, Scale(ticks=one.ticks, origin=0.5, band=one.band))
        return Panel(f"{one.title} ({one.direction})", (column,), tuple(map(_row, one.scores)))

    is_tall = len(panels) > 3 or (len(panels) > 1 and sum(len(one.scores) for one in panels) > 40)
    return Rows(tuple(map(panel, panels)), across=2 if is_tall else 1)


def explain_scores(panels: Sequence[ScorePanel], margin: str) -> str:
    early = any(score.early for panel in panels for score in panel.scores)
    return (
        f"■\N{NBSP}Within {margin}, the grey band: shown to differ by less than that. "
        "○\N{NBSP}Not known: the data cannot tell, which is not the same as no difference."
    ) + (f" †\N{NBSP}{EARLY}" if early else "")


def _row(score: Score) -> LabelledRow:
    interval = f"({score.interval})" if score.interval else ""
    said = labels.joined(
        score.change, interval, score.word, "†" if score.early else "", between=" "
    )
    low, high = score.span or (score.place or 0,) * 2
    mark = judged(Span(low if score.place is None else score.place, low, high), score.verdict)
    if score.place is None:  # a timeout leaves a bound, and no dot
        mark = mark._replace(marker="")
    marks = (mark,) if score.span or mark.marker else ()
    return LabelledRow(score.label, (RowEntry(said, mark.colour, marks),), bold=score.named)


def _conditions(results: Results) -> str:
    """Those that no title names, since they are the same in all of a workload's cells."""
    said = []
    for workload, cell in {cell.workload: cell for cell in results.cells}.items():
        fixed = [column for column in ALWAYS_NAMED if column not in results.varying[workload]]
        named = words.in_words(cell.having(shrink=""), fixed)
        said += [f"{workload}: {named}"] if named else []
    return f"Conditions of {'; of '.join(said)}." if said else ""
