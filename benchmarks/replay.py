"""A replay against the live run that it was logged from; and reading a large log.

python benchmarks/replay.py live [--rounds 3] [--scale 10] [--clients 4] [--duration 5]
python benchmarks/replay.py reading [--form csv] [--megabytes 100 1000]

Both log pgbench's simple-update on a real server. A large log is such a one over and over, with
other keys and sessions each time. `--postgres '{cflags: -O3}'` gives the build's keys.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import yaml
from noise import Keys, elsewhere, run

from pagesweep.core.units import MB
from pagesweep.postgres.cluster import cluster_of
from pagesweep.study.load import plan_of
from pagesweep.study.plan import Plan
from pagesweep.tables.files import read_rows
from pagesweep.tables.rows import SummaryRow
from pagesweep.trial.datasets import ensure_dataset, ensure_programs

METRICS = ("transactions", "tps", "wal_bytes_per_tx", "buffer_misses_per_tx")
OF_A_REPLAY = ("client_share", "concurrency")
MODES = {"start": {"log_statement": "all"}, "end": {"log_min_duration_statement": "0"}}


def plan(name: str, asked: argparse.Namespace, workload: Keys) -> Plan:
    return plan_of(
        {
            "study": name,
            "postgres": asked.postgres,
            "grid": {"data_block": "8kB", "wal_block": "8kB"},
            "rounds": 1,
            "settings": {"shared_buffers": "32MB"},
            "workloads": [workload | {"name": "w", "checkpoints": 0}],
        }
    )


def pgbench(asked: argparse.Namespace) -> Keys:
    keys = {key: getattr(asked, key) for key in ("scale", "clients", "duration", "protocol")}
    return keys | {"kind": "pgbench", "script": "simple-update", "warmup": 0}


def replay(asked: argparse.Namespace, log: Path) -> Keys:
    return {"kind": "sql", "pgbench_scale": asked.scale, "replay": str(log)}


def logged(asked: argparse.Namespace, transactions: int) -> Path:
    live = plan("logged", asked, pgbench(asked))
    programs = ensure_programs(live, cell := live.cells[0])
    (data := Path("data").absolute()).mkdir()
    logging = {"logging_collector": "on", "log_destination": f"{asked.form}log"}
    logging |= {"log_filename": "all.log", "log_rotation_size": "0", **MODES[asked.logged_at]}
    with cluster_of(programs.build.folder, programs.clients, data, None, Path("log")) as cluster:
        cluster.copy_from(ensure_dataset(live, cell, Path.cwd()).data)
        cluster.start(cell.server_settings(programs.major) | logging)
        each = f"--transactions={transactions // asked.clients}"
        load = f"--client={asked.clients}", f"--protocol={asked.protocol}", each
        cluster.client("pgbench", "--no-vacuum", "--builtin=simple-update", *load)
        cluster.stop()
    log = (data / f"log/all.{asked.form}").rename(f"all.{asked.form}")
    shutil.rmtree(data)
    return log


def means(one: Plan) -> dict[str, float]:
    run(one)
    return {row.metric: row.mean or 0 for row in read_rows(one.folder / "tables", SummaryRow)}


def live(asked: argparse.Namespace) -> None:
    """Full-page images follow the number of transactions, so each round logs as many as it ran."""
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for number in range(asked.rounds):
        original = means(plan(f"live-{number}", asked, pgbench(asked)))
        log = logged(asked, round(original["transactions"]))
        replayed = means(plan(f"replay-{number}", asked, replay(asked, log)))
        for metric in (*METRICS, *OF_A_REPLAY):
            found[metric].append((original.get(metric, 0), replayed[metric]))
    print(f"{'':22}{'live':>10}{'replay':>10}  ratio in each round")
    for metric, pairs in found.items():
        both = "".join(f"{statistics.fmean(each):10.5g}" for each in zip(*pairs, strict=True))
        print(f"{metric:22}{both} ", *(f"{new / old:.3f}" for old, new in pairs if old))


def enlarged(log: Path, size: int) -> Path:
    text, large = log.read_text(), log.with_stem("large")
    with large.open("w") as file:
        for number in range(1, size // len(text) + 2):
            keys = re.sub(r"(aid = |\$\d = ')(?=\d{4})", rf"\g<1>{number}", text)
            file.write(re.sub(r"(?<=[0-9a-f]{8}\.)(?=[0-9a-f])", f"{number:x}", keys))
            if file.tell() >= size:
                file.truncate(size)
                break
    return large


def reading(asked: argparse.Namespace) -> None:
    """As `check` does it, from the process's start to the plan."""
    log = logged(asked, 2000)
    for megabytes in asked.megabytes:
        workload = replay(asked, enlarged(log, megabytes * MB)) | {"name": "w"}
        study = {"study": "large", "workloads": [workload]}
        code = f"from pagesweep.study.load import plan_of; print(*plan_of({study}).remarks)"
        env, began = os.environ | {"PAGESWEEP_CACHE": "cache"}, time.monotonic()
        with subprocess.Popen([sys.executable, "-c", code], env=env) as reader:
            _, reader.returncode, used = os.wait4(reader.pid, 0)
        seconds, cpu = time.monotonic() - began, used.ru_utime + used.ru_stime
        memory = used.ru_maxrss / 1024
        print(f"{megabytes} MB: {seconds:.1f} s, {cpu:.1f} s of CPU, {memory:.0f} MB", flush=True)
        shutil.rmtree("cache")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["live", "reading"])
    for option, default in {"rounds": 3, "scale": 10, "clients": 4, "duration": 5}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--protocol", default="prepared")
    parser.add_argument("--form", choices=["csv", "json"], default="csv")
    parser.add_argument("--logged-at", choices=list(MODES), default="start")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--postgres", type=yaml.safe_load, default={})
    given = parser.parse_args()
    with elsewhere():
        (live if given.what == "live" else reading)(given)
