"""The main results of all studies, as a scorecard with a row for each variant and study."""

from dataclasses import replace

from pagesweep.report.deciding.comparison import Match, SideBySide
from pagesweep.report.figures.chart import Chart
from pagesweep.report.figures.render import render
from pagesweep.report.figures.scorecard import explain_scores, score_rows
from pagesweep.report.wording import comparison as words
from pagesweep.report.wording import labels, scoreboard

_MOST_RESULTS = 36


def draw(comparison: SideBySide) -> dict[str, bytes]:
    """The content of the figure's files, by format."""
    return render(comparison_chart(comparison))


def comparison_chart(comparison: SideBySide) -> Chart:
    matches = comparison.largest(_MOST_RESULTS)
    margin = max(side.results.context.margin for side in comparison.sides)
    rows = [grid.score(reading) for match in matches for grid, reading in match.found.values()]
    factor = scoreboard.axis_factor(rows, margin)
    panels = [_panel(own, factor) for own in comparison.by_heading(matches).values()]
    rest = len(comparison.shared) - len(matches)
    return Chart(
        name=("comparison",),
        workload="",
        title=f"Change against {words.baseline(comparison)}, in each study",
        subtitle=" · ".join(f"{s.letter}: {words.introduction(s)}" for s in comparison.sides),
        caption=f"Better is to the right. {explain_scores(panels, labels.margin(margin))}"
        + (f" The tables have {labels.count(rest, 'smaller effect')} more." if rest else ""),
        notes=words.READING,
        body=score_rows(panels),
    )


def _panel(matches: list[Match], factor: float) -> scoreboard.ScorePanel:
    """Each row is as its own study's scorecard has it. The band is the widest of their margins."""
    own, scores = [], []
    for match in matches:
        for side, (grid, reading) in match.found.items():
            row = grid.score(reading._replace(status="timeout") if reading.timeouts else reading)
            own.append(scoreboard.score_panel(side.results, [row], factor, [False]))
            label = f"{words.variant(match)}, {side.letter}"
            scores.append(replace(own[-1].scores[0], label=label))
    widest = max(own, key=lambda panel: panel.band[1])
    return replace(widest, title=words.title(matches[0].heading), scores=tuple(scores))
