from pagesweep.report.results import Results


def uses_tpch(results: Results) -> bool:
    return bool(results.tpch)
