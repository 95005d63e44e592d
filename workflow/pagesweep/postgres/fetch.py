"""Running a statement whose input or result may be of any size."""

import contextlib
import select
from collections.abc import Callable, Generator, Iterable, Iterator

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn, PGresult

from pagesweep.postgres.cluster import Connection

_ROWS_AT_ONCE = 256
_FAILED = (ExecStatus.FATAL_ERROR, ExecStatus.BAD_RESPONSE)

# Is called before each wait. It may give up by raising an error, or say how long to wait at most.
Check = Callable[[], float | None]


def fetch(connection: Connection, text: str, check: Check) -> Iterator[PGresult]:
    """Its result in pieces, the last of which has no rows.

    psycopg's own streaming makes a Python object of every value, which would be in the timing.
    """
    with _closed_if_broken_off(connection) as libpq:
        libpq.send_query(text.encode())
        libpq.set_chunked_rows_mode(_ROWS_AT_ONCE)
        failure = yield from _results(libpq, check)
    if failure:
        raise failure


def copy_in(connection: Connection, text: str, chunks: Iterable[bytes], check: Check) -> None:
    """Run a COPY FROM STDIN. No chunk is read before the last has been sent."""
    with _closed_if_broken_off(connection) as libpq:
        libpq.send_query(text.encode())
        _flush(libpq, check)
        result = _next_result(libpq, check)
        if result and result.status == ExecStatus.COPY_IN:
            for chunk in chunks:
                libpq.put_copy_data(chunk)
                _flush(libpq, check)
            libpq.put_copy_end()
            _flush(libpq, check)
            result = _next_result(libpq, check)
        _next_result(libpq, check)  # there is none
    if result and result.status in _FAILED:
        raise psycopg.errors.error_from_result(result)


@contextlib.contextmanager
def _closed_if_broken_off(connection: Connection) -> Iterator[PGconn]:
    try:
        yield connection.pgconn
    except BaseException:
        connection.close()  # amid a result, it is of no further use
        raise


def _results(libpq: PGconn, check: Check) -> Generator[PGresult, None, psycopg.Error | None]:
    failure = None
    _flush(libpq, check)
    while (result := _next_result(libpq, check)) is not None:
        if result.status in _FAILED:
            failure = failure or psycopg.errors.error_from_result(result)
        else:
            yield result
    return failure


def _flush(libpq: PGconn, check: Check) -> None:
    while libpq.flush():
        _wait(libpq, select.POLLOUT, check)


def _next_result(libpq: PGconn, check: Check) -> PGresult | None:
    while libpq.is_busy():
        _wait(libpq, select.POLLIN, check)
        libpq.consume_input()
    return libpq.get_result()


def _wait(libpq: PGconn, event: int, check: Check) -> None:
    ready, most = select.poll(), check()
    ready.register(libpq.socket, event)
    ready.poll(1000 * (1 if most is None else min(1, most)))
