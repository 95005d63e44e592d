"""What a study has measured so far. Looking changes nothing."""

import os
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from pagesweep.core.context import NEWEST_METHOD
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts

_NAMED = 10  # of the records that can be mended


class Stored:
    """As it was when this was made: of the given trials, or else of all."""

    def __init__(self, plan: Plan, trials: Iterable[Trial] | None = None) -> None:
        self.plan, self._by_sitting = plan, cache(attempts.by_sitting)
        if trials is None:
            trials = (Trial(cell, number) for cell in plan.cells for number in _rounds(plan, cell))
        found = ((trial.key, attempts.examine(trial.record(plan.folder))) for trial in trials)
        self.copies = {key: copies for key, copies in found if copies.attempt}
        self.sound = {key: copies.sound for key, copies in self.copies.items() if copies.sound}

    @cached_property
    def rounds(self) -> int:
        """The study's, or as many as it has had: lowering them hides no trial."""
        return max([self.plan.study.most_rounds, *(self.plan.trial(k).round for k in self.sound)])

    def trials(self) -> list[Trial]:
        """Those that are planned, in their order, and the finished ones of later rounds."""
        most = self.plan.study.most_rounds
        later = (trial for trial in map(self.plan.trial, self.sound) if trial.round > most)
        return self.plan.trials() + sorted(later, key=lambda trial: trial.round)

    def is_finished(self, trial: Trial) -> bool:
        """A trial is of use only together with the baseline of its sitting."""
        if trial.key not in self.sound:
            return False
        alone = self.plan.method < NEWEST_METHOD or not self.plan.baseline_of(trial.cell)
        return alone or self._baseline_record(trial) is not None

    def is_lost(self, trial: Trial) -> bool:
        return trial.key in self.copies and trial.key not in self.sound

    def counted(self, trials: Iterable[Trial]) -> dict[Path, dict[str, str]]:
        """Their records, and then their baselines' earlier attempts, each with its cell."""
        sound = [trial for trial in trials if trial.key in self.sound]
        records = {self._record(trial): trial.cell.columns for trial in sound}
        for trial in sound:
            if path := self._baseline_record(trial):
                records.setdefault(path, trial.cell.columns | self.plan.baseline)
        return records

    def complaints(self) -> list[str]:
        """Of records and attempts that are damaged. Lost trials come first, and are all named."""
        damaged = [found for found in self.copies.values() if found.damaged]
        lines = [found.complaint() for found in damaged if not found.sound]
        mendable = [found for found in damaged if found.sound]
        lines += [found.complaint() for found in mendable[:_NAMED]]
        if len(mendable) > _NAMED:
            lines.append(f"So it is with {len(mendable) - _NAMED:,} more.")
        return lines

    def _record(self, trial: Trial) -> Path:
        found = self.copies[trial.key]
        return self.sound[trial.key] if found.record in found.faulty else found.record

    def _baseline_record(self, trial: Trial) -> Path | None:
        if not (cell := self.plan.baseline_of(trial.cell)):
            return None
        baseline, sitting = Trial(cell, trial.round), self.copies[trial.key].sitting
        if baseline.key in self.sound and self.copies[baseline.key].sitting == sitting:
            return self._record(baseline)
        return self._by_sitting(baseline.record(self.plan.folder)).get(sitting) if sitting else None


def _rounds(plan: Plan, cell: Cell) -> list[int]:
    """Those that have been begun."""
    try:
        names = os.listdir(plan.folder / "trials" / cell.key)  # noqa: PTH208
    except FileNotFoundError:
        return []
    return sorted({int(one[1]) for name in names if (one := re.match(r"round-(\d+)\.", name))})
