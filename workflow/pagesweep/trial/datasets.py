"""Datasets: loaded, vacuumed and stopped clusters, from which trials copy their bytes."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.helpers import ensure_replayer
from pagesweep.build.source import Pinned, pin
from pagesweep.build.variant import Build, build_entry, ensure_build, ensure_clients
from pagesweep.build.waldump import ensure_waldump
from pagesweep.dumps import snapshot
from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.files import short_hash
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster, cluster_of
from pagesweep.progress import working
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan
from pagesweep.study.resolved import Resolutions
from pagesweep.workloads.sql_data import SqlData

_WHILE_LOADING = {
    "fsync": "off",  # the files are synced once, at the end
    "maintenance_work_mem": "256MB",
    "autovacuum": "off",
    # Leaves one segment, so that no variant starts with more spare ones than another.
    "wal_recycle": "off",
}
_WHILE_DUMPING = {"max_locks_per_transaction": "1024"}  # pg_dump locks all tables at once
_ACCESS_METHOD = "default_table_access_method"


@dataclass(frozen=True)
class Programs:
    pinned: Pinned
    build: Build
    clients: Path
    replayer: Path | None
    waldump: Path | None

    @property
    def major(self) -> int:
        return int(self.build.version[:2])


@dataclass(frozen=True)
class Dataset:
    data: Path
    unsupported: str | None  # why the data does not fit this page size; that is cached too


@dataclass(frozen=True)
class SetupResult:
    """What one run of a setup has made, for all the cells that are compared."""

    folder: Path  # no other run's has this name, so a dataset that bears it has these rows
    maker: Cell


def ensure_programs(plan: Plan, cell: Cell) -> Programs:
    resolutions, variant = Resolutions(plan.folder), cell.variant
    pinned, sizes = (
        pin(variant.source.section, resolutions),
        (variant.data_block, variant.wal_block),
    )
    build = ensure_build(pinned, *sizes)
    clients = ensure_clients(pin(plan.driver.section, resolutions), *sizes)
    replayer = ensure_replayer(plan.driver.section.toolchain) if cell.workload.replays else None
    writes = not (cell.workload.read_only or cell.workload.analytical)
    waldump = ensure_waldump(pinned, *sizes) if writes else None
    return Programs(pinned, build, clients, replayer, waldump)


def initialise(cluster: Cluster, cell: Cell, major: int) -> None:
    cluster.initialise(major, cell.wal_segment, cell.checksums, **cell.text_rules)


def loading_settings(cell: Cell) -> dict[str, str]:
    locks = {name: value for name, value in cell.settings.items() if name.startswith("max_locks")}
    return _WHILE_LOADING | locks | cell.load_settings


def load(cluster: Cluster, cell: Cell, major: int, rows: SetupResult | None) -> None:
    initialise(cluster, cell, major)
    cluster.start(loading_settings(cell))
    if rows and isinstance(cell.workload, SqlData):
        alike = rows.maker.settings.get(_ACCESS_METHOD) == cell.settings.get(_ACCESS_METHOD)
        snapshot.load(cluster, rows.folder, access_methods=alike)
        cell.workload.settle(cluster)
    else:
        cell.workload.load(cluster)
    # From the start of a segment, every variant has equally far to go until it needs a new one.
    cluster.execute("SELECT pg_switch_wal()")
    cluster.stop()


def dataset_entry(pinned: Pinned, cell: Cell, rows: SetupResult | None) -> cache.Entry:
    build = build_entry(pinned, cell.variant.data_block, cell.variant.wal_block)
    digest = short_hash([build.folder.name, cell.loaded, *([rows.folder.name] if rows else [])])
    return cache.entry(
        "datasets", f"{cell.workload.dataset()['kind']}-{cell.variant.sizes}-{digest}"
    )


def on_new_cluster(
    programs: Programs, scratch: Path, folder: Path, work: Callable[[Cluster], None], *, keep: bool
) -> dict[str, Any]:
    """Fills a cache entry's folder with the log and, if it is to `keep` that, the data."""
    folder.chmod(0o700)  # all of it may hold a user's rows
    with scratch_folder(scratch) as own:
        (data := own / "data").mkdir()
        where = programs.build.folder, programs.clients, data, None, folder / "server.log"
        try:
            with cluster_of(*where) as cluster:
                work(cluster)
        except Unsupported as reason:
            return {"unsupported": str(reason)}
        if keep:
            shutil.move(data, folder / "data")
            # Out of the reach of the server's account, which other programs may share.
            os.chown(folder / "data", os.geteuid(), os.getegid())
    return {}


def ensure_dataset(plan: Plan, cell: Cell, scratch: Path) -> Dataset:
    programs, rows = ensure_programs(plan, cell), ensure_rows(plan, cell, scratch)

    def make(folder: Path) -> dict[str, Any]:
        with working(f"Loading the data of {cell.workload.name} for {cell.variant}"):
            work = partial(load, cell=cell, major=programs.major, rows=rows)
            return on_new_cluster(programs, scratch, folder, work, keep=True)

    entry = dataset_entry(programs.pinned, cell, rows)
    return Dataset(entry.folder / "data", entry.ensure(make).get("unsupported"))


def ensure_rows(plan: Plan, cell: Cell, scratch: Path | None) -> SetupResult | None:
    """None if the setup gives the same rows whenever it runs, or fits no page size.

    Without a `scratch` folder, it only looks into the cache.
    """
    workload = cell.workload
    if not isinstance(workload, SqlData) or not workload.recipe(workload.database).computes:
        return None
    # The baseline runs it. If its pages are too small for that, the largest do.
    own = [one for one in plan.cells if one.workload.name == workload.name]
    base = replace(plan.baseline_of(cell) or own[0], workload=workload)
    largest = max((one.variant for one in own), key=lambda variant: variant.data_block)
    for maker in (base, replace(base, variant=largest)):
        builds = [maker.variant.key, sorted(source.key for source in plan.sources)]
        digest = short_hash([builds, workload.setup_key(), maker.text_rules, maker.load_settings])
        entry = cache.entry("datasets", f"rows-{digest}")
        make = partial(_run_setup, plan, maker, workload, scratch) if scratch else None
        if run := ((entry.ensure(make) if make else entry.facts()) or {}).get("run"):
            return SetupResult(entry.folder / run, maker)
    return None


def _run_setup(
    plan: Plan, maker: Cell, workload: SqlData, scratch: Path, folder: Path
) -> dict[str, Any]:
    programs, run = _oldest_programs(plan, maker), uuid.uuid4().hex

    def work(cluster: Cluster) -> None:
        initialise(cluster, maker, programs.major)
        cluster.start(_WHILE_DUMPING | loading_settings(maker))
        workload.run_setup(cluster, rows=True)
        snapshot.save(cluster, folder / run)

    with working(f"Running the setup of {workload.name}, once for all variants"):
        return on_new_cluster(programs, scratch, folder, work, keep=False) or {"run": run}


def _oldest_programs(plan: Plan, cell: Cell) -> Programs:
    """No server takes the dump of a later version."""
    oldest = ensure_programs(plan, cell)
    for source in plan.sources:
        if (source.section.major or 0) < oldest.major:
            other = replace(cell, variant=replace(cell.variant, source=source))
            with contextlib.suppress(PagesweepError):  # only its own cells fail for that
                oldest = min(oldest, ensure_programs(plan, other), key=lambda one: one.major)
    return oldest
