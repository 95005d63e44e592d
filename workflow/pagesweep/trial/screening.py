"""Screening a workload's points: its variants are up together, and take turns at each point."""

import contextlib
import math
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import psycopg

from pagesweep.bench.bench import Bench
from pagesweep.bench.probes import before_probes
from pagesweep.bench.turns import Turns, take_turns
from pagesweep.core import screening
from pagesweep.core.columns import pairs
from pagesweep.core.grids import grouped
from pagesweep.core.main_results import StepMetric
from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.host import pauses
from pagesweep.host.account import home_parent
from pagesweep.host.cpus import Topology
from pagesweep.host.scratch import scratch_folder
from pagesweep.progress import log, say
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.study.space import Space, at_point, probe_name
from pagesweep.trial.member import Member
from pagesweep.trial.sitting import groups_of, machine_for
from pagesweep.trial.space import seats

_FIRST_SHARE = 0.6  # of the time, for the first pass
# What is probed on one start of the servers is kept together, and shares their luck.
_BLOCK_SECONDS, _STARTS_A_BLOCK = 20, 10

Times = dict[StepMetric, float] | Exception


def screen(plan: Plan, space: Space, cells: list[Cell], scratch: Path, seconds: float) -> None:
    """Go on from where it stands, for about so long, and choose the points to measure.

    `cells` are those at the first point whose builds and data are there.
    """
    done, seed, began = space.screening, plan.study.seed, time.monotonic()
    screener = _Screener(plan, space, cells, scratch)
    if done.number <= 1:
        unseen = [point for point in range(space.size) if point not in done.probes]
        done.number, done.left = 1, random.Random(seed).sample(unseen, len(unseen))
    while True:
        share = _FIRST_SHARE if done.number == 1 else 1
        screener.probe_until(began + share * seconds)
        if not any(done.probes.values()):
            space.path.unlink(missing_ok=True)
            raise screener.failure or PagesweepError(
                f"{space.workload.name} has no rival to screen."
            )
        if done.number == screening.PASSES:
            break
        among = done.members if done.number > 1 else list(done.probes)
        done.number += 1
        done.members = screening.probed_again(done.probes, done.number, among, seed)
        done.left = list(done.members)
    # What an earlier, shorter search has chosen stays, so that no result is hidden.
    done.chosen = list(dict.fromkeys([*done.chosen, *screening.extremes(done.probes)]))
    done.number, done.members, done.left, done.budget = 0, [], [], plan.study.budget
    done.write(space.path)
    if failed := [point for point, own in done.probes.items() if not own]:
        name, example = space.workload.name, pairs(space.point(min(failed)))
        say(
            f"Warning: {name} fails on the baseline at {len(failed):,} of its points, such as "
            f"{example}. They are left out; the log says why."
        )


