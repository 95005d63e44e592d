"""Measuring a load that pgbench drives: warm up, checkpoint, run, and count the bytes."""

import contextlib
import math
import statistics
from collections.abc import Callable, Sequence

from pagesweep.bench.bench import Bench, difference
from pagesweep.bench.checkpoints import Cycles
from pagesweep.bench.drive import Load, drive
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.bench.profile import PROFILE_SECONDS, PROFILE_SEED, Sampled, profile_afterwards
from pagesweep.bench.relations import relation_parts
from pagesweep.bench.series import Phase, drift, write_series
from pagesweep.bench.statements import statement_counts
from pagesweep.bench.wal_records import Written, counting_records
from pagesweep.bench.warmup import Warmup
from pagesweep.bench.watch import Watch
from pagesweep.core.carry_over import STRAY_FOR_BYTES
from pagesweep.core.metrics import COUNTERS, METRICS, WRITING_BYTES_PER_TX, describe
from pagesweep.host.process import core_count
from pagesweep.postgres.latencies import Spread
from pagesweep.postgres.statistics import Counters
from pagesweep.postgres.wal import WalSpan


def counted(
    bench: Bench,
    run: Callable[[], Phase],
    *,
    whole_cycles: bool = False,
    uniform: bool = True,
    transactions: int = 0,
) -> tuple[Phase, Counters]:
    """Count a run's bytes and statements. Its sessions must end with it.

    Unless it is whole cycles, add the bytes that it left to the next checkpoint. `uniform` says
    that its load is the same throughout, and `transactions` stands in for the driver's count.
    """
    sizes, tables, before = bench.relation_sizes(), bench.table_counters(), bench.counters()
    clean = bench.clean
    with contextlib.ExitStack() as closing:
        with bench.watched():
            with bench.tally.counting() if bench.tally else contextlib.nullcontext():
                phase = run()
            at_end = bench.counters()
            used = difference(before, at_end)
            bench.turns.meet()
            wal = WalSpan(int(before["wal_bytes"] or 0), int(at_end["wal_bytes"] or 0))
            count = transactions or phase.run.summary.transactions
            written = Written(wal, count, len(phase.checkpoints) if uniform else 0, whole_cycles)
            bench.written_to |= (writes := wal.size > WRITING_BYTES_PER_TX * count)
            closing.enter_context(counting_records(bench, written if writes else None))
            tables_at_end, grown = bench.table_counters(), bench.relation_sizes()
            if not whole_cycles:
                bench.checkpoint()
                deferred = difference(at_end, closed := bench.counters())
                totals = difference(before, closed)
                used |= {name: totals[name] for name in used if name.endswith("_write_bytes")}
                used["deferred_write_bytes"] = deferred["device_write_bytes"]
        bench.note_stray_writes(clean)
    if bench.stray_share > STRAY_FOR_BYTES:
        used |= {name: None for name in used if describe(name).family == "device writes"}
        for row in phase.machine.values():
            row.pop("device_write_bytes", None)
    used = bench.believed(used) | difference(tables, tables_at_end)
    if (finished := used["autovacuums"]) is not None:  # a long one may outlast the whole window
        used["autovacuums"] = finished + (tables_at_end["autovacuums_running"] or 0)
    used["growth_bytes"] = sum(grown.values()) - sum(sizes.values())
    bench.details["relations"] = relation_parts(sizes, grown, bench.details["relations"])
    if bench.tally:
        bench.details["statements"] = statement_counts(bench.tally.read(), bench.raw)
    bench.reads.add(used)
    _check_client(bench, phase)
    return phase, used


def measure_timed(
    bench: Bench,
    load: Load,
    warmup: Warmup,
    duration: int,
    cycles: Cycles | ModelCycles | None,
    before_window: Callable[[], None],
    scripts: Sequence[str] = (),
) -> float:
    """`scripts` are the steps of the load's scripts, if it has several. Returns the tps."""
    warm = warmup.run(bench, duration, cycles, before_window)
    watch = Watch(bench, load.clients)

    def window() -> Phase:
        if isinstance(cycles, ModelCycles):
            return cycles.drive(bench, load, duration, watch=watch)
        return drive(bench, load, duration, cycles=cycles, watch=watch)

    timed, used = counted(bench, window, whole_cycles=bool(cycles))
    if isinstance(cycles, ModelCycles):
        bench.warn(*cycles.notices(timed, used["wal_bytes"] or 0))
    rows = timed.rows()
    write_series(bench.raw / "series.csv", warm, rows)
    add_measurements(bench, timed, used | watch.counters(timed.run))
    for number, step in enumerate(scripts):
        latencies = timed.run.latencies
        own = latencies.by_script.get(number, Spread())
        bench.add("transactions", own.count * latencies.one_in, step)
        add_latencies(bench, own, latencies.one_in, step)
    watch.record_waits(timed.run, paced=bool(load.rate))
    moved, notices = drift([row["tps"] for row in rows], len(timed.checkpoints) if cycles else None)
    if moved is not None:
        bench.details["drift"] = moved
    bench.warn(*notices)
    _check_run(bench, load, timed, used)
    return timed.run.summary.tps


