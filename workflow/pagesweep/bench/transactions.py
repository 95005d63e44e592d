"""Measuring a load that pgbench drives: warm up, checkpoint, run, and count the bytes."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from pagesweep.bench.bench import Bench, difference
from pagesweep.bench.checkpoints import CheckpointLog, Cycles, Requests
from pagesweep.bench.series import Phase, Sampler, drift, write_series
from pagesweep.core.metrics import COUNTERS, METRICS
from pagesweep.errors import PagesweepError
from pagesweep.host.process import core_count
from pagesweep.postgres.pgbench import run_pgbench
from pagesweep.postgres.statistics import Counters

# A run that writes nothing still sees a few records of the server's own.
_WRITING_BYTES_PER_TX = 16


@dataclass(frozen=True)
class Load:
    arguments: list[str]  # the scripts and their variables
    clients: int
    threads: int | None
    protocol: str = "prepared"
    rate: int | None = None
    logs_one_in: int = 1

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
    limit: int | str,
    *,
    cycles: Cycles | None = None,
    warming: bool = False,
) -> Phase:
    """One run of pgbench, for `limit` seconds or up to pgbench's own option for a limit."""
    cluster = bench.cluster
    log, sampler = CheckpointLog(cluster.log), Sampler(bench.devices)
    requests = Requests(cluster, cycles) if cycles and not cycles.timed else None
    timer = cycles if cycles and cycles.timed else None

    def tick(elapsed: float) -> bool:
        sampler.tick(elapsed)
        if requests:
            requests.tick(elapsed)
        return timer is not None and elapsed > 1 and len(log.starts()) >= timer.count

    # Variants get the same keys in a round, but the timed run must not replay the warm-up's.
    seed = f"--random-seed={2 * bench.round + warming}"
    # The server's timer ends such a run; the limit only guards against a stuck checkpointer.
    length = limit if isinstance(limit, str) else f"--time={limit * (3 if timer else 1)}"
    arguments = [seed, length, *load.command()]
    run = run_pgbench(cluster, arguments, bench.raw / "pgbench.txt", tick, load.logs_one_in)
    starts = [start - run.latencies.began for start in log.starts()]
    regular = requests.finish() if requests else True
    if timer:
        if len(starts) < timer.count:
            raise PagesweepError(
                "The checkpoints did not come in time. Lengthen `duration`; or, if the workload "
                "writes nothing, remove `checkpoints`."
            )
        starts = [0.0] * (not warming) + starts[:-1]  # each run ends as the next one's starts
        regular = abs(run.summary.seconds - timer.duration) < 2 + 0.05 * timer.duration
    elif isinstance(limit, int) and not load.rate and run.summary.seconds < 0.9 * limit - 2:
        raise PagesweepError(f"pgbench ended after {run.summary.seconds:.1f} s of {limit} s.")
    if cycles and not warming and not (regular and len(starts) == cycles.count):
        message = (
            f"The window was not {cycles.count} even checkpoint cycles: one overran its cycle, or "
            "max_wal_size forced another. Lengthen `duration`, or raise max_wal_size."
        )
        bench.warn({"code": "extra_checkpoints", "message": message})
    return Phase(run, sampler.rows, starts)


def counted(
    bench: Bench, run: Callable[[], Phase], *, whole_cycles: bool = False
) -> tuple[Phase, Counters]:
    """Count a run's bytes. Unless it is whole cycles, add what it left to the next checkpoint."""
    before = bench.counters()
    with bench.watched():
        phase = run()
        at_end = bench.counters()
        used = difference(before, at_end)
        if not whole_cycles:
            bench.checkpoint()
            deferred = difference(at_end, closed := bench.counters())
            totals = difference(before, closed)
            used |= {name: totals[name] for name in used if name.endswith("_write_bytes")}
            used["deferred_write_bytes"] = deferred["device_write_bytes"]
    bench.note_reads(used)
    _check_client(bench, phase)
    return phase, used


