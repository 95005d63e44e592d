"""A chart to a matplotlib figure, and that to PNG and SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from pagesweep.report.figures.chart import Chart
from pagesweep.report.figures.colours import MUTED
from pagesweep.report.figures.page import Page, line_height, wrap

FORMATS = ("png", "svg")
_DPI = 110
_NARROWEST = 6.5
_WIDEST_TEXT = 11.0
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.hinting": "no_hinting",  # so that text is as wide as `text_width` says
    "lines.linewidth": 1.2,
    "lines.markersize": 5,
    "lines.solid_capstyle": "butt",  # a whisker ends where its interval does
    "patch.linewidth": 0.6,
    "hatch.linewidth": 0.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "pagesweep",  # the same chart gives the same bytes
}


@contextmanager
def plain_style() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The SVG keeps such a name as text, and the PNG shows a box for the character.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def compose(chart: Chart) -> Figure:
    """The chart's body between its heading and its caption. Call it within `plain_style`."""
    page = Page()
    chart.body.draw(page)
    width = min(max(page.right, _NARROWEST), _WIDEST_TEXT)
    title = wrap(chart.title, width, 13, bold=True)
    subtitle = wrap(chart.subtitle, width, 9.5)
    top = -(len(title) * line_height(13) + len(subtitle) * line_height(9.5) + 0.15)
    below_title = page.paragraph(0, top, title, size=13, bold=True)
    page.paragraph(0, below_title, subtitle, size=9.5, colour=MUTED)
    end = page.paragraph(0, page.bottom + 0.15, wrap(chart.caption, width, 8), size=8, colour=MUTED)
    page.paragraph(0, end + 0.05, wrap(chart.notes, width, 8), size=8)
    return page.finish(top)


def render(chart: Chart) -> dict[str, bytes]:
    """The content of the chart's files, by format."""
    png, svg = io.BytesIO(), io.BytesIO()
    with plain_style():
        figure = compose(chart)
        figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return {"png": png.getvalue(), "svg": svg.getvalue()}