class _Screener:
    def __init__(self, plan: Plan, space: Space, built: list[Cell], scratch: Path) -> None:
        self._plan, self._space, self._scratch = plan, space, scratch
        self.failure: Exception | None = None  # the last of a baseline
        own = replace(plan, cells=built)
        by_baseline = grouped(built, lambda cell: (base := own.baseline_of(cell)) and base.key)
        # Each begins with its baseline.
        self._groups = [
            group
            for key, cells in by_baseline.items()
            if key and cells[1:]
            for group in groups_of(
                cells, lambda cell: cell == own.baseline_of(cell), seats(cells[0], scratch)
            )
        ]
        if space.workload.variable_axes.keys() - space.workload.variables_after_setup:
            # A dataset for each of thousands of points would fill the cache.
            self._plan = replace(plan, study=plan.study.model_copy(update={"datasets": "load"}))

    def probe_until(self, deadline: float) -> None:
        space, done = self._space, self._space.screening
        while self._groups and done.left and (time.monotonic() < deadline or not done.probes):
            alike = grouped(done.left, space.dataset_of)
            points, count = next(iter(alike.values())), len(done.left)
            which = f"{space.workload.name}, pass {done.number} of {screening.PASSES}"
            say(f"Screening {which}: {count:,} of {space.size:,} points to go", kind="trial")
            seconds = (deadline - time.monotonic()) / len(alike) / len(self._groups)
            found: dict[int, dict[str, float]] = {}
            for number, group in enumerate(self._groups):
                # The first group settles how many points the others probe.
                todo = list(points)
                while todo and not (found and not number):
                    block = self._block(group, todo, math.inf if number else seconds)
                    for point in block.probed:
                        found.setdefault(point, {}).update(block.ratios(point))
                    todo = todo[len(block.probed) :]
                points = list(found)
            for point, ratios in found.items():
                own = done.probes.setdefault(point, {})
                for name, ratio in ratios.items():
                    own.setdefault(name, []).append(ratio)
            done.left = [point for point in done.left if point not in found]
            pauses.check()
            done.write(space.path)

    def _block(self, group: list[Cell], points: list[int], seconds: float) -> "_Block":
        space, done = self._space, self._space.screening
        block = _Block(space, group, points, seconds)
        cells = [at_point(cell, space.point(points[0])) for cell in group]
        # Its number gives the servers a layout, and the clients keys, of their own.
        number = done.number * space.size + len(done.left)
        plan = replace(self._plan, cells=cells)
        members = [Member(plan, Trial(cell, number), self._scratch) for cell in cells]
        with machine_for(cells[0]) as topology:
            works = [partial(block.work, n, one, topology) for n, one in enumerate(members)]
            errors = take_turns(works, f"{plan.study.seed}/{number}")
        block.close(errors)
        for point in block.probed:
            for cell, own in zip(group, block.times, strict=True):
                if isinstance(error := own[point], Exception):
                    log(f"{pairs(space.point(point))} on {cell.variant}: {error}")
                    self.failure = error if cell is group[0] else self.failure
        return block


@dataclass
class _Block:
    """Points that are probed on one start of a baseline and its rivals."""

    space: Space
    group: list[Cell]
    points: list[int]
    seconds: float
    times: list[dict[int, Times]] = field(init=False)  # of each cell, by point

    def __post_init__(self) -> None:
        self.times, self._began = [{} for _ in self.group], time.monotonic()

    @property
    def probed(self) -> list[int]:
        return self.points[: max(1, *map(len, self.times))]

    def work(self, index: int, member: Member, topology: Topology, turns: Turns) -> None:
        cell, times, member.tally_library = member.trial.cell, self.times[index], None
        if member.dataset and member.dataset.unsupported:
            raise Unsupported(member.dataset.unsupported)
        with scratch_folder(home_parent()) as raw, member.bench(raw, turns, topology) as bench:
            before_probes(bench, steady=cell.workload.start == "steady")
            starting = time.monotonic() - self._began
            longest = starting + max(_BLOCK_SECONDS, _STARTS_A_BLOCK * starting)
            end = self._began + min(self.seconds, longest)
            is_up = True
            for point in self.points:
                if turns.meet(bool(times) and (time.monotonic() > end or not is_up)):
                    break
                try:
                    workload = at_point(cell, self.space.point(point)).workload
                    times[point] = workload.probe(bench, len(times))
                except (PagesweepError, psycopg.Error) as error:
                    times[point], is_up = error, _answers(bench)
            turns.leave()

    def close(self, errors: list[Exception | None]) -> None:
        """A server that did not start has failed at every point."""
        probed = self.probed
        for times, error in zip(self.times, errors, strict=True):
            if error and not isinstance(error, PagesweepError):
                raise error
            times |= {point: error for point in probed if error and point not in times}

    def ratios(self, point: int) -> Iterator[tuple[str, float]]:
        base, *rivals = (times[point] for times in self.times)
        for cell, own in zip(self.group[1:], rivals, strict=True):
            if not isinstance(base, Exception) and not isinstance(own, Unsupported):
                for result, usual in base.items():
                    taken = math.inf if isinstance(own, Exception) else own[result]
                    yield probe_name(cell, result.step), math.log(taken / usual)


def _answers(bench: Bench) -> bool:
    with contextlib.suppress(PagesweepError, psycopg.Error):
        bench.cluster.execute("SELECT")
        return True
    return False
