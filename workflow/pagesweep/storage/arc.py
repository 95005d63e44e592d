"""ZFS's cache, the ARC, which neither `memory` nor, in older versions, direct I/O gets around."""

import re
from pathlib import Path

from pagesweep.core.units import show_size
from pagesweep.host.mounts import mount_of
from pagesweep.storage import zfs
from pagesweep.storage.spec import StorageSpec

_VERSION = Path("/sys/module/zfs/version")
_FIRST_DIRECT = (2, 3)

Properties = dict[str, str]


def problems(spec: StorageSpec, scratch: Path, cache: int | None, direct: str) -> list[str]:
    """`cache` is the memory that may cache files, and `direct` is debug_io_direct."""
    found = []
    cached = cache is not None and "data" not in direct
    if cached and (data := _of_data(spec, scratch)) is not None:
        found.append(memory_objection(spec, data, zfs.arc_sizes(), cache or 0))
    version = _VERSION.read_text().strip() if _VERSION.exists() else ""
    for part, read in (("data", _of_data), ("wal", _of_wal)):
        if part in direct and (properties := read(spec, scratch)) is not None:
            found.append(direct_objection(version, properties))
    return list(dict.fromkeys(filter(None, found)))


def memory_objection(
    spec: StorageSpec, data: Properties, sizes: tuple[int, int] | None, cache: int
) -> str | None:
    # zfs-fuse has no sizes to tell. Its ARC is a process's memory, and counts like any other.
    if not sizes or data.get("primarycache", "all") != "all" or sizes[1] <= cache:
        return None
    cure = "Add `properties: {primarycache: metadata}`"
    if spec.kind == "folder":
        cure = "Set primarycache=metadata on the folder's dataset"
    return (
        f"memory: does not bound the ZFS ARC, which may cache {show_size(sizes[1])} where `memory` "
        f"leaves {show_size(cache)} beside shared buffers. {cure}, so that it caches no data; or "
        f"lower the module's zfs_arc_max to {cache} yourself."
    )


def direct_objection(version: str, properties: Properties) -> str | None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _FIRST_DIRECT:
        return (
            f"debug_io_direct: {f'OpenZFS {version}' if version else 'this ZFS'} accepts direct "
            "I/O and caches all the same. Remove the setting, or use OpenZFS 2.3 or later."
        )
    if properties.get("direct") == "disabled":
        return (
            "debug_io_direct: the dataset has direct=disabled, so ZFS caches all the same. Remove "
            "the setting, or set direct=standard."
        )
    return None


def _of_data(spec: StorageSpec, scratch: Path) -> Properties | None:
    """The properties that the data's dataset will have; None if it is not on ZFS."""
    if spec.kind == "folder":
        return _of_folder(Path(spec.path or scratch))
    inherited = _inherited(spec)
    return None if inherited is None else inherited | dict(spec.properties)


def _of_wal(spec: StorageSpec, scratch: Path) -> Properties | None:
    if spec.wal_path:
        return _of_folder(Path(spec.wal_path))
    if spec.wal_properties is None:
        return _of_data(spec, scratch)
    return (_inherited(spec) or {}) | dict(spec.wal_properties)


def _inherited(spec: StorageSpec) -> Properties | None:
    if spec.zfs:
        return zfs.properties(spec.zfs)
    return {} if spec.filesystem == "zfs" else None


def _of_folder(folder: Path) -> Properties | None:
    return zfs.properties_at(folder) if mount_of(folder).is_zfs else None
