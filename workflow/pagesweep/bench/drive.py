"""One run of pgbench: alone or in turns, and with its checkpoints."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pagesweep.bench.bench import Bench
from pagesweep.bench.checkpoints import CheckpointLog, Cycles, Requests
from pagesweep.bench.predecessors import Served
from pagesweep.bench.series import Phase, Sampler
from pagesweep.bench.slices import Slices, turn_for
from pagesweep.bench.watch import Watch
from pagesweep.errors import PagesweepError
from pagesweep.host.process import core_count
from pagesweep.postgres.pgbench import Pacer, run_pgbench

# For pgbench's own timer, which then only has to be set for its signal to end the run.
_NEVER = 10**8


@dataclass(frozen=True)
class Load:
    arguments: list[str]  # the scripts and their variables
    clients: int
    threads: int | None
    protocol: str
    rate: int | None = None
    logs_one_in: int = 1
    program: Path | None = None  # in pgbench's place. It gets only the `arguments`.

    @property
    def thread_count(self) -> int:
        return min(self.clients, self.threads or core_count())

    def command(self) -> list[str]:
        size = [f"--client={self.clients}", f"--jobs={self.thread_count}"]
        rate = [f"--rate={self.rate}"] if self.rate else []
        return [*size, f"--protocol={self.protocol}", *rate, *self.arguments]


def drive(
    bench: Bench,
    load: Load,
    limit: float | str,
    *,
    cycles: Cycles | None = None,
    warming: int = 0,
    watch: Watch | None = None,
    until: Callable[[float], bool] | None = None,
) -> Phase:
    """One run of pgbench, for `limit` seconds or up to pgbench's own option for a limit.

    `warming` numbers the runs of a warm-up from 1. The one with a `watch` is the timed run.
    `until` can end it early.
    """
    cluster = bench.cluster
    log, sampler = CheckpointLog(cluster.log), Sampler(bench.ledger, bench.devices)
    requests = Requests(cluster, cycles) if cycles and not cycles.timed else None
    timer = cycles if cycles and cycles.timed else None
    connecting = 0.0  # where that is part of the run
    slices: Slices | None = None

    def tick(elapsed: float) -> bool:
        if watch:
            watch.tick(elapsed)
        sampler.tick(elapsed)
        if requests:
            requests.tick(connecting + elapsed)
        if bench.cache:
            bench.cache.tick()
        if until:
            return until(elapsed)
        return timer is not None and elapsed > 1 and len(log.starts()) >= timer.count

    # The server's timer ends such a run; the limit only guards against a stuck checkpointer.
    seconds = None if isinstance(limit, str) else limit * (3 if timer else 1)

    def pace(pacer: Pacer) -> None:
        nonlocal connecting, slices
        pacer.last_sleep = load.clients / load.rate if load.rate else 0
        if seconds is not None:  # its clock starts when all clients have connected
            pacer.await_clients(load.clients)
        elif watch:
            began = cluster.clock.now()
            tick(0)
            pacer.await_clients(1 if load.program else load.clients)  # its log is opened last
            connecting = cluster.clock.now() - began
        if bench.turns.shared:
            if watch:  # all begin together, and by now they know what a pause costs them
                bench.turn_seconds = max(bench.turn_seconds, turn_for(0, bench.turns, cluster))
            slices = Slices(bench.turns, cluster, bench.turn_seconds, pacer.end_turn)
        if watch:
            watch.begin(pacer.pid)
            pacer.before_end = watch.stop
        with cluster.hurried():
            pacer.run(tick, seconds or math.inf, slices.rest if slices else None)
        if watch:
            watch.end()

    # Variants get the same keys in a round, but no run may replay those of an earlier one.
    seed = f"--random-seed={2 * bench.round + bool(warming) + (max(0, warming - 1) << 32)}"
    length = limit if isinstance(limit, str) else f"--time={_NEVER}"
    arguments = load.arguments if load.program else [seed, length, *load.command()]
    transcript = bench.raw / "pgbench.txt"
    with watch.sampling() if watch else contextlib.nullcontext():
        run = run_pgbench(
            cluster, arguments, transcript, tick, load.logs_one_in, pace, load.program
        )
    if slices and watch:
        counts = run.latencies.count_by_turn
        # In the first, sessions are still starting; in the last, ending.
        bench.served = [Served(*one, counts[n]) for n, one in enumerate(slices.taken)][1:-1]
    starts = [cluster.clock.unhurried(start) - run.latencies.began for start in log.starts()]
    regular = requests.finish() if requests else True
    if timer:
        if len(starts) < timer.count:
            raise PagesweepError(
                "The checkpoints did not come in time. Lengthen `duration`; or, if the workload "
                "writes nothing, set `checkpoints: 0`."
            )
        starts = [0.0] * (not warming) + starts[:-1]  # each run ends as the next one's starts
        regular = abs(run.summary.seconds - timer.duration) < 2 + 0.05 * timer.duration
    elif seconds and not (load.rate or until) and run.summary.seconds < 0.9 * seconds - 2:
        raise PagesweepError(f"pgbench ended after {run.summary.seconds:.1f} s of {limit} s.")
    if cycles and not warming and not (regular and len(starts) == cycles.count):
        message = (
            f"The window was not {cycles.count} even checkpoint cycles: one overran its cycle, or "
            "max_wal_size forced another. Lengthen `duration`, or raise max_wal_size."
        )
        bench.warn({"code": "extra_checkpoints", "message": message})
    return Phase(run, sampler.rows, starts)
