"""All that comes between a server's start and the timed window of its transactions."""

from collections.abc import Callable
from dataclasses import dataclass

from pagesweep.bench import steady
from pagesweep.bench.bench import Bench, difference
from pagesweep.bench.checkpoints import Cycles
from pagesweep.bench.drive import Load, drive
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.bench.series import Phase, Row
from pagesweep.bench.slices import turn_for
from pagesweep.core.units import MB
from pagesweep.errors import PagesweepError
from pagesweep.postgres.statistics import Counters

_SHORTEST = 0.1  # enough to learn a latency or a rate of WAL
_MOST_SPELLS = 8  # each half as long as the warm-up that was asked for


@dataclass(frozen=True)
class Warmup:
    load: Load
    seconds: int
    steady: bool
    until_level: bool  # go on while the data still changes its state

    def run(
        self,
        bench: Bench,
        duration: int,
        cycles: Cycles | ModelCycles | None,
        before_window: Callable[[], None],
    ) -> list[Row]:
        """Returns the warm-up's seconds."""
        bench.turns.meet()
        if self.steady:
            with bench.cluster.connect() as connection:
                steady.fill_buffers(connection)
        if bench.cache:
            bench.cache.fill()
        bench.turn_seconds = turn_for(duration, bench.turns, bench.cluster)
        if isinstance(cycles, ModelCycles):
            bench.checkpoint()
            return cycles.drive(bench, self.load, self.seconds, 1 + self.steady).rows()
        if cycles and cycles.timed:
            bench.checkpoint()  # also starts the server's timer anew
            # WAL files are recycled from the second checkpoint on.
            early = cycles.covering(max(self.seconds, 2 * cycles.seconds * self.steady))
            return drive(bench, self.load, early.duration, cycles=early, warming=1).rows()
        spells = self._spells(bench, cycles)
        if self.steady:
            wal = max(
                (used["wal_bytes"] or 0) / phase.run.summary.seconds for phase, used in spells
            )
            span = min(duration, 3 * cycles.seconds) if cycles else duration
            if (needed := 1.5 * wal * span) > MB / 16:  # more than a reading server's own records
                steady.add_spare_segments(bench.cluster, needed)
        if not cycles:
            before_window()
            bench.checkpoint()
        return [row for phase, _ in spells for row in phase.rows()]

    def _spells(self, bench: Bench, cycles: Cycles | None) -> list[tuple[Phase, Counters]]:
        seconds: float = self.seconds or _SHORTEST * self.steady
        if cycles:
            bench.checkpoint()
            cycles = cycles.covering(seconds)
            seconds = cycles.duration
        if not seconds:
            return []
        if not self.seconds and not cycles:
            return [self._probe(bench)]
        if not (self.until_level and self.seconds):
            return [self._spell(bench, seconds, cycles, 1)]
        seconds = seconds if cycles else seconds / 2
        spells = [self._spell(bench, seconds, cycles, 1)]
        for number in range(2, _MOST_SPELLS + 1):
            spells.append(self._spell(bench, seconds, cycles, number))
            if steady.levelled(spells[-2][1], spells[-1][1]):
                return spells
        message = (
            f"After {_MOST_SPELLS * seconds:g} s of warm-up, buffer misses or HOT updates had not "
            "levelled off. Lengthen `warmup`."
        )
        bench.warn({"code": "drift", "message": message})
        return spells

    def _probe(self, bench: Bench) -> tuple[Phase, Counters]:
        """So short a run may end before its first transaction begins, or its sample holds one."""
        for seconds in (_SHORTEST, 5 * _SHORTEST):
            try:
                return self._spell(bench, seconds, None, 1)
            except PagesweepError as error:
                if "no transaction" not in str(error):
                    raise
        return self._spell(bench, 25 * _SHORTEST, None, 1)

    def _spell(
        self, bench: Bench, seconds: float, cycles: Cycles | None, number: int
    ) -> tuple[Phase, Counters]:
        before = bench.table_counters() | bench.counters()
        phase = drive(bench, self.load, seconds, cycles=cycles, warming=number)
        used = difference(before, bench.counters() | bench.table_counters())
        return phase, used | {"transactions": phase.run.summary.transactions}
