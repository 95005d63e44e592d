"""Testing the machine for all that would otherwise fail hours into a run."""

import contextlib
import os
import resource
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import psutil

from pagesweep import cache, storage
from pagesweep.build.fit import check_fit
from pagesweep.build.flags import build_notices
from pagesweep.build.source import Pinned, tree_at_hand
from pagesweep.build.toolchain import toolchain_problem
from pagesweep.core.context import NEWEST_METHOD
from pagesweep.core.grids import natural_key
from pagesweep.core.public import text_axes
from pagesweep.core.record import DamagedRecord, read_record
from pagesweep.core.units import MB, show_size
from pagesweep.errors import PagesweepError
from pagesweep.files import RESULTS, existing
from pagesweep.host import perf
from pagesweep.host.account import home_parent, scratch_parent, server_account
from pagesweep.host.cpus import Topology
from pagesweep.host.mounts import filesystem_type
from pagesweep.schedule.agenda import Agenda
from pagesweep.schedule.costs import Costs
from pagesweep.schedule.design import ZFS_WRITES, comparison_lines, forgone_defaults, model_lines
from pagesweep.schedule.forecast import Forecast, ahead_of, forecast
from pagesweep.schedule.spending import spent_lines
from pagesweep.study.cells import Cell, Source
from pagesweep.study.plan import Plan
from pagesweep.trial.conduct import writes_to_zfs
from pagesweep.trial.space import cache_problems, cluster_bytes, pinning, seats
from pagesweep.trial.stored import Stored
from pagesweep.workloads.profiled import Profiled

_SPARE_DESCRIPTORS = 50
_BYTES_PER_CLIENT = 2 * MB
_NILFS_KEEPS_SECONDS = 3600


def examine_study(plan: Plan) -> tuple[list[str], list[str]]:
    """All that `pagesweep check` says: what lies ahead, and every problem."""
    agenda, study = Agenda(stored := Stored(plan)), plan.study
    rounds = f"{'at most ' if agenda.is_auto else ''}{study.most_rounds} rounds"
    lines = [f"Study {study.study}: {len(plan.cells):,} cells, {rounds}."]
    lines += [*comparison_lines(plan), *model_lines(plan)]
    lines += plan.remarks + unprofiled(stored) + text_axes(study.grid.settings)
    lines += [line for one in study.workloads for line in text_axes(one.variable_axes, "variables")]
    if refused := _caught(lambda: check_method(agenda)):
        return lines, refused
    # A budget that is too small must not hide what else is wrong with the first rounds.
    if short := _caught(agenda.check_budget):
        ahead = forecast(plan, [trial for one in agenda.firsts for trial in one.trials])
    else:
        ahead = ahead_of(agenda)
    lines += forgone_defaults(plan, ahead.cells)
    lines += ahead.lines() + ([] if short else spent_lines(plan) + agenda.budget_lines())
    for source in plan.sources:
        if sizes := [variant.sizes for variant in ahead.builds if variant.source == source]:
            lines.append(f"To build of {source.name}: {' '.join(sorted(sizes, key=natural_key))}")
    notices = [one["message"] for source in plan.sources for one in build_notices(source.section)]
    if any(map(_is_profiled, ahead.cells)):
        with contextlib.suppress(PagesweepError):  # that is among the problems
            notices += [] if perf.trial_samples().has_kernel else [perf.NO_KERNEL]
    unfetched = [
        f"Whether the patches apply to {source.name}."
        for source in _sources(ahead)
        if source.section.patches and not _at_hand(plan, source)
    ]
    for title, sentences in (
        ("Set aside", plan.set_aside),
        ("Warnings", notices),
        ("Not checked, since it takes a server", plan.unchecked),
        ("Not checked until the source is fetched", unfetched),
    ):
        if sentences:
            lines += [f"{title}:", *(f"- {one}" for one in dict.fromkeys(sentences))]
    return lines, short + problems(ahead)


def _is_profiled(cell: Cell) -> bool:
    return isinstance(cell.workload, Profiled) and cell.workload.profile


