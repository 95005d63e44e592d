"""Storage in a ZFS dataset that is made for each trial, under a parent of the user's."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from pagesweep.host import mounts
from pagesweep.host.scratch import scratch_folder
from pagesweep.storage import zfs, zfs_owned, zfs_properties
from pagesweep.storage.spec import StorageSpec
from pagesweep.storage.volume import Place, Volume

_DATASET = re.compile(r"[A-Za-z][\w.: -]*(/[\w.: -]+)*", re.ASCII)


@contextlib.contextmanager
def provide(
    spec: StorageSpec, data_block: int, scratch: Path, wal: Place | None
) -> Iterator[Volume]:
    with scratch_folder(scratch) as folder:
        owned = zfs_owned.Owned.new(spec.zfs, folder)
        try:
            zfs.ask("zfs", "create", "-o", "mountpoint=none", *owned.marking("-o"), owned.name)
            yield owned.volume(spec, data_block, wal)
        finally:
            owned.destroy()


def problems(spec: StorageSpec, scratch: Path) -> list[str]:
    parent = spec.zfs or ""
    if not _DATASET.fullmatch(parent):
        return [f"zfs: {parent!r} is no dataset's name. Write it as `zfs list` does: tank/bench."]
    if found := zfs_properties.unavailable("zfs"):
        return found
    if zfs.names(parent) != [parent]:
        found.append(f"zfs: there is no dataset {parent}. Create it, or import its pool.")
    elif (values := zfs.properties(parent))["type"] != "filesystem":
        found.append(f"zfs: {parent} is a {values['type']}. Name a file system.")
    elif values["readonly"] == "on":
        found.append(f"zfs: {parent} is read-only. Name a writable dataset.")
    elif values.get("keystatus") == "unavailable":
        found.append(f"zfs: {parent} is locked. Load its key (zfs load-key).")
    return found + zfs_properties.problems(spec)


def capacity(spec: StorageSpec, scratch: Path) -> int | None:
    parent = spec.zfs or ""
    return int(zfs.properties(parent)["available"]) if _DATASET.fullmatch(parent) else None


def sweep(specs: list[StorageSpec], scratch: Path) -> list[str]:
    parents = {spec.zfs for spec in specs if spec.zfs and _DATASET.fullmatch(spec.zfs)}
    for mount in mounts.table():  # those of another study, which would keep its folder alive
        if mount.is_zfs and mount.point.parent.parent == scratch and mount.source.count("/") > 1:
            parents.add(mount.source.rsplit("/", 2)[0])
    return [line for parent in sorted(parents) for line in zfs_owned.sweep(parent)]
