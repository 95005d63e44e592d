from pagesweep.report.results import Grid, Results


def main_grids(results: Results) -> list[Grid]:
    return results.main
