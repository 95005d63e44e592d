"""A sheet to draw on, in inches from its top left corner, which grows to hold what is drawn.

Placing by hand keeps type and cells the same size for 2 cells as for 42, and spares the extra
rendering passes of matplotlib's layout engines.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font
from matplotlib.transforms import Affine2D

from pagesweep.report.figures.lettering import Lettering

INK = "#1a1a1a"
MUTED = "#555555"
FAINT = "#c8c8c8"
MARGIN = 0.25
_LINE_SPACING = 1.35

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name may hold dollar signs
    "text.hinting": "no_hinting",  # so that text is as wide as `text_width` says
    "font.size": 9,
    "hatch.linewidth": 0.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "pagesweep",  # the same chart gives the same bytes
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}

Box = tuple[float, float, float, float]  # left, top, width, height
Align = Literal["left", "center", "right"]


@cache
def _font(bold: bool) -> FT2Font:
    wanted = FontProperties(family=["DejaVu Sans"], weight="bold" if bold else "normal")
    font = FT2Font(findfont(wanted))
    font.set_size(72, 72)
    return font


@cache
def _advance(character: str, bold: bool) -> float:
    """A character's width as a share of the type size."""
    font = _font(bold)
    if not font.get_char_index(ord(character)):
        return 1.2
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 72


def text_width(text: str, size: float = 9, bold: bool = False) -> float:
    return sum(_advance(character, bold) for character in text) * size / 72


def line_height(size: float) -> float:
    return size * _LINE_SPACING / 72


def wrap(text: str, width: float, size: float = 9, bold: bool = False) -> list[str]:
    """Break text at spaces, and inside a word only if that alone is too wide."""
    lines: list[str] = []
    for word in filter(None, text.split(" ")):
        if lines and text_width(f"{lines[-1]} {word}", size, bold) <= width:
            lines[-1] += f" {word}"
            continue
        lines.append("")
        for character in word:
            if lines[-1] and text_width(lines[-1] + character, size, bold) > width:
                lines.append("")
            lines[-1] += character
    return lines


def shorten(text: str, width: float, size: float = 9) -> str:
    """Cut the middle out of a long label: names tend to differ at their ends."""
    keep, short = len(text) // 2, text
    while keep > 1 and text_width(short, size) > width:
        keep -= 1
        short = f"{text[:keep]}…{text[-keep:]}"
    return short


class Page:
    def __init__(self) -> None:
        self.figure = Figure()
        self.right = 0.0
        self.bottom = 0.0
        self._placing = Affine2D()  # set by `finish`, when the page's size is known
        self._transform = self._placing + self.figure.dpi_scale_trans
        self._axes: list[tuple[Axes, Box]] = []

    def reach(self, x: float, y: float) -> None:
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
                verticalalignment="baseline",
                rotation=90 if upward else 0,
                rotation_mode="anchor",
                transform=self._transform,
            )
        )
        share = 0 if upward else {"left": 1, "center": 0.5, "right": 0}[align]
        self.reach(x + share * text_width(text, size, bold), y + line_height(size) / 2)

    def paragraph(
        self, x: float, top: float, lines: Iterable[str], *, size: float = 9, **style: Any
    ) -> float:
        """Lines from `top` down. Returns where they end."""
        for line in lines:
            self.text(x, top + line_height(size) / 2, line, size=size, **style)
            top += line_height(size)
        return top

    def boxes(
        self,
        boxes: Iterable[tuple[Box, str]],
        edge: str = "none",
        line: float = 0.6,
        hatch: str = "",
    ) -> None:
        """Rectangles with their colours, in one artist because that is far quicker."""
        corners, colours = [], []
        for (x, y, width, height), colour in boxes:
            corners.append([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
            colours.append(colour)
            self.reach(x + width, y + height)
        if corners:
            self.figure.add_artist(
                PolyCollection(
                    corners,
                    facecolors=colours,
                    edgecolors=edge,
                    linewidths=line,
                    hatch=hatch or None,
                    joinstyle="miter",
                    transform=self._transform,
                    zorder=-1,
                )
            )

    def axes(self, box: Box) -> Axes:
        """Axes whose tick labels fall outside the box: the caller leaves room for them."""
        axes = self.figure.add_axes((0, 0, 1, 1), facecolor="none")
        self._axes.append((axes, box))
        self.reach(box[0] + box[2] + 0.15, box[1] + box[3] + 0.25)
        return axes

    def finish(self, top: float) -> Figure:
        """Cut the figure to size. `top` is negative if a heading was put above the origin."""
        width, height = self.right + 2 * MARGIN, self.bottom - top + 2 * MARGIN
        self.figure.set_size_inches(width, height)
        self._placing.scale(1, -1).translate(MARGIN, self.bottom + MARGIN)
        for axes, (x, y, across, down) in self._axes:
            left, low = self._placing.transform((x, y + down))
            axes.set_position((left / width, low / height, across / width, down / height))
        return self.figure
