"""Trying something of the user's on a server, only to see whether it holds a mistake."""

import contextlib
from collections.abc import Iterator

from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.watchdog import Overdue

STATEMENT_MS = 1000  # how long each is tried
# It ran out of time, or allows no transaction around it.
_NO_MISTAKE = ("57014", "25001", "2D000")
# Classes of errors that may come of rows that are not there.
_OF_THE_DATA = ("02", "21", "22", "23", "55", "P0")
_NO_ROW = ("expected one row", "no rows returned", "cannot coerce null", "empty range given")


@contextlib.contextmanager
def only_mistakes(cluster: Cluster, *, rows: bool, seconds: float = 5) -> Iterator[None]:
    """Ends in silence when time is up; and, without `rows`, at an error that may come of that."""
    since = cluster.log.stat().st_size
    try:
        with cluster.time_limit(seconds):
            yield
    except Overdue:
        return
    except PagesweepError as error:
        code = cluster.last_error_code(since)
        no_row = code.startswith(_OF_THE_DATA) or any(words in str(error) for words in _NO_ROW)
        if code not in _NO_MISTAKE and (rows or not no_row):
            raise
