from collections.abc import Mapping, Sequence

from pagesweep.core.columns import CellColumns
from pagesweep.report.figures.lines import Pen, line_keys, pens_for
from pagesweep.report.results import Results


def line_columns(results: Results, cells: Sequence[Mapping[str, str]]) -> tuple[str, ...]:
    return line_keys(results, list(map(CellColumns.of, cells)))


def make_pens(cells: Sequence[Mapping[str, str]], baselines: Sequence[bool]) -> list[Pen]:
    return pens_for(list(map(CellColumns.of, cells)), baselines)
