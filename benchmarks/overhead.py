"""What a pgbench trial costs beside its runs: time, throughput and memory.

.venv/bin/python benchmarks/overhead.py
"""

import contextlib
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from scipy import stats

from pagesweep.host.account import home_parent
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import cluster_of
from pagesweep.postgres.pgbench import parse_summary, run_pgbench
from pagesweep.study.load import load_plan
from pagesweep.trial.datasets import ensure_dataset, ensure_programs
from pagesweep.trial.series import Sampler

ROUNDS, PAIRS = 10, 30
RUN = [sys.executable, "-m", "pagesweep", "run", "oltp", "--quiet", "all"]


def write_study(rounds: int, duration: int, scale: int = 1) -> None:
    workload = {"name": "w", "kind": "pgbench", "script": "select-only", "scale": scale}
    workload |= {"warmup": 0, "duration": duration}
    study = {"study": "overhead", "grid": {}, "rounds": rounds, "workloads": [workload]}
    Path("study.yaml").write_text(json.dumps(study))


def seconds_a_trial() -> float:
    """From one trial's start to the next, so with Snakemake's share and the copy of the data."""
    write_study(ROUNDS, 1)
    subprocess.run(RUN, check=True, capture_output=True)
    records = Path("results/overhead/trials").glob("*/*/round-*.json")
    starts = sorted(json.loads(path.read_text())["started"] for path in records)
    return float(starts[-1] - starts[0]) / (ROUNDS - 1) - 1


def peak_megabytes(duration: int, scale: int) -> float:
    """Of the trial's own process."""
    write_study(1, duration, scale)
    peak = 0
    with subprocess.Popen(RUN, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                for child in psutil.Process(run.pid).children(recursive=True):
                    status = Path(f"/proc/{child.pid}/status").read_text()
                    if "measure_oltp" in child.cmdline():
                        peak = max(peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status)), 0)
            time.sleep(0.2)
    return peak / 1024


def recording_cost() -> tuple[float, float]:
    """The share of tps lost to logging every transaction, and its 95% half-width."""
    write_study(1, 1)
    plan = load_plan(Path("study.yaml"))
    programs = ensure_programs(plan, plan.cells[0])
    load = ["--builtin=select-only", "--protocol=prepared", "--client=4", "--jobs=2", "--time=2"]
    with scratch_folder(home_parent()) as folder:
        (folder / "data").mkdir()
        where = programs.build.folder, programs.clients, folder / "data", None, folder / "log"
        with cluster_of(*where) as cluster:
            cluster.copy_from(ensure_dataset(programs, plan.cells[0], folder).data)
            cluster.start({})

            def plain() -> float:
                return parse_summary(cluster.client("pgbench", "--no-vacuum", *load), 0).tps

            def recorded() -> float:
                sampler = Sampler(())

                def tick(elapsed: float) -> bool:
                    sampler.tick(elapsed)
                    return False

                return run_pgbench(cluster, load, folder / "transcript", tick).summary.tps

            losses = []
            for pair in range(PAIRS):
                tps = {run: run() for run in (plain, recorded)[:: 1 if pair % 2 else -1]}
                losses.append(1 - tps[recorded] / tps[plain])
    error = statistics.stdev(losses) / math.sqrt(PAIRS)
    return statistics.fmean(losses), error * stats.t.ppf(0.975, PAIRS - 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print(f"a trial, outside its runs: {seconds_a_trial():.2f} s")
        for duration, scale in ((3, 1), (30, 50)):
            peak = peak_megabytes(duration, scale)
            print(f"peak memory, {duration} s at scale {scale}: {peak:.0f} MB")
        loss, error = recording_cost()
        print(f"recording costs {loss:.1%} ± {error:.1%} of select-only tps")


if __name__ == "__main__":
    main()
