"""One line of text, drawn quickly.

Matplotlib lays a text out anew for each format and renders it glyph by glyph, which more
than doubles a figure's time. Figures repeat most lines, so each is rendered once and then stamped.
"""

from functools import lru_cache

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg, get_hinting_flag
from matplotlib.colors import to_rgb
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text
from numpy.typing import NDArray

_SHARE_TO_THE_LEFT = {"left": 0.0, "center": 0.5, "right": 1.0}


@lru_cache(maxsize=2048)
def _coverage(text: str, font_file: str, size: float, dpi: float) -> tuple[NDArray[np.uint8], int]:
    """A line's pixels from the bottom up, and how many of their rows lie under its baseline."""
    font = get_font(font_file)
    font.set_size(size, dpi)
    font.set_text(text, 0, flags=get_hinting_flag())  # type: ignore[no-untyped-call]
    font.draw_glyphs_to_bitmap()
    pixels = np.array(font.get_image())
    above = (font.get_width_height()[1] - font.get_descent()) // 64 + 1
    return pixels[::-1], len(pixels) - above


class Lettering(Text):
    """A `Text` that is placed by its baseline."""

    def draw(self, renderer: RendererBase) -> None:
        is_svg = self.figure.canvas.get_default_filetype() == "svg"
        if (
            self.get_rotation()
            or not self.get_visible()
            or not (is_svg or isinstance(renderer, RendererAgg))
        ):
            super().draw(renderer)
            return
        x, y = self.get_transform().transform(self.get_position())
        text, font = self.get_text(), self.get_fontproperties()
        pen = renderer.new_gc()
        pen.set_foreground(self.get_color())
        if is_svg:  # whose viewer aligns the text
            down = renderer.get_canvas_width_height()[1] - y
            renderer.draw_text(pen, x, down, text, font, 0, mtext=self)
        else:
            pixels, below = _coverage(text, findfont(font), font.get_size(), self.figure.dpi)
            image = np.empty((*pixels.shape, 4), np.uint8)
            image[..., :3] = [round(255 * channel) for channel in to_rgb(self.get_color())]
            image[..., 3] = pixels
            x -= _SHARE_TO_THE_LEFT[self.get_horizontalalignment()] * pixels.shape[1]
            renderer.draw_image(pen, round(x), round(y) - below, image)
        pen.restore()
