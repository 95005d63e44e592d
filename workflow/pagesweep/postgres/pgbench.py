"""Running pgbench, and reading what it says."""

import contextlib
import ctypes
import io
import math
import os
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster

TICK = 0.05
_BINS_PER_E = 2000  # neighbouring bins of the histogram are 0.05% apart
_PUNCH_HOLE = 3  # FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE


@dataclass(frozen=True)
class Summary:
    transactions: int
    failed: int
    tps: float

    @property
    def seconds(self) -> float:
        return self.transactions / self.tps


def parse_summary(output: str, status: int) -> Summary:
    """An aborted run still prints its tps, so everything else is checked first."""
    done = re.search(r"^number of transactions actually processed: (\d+)", output, re.MULTILINE)
    failed = re.search(r"^number of failed transactions: (\d+)", output, re.MULTILINE)
    tps = re.search(r"^tps = (\d+\.\d+) \(without initial connection", output, re.MULTILINE)
    errors = re.findall(r"^pgbench: (?:error|fatal): .*", output, re.MULTILINE)
    if status or errors or not done:
        cause = "\n".join(errors[:3]) or process.tail(output, 5)
        raise PagesweepError(f"pgbench was aborted (status {status}):\n{cause}")
    if not int(done[1]) or not tps or not float(tps[1]):
        raise PagesweepError("pgbench finished no transaction. Check the script, or run longer.")
    return Summary(int(done[1]), int(failed[1]) if failed else 0, float(tps[1]))


class Latencies:
    """The logged transactions' latencies, in memory that does not grow with their number."""

    def __init__(self, began: float, one_in: int = 1) -> None:
        self.began, self.one_in = began, one_in
        self.count = self.total = self.longest = 0
        self.count_by_second: Counter[int] = Counter()
        self.total_by_second: Counter[int] = Counter()
        self._histogram = np.zeros(30 * _BINS_PER_E, np.int64)

    def add(self, log: bytes) -> None:
        """Whole lines of pgbench's log: client, number, microseconds, script, time, fraction."""
        if b"f" in log or b"k" in log:  # failed or skipped, in place of the microseconds
            log = re.sub(rb"(?m)^.*[a-z].*\n", b"", log)
        if not log:
            return
        micros, whole, part = np.loadtxt(io.BytesIO(log), np.int64, usecols=(2, 4, 5), ndmin=2).T
        self.count += len(micros)
        self.total += int(micros.sum())
        self.longest = max(self.longest, int(micros.max()))
        counts = np.bincount(np.rint(np.log1p(micros.clip(0)) * _BINS_PER_E).astype(np.int64))
        self._histogram[: len(counts)] += counts
        seconds = np.floor(whole - self.began + part / 1e6).astype(np.int64)
        first = int(seconds.min())
        counted, summed = np.bincount(seconds - first), np.bincount(seconds - first, micros)
        for offset in np.flatnonzero(counted):
            self.count_by_second[first + int(offset)] += int(counted[offset])
            self.total_by_second[first + int(offset)] += int(summed[offset])

    def accounts_for(self, transactions: int) -> bool:
        """Whether as many were logged as there should be, to six deviations of a sample's size."""
        expected = transactions / self.one_in
        return abs(self.count - expected) <= 6 * math.sqrt(expected * (1 - 1 / self.one_in))

    def percentile_ms(self, percent: float) -> float:
        rank = math.ceil(self.count * percent / 100)
        place = int(np.searchsorted(self._histogram.cumsum(), rank))
        return min(round(math.expm1(place / _BINS_PER_E)), self.longest) / 1000


@dataclass(frozen=True)
class PgbenchRun:
    summary: Summary
    latencies: Latencies
    cpu_seconds: float


class _Logs:
    """pgbench's log files. What has been read is given back, so they never take much memory."""

    def __init__(self, folder: Path, latencies: Latencies) -> None:
        self._folder, self._latencies = folder, latencies
        self._read: Counter[Path] = Counter()

    def consume(self) -> None:
        for path in self._folder.glob("log.*"):
            with path.open("r+b") as file:
                file.seek(self._read[path])
                text = file.read()
                whole = text.rfind(b"\n") + 1
                self._latencies.add(text[:whole])
                self._read[path] += whole
                hole = ctypes.c_int64(0), ctypes.c_int64(self._read[path])
                process.LIBC.fallocate(file.fileno(), _PUNCH_HOLE, *hole)


def run_pgbench(
    cluster: Cluster,
    arguments: Sequence[str],
    transcript: Path,
    tick: Callable[[float], bool] = lambda _: False,
    one_in: int = 1,
) -> PgbenchRun:
    """`tick` is called often with the seconds so far; if it returns true, the run ends early.

    One transaction in `one_in` is logged, at random.
    """
    # In memory, so that the log does not show in the device's counters.
    parent = Path("/dev/shm") if os.access("/dev/shm", os.W_OK) else cluster.home
    with scratch_folder(parent) as folder, (folder / "output").open("w+") as output:
        logging = ["--no-vacuum", "--log", f"--log-prefix={folder}/log"]
        logging += [f"--sampling-rate={1 / one_in}"] * (one_in > 1)
        command = [str(cluster.clients / "bin/pgbench"), *logging, *arguments]
        cpu_before = _children_cpu()
        latencies, began, due = Latencies(time.time(), one_in), time.monotonic(), 1.0
        logs = _Logs(folder, latencies)
        env = cluster.client_environment()
        with process.spawn(command, env=env, stdout=output, stderr=subprocess.STDOUT) as pgbench:
            while pgbench.poll() is None:
                elapsed = time.monotonic() - began
                if tick(elapsed):
                    pgbench.send_signal(signal.SIGALRM)  # as its own timer would
                if elapsed >= due:
                    logs.consume()
                    due += 1
                time.sleep(TICK - (time.monotonic() - began) % TICK)
        cpu_seconds = _children_cpu() - cpu_before
        logs.consume()
        output.seek(0)
        text = output.read()
    with contextlib.suppress(OSError), transcript.open("a") as file:
        file.write(f"$ pgbench {' '.join(arguments)}\n{text}\n")
    summary = parse_summary(text, pgbench.returncode)
    if not latencies.accounts_for(summary.transactions):
        raise PagesweepError(
            f"pgbench logged {latencies.count} of {summary.transactions} transactions. "
            f"Is {parent} full?"
        )
    if not latencies.count:
        raise PagesweepError("The sample holds no transaction. Lower `latency_sample`.")
    return PgbenchRun(summary, latencies, cpu_seconds)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
