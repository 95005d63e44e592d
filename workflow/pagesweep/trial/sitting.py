"""Sittings: the trials of one grid and round that are up together, and take turns."""

import contextlib
import math
import resource
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from pagesweep import storage
from pagesweep.bench.turns import Turns, take_turns
from pagesweep.cache import walk
from pagesweep.core.units import MB, show_size
from pagesweep.errors import PagesweepError
from pagesweep.files import short_hash
from pagesweep.host.account import home_parent
from pagesweep.host.cpus import Topology, confined
from pagesweep.host.locks import machine
from pagesweep.host.memory import available_memory
from pagesweep.host.scratch import sweep
from pagesweep.progress import say
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.member import Member, pinning

_SERVER_BYTES = 64 * MB  # of an empty cluster and its processes
_USABLE = 0.8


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


def measure(plan: Plan, trial: Trial, scratch: Path, is_due: Callable[[], bool]) -> None:
    """Measure the trial by itself, and keep it as an attempt. Whatever it needs is made first.

    `is_due` is asked once the machine is free, since another run may have measured it meanwhile.
    """
    member = Member(plan, trial, scratch)
    with machine_for(trial.cell) as topology:
        attempts.salvage(member.path)
        if is_due():
            member.measure(Turns(), topology, "")
            member.keep()


def footprint(cell: Cell, stored: float = 0) -> float:
    """The memory that one server takes, with its data in the page cache and in shared buffers."""
    data = max(stored, cell.workload.estimate().data_bytes)
    return data + min(data, cell.buffer_bytes) + _SERVER_BYTES


def seats(cell: Cell, each: float, scratch: Path) -> int:
    """How many such servers can be up together. Fewer than two is an error."""
    room = _USABLE * min(available_memory(), storage.capacity(cell.storage, scratch) or math.inf)
    if room < 2 * each:
        raise PagesweepError(
            f"{cell.workload.name}: alternate: two servers need {show_size(2 * each)} of memory "
            f"and of disk, and there is room for {show_size(room)}. They would take each other's "
            "cache. Lower the scale, or remove this key."
        )
    return int(room // each)


def divide(rivals: Sequence[Member], places: int) -> list[Sequence[Member]]:
    """As few sittings as can be, of about equal size. The baseline has a place in each."""
    count = max(1, math.ceil(len(rivals) / (places - 1)))
    return [rivals[first::count] for first in range(count)]


def measure_together(
    plan: Plan, trials: Sequence[Trial], scratch: Path, is_due: Callable[[Trial], bool]
) -> dict[str, Exception]:
    """Measure trials of one grid and round in turns. Returns why any failed, by its key.

    Their baseline is up with them even if its own trial is finished, or is not asked for.
    """
    failures: dict[str, Exception] = {}
    base = plan.baseline_of(trials[0].cell)
    wanted = {trial.key: trial for trial in trials}
    lead = Trial(base, trials[0].round) if base else None
    members: dict[str, Member] = {}
    for key, trial in (wanted | ({lead.key: lead} if lead else {})).items():
        try:
            members[key] = Member(plan, trial, scratch)
        except PagesweepError as error:
            failures[key] = error
    if lead and lead.key not in members:  # without it, none could be compared
        return dict.fromkeys(wanted, failures[lead.key]) | failures
    with machine_for(trials[0].cell) as topology:
        baseline = members.pop(lead.key) if lead else None
        rivals = [member for member in members.values() if is_due(member.trial)]
        own_due = bool(baseline and baseline.trial.key in wanted and is_due(baseline.trial))
        if not rivals and not own_due:
            return failures
        each = max(map(_footprint, filter(None, [baseline, *rivals])))
        for group in divide(rivals, seats(trials[0].cell, each, scratch)):
            failed = _sit(plan, baseline, group, topology)
            if baseline and own_due:
                failures.pop(baseline.trial.key, None)
                own_due = baseline.trial.key in failed
            elif baseline:
                failed.pop(baseline.trial.key, None)
            failures |= failed
    return failures


def _footprint(member: Member) -> float:
    files = walk(member.dataset.data) if member.dataset else ()
    return footprint(member.trial.cell, sum(path.stat().st_size for path in files))


def _sit(
    plan: Plan, baseline: Member | None, rivals: Sequence[Member], topology: Topology
) -> dict[str, Exception]:
    members = [baseline, *rivals] if baseline else list(rivals)
    seed = f"{plan.study.seed}/{sorted(member.trial.key for member in members)}"
    name = short_hash([seed, time.time_ns()], 8)
    tasks = [partial(one.measure, topology=topology, sitting=name) for one in members]
    outcomes = take_turns(tasks, seed)
    # The baseline first, so that however a kill falls, no finished trial lacks its partner.
    for member, failure in zip(members, outcomes, strict=True):
        if not failure:
            member.keep()
    return {one.trial.key: why for one, why in zip(members, outcomes, strict=True) if why}
