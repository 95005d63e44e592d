"""One trial's noise with and without pinning and turns; false verdicts; the effect of layouts.

python benchmarks/noise.py noise [--rounds 8] [WORKLOAD ...]
python benchmarks/noise.py null [--repeats 20] [WORKLOAD ...]
python benchmarks/noise.py layouts [--rounds 8]

Every server is the same build under another name, so all that differs between them is noise.
`--postgres '{cflags: -O3}'` gives that build's keys.
"""

import argparse
import contextlib
import math
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pagesweep import cache
from pagesweep.host.account import scratch_parent
from pagesweep.run import publish
from pagesweep.study.load import plan_of
from pagesweep.study.plan import Plan
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import GridRow, SummaryRow
from pagesweep.trial.sitting import Sitting, measure

Keys = dict[str, Any]

PGBENCH = {"kind": "pgbench", "scale": 3, "clients": 4, "warmup": 0, "duration": 1}
WRITES = PGBENCH | {"script": "simple-update", "checkpoints": 1}
WORKLOADS: dict[str, Keys] = {
    "reads": PGBENCH | {"script": "select-only"},
    "queries": {"kind": "tpch", "scale": 0.01, "runs": 9, "explain_analyze": False},
    "writes": WRITES,
    "spilling": WRITES | {"settings": {"shared_buffers": "8MB"}},
    "insert": {"kind": "insert", "clients": 1, "duration": 1, "checkpoints": 0},
    "copy": {"kind": "copy", "files": 200, "rows": 2000},
}


def way(workload: Keys, *, quiet: bool) -> Keys:
    """A study's keys for pinned servers in turns, or for unpinned ones, one after another."""
    return {
        "cpus": "auto" if quiet else "all",
        # A sample as large as the tables, so that no plan flips by ANALYZE's luck.
        "settings": {"shared_buffers": "256MB", "default_statistics_target": 300},
        "workloads": [workload | {"name": "w", "alternate": quiet}],
    }


def twins(name: str, build: Keys, servers: int = 4, **keys: Any) -> Plan:
    builds = [build | {"name": f"same-{number}"} for number in range(servers)]
    return plan_of({"study": name, "postgres": builds, "baseline": {"build": "same-0"}} | keys)


def run(*plans: Plan) -> list[float]:
    """A round of each plan by turns, so that all meet the same machine. Returns their seconds."""
    seconds = [0.0] * len(plans)
    for batches in zip(*(one.batches().values() for one in plans), strict=True):
        for index, (one, trials) in enumerate(zip(plans, batches, strict=True)):
            began = time.monotonic()
            for _, failure in measure(one, Sitting("", trials), scratch_parent(), lambda _: None):
                raise failure
            seconds[index] += time.monotonic() - began
    for one in plans:
        publish.tables(one, one.folder)
    return seconds


def main_results(one: Plan) -> list[tuple[str, str]]:
    return list(one.study.workloads[0].outcome().usual)


def noises(one: Plan) -> list[float]:
    rows = read_rows(one.folder / "tables", GridRow)
    found = {(row.baseline.step, row.metric): row.noise for row in rows}
    return [found[result] or math.nan for result in main_results(one)]


def noise(workloads: list[str], build: Keys, rounds: int) -> None:
    print("result           without     with  ratio  seconds a trial, without and with")
    for workload in workloads:
        before, now = (way(WORKLOADS[workload], quiet=quiet) for quiet in (False, True))
        pair = [
            twins(f"{workload}-without", build | {"layouts": "fixed"}, rounds=rounds, **before),
            twins(f"{workload}-with", build, rounds=rounds, **now),
        ]
        each = [f"{seconds / len(pair[0].trials()):5.1f}" for seconds in run(*pair)]
        for (step, _), old, new in zip(main_results(pair[0]), *map(noises, pair), strict=True):
            name = f"{workload} {step}"
            print(f"{name:16} {old:7.1%} {new:8.1%} {new / old:6.2f}", *each, flush=True)


def null(workloads: list[str], build: Keys, repeats: int) -> None:
    for workload in workloads:
        false: Counter[str] = Counter()
        for seed in range(repeats):
            keys = way(WORKLOADS[workload], quiet=True)
            run(one := twins(f"{workload}-{seed}", build, 2, rounds=3, seed=seed, **keys))
            false.update(
                {
                    row.cell.step or workload
                    for row in read_rows(one.folder / "tables", SummaryRow)
                    if (row.cell.step, row.metric) in main_results(one)
                    and row.verdict in ("better", "worse")
                }
            )
        for step, _ in main_results(one):
            name = step or workload
            print(f"{name}: a false verdict in {false[name]} of {repeats} studies", flush=True)


def layouts(build: Keys, rounds: int) -> None:
    """What shuffling adds to the noise is what a fixed layout holds as a bias."""
    keys = way(WORKLOADS["reads"], quiet=True) | {"rounds": rounds}
    pair = [twins(one, build | {"layouts": one}, **keys) for one in ("fixed", "shuffled")]
    run(*pair)
    (fixed,), (shuffled,) = map(noises, pair)
    added = math.sqrt(max(0, shuffled**2 - fixed**2))
    print(f"noise with one layout {fixed:.2%}, with shuffled ones {shuffled:.2%}: {added:.2%} more")


@contextlib.contextmanager
def elsewhere() -> Iterator[None]:
    os.environ["PAGESWEEP_CACHE"] = str(cache.root())
    with tempfile.TemporaryDirectory(prefix="noise.", dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        with contextlib.chdir(folder):
            yield


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["noise", "null", "layouts"])
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    asked = parser.parse_intermixed_args()
    with elsewhere():
        if asked.what == "noise":
            noise(asked.workloads, asked.postgres, asked.rounds)
        elif asked.what == "null":
            null(asked.workloads, asked.postgres, asked.repeats)
        else:
            layouts(asked.postgres, asked.rounds)
