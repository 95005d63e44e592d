"""Bringing a fresh cluster to the state of one that has been in service."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from psycopg import errors, sql

from pagesweep.core.units import MB
from pagesweep.host.account import server_account
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.statistics import Counters, number

# Two spells of a warm-up are alike if no share differs by more than this, or a tenth of itself.
_LEVEL = 0.01

_OWN = "c.oid >= 16384 AND c.relpersistence <> 't'"
_TABLES = f"""
    SELECT c.oid::regclass::text, pg_relation_size(c.oid) / current_setting('block_size')::int
    FROM pg_class c WHERE c.relkind IN ('r', 'm', 't') AND c.relispopulated AND {_OWN} ORDER BY 2"""
# For each B-tree in the usual order of a plain column: its table, that column, and its pages.
_INDEXES = f"""
    SELECT i.indrelid::regclass::text, quote_ident(a.attname), c.reltuples,
        pg_relation_size(c.oid) / current_setting('block_size')::int
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[0])
        JOIN pg_opclass o ON o.oid = i.indclass[0] JOIN pg_am m ON m.oid = c.relam
    WHERE m.amname = 'btree' AND c.relkind = 'i' AND i.indpred IS NULL AND o.opcdefault
        AND i.indcollation[0] = a.attcollation AND {_OWN} ORDER BY 4"""
# A scan reads the leaves. A look-up every few leaves reads the pages above them.
_READ_INDEX = """
    SELECT count((SELECT 1 FROM ONLY {table} t WHERE t.{column} >= s.k ORDER BY {column} LIMIT 1))
    FROM (SELECT {column} AS k, row_number() OVER (ORDER BY {column}) AS n FROM ONLY {table}) s
    WHERE s.n % {step} = 0"""
_LEAVES_A_LOOKUP = 4


def fill_buffers(connection: Connection) -> None:
    """Read indexes and then tables, the small ones first, for as long as shared buffers last.

    Sequential scans would not do: those of large tables use a small ring of buffers.
    """
    room = number(connection, "SELECT setting FROM pg_settings WHERE name = 'shared_buffers'")
    with connection.transaction(force_rollback=True):
        for setting in ("enable_seqscan", "enable_bitmapscan", "jit", "statement_timeout"):
            connection.execute(f"SET LOCAL {setting} = 0".encode())
        for table, column, rows, pages in connection.execute(_INDEXES).fetchall():
            if 0 < pages <= room:
                step = max(1, int(_LEAVES_A_LOOKUP * rows / pages))
                query = _READ_INDEX.format(table=table, column=column, step=step)
                # A type's operators may lie outside the search path.
                with contextlib.suppress(errors.UndefinedFunction), connection.transaction():
                    connection.execute(query.encode())
                room -= pages
        for table, pages in connection.execute(_TABLES).fetchall():
            count = int(min(pages, room))
            firsts = f"SELECT ('(' || n || ',1)')::tid FROM generate_series(0, {count - 1}) n"
            fetch = f"SELECT count(*) FROM ONLY {table} WHERE ctid = ANY (ARRAY({firsts}))"
            connection.execute(fetch.encode())
            room -= count


def add_spare_segments(cluster: Cluster, size: float) -> None:
    """Give an idle server `size` bytes of WAL files ahead, as recycling would have.

    Otherwise commits wait while each new one is filled with zeros, the more so the more WAL a
    variant writes. The server takes a file that is there, whatever it holds.
    """
    with cluster.connect("template1") as connection:
        if not number(connection, "SELECT current_setting('wal_recycle')::bool::int"):
            return
        segment, most = (
            number(connection, f"SELECT pg_size_bytes(current_setting('{name}'))")
            for name in ("wal_segment_size", "max_wal_size")
        )
        ahead = sql.SQL(
            "SELECT DISTINCT pg_walfile_name(pg_current_wal_insert_lsn() + least(n, {0})) "
            "FROM generate_series(0, {0} + {1}, {1}) n"
        ).format(int(min(size, most)), int(segment))
        names = [name for (name,) in connection.execute(ahead)]
    folder = cluster.data / "pg_wal"
    for name in names:
        if not (folder / name).exists():
            _write_zeros(spare := folder / "xlogtemp.spare", int(segment))
            with contextlib.suppress(FileExistsError):  # the server was quicker
                os.link(spare, folder / name)
            spare.unlink()


def _write_zeros(path: Path, size: int) -> None:
    with path.open("wb") as file:
        file.writelines(bytes(MB) for _ in range(size // MB))
        file.flush()
        os.fsync(file.fileno())
        # A recycled segment is not in the page cache either.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    server_account().give(path)


def levelled(earlier: Counters, later: Counters) -> bool:
    """Whether two spells of a load missed the buffers, and updated in place, about as often."""
    return all(
        abs(old - new) <= max(_LEVEL, 0.1 * max(old, new))
        for old, new in zip(_shares(earlier), _shares(later), strict=True)
    )


def _shares(used: Mapping[str, float | None]) -> list[float]:
    def over(part: str, whole: str) -> float:
        return (used[part] or 0) / (used[whole] or 1)

    return [over("buffer_misses", "transactions"), over("hot_updates", "updates")]
