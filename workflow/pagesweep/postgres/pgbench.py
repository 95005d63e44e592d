"""Running pgbench, and reading what it says."""

import contextlib
import math
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.latencies import Latencies, Logs
from pagesweep.postgres.watchdog import IDLE_SECONDS, Watchdog

TICK = 0.05
_CONNECTING_SECONDS = 600
_LOG_READING_SECONDS = 1
# For the last transactions of a run: if the server is idle, and if it works.
_IDLE_GRACE, _LONGEST_GRACE = 10, 60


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


@dataclass(frozen=True)
class PgbenchRun:
    summary: Summary
    latencies: Latencies
    cpu_seconds: float


class Pacer:
    """Lets a started pgbench run to its end, and keeps the time."""

    def __init__(
        self,
        pgbench: "subprocess.Popen[bytes]",
        logs: Logs,
        latencies: Latencies,
        cluster: Cluster,
        limit: float,
    ) -> None:
        """`limit` is that of pgbench's own timer."""
        self._cluster, self._limit = cluster, limit
        self._pgbench, self._logs, self._latencies = pgbench, logs, latencies
        self._clock = cluster.clock
        self._began, latencies.began = self._clock.now(), self._clock.wall()
        self._read_at = 0.0
        self.pid, self.cpu_seconds = pgbench.pid, 0.0
        self.before_end: Callable[[], None] = lambda: None  # while its sessions are still there
        self.last_sleep = 0.0  # under a rate, about how long clients sleep on after the end
        self.ended: float | None = None  # the seconds after which its time was over

    def await_clients(self, clients: int) -> None:
        """Start the clock only when all have connected, which pgbench's own timer does not do."""
        deadline = time.monotonic() + _CONNECTING_SECONDS
        while self._alive() and _sockets(self._pgbench.pid) < clients:
            if time.monotonic() > deadline:
                raise PagesweepError(
                    f"The clients did not connect in {_CONNECTING_SECONDS} s. Lower `clients`. "
                    + self._cluster.waiting_for()
                )
            time.sleep(0.001)
        waited = self._elapsed()
        self._began += waited
        self._latencies.began += waited

    def run(
        self,
        tick: Callable[[float], bool],
        seconds: float = math.inf,
        rest: Callable[[], None] | None = None,
    ) -> None:
        """In turns, `rest` passes the time between ticks, and sees to `end_turn`."""
        # Until its time is over, a run may rest as long as it likes.
        timed = min(seconds, self._limit) < math.inf
        watchdog = self._cluster.watchdog("pgbench", idle=math.inf if timed else IDLE_SECONDS)
        while self._alive():
            elapsed = self._elapsed()
            if over := tick(elapsed) or elapsed >= seconds:
                self._send(signal.SIGALRM)  # as its own timer would
            if self.ended is None and (over or elapsed >= self._limit):
                watchdog, self.ended = self._grace(elapsed), elapsed
            watchdog.check()
            if rest:
                rest()
            else:
                self._read_logs()
                time.sleep(TICK - self._elapsed() % TICK)

    def end_turn(self) -> None:
        """While it is paused, so that reading its log takes none of its time."""
        self._latencies.turn_ends.append(self._elapsed())
        self._read_logs()

    def _elapsed(self) -> float:
        return self._clock.now() - self._began

    def _read_logs(self) -> None:
        if self._elapsed() >= self._read_at + _LOG_READING_SECONDS:
            self._read_at += _LOG_READING_SECONDS
            self._logs.consume()

    def _grace(self, ran: float) -> Watchdog:
        """A script whose transactions are long, or that sleeps, has shown so during the run."""
        usual = 3 * (self._latencies.longest / 1e6 + self.last_sleep)
        what = "the last transactions of a run whose time was over"
        most, idle = max(_LONGEST_GRACE, ran) + usual, _IDLE_GRACE + ran / 10 + usual
        return self._cluster.watchdog(what, most, idle)

    def _send(self, number: int) -> None:
        if self._alive():
            if number == signal.SIGALRM:
                self.before_end()
            os.kill(self._pgbench.pid, number)

    def _alive(self) -> bool:
        """Reaps it here, to learn its own CPU time: a sitting has other children too."""
        if self._pgbench.returncode is None:
            pid, status, usage = os.wait4(self._pgbench.pid, os.WNOHANG)
            if pid:
                self._pgbench.returncode = os.waitstatus_to_exitcode(status)
                self.cpu_seconds = usage.ru_utime + usage.ru_stime
        return self._pgbench.returncode is None


def _sockets(pid: int) -> int:
    """Those of its clients. It connects once before that, when it has yet to open its logs."""
    with contextlib.suppress(OSError):  # it has ended, or closed one just now
        files = [path.readlink().name for path in Path(f"/proc/{pid}/fd").iterdir()]
        if any(name.startswith("log.") for name in files):
            return sum(name.startswith("socket:") for name in files)
    return 0


def run_pgbench(
    cluster: Cluster,
    arguments: Sequence[str],
    transcript: Path,
    tick: Callable[[float], bool] = lambda _: False,
    one_in: int = 1,
    pace: Callable[[Pacer], None] | None = None,
    program: Path | None = None,
) -> PgbenchRun:
    """`tick` is called often with the seconds so far; if it returns true, the run ends early.

    One transaction in `one_in` is logged, at random. `pace` runs it in another way than at once.
    A `program` in pgbench's place gets the path of its log first, and leaves what pgbench would.
    """
    # In memory, so that the log does not show in the device's counters.
    parent = Path("/dev/shm") if os.access("/dev/shm", os.W_OK) else cluster.home
    with scratch_folder(parent) as folder, (folder / "output").open("w+") as output:
        logging = ["--no-vacuum", "--log", f"--log-prefix={folder}/log"]
        logging += [f"--sampling-rate={1 / one_in}"] if one_in > 1 else []
        start = (
            [program, folder / "log.0"] if program else [cluster.clients / "bin/pgbench", *logging]
        )
        command = [*map(str, start), *arguments]
        latencies = Latencies(time.time(), one_in)
        logs, env = Logs(folder, latencies), cluster.clock.given_to(cluster.client_environment())
        with process.spawn(command, stdout=output, stderr=subprocess.STDOUT, **env) as pgbench:
            cluster.driver = pgbench
            limits = [float(one[7:]) for one in arguments if one.startswith("--time=")]
            pacer = Pacer(pgbench, logs, latencies, cluster, min(limits, default=math.inf))
            pace(pacer) if pace else pacer.run(tick)
        logs.consume()
        output.seek(0)
        text = output.read()
    with contextlib.suppress(OSError), transcript.open("a") as file:
        file.write(f"$ {Path(command[0]).name} {' '.join(arguments)}\n{text}\n")
    summary = parse_summary(text, pgbench.returncode)
    if not latencies.accounts_for(summary.transactions):
        raise PagesweepError(
            f"pgbench logged {latencies.count} of {summary.transactions} transactions. "
            f"Is {parent} full?"
        )
    if not latencies.count:
        raise PagesweepError("The sample holds no transaction. Lower `latency_sample`.")
    cluster.clock.refuse_later("pgbench", latencies.began + latencies.last_end)
    if pacer.last_sleep and pacer.ended:  # pgbench counts a sleep that no transaction follows
        summary = replace(summary, tps=summary.transactions / max(pacer.ended, latencies.last_end))
    return PgbenchRun(summary, latencies, pacer.cpu_seconds)
