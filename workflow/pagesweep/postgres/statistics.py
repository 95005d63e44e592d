"""PostgreSQL's own counters, under one set of names on every version."""

import time

from psycopg import sql

from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import Connection

Counters = dict[str, float | None]

WAL_POSITION = "SELECT pg_current_wal_insert_lsn() - '0/0'"
NEXT_XID = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"

_COUNTED = "current_setting('track_counts')::bool"
# With the other methods a write syncs itself, and the server counts no sync.
_SYNCS = "current_setting('wal_sync_method') NOT IN ('open_sync', 'open_datasync')"
_BLOCK = "current_setting('block_size')::bigint"
_EXIT_SECONDS = 60
# Of the user's tables and their TOAST tables. The view pg_stat_all_tables takes far longer.
_OF_TABLES = f"""
    SELECT {_COUNTED}, sum(pg_stat_get_tuples_updated(oid)),
        sum(pg_stat_get_tuples_hot_updated(oid)), sum(pg_stat_get_autovacuum_count(oid)),
        (SELECT count(*) FROM pg_stat_progress_vacuum p JOIN pg_stat_activity USING (pid)
            WHERE backend_type = 'autovacuum worker' AND p.datname = current_database()
                AND relid >= 16384)
    FROM pg_class WHERE relkind IN ('r', 'm', 't') AND oid >= 16384"""


def _queries(major: int, database: str) -> dict[str, str | None]:
    """The query for each counter; None where this version does not have it.

    It gives no row where a setting keeps the server from counting.
    """
    io = "FROM pg_stat_io WHERE object"
    if major >= 18:
        data = f"SELECT sum(write_bytes) + sum(extend_bytes) {io} = 'relation'"
    elif major >= 16:
        data = f"SELECT sum(writes * op_bytes) + sum(extends * op_bytes) {io} = 'relation'"
    else:  # extending a file counts in buffers_backend
        buffers = "buffers_checkpoint + buffers_clean + buffers_backend"
        data = f"SELECT ({buffers}) * {_BLOCK} FROM pg_stat_bgwriter"
    if major >= 18:  # the context `init` is the zero-filling of new segments
        wal = f"(SELECT sum(writes), sum(fsyncs) {io} = 'wal' AND context = 'normal')"
    else:
        wal = "(SELECT wal_write, wal_sync FROM pg_stat_wal)"
    own = f"FROM pg_stat_database WHERE datname = {sql.quote(database)} AND {_COUNTED}"
    return {
        "wal_bytes": WAL_POSITION,
        "full_page_images": "SELECT wal_fpi FROM pg_stat_wal",
        "pg_wal_write_bytes": f"SELECT sum(write_bytes) {io} = 'wal'" if major >= 18 else None,
        "pg_data_write_bytes": data,
        "hit_bytes": f"SELECT blks_hit * {_BLOCK} {own}",
        "missed_bytes": f"SELECT blks_read * {_BLOCK} {own}",
        "buffer_misses": f"SELECT blks_read {own}",
        "wal_writes": f"SELECT writes FROM {wal} w (writes, syncs)",
        "wal_syncs": f"SELECT syncs FROM {wal} w (writes, syncs) WHERE {_SYNCS}",
    }


def await_sessions(monitor: Connection) -> None:
    """A backend reports at the latest as it exits, and that is after its client has gone."""
    others = "backend_type IN ('client backend', 'parallel worker') AND pid <> pg_backend_pid()"
    if not _ends(monitor, others, _EXIT_SECONDS):
        raise PagesweepError("A session is still running after the workload has ended.")


def _ends(monitor: Connection, activity: str, seconds: float) -> bool:
    """Whether, within that time, pg_stat_activity has no such row."""
    deadline = time.monotonic() + seconds
    while number(monitor, f"SELECT count(*) FROM pg_stat_activity WHERE {activity}"):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def read_counters(monitor: Connection, database: str) -> Counters:
    """Read through a connection to another database, whose own work then does not count."""
    await_sessions(monitor)
    major = monitor.info.server_version // 10000
    found: Counters = {}
    for name, query in _queries(major, database).items():
        rows = monitor.execute(query.encode()).fetchall() if query else []
        found[name] = float(rows[0][0] or 0) if rows else None
    return found


def read_table_counters(connection: Connection) -> Counters:
    """Those that only a session in the workload's own database can see."""
    await_sessions(connection)
    counted, *values = connection.execute(_OF_TABLES).fetchall()[0]
    names = "updates", "hot_updates", "autovacuums", "autovacuums_running"
    return {n: float(v or 0) if counted else None for n, v in zip(names, values, strict=True)}


def await_checkpointer(monitor: Connection) -> None:
    """It reports its writes only after it has let the waiting session go."""
    busy = "backend_type = 'checkpointer' AND wait_event IS DISTINCT FROM 'CheckpointerMain'"
    _ends(monitor, busy, 1)  # a timed checkpoint may follow at once; it reports as it goes


def sizes(connection: Connection) -> dict[str, float]:
    tables = "FROM pg_class WHERE relkind IN ('r', 'm') AND oid >= 16384"  # not the system's own
    return {
        "table_bytes": number(connection, f"SELECT sum(pg_table_size(oid)) {tables}"),
        "index_bytes": number(connection, f"SELECT sum(pg_indexes_size(oid)) {tables}"),
        "database_bytes": number(connection, "SELECT pg_database_size(current_database())"),
    }


def number(connection: Connection, query: str) -> float:
    """The query's one value. A sum over no rows is 0."""
    return float(connection.execute(query.encode()).fetchall()[0][0] or 0)
