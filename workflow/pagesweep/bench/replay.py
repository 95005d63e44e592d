"""Measuring a replay: the same transactions in every variant, once, and how long they take."""

from collections.abc import Callable

from pagesweep.bench import steady
from pagesweep.bench.bench import Bench
from pagesweep.bench.drive import Load, drive
from pagesweep.bench.profile import Sampled, profile_afterwards
from pagesweep.bench.replayer import Replayer, ReplayReport
from pagesweep.bench.series import Phase, write_series
from pagesweep.bench.slices import turn_for
from pagesweep.bench.transactions import add_measurements, counted
from pagesweep.bench.watch import Watch
from pagesweep.dumps.files import chunks
from pagesweep.postgres.pgbench import run_pgbench
from pagesweep.postgres.statistics import Counters, number
from pagesweep.replay.recording import LogContents

_REHEARSED_SECONDS = 10
_STATEMENT_SECONDS = 0.0002  # a guess, until finished trials tell better
_FREEING_SECONDS = 0.004  # about what it takes to find that a transaction must go on


def guessed_seconds(log: LogContents) -> float:
    return log.statements * _STATEMENT_SECONDS


def rehearse_replay(replayer: Replayer, *, rows: bool) -> None:
    cluster, arguments = replayer.cluster, replayer.arguments(rows=rows)

    def is_enough(elapsed: float) -> bool:
        return elapsed > _REHEARSED_SECONDS

    with replayer.judged(rows=rows):
        transcript = cluster.home / "replay.txt"
        run_pgbench(cluster, arguments, transcript, is_enough, program=cluster.replayer)


def measure_replay(bench: Bench, replayer: Replayer, cycles: int, *, warm: bool) -> None:
    """Its checkpoints cut it into so many equal parts; with 0, the server's settings decide."""
    cluster, log = bench.cluster, replayer.recording.contents
    load = _load(replayer, cycles)
    bench.turns.meet()
    _prepare(bench, replayer, cycles, warm=warm)
    bench.turn_seconds = turn_for(guessed_seconds(log), bench.turns, cluster)
    watch = Watch(bench, log.at_once)

    def run() -> Phase:
        with replayer.judged():
            phase = drive(bench, load, "to its end", watch=watch)
        return Phase(phase.run, phase.machine, [0.0, *phase.checkpoints])

    phase, used = counted(bench, run, uniform=False)
    used |= watch.counters(phase.run)
    write_series(bench.raw / "series.csv", [], phase.rows())
    bench.add("seconds", phase.run.summary.seconds)
    add_measurements(bench, phase, used)
    watch.record_shares()
    bench.warn(*replayer.notices(report := replayer.report()))
    _add_own_time(bench, report, phase.run.summary.seconds, used)
    if cycles and len(phase.checkpoints) > cycles:
        message = (
            f"The replay had {len(phase.checkpoints):,} checkpoints in place of {cycles:,}: the "
            "log or max_wal_size asked for more."
        )
        bench.warn({"code": "extra_checkpoints", "message": message})


def profile_replay(
    bench: Bench, replayer_now: Callable[[], Replayer], cycles: int, *, warm: bool
) -> None:
    """It is played once more, on the data that it began with."""

    def work(sampled: Sampled) -> int:
        if writes := bool(replayer_now().recording.contents.writes):
            bench.reset()
        load = _load(replayer := replayer_now(), cycles)
        _prepare(bench, replayer, cycles, warm=warm)
        bench.written_to = writes
        with sampled(guessed_seconds(replayer.recording.contents)), replayer.judged():
            phase = drive(bench, load, "to its end")
        return phase.run.summary.transactions

    profile_afterwards(bench, work)


def _load(replayer: Replayer, cycles: int) -> Load:
    at_once, program = replayer.recording.contents.at_once, replayer.cluster.replayer
    return Load(replayer.arguments(cycles), at_once, 1, "", program=program)


def _prepare(bench: Bench, replayer: Replayer, cycles: int, *, warm: bool) -> None:
    if warm:
        _warm(bench, replayer, max(1, cycles))
    if bench.cache:
        bench.cache.fill()
    with replayer.recording.tape.open("rb") as tape:  # so that reading it is not the device's work
        for _ in chunks(tape):
            pass
    bench.checkpoint()


def _warm(bench: Bench, replayer: Replayer, cycles: int) -> None:
    """A replay runs once, so it has no warm-up of its own."""
    with bench.cluster.connect() as connection:
        steady.fill_buffers(connection)
        page = number(connection, "SHOW block_size")
        size = number(connection, "SELECT pg_database_size(current_database())")
    if writes := replayer.recording.contents.writes:
        images = min(size, 2 * page * writes / cycles)
        a_cycle = images + 2 * replayer.recording.tape.stat().st_size / cycles
        steady.add_spare_segments(bench.cluster, a_cycle * min(cycles, 3))


def _add_own_time(bench: Bench, report: ReplayReport, seconds: float, used: Counters) -> None:
    """How much of the time is the replay's own, and not the server's."""
    client, server = used["client_cpu_us"] or 0, used["server_cpu_us"]
    bench.add("client_share", share := min(1, client / 1e6 / seconds))
    bench.add("concurrency", report.busy_ns / 1e9 / seconds)
    if share > 0.8 or (share > 1 / 3 and server is not None and client > server / 2):
        message = (
            f"The replay's client was at work for {share:.0%} of the time, which hides part of "
            "any difference between the servers. Compare the server's CPU time."
        )
        bench.warn({"code": "client_saturated", "message": message})
    if report.freed * _FREEING_SECONDS > seconds / 100:
        message = (
            f"{report.freed:,} times, the log's order and this run's locks stopped all sessions, "
            "until one went ahead. `log_min_duration_statement = 0` logs the order better."
        )
        bench.warn({"code": "out_of_order", "message": message})
