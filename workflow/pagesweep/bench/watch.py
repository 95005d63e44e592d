"""What is watched while pgbench runs a timed window: CPU time, and the sessions' waits."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator

from pagesweep.bench.bench import Bench
from pagesweep.bench.cpu_time import ROUNDING, ServerCpu, process_seconds
from pagesweep.bench.waits import WaitSampler, shares, wait_notices
from pagesweep.host.process import core_count
from pagesweep.postgres.pgbench import PgbenchRun
from pagesweep.postgres.statistics import Counters, number

_WORST_ERROR = 0.1  # CPU time that may be off by a larger share is unavailable
_EXIT_SECONDS = 0.001  # about what a backend uses to exit
_SPARE_SESSIONS = 2  # this one, and the one that asks for checkpoints


class Watch:
    def __init__(self, bench: Bench, clients: int) -> None:
        self._bench, self._clients = bench, clients
        self._sampler: WaitSampler | None = None
        self._own_backend: int | None = None
        self._seen: Counter[str] = Counter()
        self._client_began = 0.0
        self._began: ServerCpu | None = None
        self._stopped: ServerCpu | None = None
        self._ended: ServerCpu | None = None

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        """Around pgbench's whole life, so that this session comes and goes outside the window."""
        bench = self._bench
        # Only closed: to end its transaction would fail while an answer is on its way.
        with contextlib.closing(bench.monitor()) as monitor:
            if number(monitor, "SHOW max_connections") < self._clients + _SPARE_SESSIONS:
                monitor.close()  # it would take a client's place
            else:
                self._own_backend = monitor.info.backend_pid
                if bench.cpus:
                    with contextlib.suppress(PermissionError):
                        os.sched_setaffinity(self._own_backend, bench.cpus.client)
                self._sampler = WaitSampler(monitor, bench.cluster.database, self._clients)
            yield
            self._seen = self._sampler.seen() if self._sampler else Counter()

    def begin(self, pgbench: int) -> None:
        """All clients have connected."""
        self._began = self._read()
        with contextlib.suppress(OSError):  # a very short run is already over
            self._client_began = process_seconds(pgbench)

    def tick(self, elapsed: float) -> None:
        if self._sampler:
            self._sampler.tick(elapsed)

    def stop(self) -> None:
        """pgbench is about to be told to end."""
        self._stopped = self._stopped or self._read()

    def end(self) -> None:
        """pgbench has ended."""
        self._ended = self._read()

    def counters(self, run: PgbenchRun) -> Counters:
        server = self._server_seconds(run)
        return {
            "server_cpu_us": None if server is None else 1e6 * server,
            "client_cpu_us": 1e6 * (run.cpu_seconds - self._client_began),
        }

    def record_shares(self) -> None:
        if waits := shares(self._seen):
            self._bench.details["waits"] = waits

    def record_waits(self, run: PgbenchRun, *, paced: bool) -> None:
        bench = self._bench
        self.record_shares()
        cores = min(self._clients, len(bench.cpus.server) if bench.cpus else core_count())
        busy = (self._server_seconds(run) or 0) > cores * run.summary.seconds / 4
        bench.warn(*wait_notices(self._seen, paced=paced, server_busy=busy))

    def _server_seconds(self, run: PgbenchRun) -> float | None:
        """From the reading that errs less.

        The one at the stop lacks the rest of the transactions in flight. The one at the end is
        rounded, since backends have exited, and holds what that cost them.
        """
        began, choices = self._began, []
        if began and self._stopped:
            in_flight = self._clients / 2 / run.summary.transactions
            choices.append((in_flight, self._stopped.since(began)))
        if began and self._ended and (seconds := self._ended.since(began)) > 0:
            choices.append(((ROUNDING + self._clients * _EXIT_SECONDS) / seconds, seconds))
        error, best = min(choices, default=(1, 0))
        return best if error <= _WORST_ERROR else None

    def _read(self) -> ServerCpu | None:
        return ServerCpu.read(self._bench.cluster.pid, self._own_backend)
