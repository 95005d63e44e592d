"""Tables to PNG and SVG figures.

Each module in `kinds/` turns the tables into `Chart`s: frozen data that holds every word, number
and colour of one figure. A chart is drawn only if it differs from the one drawn last time.
"""

from pagesweep.report.figures.one_grid import grid_figure
from pagesweep.report.figures.write import remove_figures, write_figures

__all__ = ["grid_figure", "remove_figures", "write_figures"]
