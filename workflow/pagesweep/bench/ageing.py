"""Giving a table's pages the room that long service leaves on them, with no value changed.

In service, a row whose new version does not fit its page moves to another, until every page has
room for any of its rows' updates. Only those moves are made here. They are made as in service, a
few in each transaction and in no order: in bulk, no index could drop the entries of the old
versions, and its leaves would split.
"""

import contextlib
import random
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from statistics import fmean

import psycopg

from pagesweep.core.units import MB
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.heap import HEADER, POINTER, Heap, UnknownLayout, most_pointers

REVISION = 3  # of what ageing makes of the same table

_STRETCH = 64 * MB  # the moves are shuffled within so much of a table, which stays cached
_PAGES_A_MOVE = 16  # a transaction takes rows from one page in so many
_ROWS_A_MOVE = 32  # and from such a page, one row in so many
_SAMPLED_PAGES = 500
_MOST_SWEEPS = 20  # each leaves a small share of the crowded pages that it met

# Whatever the setup has set for the database or the role.
_SESSION = """
    SET default_transaction_read_only = off; SET statement_timeout = 0; SET role = none;
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('transaction_timeout',
        'idle_in_transaction_session_timeout', 'idle_session_timeout', 'enable_seqscan', 'jit',
        'synchronous_commit');
    SET enable_tidscan = on"""
# The column to set to itself. An index tidies a full leaf only if none of its own was set.
_TABLE = """
    SELECT c.oid::regclass::text, quote_ident(attname), relpersistence = 'u',
        pg_relation_filepath(c.oid), pg_relation_size(c.oid),
        current_setting('block_size')::int,
        (SELECT setting::int FROM pg_settings WHERE name = 'segment_size')
    FROM pg_class c JOIN pg_am m ON m.oid = relam JOIN pg_attribute ON attrelid = c.oid
    WHERE c.oid = %s AND amhandler = 'heap_tableam_handler'::regproc
        AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v'
    ORDER BY EXISTS (
        SELECT FROM pg_index WHERE indrelid = c.oid AND (attnum = ANY(indkey) OR EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid, refobjid, refobjsubid)
                = ('pg_class'::regclass, indexrelid, c.oid, attnum)))), attnum
    LIMIT 1"""
_CLASS = (
    "SELECT relhastriggers, relhasrules, relchecks, reloptions, oid FROM pg_class WHERE oid = %s"
)
_SET_CLASS = """
    UPDATE pg_class SET (relhastriggers, relhasrules, relchecks, reloptions) = (%s, %s, %s, %s)
    WHERE oid = %s"""
_COMPUTED = """
    SELECT attidentity::text, attgenerated::text, attrelid, attnum FROM pg_attribute
    WHERE attrelid = %s AND NOT attisdropped AND (attidentity <> '' OR attgenerated = 's')"""
_SET_COMPUTED = """
    UPDATE pg_attribute SET (attidentity, attgenerated) = (%s::"char", %s::"char")
    WHERE attrelid = %s AND attnum = %s"""

Move = tuple[int, Sequence[int]]  # a page, and the line pointers of rows that leave it together


def leavers(rows: Mapping[int, int], page_size: int) -> list[int]:
    """Of a page's rows, given with their bytes, those that updates would drive off it.

    A row that was updated in place has two line pointers, and its next version needs a third.
    """
    lines, found = list(rows), list[int]()
    room = page_size - HEADER - sum(rows.values()) - (2 * len(rows) + 1) * POINTER
    too_many = len(rows) - (most_pointers(page_size) - 1) // 2
    widest = max(rows.values(), default=0)
    for index in _shuffled(len(lines)):
        alone = len(found) == len(rows) - 1  # it has nowhere better to go
        if alone or (len(found) >= too_many and widest <= room):
            break
        if len(found) < too_many or rows[lines[index]] > room:
            found.append(lines[index])
            room += rows[lines[index]] + 2 * POINTER
    return found


@cache
def _shuffled(count: int) -> list[int]:
    return random.Random(count).sample(range(count), count)