def profile_seconds(duration: int, cycles: Cycles | ModelCycles | None) -> int:
    """What a transaction costs changes within a cycle, so a profile is of whole ones."""
    seconds = min(duration, PROFILE_SECONDS)
    return cycles.covering(seconds).duration if isinstance(cycles, Cycles) else seconds


def profile_timed(
    bench: Bench, load: Load, duration: int, cycles: Cycles | ModelCycles | None
) -> None:
    cluster, haste, seconds = bench.cluster, bench.cluster.haste, profile_seconds(duration, cycles)
    own = cycles.covering(min(duration, PROFILE_SECONDS)) if isinstance(cycles, Cycles) else None

    def work(sampled: Sampled) -> int:
        # As before the timed run: the first change of each page is to log an image again.
        if bench.written_to and not (own and not own.timed):
            bench.checkpoint()
        later, cluster.haste = cluster.haste, haste
        try:
            with sampled(seconds):
                if isinstance(cycles, ModelCycles):
                    phase = cycles.drive(bench, load, seconds, warming=PROFILE_SEED)
                else:
                    phase = drive(bench, load, seconds, cycles=own, warming=PROFILE_SEED)
        finally:
            cluster.haste = later
        return phase.run.summary.transactions

    profile_afterwards(bench, work)


def add_counters(bench: Bench, used: Counters, step: str = "", per: int | None = None) -> None:
    for name in COUNTERS:
        if name in used:
            bench.add(name, total := used[name], step)
            if per:
                bench.add(f"{name}_per_tx", None if total is None else total / per, step)


def add_latencies(bench: Bench, spread: Spread, one_in: int, step: str = "") -> None:
    ran = spread.count > 0
    bench.add("latency_mean_ms", spread.total / spread.count / 1000 if ran else None, step)
    for percent in (50, 95, 99):
        bench.add(f"latency_p{percent}_ms", spread.percentile_ms(percent) if ran else None, step)
    complete = ran and one_in == 1  # a sample would miss most stalls
    bench.add("latency_max_ms", spread.longest / 1000 if complete else None, step)


def add_measurements(bench: Bench, timed: Phase, used: Counters) -> None:
    summary, latencies = timed.run.summary, timed.run.latencies
    bench.add("tps", summary.tps)
    bench.add("transactions", summary.transactions)
    add_latencies(bench, latencies, latencies.one_in)
    bench.add("checkpoints", len(timed.checkpoints))
    window = used | {"transactions": summary.transactions, "failed": summary.failed}
    for name, metric in METRICS.items():
        if metric.derive:
            bench.add(name, metric.derive(window))
    add_counters(bench, used, per=summary.transactions)


def _check_run(bench: Bench, load: Load, timed: Phase, used: Counters) -> None:
    summary = timed.run.summary
    writes = (used["wal_bytes"] or 0) > WRITING_BYTES_PER_TX * summary.transactions
    if writes and not timed.checkpoints:
        message = (
            "This write run spanned no checkpoint, so it shows a fresh cluster's start and not a "
            "steady state. Set `checkpoints` to a number."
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
    threads = min(load.thread_count, core_count())
    if (busy := timed.run.cpu_seconds / summary.seconds / threads) > 0.9:
        message = f"pgbench's threads were {busy:.0%} busy and may set the pace. Raise `threads`."
        if bench.cpus and threads == len(bench.cpus.client):
            message = (
                f"The load generator's CPUs were {busy:.0%} busy, so the result describes pgbench. "
                "Give `cpus.client` more."
            )
        bench.warn({"code": "client_saturated", "message": message})


def _check_client(bench: Bench, phase: Phase) -> None:
    share = phase.run.cpu_seconds / phase.run.summary.seconds / core_count()
    readings = [row["cpu_percent"] for row in phase.machine.values()]
    if readings and not bench.cpus and statistics.fmean(readings) > 95 and share > 1 / 3:
        message = f"Every core was busy, and pgbench itself took {share:.0%} of them."
        bench.warn({"code": "client_saturated", "message": message})
