from collections.abc import Mapping, Sequence

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import describe
from pagesweep.report.figures.wording import variant_label


def variant(cell: Mapping[str, str], differing: Sequence[str]) -> str:
    return variant_label(CellColumns.of(cell), differing)


def explain_metric(metric: str) -> str:
    return describe(metric).note
