from copy import copy
from dataclasses import replace

from pagesweep.core.columns import CellColumns
from pagesweep.report.findings import cautioned, device_grids
from pagesweep.report.phrases import Speaker
from pagesweep.report.query_findings import query_grids
from pagesweep.report.results import Grid, Results


def variant_of(results: Results, cell: CellColumns) -> tuple[str, ...]:
    return tuple(getattr(cell, column) for column in results.context.baseline)


def main_grids(results: Results) -> list[Grid]:
    return results.main


def answer(speaker: Speaker, main: list[Grid]) -> str:
    results = copy(speaker.results)
    rows = [row for row in results.scorecard if results.grid(row.cell, row.metric) in main]
    vars(results).pop("scored", None)
    vars(results).update(main=main, scorecard=rows)
    return cautioned(replace(speaker, results=results))
