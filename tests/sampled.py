"""Synthetic studies that are hard to show: short runs, wild rounds, many values of variables."""

import math
from collections import Counter

from pagesweep.bench.waits import CPU, shares
from pagesweep.core.columns import unpaired
from pagesweep.importers.external import analyze_csv
from synthetic import Workload, make_study


def seen_waiting(by_size, *, counted=True):
    """An `edit`: for each page size, how often a trial saw a session run and wait."""

    def edit(record):
        running, waiting = by_size.get(int(record["cell"]["data_block_kb"]), (0, 0))
        record["details"]["waits"] = shares(+Counter({CPU: running, "IO:WalSync": waiting}))
        for one in [] if counted else record["details"]["waits"]:
            del one["samples"]

    return edit


def cut_series(folder, seconds, cells="*"):
    for path in folder.glob(f"trials/*/{cells}/*/series.csv"):
        head, *rows = path.read_text().splitlines()
        kept = [row for row in rows if int(row.split(",")[0]) < seconds]
        path.write_text("\n".join([head, *kept, ""]))


def opposed_study(folder):
    """4 kB wins one round by far and loses the others: its mean is higher, its ratio under 1."""
    lines = ["workload,data_block_kb,wal_block_kb,round,metric,value"] + [
        f"w,{size},8,{number},tps,{value}"
        for size, values in ((8, (100, 100, 100)), (4, (50, 50, 260)))
        for number, value in enumerate(values, 1)
    ]
    (folder / "in.csv").write_text("\n".join(lines))
    return analyze_csv(folder / "in.csv", "opposed", folder)


def swept_study(folder, **options):
    """A patch over 24 values of two variables. It loses at n=1, and gains more as they grow."""
    values = [f"n={10**n};width={width}" for n in range(6) for width in (1, 4, 16, 64)]

    def edit(record):
        n, width = map(int, unpaired(record["cell"]["options"]).values())
        if record["cell"]["build"] == "patched":
            record["measurements"][0]["value"] *= 0.8 + 0.1 * math.log10(n * width**0.3)

    axes = {"clients": [4], "options": values, "build": ["stock", "patched"]}
    baseline = {"build": "stock", "data_block_kb": "8", "wal_block_kb": "8"}
    fixed = {"data": (8,), "wal": (8,), "noise": 0.002, "baseline": baseline, "edit": edit}
    return make_study(folder, workloads=[Workload("mine", "sql", axes)], **fixed | options)
