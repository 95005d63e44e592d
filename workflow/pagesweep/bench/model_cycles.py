"""A model's runs: whole checkpoint cycles, as its own server starts them by time or by volume."""

from dataclasses import dataclass

from pagesweep.bench.bench import Bench
from pagesweep.bench.checkpoints import CheckpointLog
from pagesweep.bench.drive import Load, drive
from pagesweep.bench.series import Phase
from pagesweep.bench.watch import Watch
from pagesweep.core.record import Notice
from pagesweep.errors import PagesweepError

_LATE = 1.15
_PATIENCE = 60  # seconds for a checkpoint that is overdue


@dataclass(frozen=True)
class ModelCycles:
    """A cycle ends at whichever of the two comes first."""

    seconds: float
    wal_bytes: float

    def drive(
        self,
        bench: Bench,
        load: Load,
        seconds: float,
        least: int = 1,
        watch: Watch | None = None,
        warming: int = 1,
    ) -> Phase:
        """From one checkpoint's start to the start that is nearest to so many seconds later."""
        log, ends, done = CheckpointLog(bench.cluster.log), list[float](), False

        def whole(elapsed: float) -> bool:
            nonlocal done
            if not done and (seen := len(log.starts())) > len(ends):
                ends.extend([elapsed] * (seen - len(ends)))
                done = seen >= least and elapsed + elapsed / seen / 2 >= seconds
            return done

        limit = seconds + (least + 1) * self.seconds + _PATIENCE
        phase = drive(bench, load, limit, warming=0 if watch else warming, watch=watch, until=whole)
        if not done:
            raise PagesweepError(
                "The checkpoints did not come in time. Lower `shrink`; or, if the workload "
                "writes nothing, set `checkpoints: 0`."
            )
        return Phase(phase.run, phase.machine, ([0.0] if watch else []) + ends[:-1])

    def notices(self, timed: Phase, wal_bytes: float) -> list[Notice]:
        """A checkpoint's syncs do not shrink, and may outlast a short cycle."""
        used = max(timed.run.summary.seconds / self.seconds, wal_bytes / self.wal_bytes)
        if (stretch := used / len(timed.checkpoints)) <= _LATE:
            return []
        message = (
            f"The model's checkpoint cycles were {stretch - 1:.0%} longer than its settings ask "
            "for, so it wrote too few full-page images. Lower `shrink`."
        )
        return [{"code": "long_cycles", "message": message}]
