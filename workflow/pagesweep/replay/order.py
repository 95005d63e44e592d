"""What each step of a replay must wait for, so that the data comes out as it did.

Steps are placed in an order in which the logged server could have run them one by one, and each
waits only for earlier ones. So the waits alone never form a circle.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pagesweep.replay.shapes import Reach

# No session gets further ahead of another, in transactions, so the log's mix holds throughout.
LEAD = 1000
_MOST_ROWS = 100_000

Row = tuple[str, str]  # a table, and the value of its key


class Waits(NamedTuple):
    queued: int = 0  # a step
    same_row: int = 0  # a step
    writers: int = 0  # so many of the transactions that write must have ended, from the first on
    transactions: int = 0  # and so many of all


@dataclass(slots=True)
class Footprint:
    """Of a transaction."""

    marks: frozenset[str] = field(default_factory=frozenset)
    begun: bool = False
    last_step: int = 0  # once it has ended


class Order:
    def __init__(self) -> None:
        self.writers = self.transactions = 0  # that have ended
        self._marked: dict[str, int] = {}  # by topic, the last writer
        self._queues: dict[str, int] = {}
        self._rows: dict[Row, tuple[Footprint, int]] = {}
        self._forgotten = 0  # the last writer whose rows are no longer known

    def place(self, step: int, reach: Reach, row: Row | None, own: Footprint) -> Waits:
        queued = same_row = writers = transactions = 0
        if not own.begun:
            own.begun, transactions = True, max(0, self.transactions - LEAD)
        for topic in reach.follows:
            if (writer := self._marked.get(topic, 0)) > writers:
                writers = writer
        if reach.queue:
            queued, self._queues[reach.queue] = self._queues.get(reach.queue, 0), step
        if row:
            if len(self._rows) >= _MOST_ROWS:
                self._rows, self._forgotten = {}, self.writers
            writers = max(writers, self._forgotten)
            # While its writer is open, the server's own lock does the rest.
            if before := self._rows.get(row):
                same_row = before[0].last_step or before[1]
            if reach.marks:
                self._rows[row] = own, step
        if not reach.marks <= own.marks:
            own.marks |= reach.marks
        return Waits(queued, same_row, writers, self.transactions if reach.alone else transactions)

    def end(self, step: int, own: Footprint) -> tuple[int, int]:
        """Its number among the writers, if it is one, and among all transactions."""
        self.transactions += 1
        self.writers += bool(own.marks)
        for topic in own.marks:
            self._marked[topic] = self.writers
        numbers = self.writers if own.marks else 0, self.transactions
        own.last_step, own.marks = step, frozenset()
        return numbers
