"""Opening one cell for psql, a profiler or a debugger."""

import os
import signal
import subprocess
from collections.abc import Sequence

from pagesweep import cache
from pagesweep.axes.defined.grid import WAL_BLOCKS
from pagesweep.axes.values import size_among
from pagesweep.bench.turns import Turns
from pagesweep.core.units import spell_size
from pagesweep.errors import PagesweepError, suggest
from pagesweep.host.account import home_parent, scratch_parent
from pagesweep.host.cpus import Topology
from pagesweep.host.locks import locked, machine
from pagesweep.host.process import die_with_parent
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster
from pagesweep.progress import say
from pagesweep.run.supervision import Failed, supervised
from pagesweep.study.cells import Cell, Trial
from pagesweep.study.plan import Plan
from pagesweep.trial.member import Member


def chosen_cell(
    plan: Plan,
    workload: str | None,
    build: str | None,
    data_block: str | None,
    wal_block: str | None,
) -> Cell:
    """What is not named is as in the baseline, or else the first that the study has."""
    names = [one.name for one in plan.study.workloads]
    if (workload := workload or (None if names[1:] else names[0])) not in names:
        raise PagesweepError(
            f"--workload: name one of the study's. {suggest(workload or '', names)}"
        )
    cells = [cell for cell in plan.cells if cell.workload.name == workload]
    if build is not None:
        if build not in (builds := [source.name for source in plan.sources]):
            raise PagesweepError(f"--build: the study has no {build!r}. {suggest(build, builds)}")
        cells = [cell for cell in cells if cell.variant.source.name == build]
    for key, given in (("data_block", data_block), ("wal_block", wal_block)):
        flag, sizes = f"--{key.replace('_', '-')}", {getattr(c.variant, key) for c in cells}
        try:
            size = size_among(WAL_BLOCKS)(given) if given else None
        except ValueError as error:
            raise PagesweepError(f"{flag}: {error}") from None
        if size and size not in sizes:
            choices = ", ".join(map(spell_size, sorted(sizes)))
            raise PagesweepError(f"{flag}: the study has no such cell. Use one of: {choices}.")
        cells = [cell for cell in cells if size in (None, getattr(cell.variant, key))]
    if not cells:
        raise PagesweepError(f"--workload: PostgreSQL can run no cell of {workload}.")
    return max(cells, key=lambda cell: len(cell.columns.items() & plan.baseline.items()))


def open_shell(
    plan: Plan,
    workload: str | None,
    build: str | None,
    data_block: str | None,
    wal_block: str | None,
    command: Sequence[str] | None,
) -> int:
    """Run the command, or psql, against a copy of the cell. Returns its exit status."""
    cell = chosen_cell(plan, workload, build, data_block, wal_block)
    try:
        with supervised(), machine(), locked(cache.in_use_lock(), shared=True):
            member = Member(plan, Trial(cell, 1), scratch_parent())
            if member.dataset and member.dataset.unsupported:
                raise PagesweepError(f"This cell cannot run: {member.dataset.unsupported}")
            with (
                scratch_folder(home_parent()) as raw,
                member.bench(raw, Turns(), Topology.read()) as bench,
            ):
                cell.workload.time_load(bench)
                say(
                    f"{cell.workload.name} on {cell.variant}: postmaster {bench.cluster.pid}, log "
                    f"{bench.cluster.log}. This copy is removed when the command ends."
                )
                return _run(bench.cluster, command or ["psql"])
    except Failed:
        return 128 + signal.SIGTERM


def _run(cluster: Cluster, command: Sequence[str]) -> int:
    own = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    ours = {name: value for name, value in cluster.client_environment().items() if name != "LC_ALL"}
    ours["PATH"] = f"{cluster.clients / 'bin'}:{ours['PATH']}"
    ours |= {"PGDATA": str(cluster.data), "PAGESWEEP_PID": str(cluster.pid)}
    # Ctrl-C is for the command, which shares the terminal.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.call(
            command, env=own | ours, preexec_fn=lambda: die_with_parent(signal.SIGKILL)
        )
    except OSError as error:
        raise PagesweepError(f"Cannot start {command[0]}: {error.strerror}.") from None
    finally:
        signal.signal(signal.SIGINT, usual)
    return 128 - status if status < 0 else status