def unprofiled(stored: Stored) -> list[str]:
    """A line if `profile` came after some trials. It changes nothing timed, so they stay."""
    count = 0
    for key, path in stored.sound.items():
        if _is_profiled(stored.plan.trial(key).cell):
            with contextlib.suppress(DamagedRecord):
                count += not read_record(path)["parameters"].get("profile")
    had = max((stored.plan.trial(key).round for key in stored.sound), default=0)
    line = (
        f"profile: {count:,} of the finished trials ran without it. They still count, and are not "
        f"measured again. For two rounds with profiles, set `rounds: {had + 2}`; or run with "
        "`--forceall`, which measures anew and keeps the old records."
    )
    return [line] if count else []


def check_method(agenda: Agenda, *, demanded: bool = False) -> None:
    """Only the newest method measures. A study that was reported on has had its further rounds."""
    plan = agenda.plan
    if plan.method == NEWEST_METHOD:
        return
    reported = (plan.folder / "tables/study.json").exists()
    if demanded or agenda.firsts or (not reported and agenda.funded):
        raise PagesweepError(
            f"Study {plan.study.study} has trials to measure, but an earlier release began it, by "
            f"a procedure that this one lacks. Either set `method: {NEWEST_METHOD}`, which "
            "measures every trial anew and keeps the old records, or go on with the release that "
            "began it. `pagesweep preview` reports on what is finished."
        )


def problems(ahead: Forecast, *, measuring_here: bool = True) -> list[str]:
    """On a cluster, the trials' machines are others; each job then tests its own."""
    found = _caught(lambda: _tools(ahead))
    for source in _sources(ahead):
        if at_hand := _at_hand(ahead.plan, source):
            found += _caught(partial(check_fit, ahead.plan, *at_hand))
    if unwritable := list(_folders()):
        found += unwritable + [problem for cell in ahead.cells for problem in _limits(cell)]
    elif measuring_here:
        found += _caught(lambda: machine_problems(ahead.cells, scratch_parent()))
        found += _caught(lambda: _disk(ahead, scratch_parent()))
        found += _caught(lambda: _unfreed(ahead, scratch_parent()))
    else:
        found += _disk(ahead, None)
    return list(dict.fromkeys(found))


def _sources(ahead: Forecast) -> list[Source]:
    """Those that are still to be built or measured."""
    variants = (*ahead.builds, *(cell.variant for cell in ahead.cells))
    return list({variant.source.key: variant.source for variant in variants}.values())


def _at_hand(plan: Plan, source: Source) -> tuple[Pinned, Path] | None:
    pinned = Costs(plan).pins[source.key]
    return (pinned, tree) if pinned and (tree := tree_at_hand(pinned)) else None


def _caught(check: Callable[[], Iterable[str] | None]) -> list[str]:
    """What it finds or raises, so that one problem hides no other."""
    try:
        return list(check() or ())
    except PagesweepError as error:
        return [str(error)]


def machine_problems(cells: list[Cell], scratch: Path) -> list[str]:
    if not cells:
        return []
    home_parent()
    topology = Topology.read()
    found = [problem for cell in cells for problem in _limits(cell)]
    for cell in cells:
        try:
            pinning(cell, topology)
            if cell.workload.alternate is True:
                seats(cell, scratch)
                if not cell.workload.USERS_SQL and writes_to_zfs(cell, scratch):
                    found.append(f"{cell.workload.name}: alternate: {ZFS_WRITES}. Remove this key.")
        except PagesweepError as error:
            found.append(str(error))
    if profiled := next(filter(_is_profiled, cells), None):
        try:
            perf.trial_samples()
        except PagesweepError as error:
            found.append(f"{profiled.workload.name}: profile: {error} Or remove this key.")
    account = server_account()
    for spec in dict.fromkeys(cell.storage for cell in cells):
        found += (own := storage.problems(spec, scratch))
        for key, path in (("path", spec.path), ("wal_path", spec.wal_path)):
            if path and not own and not account.can_enter(Path(path).absolute()):
                found.append(
                    f"storage {spec.name}: {key}: account {account.name}, which runs the server, "
                    f"cannot enter {path}. Open it and the folders above it (chmod o+x)."
                )
        if own:
            continue
        there = [cell for cell in cells if cell.storage == spec]
        # ZFS is asked once for all builds and WAL sizes.
        alike = {
            (c.workload.name, c.variant.data_block, str(c.workload.memory), *c.settings.items()): c
            for c in there
        }
        found += [problem for cell in alike.values() for problem in cache_problems(cell, scratch)]
        room, need = storage.capacity(spec, scratch), max(map(cluster_bytes, there))
        if room is not None and room < need:
            found.append(
                f"storage {spec.name}: a cluster takes about {show_size(need)}, and there is room "
                f"for {show_size(room)}. Make room, or lower the scale."
            )
    return list(dict.fromkeys(found))


