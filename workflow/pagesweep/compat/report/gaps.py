from pagesweep.core.columns import CellColumns
from pagesweep.report.results import Results


def unsupported(results: Results) -> dict[CellColumns, str]:
    return results.unsupported
