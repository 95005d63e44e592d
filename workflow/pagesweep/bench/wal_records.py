"""A counted run's WAL by type of record, read once the run is over.

Keeping segments for that would change their recycling, and so what is timed. What checkpoints have
taken away by then is gone, and the last whole cycles stand for all.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg

from pagesweep.bench.bench import Bench
from pagesweep.core.record import PADDING, PAGE_HEADERS, WalRecordCounts
from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError
from pagesweep.postgres.wal import HeldWal, Totals, WalSpan, held_wal
from pagesweep.progress import log

# Of more WAL than both together, only so many evenly spaced stretches are read.
_STRETCHES, _STRETCH = 64, 16 * MB
_NEARLY_ALL = 0.9
_FAILED = "pg_waldump could not be built or could not read the WAL. The run's logs say why."


@dataclass(frozen=True)
class Written:
    span: WalSpan
    transactions: int
    cycles: int  # of checkpoints, in each of which the load was the same; 0 if that is unknown
    whole_cycles: bool  # the last of them ended with the run


@contextlib.contextmanager
def counting_records(bench: Bench, written: Written | None) -> Iterator[None]:
    """Around whatever else closes a run. It reads when all members are through with that."""
    program = bench.cluster.waldump
    with contextlib.ExitStack() as stack:
        held = None
        if program and written:
            with _costing_nothing_else(bench):
                held = stack.enter_context(held_wal(bench.cluster, written.span))
        yield
        bench.turns.meet()
        if program and written and held:
            with _costing_nothing_else(bench):
                if span := standing_for(written, held.span, held.redo):
                    bench.details["wal_records"] = _counts(held, program, span, written)


@contextlib.contextmanager
def _costing_nothing_else(bench: Bench) -> Iterator[None]:
    try:
        yield
    except (PagesweepError, psycopg.Error, OSError) as error:
        log(f"No WAL by record type: {error}")
        bench.warn({"code": "no_wal_records", "message": _FAILED})


def standing_for(written: Written, left: WalSpan, redo: int) -> WalSpan | None:
    """The part of what is left that is like the whole. A cycle has most images at its start."""
    if left.size >= _NEARLY_ALL * written.span.size:
        return left
    if not written.cycles:
        return None
    cycle = written.span.size // written.cycles
    if written.whole_cycles and left.start <= redo <= left.end - cycle // 2:
        return WalSpan(redo, left.end)
    return WalSpan(left.end - left.size // cycle * cycle, left.end) if left.size >= cycle else None


def stretches(span: WalSpan) -> list[WalSpan]:
    if span.size <= _STRETCHES * _STRETCH:
        return [span]
    step = span.size // _STRETCHES
    starts = (span.start + n * step + (step - _STRETCH) // 2 for n in range(_STRETCHES))
    return [WalSpan(start, start + _STRETCH) for start in starts]


def _counts(held: HeldWal, program: Path, span: WalSpan, written: Written) -> list[WalRecordCounts]:
    """With what lies between the records, they add up to the run's WAL."""
    found: dict[str, list[Totals]] = {}
    size = asked = 0
    for stretch in stretches(span):
        read, rows = held.count(program, stretch)
        rows[PAGE_HEADERS] = held.headers(read)
        rest = read.size - sum(row.record_bytes + row.image_bytes for row in rows.values())
        for name, row in (rows | {PADDING: Totals(0, rest, 0)}).items():
            found.setdefault(name, []).append(row)
        size, asked = size + read.size, asked + stretch.size
    if size < _NEARLY_ALL * asked:
        raise PagesweepError(f"pg_waldump read only {size:,} of {asked:,} bytes.")
    share = size / written.span.size
    each = share * written.transactions
    return [
        {
            "record": name,
            "count": sum(row.records for row in rows) / each,
            "record_bytes": sum(row.record_bytes for row in rows) / each,
            "image_bytes": sum(row.image_bytes for row in rows) / each,
            "share_read": share,
        }
        for name, rows in found.items()
    ]
