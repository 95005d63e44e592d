"""PostgreSQL's own counters, under one set of names on every version."""

import time

from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import DATABASE, Connection

Counters = dict[str, float | None]

_BLOCK = "current_setting('block_size')::bigint"
_PATIENCE = 60


def queries(major: int) -> dict[str, str | None]:
    """The query for each counter; None where this version does not have it."""
    io = "FROM pg_stat_io WHERE object"
    if major >= 18:
        data = f"SELECT sum(write_bytes) + sum(extend_bytes) {io} = 'relation'"
    elif major >= 16:
        data = f"SELECT sum(writes * op_bytes) + sum(extends * op_bytes) {io} = 'relation'"
    else:  # extending a file counts in buffers_backend
        buffers = "buffers_checkpoint + buffers_clean + buffers_backend"
        data = f"SELECT ({buffers}) * {_BLOCK} FROM pg_stat_bgwriter"
    database = f"FROM pg_stat_database WHERE datname = '{DATABASE}'"
    return {
        "wal_bytes": "SELECT pg_current_wal_insert_lsn() - '0/0'",
        "full_page_images": "SELECT wal_fpi FROM pg_stat_wal",
        "pg_wal_write_bytes": f"SELECT sum(write_bytes) {io} = 'wal'" if major >= 18 else None,
        "pg_data_write_bytes": data,
        "hit_bytes": f"SELECT blks_hit * {_BLOCK} {database}",
        "missed_bytes": f"SELECT blks_read * {_BLOCK} {database}",
        "buffer_misses": f"SELECT blks_read {database}",
    }


def await_sessions(monitor: Connection) -> None:
    """A backend reports at the latest as it exits, and that is after its client has gone."""
    others = "backend_type IN ('client backend', 'parallel worker') AND pid <> pg_backend_pid()"
    deadline = time.monotonic() + _PATIENCE
    while number(monitor, f"SELECT count(*) FROM pg_stat_activity WHERE {others}"):
        if time.monotonic() > deadline:
            raise PagesweepError("A session is still running after the workload has ended.")
        time.sleep(0.005)


def read_counters(monitor: Connection) -> Counters:
    """Read through a connection to another database, whose own work then does not count."""
    await_sessions(monitor)
    major = monitor.info.server_version // 10000
    return {name: number(monitor, sql) if sql else None for name, sql in queries(major).items()}


def read_table_counters(connection: Connection) -> Counters:
    """Those that only a session in the workload's own database can see."""
    await_sessions(connection)
    row = "SELECT sum(n_tup_upd), sum(n_tup_hot_upd) FROM pg_stat_user_tables"
    updates, hot = connection.execute(row).fetchall()[0]
    return {"updates": float(updates or 0), "hot_updates": float(hot or 0)}


def await_checkpointer(monitor: Connection) -> None:
    """It reports its writes only after it has let the waiting session go."""
    busy = "backend_type = 'checkpointer' AND wait_event IS DISTINCT FROM 'CheckpointerMain'"
    deadline = time.monotonic() + 1  # a timed checkpoint may follow at once; it reports as it goes
    while number(monitor, f"SELECT count(*) FROM pg_stat_activity WHERE {busy}"):
        if time.monotonic() > deadline:
            return
        time.sleep(0.005)


def sizes(connection: Connection) -> dict[str, float]:
    tables = "FROM pg_class WHERE relkind IN ('r', 'm') AND oid >= 16384"  # not the system's own
    return {
        "table_bytes": number(connection, f"SELECT sum(pg_table_size(oid)) {tables}"),
        "index_bytes": number(connection, f"SELECT sum(pg_indexes_size(oid)) {tables}"),
    }


def number(connection: Connection, query: str) -> float:
    """The query's one value. A sum over no rows is 0."""
    return float(connection.execute(query.encode()).fetchall()[0][0] or 0)
