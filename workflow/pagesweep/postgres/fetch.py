"""Running a statement whose result may be of any size."""

import select
from collections.abc import Callable, Iterator

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from pagesweep.postgres.cluster import Connection

_ROWS_AT_ONCE = 256
_FAILED = (ExecStatus.FATAL_ERROR, ExecStatus.BAD_RESPONSE)


def fetch(connection: Connection, text: str, check: Callable[[], None]) -> Iterator[PGresult]:
    """Its result in pieces, the last of which has no rows. `check` may give up on a long wait.

    psycopg's own streaming makes a Python object of every value, which would be in the timing.
    """
    libpq, failure = connection.pgconn, None
    ready = select.poll()

    def wait(event: int) -> None:
        ready.register(libpq.socket, event)
        if not ready.poll(1000):
            check()

    try:
        libpq.send_query(text.encode())
        libpq.set_chunked_rows_mode(_ROWS_AT_ONCE)
        while libpq.flush():
            wait(select.POLLOUT)
        while True:
            while libpq.is_busy():
                wait(select.POLLIN)
                libpq.consume_input()
            if (result := libpq.get_result()) is None:
                break
            if result.status in _FAILED:
                failure = failure or psycopg.errors.error_from_result(result)
            else:
                yield result
    except BaseException:
        connection.close()  # amid a result, it is of no further use
        raise
    if failure:
        raise failure
