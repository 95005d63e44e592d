"""Which sittings a study still needs. That follows from its records and the time spent alone."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS, StudyContext
from pagesweep.core.units import show_time, spell_time
from pagesweep.errors import PagesweepError
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.looks import judged_by
from pagesweep.schedule.spending import report_seconds, spent
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.sitting import Sitting
from pagesweep.trial.stored import Stored

if TYPE_CHECKING:
    from pagesweep.analysis.stopping import Standing

# A grid's standings, by the records that they rest on.
Memory = dict[tuple[str, ...], dict[CellColumns, "Standing"]]


@dataclass(frozen=True)
class Agenda:
    """As things stand. Make another once a trial has ended."""

    stored: Stored
    memory: Memory = field(default_factory=dict)
    passed_over: Collection[str] = ()  # the keys of trials, and of cells, that this run leaves out
    failed: Collection[str] = ()  # the keys of cells that a look need not wait for
    prepared: bool = False  # no build or load is to come

    @property
    def plan(self) -> Plan:
        return self.stored.plan

    @property
    def is_auto(self) -> bool:
        return self.plan.study.rounds == "auto"

    @property
    def first_rounds(self) -> int:
        """Those that every cell gets."""
        most = self.plan.study.most_rounds
        return min(FIRST_ROUNDS, most) if self.is_auto else most

    @cached_property
    def planned(self) -> dict[str, list[Trial]]:
        return self.plan.batches()

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.plan)

    @cached_property
    def grids(self) -> dict[str, list[Cell]]:
        firsts = (Sitting(name, own) for name, own in self.planned.items() if own[0].round == 1)
        return {sitting.grid: sitting.cells for sitting in firsts}

    @cached_property
    def firsts(self) -> list[Sitting]:
        """What is missing of the rounds that every cell gets, and what is lost of later ones."""
        found = []
        for name, trials in self.planned.items():
            if trials[0].round > self.first_rounds:
                lost = any(map(self.stored.is_lost, trials))
                trials = [trial for trial in trials if lost and trial.key in self.stored.copies]
            if sitting := self._sitting(name, trials):
                found.append(sitting)
        return found

    @cached_property
    def further(self) -> list[Sitting]:
        """The next round of each grid that has had its first ones and is still open."""
        grown = (grid for grid in self.grids if self.is_auto and grid not in self._young)
        found = [one for grid in grown if (one := self._next(grid))]
        return sorted(found, key=self._distance if self.plan.study.budget else lambda s: s.round)

    @cached_property
    def funded(self) -> list[Sitting]:
        """Those of both that will end within the budget, with time left for the report."""
        left = self._seconds_left
        if left == math.inf:
            return self.firsts + self.further
        chosen: list[Sitting] = []
        for sittings in (self.firsts, self.further):
            for sitting in sittings:
                if self.seconds(sitting) <= left:
                    left -= self.seconds(sitting)
                    chosen.append(sitting)
            if len(chosen) < len(self.firsts):
                break
        return chosen

    def certain(self) -> list[Trial]:
        return [trial for sitting in self.funded for trial in sitting.trials]

    @cached_property
    def possible(self) -> list[Sitting]:
        """All that may still come, if no further cell settles and the budget does not end."""
        found = {sitting.name: sitting for sitting in self.firsts}
        most = self.plan.study.most_rounds
        open_cells = {
            grid: [cell for cell in self._rivals(grid) if not self.plan.is_control(cell)]
            for grid in self._young
            if self.is_auto
        }
        open_cells |= {one.grid: [*one.cells, *self._open(one.grid, most)] for one in self.further}
        for grid, cells in open_cells.items():
            for number in range(self.first_rounds + 1, most + 1):
                trials = [Trial(cell, number) for cell in cells]
                if sitting := self._sitting(f"{grid}-round-{number}", trials):
                    found.setdefault(sitting.name, sitting)
        return list(found.values())

    @property
    def is_tight(self) -> bool:
        """Whether the budget may end before every cell has settled."""
        left = self._seconds_left
        return left < math.inf and sum(map(self.seconds, self.possible)) > left

    def settled(self) -> list[Cell]:
        """The cells whose main results are decided. No baseline is among them."""
        grown, most = self.grids.keys() - self._young, self.plan.study.most_rounds
        still = {cell.key for grid in grown for cell in self._open(grid, most)}
        return [cell for grid in grown for cell in self._rivals(grid) if cell.key not in still]

    def rivals(self) -> list[Cell]:
        """The cells that get compared with a baseline."""
        return [cell for grid in self.grids for cell in self._rivals(grid)]

    def seconds(self, sitting: Sitting) -> float:
        return self.costs.sitting(sitting.cells)

    def check_budget(self) -> None:
        """Once a study has begun, it goes as far as it can instead."""
        budget = self.plan.study.budget
        if budget and not self.stored.sound and len(self.funded) < len(self.firsts):
            measuring = sum(map(self.seconds, self.firsts))
            raise PagesweepError(
                f"budget: {spell_time(budget)} is too small. The first {self.first_rounds} rounds "
                f"take about {show_time(measuring)}, and builds, loads and the report "
                f"{show_time(self._fixed_seconds)}. Set `budget: {self._enough(self.firsts)}` or "
                "more, or measure fewer cells or shorter runs; `pagesweep init --budget "
                f"{spell_time(budget)}` writes a study that fits."
            )

    def budget_lines(self) -> list[str]:
        """A sentence, if the budget keeps the study from going on."""
        budget, short = self.plan.study.budget, len(self.funded) < len(self.firsts)
        if not budget or not (short or (self.further and not self.funded)):
            return []
        sittings = self.firsts or [min(self.further, key=self.seconds)]
        what = "the first rounds" if self.firsts else "another round"
        return [
            f"The budget leaves no time for {what}: {show_time(spent(self.plan))} of "
            f"{show_time(budget)} are spent. "
            f"`budget: {self._enough(sittings)}` or more goes on from here."
        ]

    @cached_property
    def _context(self) -> StudyContext:
        return judged_by(self.stored)

    @cached_property
    def _young(self) -> set[str]:
        return {sitting.grid for sitting in self.firsts}

    @cached_property
    def _fixed_seconds(self) -> float:
        cells = {cell.key: cell for one in self.firsts + self.further for cell in one.cells}
        preparing = 0 if self.prepared else self.costs.preparing(cells.values())
        return spent(self.plan) + preparing + report_seconds(self.plan)

    @property
    def _seconds_left(self) -> float:
        budget = self.plan.study.budget
        return budget - self._fixed_seconds if budget else math.inf

    def _enough(self, sittings: list[Sitting]) -> str:
        """A budget for these too, with a little to spare, since starting takes time as well."""
        seconds = self._fixed_seconds + sum(map(self.seconds, sittings))
        unit = 10 if seconds < 600 else 60 if seconds < 36_000 else 3600
        return spell_time(math.ceil((1.05 * seconds + 10) / unit) * unit)

    def _left_out(self, trial: Trial) -> bool:
        return trial.key in self.passed_over or trial.cell.key in self.passed_over

    def _sitting(self, name: str, trials: Iterable[Trial]) -> Sitting | None:
        """For those of the trials that are still to be measured, if there are any."""
        due = {t.key for t in trials if not self._left_out(t) and not self.stored.is_finished(t)}
        if not due:
            return None
        sitting = Sitting.of(self.plan, name, self.planned[name], due)
        return None if any(map(self._left_out, sitting.trials)) else sitting

    def _rivals(self, grid: str) -> list[Cell]:
        base = self.plan.baseline_of(self.grids[grid][0])
        return [cell for cell in self.grids[grid] if cell.key != base.key] if base else []

    def _trials(self, grid: str, last: int) -> Iterator[Trial]:
        """Up to the last planned round, they take in any that the study had beyond it."""
        last = self.stored.rounds if last >= self.plan.study.most_rounds else last
        return (Trial(cell, n) for n in range(1, last + 1) for cell in self.grids[grid])

    def _standings(self, grid: str, last: int) -> dict[CellColumns, "Standing"]:
        """By the rounds up to this one."""
        finished = list(filter(self.stored.is_finished, self._trials(grid, last)))
        failed = [cell for cell in self.grids[grid] if cell.key in self.failed]
        checksums = (self.stored.copies[trial.key].checksum for trial in finished)
        basis = (grid, *(cell.key for cell in failed), *checksums)
        if basis not in self.memory:
            from pagesweep.analysis.stopping import standings  # it takes a second to import

            holes = [cell.columns | {"cause": ""} for cell in failed]
            context = replace(self._context, failed=holes)
            self.memory[basis] = standings(context, self.stored.counted(finished))
        return self.memory[basis]

    def _open(self, grid: str, last: int) -> list[Cell]:
        standings = self._standings(grid, last) if (rivals := self._rivals(grid)) else {}
        return [cell for cell in rivals if not standings[CellColumns.of(cell.columns)].settled]

    def _next(self, grid: str) -> Sitting | None:
        most = self.plan.study.most_rounds
        ended = (one.round for one in self._trials(grid, most) if one.key in self.stored.sound)
        newest = min(max(ended, default=0), most)
        # The newest round may have been broken off. Who is in it was decided before it began.
        for seen, last in ((newest - 1, newest), (newest, most)):
            rounds = range(self.first_rounds + 1, last + 1)
            still = self._open(grid, seen) if rounds else []
            for number in rounds:
                trials = [Trial(cell, number) for cell in still]
                if sitting := self._sitting(f"{grid}-round-{number}", trials):
                    return sitting
        return None

    def _distance(self, sitting: Sitting) -> tuple[float, int]:
        """The least time for each decision that further rounds of this grid could bring."""
        most = self.plan.study.most_rounds
        standings = self._standings(sitting.grid, most)
        still = (CellColumns.of(cell.columns) for cell in self._open(sitting.grid, most))
        needs = sorted(standings[cell].rounds_needed or math.inf for cell in still)
        room = most - sitting.round + 1
        within = (need / count for count, need in enumerate(needs, 1) if need <= room)
        return min(within, default=math.inf) * self.seconds(sitting), sitting.round
