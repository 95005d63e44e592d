"""Doing for one server what the kernel of a smaller machine would: evicting and writing back.

Both happen while the server runs, so the device's work falls into its own turns.
"""

import math

from pagesweep.host.page_cache import PageCache
from pagesweep.postgres.cluster import Cluster

_SLACK = 0.02  # of its room, by which the cache may grow between two looks
_LONGEST_REST = 1.0
_RESTS_A_LOOK = 10  # it rests so many times as long as counting the pages takes


class OwnCache:
    def __init__(self, cluster: Cluster, room: int | None, dirty_seconds: float | None) -> None:
        """Without the one, nothing is evicted. Without the other, the kernel writes back."""
        self._cache, self._now = PageCache(cluster.data), cluster.clock.now
        self._room, self._dirty_seconds = room, dirty_seconds
        self._listed = self._written = self._looked = self._now()
        self._rest, self._level = 0.0, room or 0

    def fill(self) -> None:
        self._cache.list_files()
        if self._room is not None:
            self._cache.fill(self._room)

    def tick(self) -> None:
        now = self._now()
        if now >= self._listed + _LONGEST_REST:
            self._listed = now
            self._cache.list_files()
        if self._dirty_seconds and now >= self._written + self._dirty_seconds:
            self._written = now
            self._cache.write_back()
        if self._room is not None and now >= self._looked + self._rest:
            self._evict(self._room, now)

    def _evict(self, room: int, now: float) -> None:
        held = self._cache.resident()
        counting, grown = self._now() - now, max(0, held - self._level)
        # It will grow as much again, so this gives it its room on average, whatever the page size.
        self._level = held - self._cache.drop(held - room + min(grown, room) / 2)
        filling = (now - self._looked) * _SLACK * room / grown if grown else math.inf
        # The time since the last look may have been idle, so the rests lengthen only step by step.
        rest = min(filling, _LONGEST_REST, 2 * self._rest)
        self._looked, self._rest = now, max(rest, _RESTS_A_LOOK * counting)
