"""Heat maps as data, and how they are drawn."""

from dataclasses import dataclass

from pagesweep.report.figures.colours import FAINT, INK, MUTED, ink_on
from pagesweep.report.figures.page import Box, Page, line_height, shorten, text_width, wrap

BLANK = "#ffffff"
_HEIGHT = 0.46
_BAND = 0.07
_GAP = 0.3


@dataclass(frozen=True)
class Tile:
    text: str
    detail: str = ""
    fill: str = BLANK  # blank only where there is no value
    band: str = ""  # a strip of colour along the bottom
    baseline: bool = False
    hatched: bool = False  # what is not known must not look like what is known to be equal


@dataclass(frozen=True)
class Legend:
    colours: tuple[str, ...]
    labels: tuple[str, str, str]  # left, middle, right


@dataclass(frozen=True)
class HeatMap:
    condition: str
    heading: str
    across: str
    upward: str
    columns: tuple[str, ...]
    rows: tuple[str, ...]  # from the top
    tiles: tuple[tuple[Tile, ...], ...]
    legend: Legend | None = None
    tall: bool = False  # it gets more width, and column labels at the top as well


@dataclass(frozen=True)
class HeatMaps:
    """Rows of heat maps."""

    maps: tuple[tuple[HeatMap, ...], ...]

    def draw(self, page: Page) -> None:
        stacks = list(zip(*self.maps, strict=True))
        indents = [max(map(_indent, stack)) for stack in stacks]
        widths = [max(map(_width, stack)) for stack in stacks]
        top = 0.0
        for row in self.maps:
            titles = [
                wrap(one.condition, width, 9.5, bold=True)
                for one, width in zip(row, widths, strict=True)
            ]
            below = top + max(map(len, titles)) * line_height(9.5)
            left = 0.0
            for one, title, indent, width in zip(row, titles, indents, widths, strict=True):
                left += indent
                page.paragraph(left, top, title, size=9.5, bold=True)
                _draw_map(page, one, left, below, width)
                left += width + _GAP
            top = page.bottom + 0.2


def _indent(heat_map: HeatMap) -> float:
    widest = max(text_width(shorten(label)) for label in heat_map.rows)
    return widest + (0.32 if heat_map.upward else 0.08)


def _width(heat_map: HeatMap) -> float:
    tile = max(
        max(text_width(tile.text, _text_size(tile)), text_width(tile.detail, 7))
        for row in heat_map.tiles
        for tile in row
    )
    legend = (
        sum(text_width(label, 7.5) for label in heat_map.legend.labels) if heat_map.legend else 0
    )
    return max(
        len(heat_map.columns) * max(tile + 0.14, 0.45),
        4.2 if heat_map.tall else 0,
        text_width(heat_map.heading),
        text_width(heat_map.across, 8.5),
        1.2 * legend,
    )


def _text_size(tile: Tile) -> float:
    return 7.5 if tile.fill == BLANK else 9


def _draw_map(page: Page, heat_map: HeatMap, left: float, top: float, width: float) -> None:
    top = page.paragraph(left, top, [heat_map.heading]) + 0.05
    each = width / len(heat_map.columns)
    if heat_map.tall:
        for across, label in enumerate(heat_map.columns):
            page.text(left + (across + 0.5) * each, top + 0.08, f"{label} kB", align="center")
        top += 0.2
    bottom = top + len(heat_map.rows) * _HEIGHT
    _draw_tiles(
        page,
        [
            (tile, (left + across * each, top + down * _HEIGHT, each, _HEIGHT))
            for down, row in enumerate(heat_map.tiles)
            for across, tile in enumerate(row)
        ],
    )
    for down, label in enumerate(map(shorten, heat_map.rows)):
        page.text(left - 0.07, top + (down + 0.5) * _HEIGHT, label, align="right")
    for across, label in enumerate(heat_map.columns):
        page.text(left + (across + 0.5) * each, bottom + 0.12, label, align="center")
    page.text(left + width / 2, bottom + 0.3, heat_map.across, size=8.5, align="center")
    beside, middle = left - _indent(heat_map) + 0.1, (top + bottom) / 2
    page.text(beside, middle, heat_map.upward, size=8.5, align="center", upward=True)
    if heat_map.legend:
        _draw_legend(page, heat_map.legend, left, bottom + 0.47, width)


def _draw_tiles(page: Page, placed: list[tuple[Tile, Box]]) -> None:
    inner = [(tile, (x + 0.01, y + 0.01, w - 0.02, h - 0.02)) for tile, (x, y, w, h) in placed]
    page.boxes((box, tile.fill) for tile, box in inner if tile.fill != BLANK)
    page.boxes(((box, BLANK) for tile, box in inner if tile.fill == BLANK), edge=FAINT)
    page.boxes(((box, "none") for tile, box in inner if tile.hatched), "#d8d8d8", hatch="///")
    page.boxes(
        ((x, y + h - _BAND, w, _BAND), tile.band) for tile, (x, y, w, h) in inner if tile.band
    )
    page.boxes(((box, "none") for tile, box in inner if tile.baseline), edge=INK, lw=2)
    for tile, (x, y, width, height) in placed:
        colour = MUTED if tile.fill == BLANK else ink_on(tile.fill)
        centre = x + width / 2
        first = y + (0.155 if tile.detail else height / 2)
        page.text(centre, first, tile.text, size=_text_size(tile), align="center", colour=colour)
        page.text(centre, y + 0.305, tile.detail, size=7, align="center", colour=colour)


def _draw_legend(page: Page, legend: Legend, left: float, top: float, width: float) -> None:
    each = width / len(legend.colours)
    page.boxes(
        ((left + index * each, top, each, 0.08), colour)
        for index, colour in enumerate(legend.colours)
    )
    low, middle, high = legend.labels
    page.text(left, top + 0.18, low, size=7.5, colour=MUTED)
    page.text(left + width / 2, top + 0.18, middle, size=7.5, colour=MUTED, align="center")
    page.text(left + width, top + 0.18, high, size=7.5, colour=MUTED, align="right")
