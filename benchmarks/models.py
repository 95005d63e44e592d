"""Whether scale models keep the counts for a transaction. `memory` needs a quiet machine.

python benchmarks/models.py talk [--shrink 250 500] [--blocks 1 4 8 32] [--rate 3000]
python benchmarks/models.py steady [--shrink 250 500] [--blocks 1 4 8 32]
python benchmarks/models.py floor [--shrink 500 1000 2000 4000]
python benchmarks/models.py memory [--scale 210] [--blocks 4 8 32]

`talk` models the first write run on the talk's 110 GB: a fresh load, and 1/N of its transactions at
a rate that this machine must reach. `steady` runs that study as pagesweep does by default, and is
held against the later runs. `floor` shrinks it at 32 kB beyond what pagesweep allows. `memory` runs
a database of twice its memory at full size and at 1:10, and also gives the throughput ratios.
"""

import argparse
from collections import defaultdict
from unittest import mock

import yaml
from noise import Keys, elsewhere, run

from pagesweep.study.load import plan_of
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import Caveat, SummaryRow

# By data block, at scale 7500 in xeon/20220406-fpw of tvondra/pg-block-bench-pgbench: the first
# run's transactions and its WAL for each, and the mean of the later whole runs.
TRANSACTIONS = {1: 107.6e6, 4: 98.3e6, 8: 68.6e6, 32: 26.8e6}
FIRST = {1: 1592, 4: 4072, 8: 7101, 32: 29012}
LATER = {1: 1361, 4: 3417, 8: 6180, 32: 23317}
WRITES = {"name": "writes", "kind": "pgbench", "script": "simple-update", "warmup": 0}
# Its checkpoints fell by volume. On a slower machine its 15 minutes would come first.
TALK: Keys = {
    "checksums": False,
    "pin_settings": False,
    "settings": {"shared_buffers": "8GB", "max_wal_size": "96GB", "checkpoint_timeout": "1d"}
    | {"fsync": "off"},
    "workloads": [WRITES | {"scale": 7500, "clients": 32, "duration": "1800s"}],
}
COUNTS = {
    "WAL": "wal_bytes_per_tx",
    "images": "full_page_images_per_tx",
    "misses": "buffer_misses_per_tx",
}
DEVICE = {"read": "device_read_bytes_per_tx", "written": "device_write_bytes_per_tx"}


def first_run(block: int, rate: int) -> Keys:
    keys = {"start": "cold", "rate": rate, "duration": round(TRANSACTIONS[block] / rate)}
    return TALK | {"grid": {"data_block": block}, "workloads": [TALK["workloads"][0] | keys]}


def beyond_memory(scale: int, seconds: int, shrink: int) -> Keys:
    """At full size, the kernel evicts and the rest of the machine's memory is held."""
    keys = {"scale": scale, "memory": f"{8 * scale}MB", "clients": 16, "duration": seconds}
    keys |= {"checkpoints": 1, "alternate": shrink > 1}
    return {
        "study": f"memory-{shrink}",
        "cpus": "auto",
        "shrink": shrink,
        "settings": {"shared_buffers": f"{scale}MB"},
        "workloads": [WRITES | keys],
    }


def report(keys: Keys, metrics: dict[str, str], published: dict[int, int]) -> None:
    run(plan := plan_of(keys))
    found: dict[tuple[str, str], dict[str, SummaryRow]] = defaultdict(dict)
    for row in read_rows(plan.folder / "tables", SummaryRow):
        found[row.cell.data_block_kb, row.cell.value("shrink") or "1"][row.metric] = row
    print(f"{'kB':>3} {'model':>7}", *(f"{name:>9}" for name in (*metrics, "tps ratio")))
    for (block, factor), rows in found.items():
        values = [*(rows[metric].mean for metric in metrics.values()), rows["tps"].ratio]
        shown = [f"{value:9.5g}" if value is not None else f"{'n/a':>9}" for value in values]
        if int(block) in published:
            shown.append(
                f"{(values[0] or 0) / published[int(block)] - 1:+.1%} against the talk's WAL"
            )
        if (low := rows["tps"].ratio_low) and (high := rows["tps"].ratio_high):
            shown.append(f"({low:.3f} to {high:.3f})")
        print(f"{block:>3} {'1:' + factor:>7}", *shown, flush=True)
    codes = {row.code for row in read_rows(plan.folder / "tables", Caveat)}
    print("Warnings:", ", ".join(sorted(codes)) or "none")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["talk", "steady", "floor", "memory"])
    parser.add_argument("--shrink", type=int, nargs="+")
    parser.add_argument("--blocks", type=int, nargs="+")
    parser.add_argument("--scale", type=int, default=210)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--rate", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    asked = parser.parse_args()
    factors, blocks = {
        "talk": ([250, 500], [1, 4, 8, 32]),
        "steady": ([250, 500], [1, 4, 8, 32]),
        "floor": ([500, 1000, 2000, 4000], [32]),
        "memory": ([1, 10], [4, 8, 32]),
    }[asked.what]
    common = {
        "study": asked.what,
        "postgres": asked.postgres,
        "rounds": asked.rounds,
        "cpus": "all",
        "shrink": asked.shrink or factors,
        "grid": {"data_block": asked.blocks or blocks},
    }
    with elsewhere():
        if asked.what == "memory":
            for factor in asked.shrink or factors:
                keys = beyond_memory(asked.scale, asked.seconds, factor)
                report(common | keys, COUNTS | DEVICE, {})
        elif asked.what == "talk":
            for block in asked.blocks or blocks:
                report(
                    common | first_run(block, asked.rate) | {"study": f"d{block}"}, COUNTS, FIRST
                )
        elif asked.what == "steady":
            report(common | TALK, COUNTS, LATER)
        else:
            with mock.patch("pagesweep.study.plan.refusal", return_value=None):
                report(common | TALK, COUNTS, LATER)
