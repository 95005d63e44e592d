"""A sheet to draw on, in inches from its top left corner, which grows to hold what is drawn.

Type and cells keep their size for 2 cells as for 42. There are no matplotlib `Axes`: these figures
are mostly tables, and axes with their ticks take two or three times as long to draw.
"""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from pagesweep.report.figures.colours import INK
from pagesweep.report.figures.lettering import Lettering

_MARGIN = 0.25

Box = tuple[float, float, float, float]  # left, top, width, height
Align = Literal["left", "center", "right"]


class Pen(NamedTuple):
    """An entry of a figure's key. Without a marker, it stands for a bar."""

    label: str
    colour: str
    marker: str = ""


@cache
def _advance(character: str, bold: bool) -> float:
    """A character's width as a share of the type size."""
    wanted = FontProperties(family=["DejaVu Sans"], weight="bold" if bold else "normal")
    font = get_font(findfont(wanted))
    if not font.get_char_index(ord(character)):
        return 1.2
    font.set_size(72, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 72


def text_width(text: str, size: float = 9, bold: bool = False) -> float:
    return sum(_advance(character, bold) for character in text) * size / 72


def line_height(size: float) -> float:
    return 1.35 * size / 72


def wrap(text: str, width: float, size: float = 9, bold: bool = False) -> list[str]:
    """Lines of about this width."""
    characters = int(len(text) * width / (text_width(text, size, bold) or 1))
    return textwrap.wrap(text, max(characters, 1), break_on_hyphens=False)


def shorten(text: str, width: float = 2.6) -> str:
    """Cut the middle out of a long label: names tend to differ at their ends."""
    if text_width(text) <= width:
        return text
    keep = int(len(text) * width / text_width(text)) // 2
    return f"{text[:keep]}…{text[-keep:]}"


class Page:
    """What is drawn later covers what was drawn before, and text covers all."""

    def __init__(self) -> None:
        self.figure = Figure()
        self.right = 0.0
        self.bottom = 0.0
        self._placing = Affine2D()  # set by `finish`, when the page's size is known
        self._transform = self._placing + self.figure.dpi_scale_trans

    def _reach(self, x: float, y: float) -> None:
        self.right, self.bottom = max(self.right, x), max(self.bottom, y)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        size: float = 9,
        align: Align = "left",
        colour: str = INK,
        bold: bool = False,
        upward: bool = False,
    ) -> None:
        """One line, whose middle is at height `y`."""
        if not text:
            return
        # Control characters are not allowed in SVG.
        text = "".join(character if character.isprintable() else " " for character in text)
        drop = 0.36 * size / 72
        self.figure.add_artist(
            Lettering(
                x + drop if upward else x,
                y if upward else y + drop,
                text,
                fontsize=size,
                color=colour,
                fontweight="bold" if bold else "normal",
                horizontalalignment=align,
                rotation=90 if upward else 0,
                rotation_mode="anchor",
                transform=self._transform,
            )
        )
        share = 0 if upward else {"left": 1, "center": 0.5, "right": 0}[align]
        self._reach(x + share * text_width(text, size, bold), y + line_height(size) / 2)

    def paragraph(
        self, x: float, top: float, lines: Iterable[str], *, size: float = 9, **style: Any
    ) -> float:
        """Lines from `top` down. Returns where they end."""
        for line in lines:
            self.text(x, top + line_height(size) / 2, line, size=size, **style)
            top += line_height(size)
        return top

    def boxes(self, boxes: Iterable[tuple[Box, str]], edge: str = "none", **style: Any) -> None:
        """Rectangles with their colours, in one artist because that is far quicker."""
        corners, colours = [], []
        for (x, y, width, height), colour in boxes:
            corners.append([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
            colours.append(colour)
            self._reach(x + width, y + height)
        if corners:
            style |= {"joinstyle": "miter", "transform": self._transform, "zorder": 0}
            self.figure.add_artist(PolyCollection(corners, fc=colours, ec=edge, **style))

    def line(self, xs: Sequence[float], ys: Sequence[float], colour: str, **style: Any) -> None:
        """It has a gap wherever a coordinate is NaN."""
        self.figure.add_artist(
            Line2D(xs, ys, color=colour, transform=self._transform, zorder=0, **style)
        )

    def key(self, left: float, top: float, pens: Sequence[Pen], width: float) -> float:
        """The pens' labels in as many lines as they need. Returns where they end."""
        x, y = left, top + 0.1
        for pen in pens:
            needed = 0.38 + text_width(pen.label)
            if x > left and x + needed > left + width:
                x, y = left, y + 0.2
            xs, thickness = [x, x + 0.15, x + 0.3], 1.2 if pen.marker else 9
            self.line(xs, [y] * 3, pen.colour, marker=pen.marker, markevery=[1], lw=thickness)
            self.text(x + 0.38, y, pen.label)
            x += needed + 0.25
        return y + 0.15 if pens else top

    def finish(self, top: float) -> Figure:
        """Cut the figure to size. `top` is negative if a heading was put above the origin."""
        self.figure.set_size_inches(self.right + 2 * _MARGIN, self.bottom - top + 2 * _MARGIN)
        self._placing.scale(1, -1).translate(_MARGIN, self.bottom + _MARGIN)
        return self.figure
