"""What a load costs later: recovery from a crash, and vacuum.

The timed window will not do for either. Its closing checkpoint leaves nothing to replay, and a
faster variant did more in it, which no division mends: much of a vacuum's cost is fixed. So each
step has a run of its own, of the same number of transactions in every variant.
"""

import contextlib
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import psycopg

from pagesweep.bench.bench import Bench
from pagesweep.bench.drive import Load, drive
from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import Connection
from pagesweep.postgres.statistics import NEXT_XID, WAL_POSITION, await_sessions, number

_HELD_OFF = {
    "autovacuum": "off",
    "checkpoint_timeout": "1d",
    "max_wal_size": "1TB",
    "track_counts": "on",
    "statement_timeout": "0",
    "log_min_messages": "warning",
}
_SEED = 100  # past those of any warm-up
_REDO = re.compile(rb"^(\d+\.\d+) \w+ LOG: .*?redo (starts|done) at (\w+)/(\w+)", re.MULTILINE)
_TABLES = """
    SELECT relid::regclass::text, relpersistence = 'p', relfilenode, n_tup_ins, n_tup_upd, n_tup_del
    FROM pg_stat_user_tables JOIN pg_class ON oid = relid
    WHERE relkind = 'r' AND relpersistence <> 't'"""


class LostCommits(PagesweepError):
    """The recovered database lacks what was committed."""


@dataclass(frozen=True)
class _Table:
    logged: bool
    file: int  # another after TRUNCATE
    inserted: int
    updated: int
    deleted: int


def metrics_after(steps: Sequence[str]) -> list[str]:
    return [metric for step in _STEPS if step in steps for metric in _STEPS[step][1]]


def measure_after(
    bench: Bench, steps: Sequence[str], load: Load, transactions: int, tps: float, longest: float
) -> None:
    """A step that fails is unavailable, with a warning. It costs the trial nothing else."""
    cluster, settings = bench.cluster, {**bench.cluster.settings, **_HELD_OFF}
    unpaced = replace(load, rate=None, logs_one_in=1)

    def work() -> None:
        bench.checkpoint()
        each = math.ceil(transactions / load.clients)
        drive(bench, unpaced, f"--transactions={each}", warming=_SEED)

    for step in (step for step in _STEPS if step in steps):
        measure, metrics = _STEPS[step]
        values: Sequence[float | None] = [None] * len(metrics)
        try:
            if transactions / tps > longest:
                raise PagesweepError(
                    f"{transactions:,} transactions would take {transactions / tps:,.0f} s. "
                    "Set `after_transactions`."
                )
            with contextlib.suppress(PagesweepError):  # an earlier step may have left it down
                cluster.stop()
            cluster.abandon()
            cluster.start(settings)
            cluster.execute("VACUUM")  # of the unequal work so far
            values = measure(bench, work)
        except (PagesweepError, psycopg.Error, OSError) as error:
            code = "lost_commits" if isinstance(error, LostCommits) else "after_failed"
            bench.warn({"code": code, "message": f"`after: {step}` has no result: {error}"})
        for metric, value in zip(metrics, values, strict=True):
            bench.add(metric, value)


def _recovery(bench: Bench, work: Callable[[], None]) -> Sequence[float | None]:
    cluster = bench.cluster
    with cluster.connect() as connection:
        before, first = _tables(connection), int(number(connection, NEXT_XID))
        # Not just before the crash: a scan prunes pages, and that would be replayed too.
        rows = {name: _count(connection, name) for name, one in before.items() if one.logged}
    work()
    with cluster.connect() as connection:
        after, xids = _tables(connection), range(first, int(number(connection, NEXT_XID)))
        committed, written = _committed(connection, xids), number(connection, WAL_POSITION)
        # Asynchronous commits may rightly be lost, unless a synchronous one follows them.
        connection.execute("SET synchronous_commit = local")
        connection.execute("SELECT pg_logical_emit_message(true, 'pagesweep', '')")
    if not committed:
        raise PagesweepError("the transactions wrote nothing. Remove `after`.")
    logged = cluster.log.stat().st_size
    cluster.abandon()
    cluster.start()
    with cluster.log.open("rb") as log:
        log.seek(logged)
        seconds, start, end = parse_redo(log.read())
    if end < written:
        raise LostCommits(f"the replay ended {written - end:,.0f} bytes before the last commit.")
    with cluster.connect() as connection:
        if lost := committed - _committed(connection, xids):
            raise LostCommits(f"{lost:,} of {committed:,} committed transactions are gone.")
        for name, count in rows.items():
            if name in after and after[name].file == before[name].file:
                _check_rows(connection, name, count, before, after, committed == len(xids))
    # The log counts milliseconds.
    return (seconds, end - start, (end - start) / seconds) if seconds else (None, end - start, None)


def _check_rows(
    connection: Connection,
    name: str,
    rows: int,
    before: Mapping[str, _Table],
    after: Mapping[str, _Table],
    all_committed: bool,
) -> None:
    """The server counts the rows of rollbacks too, so with those there are only bounds."""
    added = after[name].inserted - before[name].inserted
    removed = after[name].deleted - before[name].deleted
    least = rows - removed + added * all_committed
    most = rows + added - removed * all_committed
    if not least <= (found := _count(connection, name)) <= most:
        expected = f"{least:,}" if least == most else f"{least:,} to {most:,}"
        raise LostCommits(f"{name} has {found:,} rows after recovery, and should have {expected}.")


def parse_redo(log: bytes) -> tuple[float, int, int]:
    """The seconds of a replay, and the positions of its first and last record."""
    found = {
        word: (float(moment), int(high, 16) << 32 | int(low, 16))
        for moment, word, high, low in _REDO.findall(log)
    }
    if len(found) < 2:
        raise PagesweepError("the server's log tells of no replay.")
    (began, start), (ended, end) = found[b"starts"], found[b"done"]
    return round(ended - began, 3), start, end


def _vacuum(bench: Bench, work: Callable[[], None]) -> Sequence[float | None]:
    with bench.cluster.connect() as connection:
        before = _tables(connection)
    work()
    # In service, too, a vacuum mostly comes in a later checkpoint cycle than the work.
    bench.checkpoint()
    bench.settle()
    with bench.cluster.connect() as connection:
        changed = sorted(
            name for name, one in _tables(connection).items() if one != before.get(name)
        )
        if not changed:
            raise PagesweepError("the transactions changed no table. Remove `after`.")
        wal, began = number(connection, WAL_POSITION), time.perf_counter()
        connection.execute(f"VACUUM {', '.join(changed)}".encode())
        return time.perf_counter() - began, number(connection, WAL_POSITION) - wal


def _tables(connection: Connection) -> dict[str, _Table]:
    await_sessions(connection)
    return {name: _Table(*rest) for name, *rest in connection.execute(_TABLES).fetchall()}


def _count(connection: Connection, table: str) -> int:
    return int(number(connection, f"SELECT count(*) FROM ONLY {table}"))


def _committed(connection: Connection, xids: range) -> int:
    series = f"generate_series({xids.start}::bigint, {xids.stop - 1}) x"
    committed = "pg_xact_status(x::text::xid8) = 'committed'"
    return int(number(connection, f"SELECT count(*) FROM {series} WHERE {committed}"))


# In the order in which they run: a crash empties unlogged tables.
_STEPS = {
    "vacuum": (_vacuum, ("vacuum_seconds", "vacuum_wal_bytes")),
    "recovery": (
        _recovery,
        ("recovery_seconds", "recovery_wal_bytes", "recovery_wal_bytes_per_second"),
    ),
}
