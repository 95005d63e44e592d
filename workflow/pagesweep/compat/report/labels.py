from collections.abc import Iterable, Mapping

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import step_key
from pagesweep.core.steps import step_label as step
from pagesweep.core.units import byte_unit
from pagesweep.core.units import show_number as number
from pagesweep.core.units import show_size as size
from pagesweep.report.labels import differing, in_words


def conditions(cell: Mapping[str, str], columns: Iterable[str]) -> str:
    return in_words(CellColumns.of(cell), columns)


def varying(cells: Iterable[Mapping[str, str]]) -> list[str]:
    return differing(map(CellColumns.of, cells))
