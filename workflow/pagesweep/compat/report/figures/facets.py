from pagesweep.report.results import Measure, Results

RATES = ("tps", "rows_per_second")
BYTES = ("wal_bytes", "device_write_bytes", "device_read_bytes")


def main_measures(results: Results) -> list[Measure]:
    return results.shown
