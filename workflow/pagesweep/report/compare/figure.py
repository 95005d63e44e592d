"""The main results of all studies with their intervals, on one logarithmic axis."""

import io
import math

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pagesweep.core.metrics import describe
from pagesweep.report.deciding.comparison import Match, SideBySide
from pagesweep.report.figures.colours import GLYPHS, LINES, MARKERS
from pagesweep.report.figures.page import INK, MUTED, Page, line_height, shorten, text_width, wrap
from pagesweep.report.figures.render import DPI, plain_style
from pagesweep.report.wording import comparison as words
from pagesweep.report.wording import labels

_MOST_ROWS = 36
_WIDTH, _WIDEST_LABEL, _STUDY_HEIGHT = 5.0, 3.0, 0.13  # inches
_LEAST_REACH = math.log(1.1)


def draw(comparison: SideBySide) -> dict[str, bytes]:
    """The content of the figure's files, by format."""
    png, svg = io.BytesIO(), io.BytesIO()
    with plain_style():
        figure = _page(comparison).finish(0)
        figure.savefig(png, format="png", dpi=DPI)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return {"png": png.getvalue(), "svg": svg.getvalue()}


def _page(comparison: SideBySide) -> Page:
    page, matches = Page(), comparison.largest(_MOST_ROWS)
    left = min(_WIDEST_LABEL, max(text_width(match.variant) for match in matches)) + 0.1
    width = left + _WIDTH
    title = f"Change against {comparison.baseline}, in each study"
    top = page.paragraph(0, 0, wrap(title, width, 13, bold=True), size=13, bold=True)
    for side, glyph, colour in zip(comparison.sides, GLYPHS, LINES, strict=False):
        name = shorten(f"{glyph} {side.letter}: {words.introduction(side)}", width)
        top = page.paragraph(0, top, [name], colour=colour)
    # By the ratios, so that one wide interval does not flatten the rest.
    effects = [match.effect for match in matches if math.isfinite(match.effect)]
    reach = min(max([_LEAST_REACH, *(1.6 * effect for effect in effects)]), math.log(1000))
    row = _STUDY_HEIGHT * (len(comparison.sides) + 1)
    for heading, own in comparison.by_heading(matches).items():
        good = describe(heading.metric, heading.step).good
        name = heading.title + (f" ({labels.direction(good)})" if good else "")
        top = page.paragraph(0, top + line_height(9), wrap(name, width, bold=True), bold=True)
        for place, match in enumerate(own):
            label = shorten(match.variant, _WIDEST_LABEL)
            page.text(left - 0.1, top + row * (place + 0.5), label, align="right")
        _panel(page.axes((left, top, _WIDTH, row * len(own))), comparison, own, reach)
        top = page.bottom
    caption = (
        f"A hollow mark has no verdict, and a line that meets the edge goes on. {words.READING}"
    )
    if rest := len(comparison.shared) - len(matches):
        caption += f" The tables have {labels.count(rest, 'smaller effect')} more."
    page.paragraph(0, top + 0.1, wrap(caption, width, 8), size=8, colour=MUTED)
    return page


def _panel(axes: Axes, comparison: SideBySide, matches: list[Match], reach: float) -> None:
    def at(ratio: float) -> float:
        return max(-1.1 * reach, min(math.log(ratio or 1e-9), 1.1 * reach))

    axes.set(xlim=(-reach, reach), ylim=(len(matches), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    if reach < math.log(2):
        ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(math.exp(-reach), math.exp(reach))
        ratios = [float(tick) for tick in ticks]
    else:
        ratios = [2.0 ** (step * math.ceil(reach / 2.5)) for step in range(-3, 4)]
    ratios = [ratio for ratio in ratios if abs(at(ratio)) <= reach]
    axes.set_xticks([at(r) for r in ratios], [labels.change(r).replace(".0%", "%") for r in ratios])
    axes.grid(axis="x")
    axes.axvline(0, color=INK, linewidth=0.8)
    for place, match in enumerate(matches):
        for side, (_, reading) in match.found.items():
            number = comparison.sides.index(side)
            y, colour = place + (number + 1) / (len(comparison.sides) + 1), LINES[number]
            if reading.ratio is None:
                axes.text(-reach, y, words.change(match, side), color=colour, size=7, va="center")
                continue
            if reading.ratio_low is not None and reading.ratio_high is not None:
                axes.plot([at(reading.ratio_low), at(reading.ratio_high)], [y, y], color=colour)
            face = "white" if reading.verdict in ("", "inconclusive") else colour
            axes.plot(at(reading.ratio), y, MARKERS[number], color=colour, mfc=face, markersize=5)
