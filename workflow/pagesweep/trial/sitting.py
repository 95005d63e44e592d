"""The sitting: trials of one grid and round, measured together with their baseline.

It is the only unit of measuring, and a ratio is only ever taken inside one.
"""

import contextlib
import math
import resource
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pagesweep.bench.predecessors import carry_overs
from pagesweep.bench.turns import Turns, take_turns
from pagesweep.cache import walk
from pagesweep.core.grids import Item
from pagesweep.errors import PagesweepError
from pagesweep.files import short_hash
from pagesweep.host import pauses
from pagesweep.host.account import home_parent
from pagesweep.host.cpus import Topology, confined
from pagesweep.host.locks import machine
from pagesweep.host.scratch import sweep
from pagesweep.progress import say
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.conduct import Conduct, conduct_of
from pagesweep.trial.kept import KeptServers, may_keep
from pagesweep.trial.member import Member
from pagesweep.trial.rehearsal import script_writes
from pagesweep.trial.space import pinning, seats

Failures = Iterator[tuple[Trial, Exception]]
Announce = Callable[[Sequence[Trial]], None]


@dataclass(frozen=True)
class Sitting:
    name: str
    trials: list[Trial]  # in their planned order

    @classmethod
    def of(cls, plan: Plan, name: str, planned: list[Trial], due: set[str]) -> "Sitting":
        """Those of the planned trials whose keys are due, and their baseline in any case."""
        base = plan.baseline_of(planned[0].cell)
        own = due | {Trial(base, planned[0].round).key} if base else due
        return cls(name, [trial for trial in planned if trial.key in own])

    @property
    def grid(self) -> str:
        return self.name.rpartition("-round-")[0]

    @property
    def round(self) -> int:
        return self.trials[0].round

    @property
    def cells(self) -> list[Cell]:
        return [trial.cell for trial in self.trials]


def measure(
    plan: Plan, sitting: Sitting, scratch: Path, announce: Announce, kept: KeptServers | None = None
) -> Failures:
    """Measure and keep each trial, and yield those that fail. What they need is made first.

    `announce` hears of the trials that begin. Once the baseline has failed, no further one does,
    since it could be compared with nothing. Servers may come from `kept`, and stay there.
    """
    base, members = plan.baseline_of(sitting.cells[0]), []
    for trial in sitting.trials:
        try:
            members.append(Member(plan, trial, scratch, script_writes(plan, trial.cell, scratch)))
        except PagesweepError as error:
            yield trial, error
            if trial.cell == base:
                return
    if not members:
        return
    if not all(member.tally_library for member in members):  # or only some would bear its cost
        for member in members:
            member.tally_library = None
    with machine_for(members[0].trial.cell) as topology:
        cells = [member.trial.cell for member in members]
        if kept:
            kept.leave_only(cells)
        try:
            places = max(2, len(cells)) if kept and kept.has(cells) else _places(members, scratch)
        except PagesweepError as error:  # the memory has gone since the run began
            yield from ((member.trial, error) for member in members)
            return

        def way() -> Conduct:
            wanted = conduct_of(plan, cells, scratch)
            return Conduct(apart="room") if wanted.stretch and places < 2 else wanted

        conduct = way()
        groups = [members]
        if conduct.stretch:
            groups = groups_of(members, lambda member: member.trial.cell == base, places)
        shares = len(groups) == 1 and len(cells) > 1 and all(map(may_keep, cells))
        for group in groups:
            heard = announce
            while True:
                staying = kept if shares and conduct.stretch else None
                if kept:
                    kept.leave_only(cells if staying else [])
                if not (yield from _sit(group, conduct, base, topology, heard, staying)):
                    return
                if not conduct.stretch or (later := way()) == conduct:
                    break
                conduct, heard = later, lambda _: None
                # What these turns gave stays among the attempts. A budget has no time for more.
                say(f"{conduct} from now on." if plan.study.budget else f"{conduct}. Once more.")
                if plan.study.budget:
                    break


def _sit(
    group: list[Member],
    conduct: Conduct,
    base: Cell | None,
    topology: Topology,
    announce: Announce,
    kept: KeptServers | None,
) -> Generator[tuple[Trial, Exception], None, bool]:
    """Yields the failures, and returns whether the baseline is not among them."""
    keys = sorted(member.trial.key for member in group)
    how = topology, short_hash([keys, time.time_ns()], 8), conduct.apart, kept
    for together in [group] if conduct.stretch else [[member] for member in group]:
        announce([member.trial for member in together])
        work = [partial(one.measure, *how) for one in together]
        if together[1:]:
            errors = take_turns(work, f"{group[0].plan.study.seed}/{keys}", conduct.stretch)
            _note_carry_over(together, base)
        else:
            errors = _alone(*work)
        failures = list(_keep(together, errors, base))
        yield from failures
        if any(trial.cell == base for trial, _ in failures):
            return False
    return True


def _note_carry_over(members: list[Member], base: Cell | None) -> None:
    first = next((n for n, member in enumerate(members) if member.trial.cell == base), 0)
    for member, found in zip(members, carry_overs([m.served for m in members], first), strict=True):
        if found:
            member.record["turns"]["carry_over"] = list(found)


def _alone(work: Callable[[Turns], None]) -> list[Exception | None]:
    try:
        work(Turns())
    except Exception as error:
        return [error]
    return [None]


def _keep(members: list[Member], errors: list[Exception | None], base: Cell | None) -> Failures:
    """The baseline first, so that however a kill falls, it leaves no trial without it."""
    pauses.check()  # a pause may also be why a member has failed
    ended = sorted(zip(members, errors, strict=True), key=lambda one: one[0].trial.cell != base)
    for member, error in ended:
        if error:
            yield member.trial, error
        else:
            member.keep()


def _places(members: list[Member], scratch: Path) -> int:
    """For how many of them there is room at once. Only `alternate: true` insists on two."""
    cell = members[0].trial.cell
    if not cell.workload.takes_turns:
        return 1
    try:
        return min(seats(one.trial.cell, scratch, _stored_bytes(one)) for one in members)
    except PagesweepError:
        if cell.workload.alternate is True:
            raise
        return 1


def groups_of(
    members: list[Item], is_baseline: Callable[[Item], bool], places: int
) -> list[list[Item]]:
    """Too many to take turns become groups of about equal size, each led by the baseline."""
    baseline = list(filter(is_baseline, members))
    rivals = [member for member in members if not is_baseline(member)]
    count = max(1, math.ceil(len(rivals) / (places - 1)))
    return [baseline + rivals[first::count] for first in range(count)]


@contextlib.contextmanager
def machine_for(cell: Cell) -> Iterator[Topology]:
    """The machine alone, with this process and the clients that it starts on their own CPUs."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    sets = pinning(cell, topology := Topology.read())
    if cell.cpus and not sets:
        say("There is only one CPU, so the server and its load generator share it.")
    with machine(alone=True), confined(sets.client if sets else None):
        sweep(home_parent())  # what a killed trial left running would disturb this one
        yield topology


def _stored_bytes(member: Member) -> int:
    return sum(path.stat().st_size for path in walk(member.dataset.data)) if member.dataset else 0
