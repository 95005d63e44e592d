from pagesweep.core.metrics import METRICS
from pagesweep.report.results import Measure, Results

RATES = ("tps", "rows_per_second")
BYTES = ("wal_bytes", "device_write_bytes", "device_read_bytes")


def main_measures(results: Results) -> list[Measure]:
    chosen: list[Measure] = []
    for workload, step in dict.fromkeys((m.workload, m.step) for m in results.points):
        there = [m.metric for m in results.points if (m.workload, m.step) == (workload, step)]
        wanted = [*RATES, "seconds"]
        if "rows_per_second" in there:
            wanted = ["rows_per_second", *BYTES]
        elif step == "load":
            wanted.append("wal_bytes")
        elif not step:
            wanted += [f"{name}_per_tx" for name in BYTES] + ["cache_hit_ratio"]
            wanted += [] if "tps" in there else ["database_bytes"]
        wanted += [metric for metric in there if metric not in METRICS]
        chosen += [Measure(workload, step, metric) for metric in wanted if metric in there]
    covered = {measure.workload for measure in chosen}
    return chosen + [measure for measure in results.points if measure.workload not in covered]
