"""What `rounds: auto` measures next. It follows from the records and the time spent alone."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from pagesweep.core.columns import CellColumns
from pagesweep.core.context import FIRST_ROUNDS
from pagesweep.core.units import show_time, spell_time
from pagesweep.errors import PagesweepError
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.spending import report_seconds, spent
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.attempts import Copies

if TYPE_CHECKING:
    from pagesweep.analysis.stopping import Standing

# A grid's standings, by the study and the records that they rest on.
Memory = dict[tuple[str, ...], dict[CellColumns, "Standing"]]


@dataclass(frozen=True)
class Batch:
    """The trials that one grid still needs in one round."""

    grid: str
    round: int
    trials: list[Trial]
    needs: tuple[float, ...] = ()  # the rounds that each open cell is from a decision

    @property
    def name(self) -> str:
        return f"{self.grid}-round-{self.round}"


@dataclass(frozen=True)
class Agenda:
    """As things stand. Make another once a trial has ended."""

    plan: Plan
    copies: Mapping[str, Copies]
    memory: Memory
    passed_over: Collection[str] = ()  # the keys of trials, and of cells, that this run leaves out
    under_way: Collection[str] = ()  # the names of batches that other nodes are measuring
    prepared: bool = False  # no build or load is to come
    failed: Collection[str] = ()  # the keys of cells that a look need not wait for

    @cached_property
    def grids(self) -> dict[str, list[Cell]]:
        return {
            name.removesuffix("-round-1"): [trial.cell for trial in trials]
            for name, trials in self._planned.items()
            if trials[0].round == 1
        }

    @property
    def first_rounds(self) -> int:
        return min(FIRST_ROUNDS, self.plan.study.most_rounds)

    @cached_property
    def firsts(self) -> list[Batch]:
        """What is missing of the rounds that every cell gets."""
        found = []
        for name, trials in self._planned.items():
            if trials[0].round <= self.first_rounds and (due := list(filter(self._lacks, trials))):
                found.append(Batch(name.rpartition("-round-")[0], trials[0].round, due))
        return found

    @cached_property
    def wanted(self) -> list[Batch]:
        """The first rounds; then the next round of each grid that has had those."""
        young = {batch.grid for batch in self.firsts}
        later = [one for grid in self.grids if grid not in young and (one := self._next(grid))]
        later.sort(key=self._distance if self.plan.study.budget else lambda batch: batch.round)
        return self.firsts + later

    @cached_property
    def funded(self) -> list[Batch]:
        """Those of them that will end within the budget, with time left for the report."""
        if not self.plan.study.budget:
            return self.wanted
        left = self.plan.study.budget - self._fixed_seconds(self.wanted)
        chosen: list[Batch] = []
        starved = False
        for batch in sorted(self.wanted, key=lambda batch: batch.name not in self.under_way):
            is_first = batch.round <= self.first_rounds
            if self.seconds(batch) <= left and (is_first or not starved):
                left -= self.seconds(batch)
                chosen.append(batch)
            starved |= is_first and batch not in chosen[-1:]
        return chosen

    def certain(self) -> list[Trial]:
        return [trial for batch in self.funded for trial in batch.trials]

    def possible(self) -> list[Trial]:
        """All that may still come, if no further cell settles and the budget does not end."""
        cells = {trial.cell.key for batch in self.wanted for trial in batch.trials}
        young, most = {batch.grid for batch in self.firsts}, self.plan.study.most_rounds
        for grid in {batch.grid for batch in self.wanted}:
            rivals = self._rivals(grid) if grid in young else self._open(grid, most)
            cells |= {cell.key for cell in rivals}
            cells |= {base.key for cell in rivals if (base := self.plan.baseline_of(cell))}
        trials = itertools.chain.from_iterable(self._planned.values())
        return [trial for trial in trials if trial.cell.key in cells and self._lacks(trial)]

    def jobs(self, analytical: bool | None, *, batched: bool) -> dict[str, list[Cell]]:
        """On one machine, one job does it all. On a cluster, each batch of the first rounds is a
        job, and then each grid.
        """
        jobs = {}
        for batch in self.funded:
            cells = self.grids[batch.grid]
            if analytical in (None, cells[0].workload.analytical):
                if batch.round <= self.first_rounds:
                    jobs[batch.name] = [trial.cell for trial in batch.trials]
                jobs[batch.grid] = cells
        if batched or not jobs:
            return jobs
        cells = [c for c in self.plan.cells if analytical in (None, c.workload.analytical)]
        return {{None: "all", False: "oltp", True: "olap"}[analytical]: cells}

    def settled(self) -> list[Cell]:
        """The cells whose main results are decided. No baseline is among them."""
        grown = self.grids.keys() - {batch.grid for batch in self.firsts}
        most = self.plan.study.most_rounds
        still = {cell.key for grid in grown for cell in self._open(grid, most)}
        return [cell for grid in grown for cell in self._rivals(grid) if cell.key not in still]

    def rivals(self) -> list[Cell]:
        """The cells that get compared with a baseline."""
        return [cell for grid in self.grids for cell in self._rivals(grid)]

    def seconds(self, batch: Batch) -> float:
        cells = {trial.cell.key: trial.cell for trial in batch.trials}
        first = batch.trials[0].cell
        if first.workload.alternate and (base := self.plan.baseline_of(first)):
            cells[base.key] = base  # it sits with them even if its own trial is finished
        return sum(map(self.costs.trial, cells.values()))

    def check_budget(self) -> None:
        """Once a study has begun, it goes as far as it can instead."""
        budget = self.plan.study.budget
        begun = any(found.sound for found in self.copies.values())
        if budget and not begun and self.funded[: len(self.firsts)] != self.firsts:
            need = self._needed_for(self.firsts)
            measuring = sum(map(self.seconds, self.firsts))
            raise PagesweepError(
                f"budget: {spell_time(budget)} is too small. The first {self.first_rounds} rounds "
                f"take about {show_time(measuring)}, and builds, loads and the report "
                f"{show_time(need - measuring)}. Set `budget: {_enough(need)}` or more, or "
                "measure fewer cells or shorter runs; `pagesweep init --budget "
                f"{spell_time(budget)}` writes a study that fits."
            )

    def outlook(self) -> list[str]:
        """What is certain, what may follow, or why nothing does."""
        study, lines = self.plan.study, []
        if certain := len(self.certain()):
            more = len(self.possible()) - certain
            limit = " and the budget allows" if study.budget else ""
            lines.append(
                f"rounds: auto: {certain:,} trials are certain."
                + f" Up to {more:,} more may follow, while cells are open{limit}." * (more > 0)
            )
        short = {one.name for one in self.firsts} - {one.name for one in self.funded}
        if study.budget and self.wanted and (short or not certain):
            batches = self.firsts or [min(self.wanted, key=self.seconds)]
            what = "the first rounds" if self.firsts else "another round"
            lines.append(
                f"The budget leaves no time for {what}: {show_time(spent(self.plan))} of "
                f"{show_time(study.budget)} are spent. "
                f"`budget: {_enough(self._needed_for(batches))}` or more goes on from here."
            )
        return lines

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.plan)

    @cached_property
    def _planned(self) -> dict[str, list[Trial]]:
        return self.plan.batches()

    def _fixed_seconds(self, batches: list[Batch]) -> float:
        cells = {trial.cell.key: trial.cell for batch in batches for trial in batch.trials}
        preparing = 0 if self.prepared else self.costs.preparing(cells.values())
        return spent(self.plan) + preparing + report_seconds(self.plan)

    def _needed_for(self, batches: list[Batch]) -> float:
        return self._fixed_seconds(self.wanted) + sum(map(self.seconds, batches))

    def _is_finished(self, trial: Trial) -> bool:
        return trial.key in self.copies and self.copies[trial.key].sound is not None

    def _lacks(self, trial: Trial) -> bool:
        left_out = trial.key in self.passed_over or trial.cell.key in self.passed_over
        return not left_out and not self._is_finished(trial)

    def _rivals(self, grid: str) -> list[Cell]:
        base = self.plan.baseline_of(self.grids[grid][0])
        return [cell for cell in self.grids[grid] if cell.key != base.key] if base else []

    def _trials(self, grid: str, last: int) -> Iterator[Trial]:
        for number in range(1, last + 1):
            yield from self._planned[f"{grid}-round-{number}"]

    def _standings(self, grid: str, last: int) -> dict[CellColumns, "Standing"]:
        from pagesweep.analysis.stopping import standings  # it takes a second to import

        finished = [trial for trial in self._trials(grid, last) if self._is_finished(trial)]
        failed = [cell for cell in self.grids[grid] if cell.key in self.failed]
        basis = (
            grid,
            *(cell.key for cell in failed),
            *(self.copies[trial.key].checksum for trial in finished),
        )
        if basis not in self.memory:
            paths = ((self.copies[trial.key].sound, trial.cell.columns) for trial in finished)
            records = {path: columns for path, columns in paths if path}
            context = replace(
                self.plan.context(), failed=[c.columns | {"cause": ""} for c in failed]
            )
            self.memory[basis] = standings(context, records)
        return self.memory[basis]

    def _open(self, grid: str, last: int) -> list[Cell]:
        """By the rounds up to this one."""
        return [
            cell
            for cell in self._rivals(grid)
            if not self._standings(grid, last)[CellColumns.of(cell.columns)].settled
        ]

    def _next(self, grid: str) -> Batch | None:
        most, base = self.plan.study.most_rounds, self.plan.baseline_of(self.grids[grid][0])
        if not base or base.key in self.passed_over:
            return None
        newest = max(
            (one.round for one in self._trials(grid, most) if self._is_finished(one)), default=0
        )
        # The newest round may have been broken off. Who is in it was decided before it began.
        for seen, last in ((newest - 1, newest), (newest, most)):
            rounds = range(self.first_rounds + 1, last + 1)
            still = self._open(grid, seen) if rounds else []
            keys = {cell.key for cell in still if cell.key not in self.passed_over}
            for number in rounds if keys else ():
                planned = self._planned[f"{grid}-round-{number}"]
                if due := [
                    t for t in planned if t.cell.key in {*keys, base.key} and self._lacks(t)
                ]:
                    standings = self._standings(grid, seen)
                    needs = (
                        standings[CellColumns.of(cell.columns)].rounds_needed for cell in still
                    )
                    return Batch(grid, number, due, tuple(sorted(n or math.inf for n in needs)))
        return None

    def _distance(self, batch: Batch) -> tuple[float, int]:
        """The least time for each decision that further rounds of this grid could bring."""
        room = self.plan.study.most_rounds - batch.round + 1
        within = (need / count for count, need in enumerate(batch.needs, 1) if need <= room)
        return min(within, default=math.inf) * self.seconds(batch), batch.round


def _enough(seconds: float) -> str:
    """With a little to spare, since starting takes time too."""
    unit = 10 if seconds < 600 else 60 if seconds < 36_000 else 3600
    return spell_time(math.ceil((1.05 * seconds + 10) / unit) * unit)
