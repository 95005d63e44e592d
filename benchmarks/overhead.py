"""What a pgbench trial costs beside its runs: time, throughput and memory.

.venv/bin/python benchmarks/overhead.py [sampling]
"""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from scipy import stats

from pagesweep.bench.cpu_time import ServerCpu, process_seconds
from pagesweep.bench.ledger import Ledger
from pagesweep.bench.series import Sampler
from pagesweep.bench.waits import WaitSampler
from pagesweep.host.account import home_parent
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster, cluster_of
from pagesweep.postgres.pgbench import parse_summary, run_pgbench
from pagesweep.study.load import load_plan
from pagesweep.trial.datasets import ensure_dataset, ensure_programs

ROUNDS, PAIRS = 10, 30
SAMPLED = (("select-only", 4), ("select-only", 64), ("simple-update", 4), ("simple-update", 1))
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
                    if "measure_batch" in child.cmdline():
                        peak = max(peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status)), 0)
            time.sleep(0.2)
    return peak / 1024


def throughputs(run: Callable[[], float], cluster: Cluster) -> tuple[float, float]:
    """A run's tps, and the backends' share of the CPU time that the run took in all.

    With every core busy, tps follows that share, which hardly moves with the machine's speed.
    """
    postmaster = psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))

    def spent() -> tuple[float, float]:
        server = postmaster.cpu_times()
        return server.children_user + server.children_system, sum(os.times()[:4])

    before, tps = spent(), run()
    time.sleep(0.2)  # a backend's time counts once it has ended
    backends, ours = (now - then for now, then in zip(spent(), before, strict=True))
    return tps, backends / (backends + ours)


@contextlib.contextmanager
def server() -> Iterator[Cluster]:
    """With pgbench's tables, which fit in its shared buffers."""
    write_study(1, 1, scale=5)
    plan = load_plan(Path("study.yaml"))
    programs = ensure_programs(plan, plan.cells[0])
    with scratch_folder(home_parent()) as folder:
        (folder / "data").mkdir()
        where = programs.build.folder, programs.clients, folder / "data", None, folder / "log"
        with cluster_of(*where) as cluster:
            cluster.copy_from(ensure_dataset(plan, plan.cells[0], folder).data)
            cluster.start({})
            yield cluster


def options(script: str, clients: int) -> list[str]:
    size = [f"--client={clients}", f"--jobs={min(clients, 2)}"]
    return [f"--builtin={script}", "--protocol=prepared", *size, "--time=3"]


def recording_costs(script: str, one_in: int) -> list[list[float]]:
    """For each of `throughputs`, the share that each pair of runs lost to recording."""
    load = options(script, 4)
    with server() as cluster:

        def plain() -> float:
            return parse_summary(cluster.client("pgbench", "--no-vacuum", *load), 0).tps

        def recorded() -> float:
            sampler = Sampler(Ledger(()), ())

            def tick(elapsed: float) -> bool:
                sampler.tick(elapsed)
                return False

            return run_pgbench(cluster, load, Path("transcript"), tick, one_in).summary.tps

        losses = []
        for pair in range(PAIRS):
            order = (plain, recorded)[:: 1 if pair % 2 else -1]
            seen = {run: throughputs(run, cluster) for run in order}
            losses.append([1 - a / b for a, b in zip(seen[recorded], seen[plain], strict=True)])
    return [list(column) for column in zip(*losses, strict=True)]


def sampling_costs(cluster: Cluster, script: str, clients: int) -> tuple[float, float]:
    """The CPU time of sampling waits over the server's: in its backend, and in this process."""
    with cluster.connect("template1") as monitor:
        sampler, pid = WaitSampler(monitor, cluster.database, clients), monitor.info.backend_pid
        ours = 0.0

        def tick(elapsed: float) -> bool:
            nonlocal ours
            began = time.thread_time()
            sampler.tick(elapsed)
            ours += time.thread_time() - began
            return False

        before, backend = ServerCpu.read(cluster.pid, pid), process_seconds(pid)
        run_pgbench(cluster, options(script, clients), Path("transcript"), tick)
        after, backend = ServerCpu.read(cluster.pid, pid), process_seconds(pid) - backend
        assert before and after and sampler.seen()
        monitor.close()
    return backend / after.since(before), ours / after.since(before)


def print_sampling_costs() -> None:
    with server() as cluster:
        for script, clients in SAMPLED:
            backend, ours = sampling_costs(cluster, script, clients)
            print(
                f"sampling the waits of {script}, clients: {clients}, costs {backend:.2%} of the "
                f"server's CPU time in its backend, and {ours:.2%} in pagesweep"
            )


def with_interval(losses: list[float]) -> str:
    error = stats.sem(losses) * stats.t.ppf(0.975, PAIRS - 1)
    return f"{statistics.fmean(losses):.1%} ± {error:.1%}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_sampling_costs()
        if sys.argv[1:] == ["sampling"]:
            return
        print(f"a trial, outside its runs: {seconds_a_trial():.2f} s")
        for duration, scale in ((3, 1), (30, 50)):
            peak = peak_megabytes(duration, scale)
            print(f"peak memory, {duration} s at scale {scale}: {peak:.0f} MB")
        for script, one_in in (("simple-update", 1), ("select-only", 1), ("select-only", 20)):
            tps, share = map(with_interval, recording_costs(script, one_in))
            print(f"recording 1 in {one_in} of {script} costs {share} of CPU share, {tps} of tps")


if __name__ == "__main__":
    main()