def _tools(ahead: Forecast) -> Iterator[str]:
    for section in (variant.source.section for variant in ahead.builds):
        if problem := toolchain_problem(section.toolchain):
            yield problem
        if section.git and not shutil.which("git"):
            yield "postgres.git: git is not installed. Install it, or use `path`."
        if section.patches and not (shutil.which("patch") or shutil.which("git")):
            yield "postgres.patches: neither patch nor git is installed. Install one."
    for cell in ahead.shared_files:
        if lacking := cell.workload.estimate().lacking:
            yield f"{cell.workload.name}: {lacking}"


def _folders() -> Iterator[str]:
    for what, folder in (("The results folder", RESULTS), ("PAGESWEEP_CACHE", cache.root())):
        if not os.access(nearest := existing(folder), os.W_OK) or not nearest.is_dir():
            yield f"{what}: cannot write to {nearest}. Change its permissions, or use another."


def _limits(cell: Cell) -> Iterator[str]:
    workload, total = cell.workload, psutil.virtual_memory().total
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < (needed := workload.connections + _SPARE_DESCRIPTORS):
        yield f"{workload.name}: clients: needs {needed} open files. Raise `ulimit -Hn`."
    # A model's clients do not shrink, so its `memory` is judged at the real size.
    sized = cell.real if workload.memory else cell
    shared = sized.settings.get("shared_buffers", "128MB")
    need = sized.buffer_bytes + _BYTES_PER_CLIENT * workload.connections
    limit = sized.workload.memory[0] if sized.workload.memory else total
    if max(workload.memory or [0]) > total:
        yield (
            f"{workload.name}: memory: this machine has only {show_size(total)}. Lower `memory`, "
            "or remove it."
        )
    elif need > 0.8 * limit:
        yield (
            f"{workload.name}: shared_buffers={shared} and {workload.connections} clients do not "
            f"fit in {show_size(limit)} of memory. Lower shared_buffers."
        )


def _disk(ahead: Forecast, scratch: Path | None) -> Iterator[str]:
    folder = existing(cache.root())
    places = [(Path(c.storage.path or scratch), c) for c in ahead.cells] if scratch else []
    beside = [c for path, c in places if existing(path).stat().st_dev == folder.stat().st_dev]
    need = ahead.cache_bytes + max(map(cluster_bytes, beside), default=0)
    free = shutil.disk_usage(folder).free
    if need > free:
        cure = "Make room, or set PAGESWEEP_CACHE to a larger disk."
        if ahead.dataset_bytes and need - ahead.dataset_bytes <= free:
            cure = "Set `datasets: load`: each trial then loads its own, and one cluster fits."
        yield (
            f"The study needs about {show_size(need)} where the cache is, and {show_size(free)} "
            f"are free. {cure}"
        )


def _unfreed(ahead: Forecast, scratch: Path) -> Iterator[str]:
    """On the user's nilfs2, removed clusters stay. Its checkpoints are not ours to clean."""
    specs = {cell.storage for cell in ahead.cells if cell.storage.kind == "folder"}
    for spec in sorted(specs, key=lambda spec: spec.name):
        if filesystem_type(folder := existing(Path(spec.path or scratch))) != "nilfs2":
            continue
        whole = ahead.longest or ahead
        need = sum(cluster_bytes(t.cell) for t in whole.trials if t.cell.storage == spec)
        need *= min(1, _NILFS_KEEPS_SECONDS / whole.trial_seconds)
        if need > (free := shutil.disk_usage(folder).free):
            yield (
                f"storage {spec.name}: nilfs2 frees nothing for an hour, in which trials write "
                f"about {show_size(need)}, and {show_size(free)} are free. Make room, or use "
                "`filesystem: nilfs2`, which is made afresh for each trial."
            )
