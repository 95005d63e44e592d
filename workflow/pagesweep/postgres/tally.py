"""The counts that resources/statements.c takes in a server."""

import contextlib
import mmap
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pagesweep.core.statements import COMMITS, LIBRARY, PRELOADED
from pagesweep.postgres.cluster import Cluster

# The layout of its `Shared`.
_SLOTS, _ROOM, _COMMITS = 8192, 32 << 20, 1
_WORDS = [(name, "u8") for name in ("key", "text", "plan", "planned_at")]
_SHELF = [("used", "u8"), ("bytes", "u1", _ROOM)]
_SHARED = np.dtype(
    [
        *[("counting", "u8"), ("used", "u8")],
        ("slots", [*_WORDS, ("counts", "f8", 6)], _SLOTS),
        *[("texts", _SHELF), ("plans", _SHELF)],
    ]
)


@dataclass(frozen=True)
class Tallied:
    """All calls of texts that differ only in their constants."""

    text: str  # the first of them, as it was sent; empty for those that found no room
    plan: str  # EXPLAIN's JSON, if it has one
    calls: float
    rows: float
    nanoseconds: float
    squares: float  # the sum of each call's nanoseconds, squared
    buffer_misses: float
    wal_bytes: float


class Tally:
    def __init__(self, memory: mmap.mmap) -> None:
        self._shared = np.frombuffer(memory, _SHARED)[0]

    def settings(self, asked: Mapping[str, str]) -> dict[str, str]:
        """With the library last, so that a time holds what the user's own libraries add."""
        return {**asked, PRELOADED: ",".join(filter(None, [asked.get(PRELOADED), LIBRARY]))}

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        self._shared["counting"] = 1
        try:
            yield
        finally:
            self._shared["counting"] = 0

    def clear(self) -> None:
        """While no session is counted."""
        self._shared["used"] = self._shared["texts"]["used"] = self._shared["plans"]["used"] = 0
        self._shared["slots"] = 0

    def read(self) -> Iterator[Tallied]:
        """Of the sessions that have ended."""
        slots = self._shared["slots"]
        for number in np.flatnonzero(slots["counts"].any(axis=1)):
            slot = slots[number]
            text = COMMITS if number == _COMMITS else self._stored("texts", int(slot["text"]))
            yield Tallied(text, self._stored("plans", int(slot["plan"])), *slot["counts"].tolist())

    def _stored(self, shelf: str, place: int) -> str:
        offset, length = divmod(place, 2**32)
        return bytes(self._shared[shelf]["bytes"][offset : offset + length]).decode(
            errors="replace"
        )


@contextlib.contextmanager
def tally_in(cluster: Cluster, library: Path) -> Iterator[Tally]:
    """For a cluster that is then started with the tally's `settings`."""
    Path(shutil.copy(library, cluster.home / "lib")).chmod(0o755)
    with open(os.memfd_create("tally"), "r+b") as file:  # noqa: PTH123
        file.truncate(_SHARED.itemsize)  # only what is written takes memory
        cluster.inherited["PAGESWEEP_TALLY"] = file.fileno()
        yield Tally(mmap.mmap(file.fileno(), _SHARED.itemsize))
