from pagesweep.report.findings import cautioned, device_grids, query_grids, variant_of
from pagesweep.report.phrases import Speaker
from pagesweep.report.results import Grid, Results


def main_grids(results: Results) -> list[Grid]:
    return results.main


def answer(speaker: Speaker, main: list[Grid]) -> str:
    return cautioned(speaker)
