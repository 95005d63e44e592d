"""Where the timed runs' reads were served from."""

from dataclasses import dataclass, field

from pagesweep.core.metrics import share
from pagesweep.core.record import Notice
from pagesweep.core.units import MB, show_size
from pagesweep.postgres.statistics import Counters

_NAMES = ("device_read_bytes", "missed_bytes", "arc_hits", "arc_misses")
# Of what the server asked for. A compressing file system may rightly read a twentieth.
_LEAST_SHARE = 0.01


@dataclass
class Reads:
    totals: Counters = field(default_factory=dict)

    def add(self, used: Counters) -> None:
        for name in _NAMES:
            old, new = self.totals.get(name, 0), used.get(name)
            self.totals[name] = None if old is None or new is None else old + new

    @property
    def arc_hit_ratio(self) -> float | None:
        return share("arc_hits", "arc_hits", "arc_misses")(self.totals)

    def notices(self, *, limited: bool, uncached: bool) -> list[Notice]:
        """For a run under `memory`, or one with cold caches or direct I/O."""
        read, asked = self.totals.get("device_read_bytes"), self.totals.get("missed_bytes") or 0
        if read is None:
            return []
        if limited and read < max(MB, _LEAST_SHARE * asked):
            message = (
                "Under `memory`, the run read next to nothing from the device: what it used still "
                "fitted. Raise the scale, or lower `memory`."
            )
        elif uncached and asked > MB and read < _LEAST_SHARE * asked:
            message = (
                f"The server read {show_size(asked)} that no cache should have held, and the "
                f"device only {show_size(read)}. Use storage with no cache between the two."
            )
        else:
            return []
        return [{"code": "no_device_reads", "message": message}]