def measure_timed(
    bench: Bench,
    load: Load,
    *,
    warmup_load: Load,
    warmup: int,
    duration: int,
    cycles: Cycles | None,
    before_window: Callable[[], None] = lambda: None,
) -> None:
    warm = None
    if cycles:
        bench.checkpoint()  # also starts the server's timer anew
        early = cycles.covering(warmup)
        warm = drive(bench, warmup_load, early.duration, cycles=early, warming=True)
    else:
        if warmup:
            warm = drive(bench, warmup_load, warmup, warming=True)
        before_window()
        bench.checkpoint()
    timed, used = counted(
        bench, lambda: drive(bench, load, duration, cycles=cycles), whole_cycles=bool(cycles)
    )
    rows = timed.rows()
    write_series(bench.raw / "series.csv", warm.rows() if warm else [], rows)
    _add_measurements(bench, timed, used)
    bench.warn(*drift([row["tps"] for row in rows], cycles.count if cycles else None))
    _check_run(bench, load, timed, used)


def add_counters(bench: Bench, used: Counters, step: str = "", per: int | None = None) -> None:
    for name in COUNTERS:
        if name in used:
            bench.add(name, total := used[name], step)
            if per:
                bench.add(f"{name}_per_tx", None if total is None else total / per, step)


def _add_measurements(bench: Bench, timed: Phase, used: Counters) -> None:
    summary, latencies = timed.run.summary, timed.run.latencies
    bench.add("tps", summary.tps)
    bench.add("transactions", summary.transactions)
    bench.add("latency_mean_ms", latencies.total / latencies.count / 1000)
    for percent in (50, 95, 99):
        bench.add(f"latency_p{percent}_ms", latencies.percentile_ms(percent))
    # A sample would miss most stalls.
    bench.add("latency_max_ms", latencies.longest / 1000 if latencies.one_in == 1 else None)
    bench.add("checkpoints", len(timed.checkpoints))
    window = used | {"transactions": summary.transactions}
    for name, metric in METRICS.items():
        if metric.derive:
            bench.add(name, metric.derive(window))
    add_counters(bench, used, per=summary.transactions)


def _check_run(bench: Bench, load: Load, timed: Phase, used: Counters) -> None:
    summary = timed.run.summary
    writes = (used["wal_bytes"] or 0) > _WRITING_BYTES_PER_TX * summary.transactions
    if writes and not timed.checkpoints:
        message = (
            "This write run spanned no checkpoint, so it shows a fresh cluster's start and not a "
            "steady state. Set `checkpoints`."
        )
        bench.warn({"code": "no_checkpoint", "message": message})
    if summary.failed:
        message = f"{summary.failed:,} transactions failed; only those that committed are counted."
        bench.warn({"code": "failed_transactions", "message": message})
    if load.rate and summary.tps < load.rate * (0.98 - 3 / math.sqrt(summary.transactions)):
        message = (
            f"Only {summary.tps:,.0f} of the {load.rate:,} tps asked for were reached, so the "
            "latencies measure a growing queue. Lower `rate`."
        )
        bench.warn({"code": "rate_not_reached", "message": message})
    if (busy := timed.run.cpu_seconds / summary.seconds / load.thread_count) > 0.9:
        message = f"pgbench's threads were {busy:.0%} busy and may set the pace. Raise `threads`."
        bench.warn({"code": "client_saturated", "message": message})


def _check_client(bench: Bench, phase: Phase) -> None:
    share = phase.run.cpu_seconds / phase.run.summary.seconds / core_count()
    readings = [row["cpu_percent"] for row in phase.machine.values()]
    if readings and statistics.fmean(readings) > 95 and share > 1 / 3:
        message = f"Every core was busy, and pgbench itself took {share:.0%} of them."
        bench.warn({"code": "client_saturated", "message": message})
