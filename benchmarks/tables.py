"""Time and peak memory of writing the tables, in many grids and in many rounds of one grid.

python benchmarks/tables.py [COUNT ...]
"""

import itertools
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from pagesweep.analysis.pipeline import write_tables
from pagesweep.core.columns import CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.metrics import COUNTERS
from pagesweep.core.record import FORMAT
from pagesweep.core.steps import LOAD_STEPS

VARIANTS = list(itertools.product((8, 1, 2, 4, 16, 32), (8, 1, 2, 4, 16, 32, 64)))
QUERIES = [f"q{number:02}" for number in range(1, 23)]
SETTINGS = {f"a_setting_of_usual_length_{number}": str(number * 512) for number in range(400)}
MEASUREMENTS = {
    "pgbench": [
        *(("", name) for name in ("tps", "transactions", "checkpoints", "cache_hit_ratio")),
        *(("", f"latency_{name}_ms") for name in ("mean", "p50", "p95", "p99", "max")),
        *(("", f"{name}_bytes") for name in ("table", "index", "database")),
        *(("", name + per) for name in COUNTERS for per in ("", "_per_tx")),
    ],
    "tpch": [
        *itertools.product(LOAD_STEPS, ("seconds", "wal_bytes", "device_write_bytes")),
        *itertools.product(QUERIES, ("seconds", "seconds_min")),
        *(("", f"{name}_bytes") for name in ("table", "index", "database")),
    ],
}


def record(index: int, rounds: int, rng: random.Random) -> dict[str, object]:
    """Cell after cell of full grids, which are by turns pgbench and TPC-H."""
    grid, variant = divmod(index // rounds, len(VARIANTS))
    kind = ("pgbench", "tpch")[grid % 2]
    data, wal = map(str, VARIANTS[variant])
    cell = CellColumns(kind, str(grid + 1), build="pg18", data_block_kb=data, wal_block_kb=wal)
    queries = [
        {"step": step, "plan_hash": f"{data:0>12}", "digest": "d" * 32, "rows": 9, "runs": [1] * 3}
        for step in QUERIES
    ]
    return {
        **{"format": FORMAT, "cell": cell._asdict(), "round": index % rounds + 1, "kind": kind},
        **{"parameters": {"duration": 60}, "read_only": False, "status": "ok", "message": ""},
        **{"started": 60 * index, "finished": 60 * index + 59, "raw": "raw", "regime": ""},
        **{"host": {"name": "host"}, "storage": {}, "storage_settings": {}, "asked_settings": {}},
        "build": {"version": "18.6", "compiler": "gcc", "pgbench_sha256": "b" * 64},
        "settings": SETTINGS,
        **{"method": 3, "sitting": f"{grid}-{index % rounds}"},
        "measurements": [
            {"step": step, "metric": metric, "value": rng.gauss(1000, 20), "status": "ok"}
            for step, metric in MEASUREMENTS[kind]
        ],
        "queries": queries if kind == "tpch" else [],
        "warnings": [],
    }


def measure(records: dict[Path, Any], tables: Path) -> tuple[float, float]:
    started = time.perf_counter()
    write_tables(StudyContext("benchmark"), records, tables)
    seconds = time.perf_counter() - started
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(counts: list[int]) -> None:
    print("records  rounds  seconds  peak MB")
    for count, rounds in [(n, rounds) for n in counts for rounds in (5, n // 4)]:
        rng = random.Random(1)
        with tempfile.TemporaryDirectory(prefix="pagesweep-tables-") as folder:
            records = {}
            for index in range(count):
                content, path = record(index, rounds, rng), Path(folder, f"{index}.json")
                path.write_text(json.dumps(content, indent=1))
                records[path] = content["cell"]
            # In a process of its own, so that the peak is this count's alone.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, peak = pool.submit(measure, records, Path(folder, "tables")).result()
        print(f"{count:7}  {rounds:6}  {seconds:7.1f}  {peak:7.0f}")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [1_000, 10_000])