def age_table(cluster: Cluster, table: int) -> bool:
    """Whether the table with this oid could be aged. The server may be restarted meanwhile.

    The caller vacuums afterwards. Before that, the holes are unknown and take no moved row.
    """
    with _session(cluster) as connection:
        if not (found := connection.execute(_TABLE, [table]).fetchone()):
            return False
        name, column, unlogged, file, size, page_size, segment_pages = found
        connection.execute(f"VACUUM (FREEZE, PROCESS_TOAST off, TRUNCATE off) {name}".encode())
    heap = Heap(cluster.data / file, page_size, segment_pages)
    update = f"UPDATE ONLY {name} SET {column} = {column}"
    pages: Sequence[int] = range(size // page_size)
    at_once = max(1, min(size, _STRETCH) // page_size // _PAGES_A_MOVE)
    try:
        _write_out(cluster, unlogged=unlogged)
        with _as_plain_table(cluster, table, _fillfactor(heap, pages)):
            for _ in range(_MOST_SWEEPS):
                filled = set[int]()
                with _session(cluster) as connection:
                    for moves in _transactions(heap, pages, at_once):
                        filled |= _move(connection, update, moves)
                # Some of the pages that took the rows may now need the same.
                if not (pages := sorted(filled)):
                    break
                _write_out(cluster, unlogged=unlogged)
    except psycopg.OperationalError:
        raise  # a full disk, say, and nothing about this table
    except (UnknownLayout, psycopg.DatabaseError):
        return False
    return True


def _write_out(cluster: Cluster, *, unlogged: bool) -> None:
    if unlogged:  # no checkpoint writes its pages
        cluster.stop()
        cluster.start()
    else:
        with _session(cluster) as connection:
            connection.execute("CHECKPOINT")


def _fillfactor(heap: Heap, pages: Sequence[int]) -> int:
    """With which moved rows fill a page only as far as they can stay.

    Else they would move again at once. In service that comes later, when look-ups have cleared
    the index of their first move.
    """
    used = []
    for _, rows in heap.rows(pages[:: max(1, len(pages) // _SAMPLED_PAGES)]):
        if gone := set(leavers(rows, heap.page_size)):
            kept = [size + POINTER for line, size in rows.items() if line not in gone]
            used.append(HEADER + sum(kept) + fmean(kept) / 2)
    return max(10, round(100 * fmean(used) / heap.page_size)) if used else 100


def _transactions(heap: Heap, pages: Sequence[int], at_once: int) -> Iterator[list[Move]]:
    stretch, order = _STRETCH // heap.page_size, random.Random(0)
    for start in range(0, len(pages), stretch):
        moves: list[Move] = []
        for page, rows in heap.rows(pages[start : start + stretch]):
            lines, together = leavers(rows, heap.page_size), max(1, len(rows) // _ROWS_A_MOVE)
            moves += [(page, lines[n : n + together]) for n in range(0, len(lines), together)]
        order.shuffle(moves)
        yield from (moves[n : n + at_once] for n in range(0, len(moves), at_once))


def _move(connection: Connection, update: str, moves: Sequence[Move]) -> set[int]:
    """Returns the pages that took the rows.

    A row that finds room on its page is updated again: its own versions soon use that up.
    """
    left, filled = {page for page, _ in moves}, set[int]()
    rows = [f"({page},{line})" for page, lines in moves for line in lines]
    with connection.transaction():
        while rows:
            listed = '","'.join(rows)
            query = f"""{update} WHERE ctid = ANY ('{{"{listed}"}}') RETURNING ctid::text"""
            now = {
                tid: int(tid[1 : tid.index(",")]) for (tid,) in connection.execute(query.encode())
            }
            rows = [tid for tid, page in now.items() if page in left]
            filled.update(page for page in now.values() if page not in left)
    return filled


@contextlib.contextmanager
def _session(cluster: Cluster) -> Iterator[Connection]:
    with cluster.connect() as connection:
        connection.execute(_SESSION)
        yield connection


@contextlib.contextmanager
def _as_plain_table(cluster: Cluster, table: int, fillfactor: int) -> Iterator[None]:
    """With no trigger, foreign key, rule, check, identity or generated column.

    ALTER TABLE would fire event triggers and cannot undo all of that, and
    session_replication_role leaves on whatever is enabled ALWAYS or REPLICA.
    """
    with _session(cluster) as connection:
        (own,) = connection.execute(_CLASS, [table]).fetchall()
        computed = connection.execute(_COMPUTED, [table]).fetchall()
        options = dict(option.split("=", 1) for option in own[3] or ())
        options["fillfactor"] = min(fillfactor, float(options.get("fillfactor", 100)))
        listed = [f"{name}={value}" for name, value in options.items()]
        connection.execute(_SET_CLASS, [False, False, 0, listed, table])
        connection.cursor().executemany(_SET_COMPUTED, [("", "", *one[2:]) for one in computed])
    try:
        yield
    finally:
        with _session(cluster) as connection:
            connection.execute(_SET_CLASS, own)
            connection.cursor().executemany(_SET_COMPUTED, computed)
