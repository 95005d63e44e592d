"""The answer over the scorecard: every main result of every variant, with its interval."""

from collections.abc import Iterator
from dataclasses import dataclass

from pagesweep.report.deciding.answer import Answer
from pagesweep.report.figures import colours
from pagesweep.report.figures.chart import ALWAYS_NAMED, Chart, caveats
from pagesweep.report.figures.page import INK, MUTED, Box, Page, shorten, text_width, wrap
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, phrases
from pagesweep.report.wording.scoreboard import EARLY, Score, ScorePanel, scoreboard

_PLOT, _ROW, _LONGEST_LABEL = 2.3, 0.22, 2.6
_MOST_IN_A_COLUMN = 3
_DOTS = {"better": "●", "worse": "●", "equivalent": "■"}


@dataclass(frozen=True)
class ScorePanels:
    panels: tuple[ScorePanel, ...]

    def draw(self, page: Page) -> None:
        scores = [score for panel in self.panels for score in panel.scores]
        indent = max(text_width(_label(score), bold=True) for score in scores) + 0.1
        width = indent + _PLOT + max(text_width(_said(score), 8.5) for score in scores) + 0.12
        across = 1 if len(self.panels) <= _MOST_IN_A_COLUMN else 2
        top = 0.0
        for start in range(0, len(self.panels), across):
            for column, panel in enumerate(self.panels[start : start + across]):
                _draw_panel(page, panel, column * (width + 0.3), top, indent, width)
            top = page.bottom + 0.12


def _label(score: Score) -> str:
    return shorten(score.label, _LONGEST_LABEL)


def _said(score: Score) -> str:
    parts = (score.change, score.interval and f"({score.interval})", score.word, "†" * score.early)
    return " ".join(filter(None, parts))


def _whisker(score: Score, left: float, y: float) -> Iterator[Box]:
    if score.span:
        start, end = (left + _PLOT * place for place in score.span)
        if score.verdict != "inconclusive":
            yield start, y - 0.01, end - start, 0.02
            return
        for dash in range(int((end - start) / 0.05) + 1):
            yield start + 0.05 * dash, y - 0.01, 0.025, 0.02


def _draw_panel(
    page: Page, panel: ScorePanel, x: float, top: float, indent: float, width: float
) -> None:
    lines = wrap(f"{panel.title} ({panel.direction})", width, 9.5, bold=True)
    top = page.paragraph(x, top, lines, size=9.5, bold=True) + 0.03
    left, height = x + indent, _ROW * len(panel.scores)
    start, end = (left + _PLOT * place for place in panel.band)
    boxes = [
        ((left, top, _PLOT, height), "#f8f8f8"),
        ((start, top, end - start, height), "#dcdcdc"),
    ]
    for place, text in panel.ticks:
        rule = (left + _PLOT * place - 0.004, top, 0.008, height)
        boxes.append((rule, MUTED if text == "0" else "#e0e0e0"))
        page.text(rule[0], top + height + 0.1, text, size=7.5, align="center", colour=MUTED)
    for index, score in enumerate(panel.scores):
        y = top + (index + 0.5) * _ROW
        ink = {"better": colours.BETTER, "worse": colours.WORSE, "equivalent": INK}.get(
            score.verdict, MUTED
        )
        page.text(x, y, _label(score), bold=score.named)
        boxes += [(box, ink) for box in _whisker(score, left, y)]
        if score.place is not None:
            at = left + _PLOT * score.place
            if score.verdict not in _DOTS:  # no whisker shows through the ring
                boxes.append(((at - 0.025, y - 0.02, 0.05, 0.04), "white"))
            page.text(
                at, y - 0.008, _DOTS.get(score.verdict, "○"), size=8, align="center", colour=ink
            )
        page.text(left + _PLOT + 0.12, y, _said(score), size=8.5, colour=ink)
    page.boxes(boxes)


def _conditions(results: Results) -> str:
    """Those that no title names, since they are the same in all of a workload's cells."""
    said = []
    for workload, cell in {cell.workload: cell for cell in results.cells}.items():
        fixed = [column for column in ALWAYS_NAMED if column not in results.varying[workload]]
        said += [f"{workload}: {words}"] if (words := labels.in_words(cell, fixed)) else []
    return f"Conditions of {'; of '.join(said)}." if said else ""


def scorecard_chart(results: Results, answer: Answer) -> Chart | None:
    board = scoreboard(results, answer)
    if not board.panels:
        return None
    panels = tuple(panel for _, panel in board.panels)
    caption = (
        board.note,
        f"■\N{NBSP}Within the margin, the grey band: shown to differ by less than "
        f"{phrases.margin(results)}.",
        "○\N{NBSP}Not known: the data cannot tell, which is not the same as no difference.",
        f"†\N{NBSP}{EARLY}" if board.early else "",
        _conditions(results),
        f"The queries are {labels.TPCH}." if results.tpch else "",
    )
    compared = [(row.cell, row.metric) for row in results.scorecard]
    return Chart(
        name=("scorecard",),
        workload="",
        title=f"{results.context.name}: every main result against the baseline",
        subtitle=answer.sentence,
        caption=" ".join(filter(None, caption)),
        notes=caveats(results, compared),
        body=ScorePanels(panels),
    )
