"""Datasets: loaded, vacuumed and stopped clusters, from which trials copy their bytes."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.source import Pinned, pin
from pagesweep.build.variant import Build, build_entry, ensure_build, ensure_clients
from pagesweep.errors import Unsupported
from pagesweep.files import short_hash
from pagesweep.host.scratch import scratch_folder
from pagesweep.postgres.cluster import Cluster, cluster_of
from pagesweep.progress import working
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan
from pagesweep.study.resolved import Resolutions

_WHILE_LOADING = {
    "fsync": "off",  # the files are synced once, at the end
    "maintenance_work_mem": "256MB",
    "autovacuum": "off",
    # Leaves one segment, so that no variant starts with more spare ones than another.
    "wal_recycle": "off",
}


@dataclass(frozen=True)
class Programs:
    pinned: Pinned
    build: Build
    clients: Path

    @property
    def major(self) -> int:
        return int(self.build.version[:2])


@dataclass(frozen=True)
class Dataset:
    data: Path
    unsupported: str | None  # why the data does not fit this page size; that is cached too


def ensure_programs(plan: Plan, cell: Cell) -> Programs:
    resolutions, variant = Resolutions(plan.folder), cell.variant
    pinned, sizes = (
        pin(variant.source.section, resolutions),
        (variant.data_block, variant.wal_block),
    )
    build = ensure_build(pinned, *sizes)
    return Programs(pinned, build, ensure_clients(pin(plan.driver.section, resolutions), *sizes))


def initialise(cluster: Cluster, cell: Cell, major: int) -> None:
    cluster.initialise(major, cell.wal_segment, cell.checksums, **cell.text_rules)


def loading_settings(cell: Cell) -> dict[str, str]:
    locks = {name: value for name, value in cell.settings.items() if name.startswith("max_locks")}
    return _WHILE_LOADING | locks | cell.load_settings


def load(cluster: Cluster, cell: Cell, major: int) -> None:
    initialise(cluster, cell, major)
    cluster.start(loading_settings(cell))
    cell.workload.load(cluster)
    # From the start of a segment, every variant has equally far to go until it needs a new one.
    cluster.execute("SELECT pg_switch_wal()")
    cluster.stop()


def dataset_entry(pinned: Pinned, cell: Cell) -> cache.Entry:
    build = build_entry(pinned, cell.variant.data_block, cell.variant.wal_block)
    digest = short_hash([build.folder.name, cell.loaded])
    return cache.entry(
        "datasets", f"{cell.workload.dataset()['kind']}-{cell.variant.sizes}-{digest}"
    )


def on_new_cluster(
    programs: Programs, scratch: Path, folder: Path, work: Callable[[Cluster], None], *, keep: bool
) -> dict[str, Any]:
    """Fills a cache entry's folder with the log and, if it is to `keep` that, the data."""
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


def ensure_dataset(programs: Programs, cell: Cell, scratch: Path) -> Dataset:
    def make(folder: Path) -> dict[str, Any]:
        with working(f"Loading the data of {cell.workload.name} for {cell.variant}"):
            work = partial(load, cell=cell, major=programs.major)
            return on_new_cluster(programs, scratch, folder, work, keep=True)

    entry = dataset_entry(programs.pinned, cell)
    return Dataset(entry.folder / "data", entry.ensure(make).get("unsupported"))
