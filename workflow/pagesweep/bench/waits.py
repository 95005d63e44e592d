"""Where the workload's sessions spend their time, sampled from the server."""

import contextlib
import math
from collections import Counter

import psycopg
from psycopg import sql

from pagesweep.core.record import Notice, Wait
from pagesweep.postgres.cluster import Connection

CPU, IDLE = "CPU", "idle"
_ROW_LOCKS = ("Lock:transactionid", "Lock:tuple")
_INTERVAL = 0.15  # its cost is fixed, so it weighs most on a server that mostly waits
_SESSIONS_AN_INTERVAL = 32  # a sample of more sessions costs more, and tells more

# The function behind pg_stat_activity: the view's joins would cost more than it does. It reads
# the states before the waits, so a short statement is often `active` and already over.
_SAMPLE = f"""
    PREPARE waits AS SELECT CASE
        WHEN wait_event IS NULL THEN '{CPU}'
        WHEN wait_event = 'ClientRead' AND state NOT LIKE 'idle in%' THEN '{IDLE}'
        ELSE wait_event_type || ':' || wait_event END
    FROM pg_stat_get_activity(NULL)
    WHERE datid = {{}}::oid AND backend_type IN ('client backend', 'parallel worker')"""


class WaitSampler:
    """Never waits for the server during a run: an answer is collected when the next is due."""

    def __init__(self, monitor: Connection, database: str, clients: int) -> None:
        find = "SELECT oid, current_setting('track_activities') FROM pg_database WHERE datname = %s"
        ((oid, tracked),) = monitor.execute(find, [database]).fetchall()
        monitor.execute(sql.SQL(_SAMPLE).format(oid))
        monitor.execute("EXECUTE waits")  # plans it
        self._line, self._working = monitor.pgconn, tracked == "on"
        self._interval = _INTERVAL * math.ceil(clients / _SESSIONS_AN_INTERVAL)
        self._last = 0
        self._seen: Counter[str] = Counter()

    def tick(self, elapsed: float) -> None:
        if not self._working or (number := int(elapsed / self._interval)) == self._last:
            return
        self._last = number
        try:
            if self._collect():
                self._line.send_query_prepared(b"waits", None)
        except psycopg.Error:  # a setting or a script has ended this session
            self._working = False
            self._seen.clear()

    def seen(self) -> Counter[str]:
        """How often a session was found in each wait, running, or idle."""
        with contextlib.suppress(psycopg.Error):
            self._collect()
        return self._seen

    def _collect(self) -> bool:
        """Whether no answer is outstanding any more."""
        self._line.consume_input()
        while not self._line.is_busy():
            if not (result := self._line.get_result()):
                return True
            values = (result.get_value(row, 0) for row in range(result.ntuples))
            self._seen.update(bytes(value).decode() for value in values if value)
        return False


def shares(seen: Counter[str]) -> list[Wait]:
    """Of the sessions that were in a statement or a transaction, the largest first."""
    active = seen.total() - seen[IDLE]
    busy = ((name, n) for name, n in seen.most_common() if name != IDLE)
    return [{"wait": name, "share": n / active, "samples": n} for name, n in busy]


def wait_notices(seen: Counter[str], *, paced: bool, server_busy: bool) -> list[Notice]:
    """At a fixed rate, sessions are meant to idle. A busy server is not held up by its clients."""
    found: list[Notice] = []
    active = seen.total() - seen[IDLE]
    if _mostly(locked := sum(seen[name] for name in _ROW_LOCKS), active):
        message = (
            f"Sessions spent {locked / active:.0%} of their time waiting for each other's row "
            "locks, which no page size changes. Raise the scale, or lower `clients`."
        )
        found.append({"code": "lock_waits", "message": message})
    idle = 0 if paced else seen[IDLE]
    waiting = idle + sum(count for name, count in seen.items() if name.startswith("Client:"))
    if not server_busy and _mostly(waiting, active + idle):
        message = (
            f"Sessions spent {waiting / (active + idle):.0%} of their time waiting for pgbench, "
            "which hides what the server does. Raise `clients` or `threads`, or sleep less."
        )
        found.append({"code": "client_waits", "message": message})
    return found


def _mostly(count: int, samples: int) -> bool:
    """More than half, by two standard errors."""
    return count > samples / 2 + math.sqrt(samples)
