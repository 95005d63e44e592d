"""ZFS's cache, the ARC, which neither `memory` nor, in older versions, direct I/O gets around."""

import re
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.units import KB, show_size, spell_size
from pagesweep.host.mounts import mount_of
from pagesweep.storage import zfs
from pagesweep.storage.spec import StorageSpec

MODULE = Path("/sys/module/zfs")
_FIRST_PARTIAL = (2, 2)  # to keep a partly read record, whatever primarycache says
_FIRST_DIRECT = (2, 3)
_NO_DIRECT_WAL = (
    "debug_io_direct: ZFS caches WAL that is less than a record, and may fail a direct write "
    "whose buffer changes meanwhile, as WAL's do. Remove `wal`, or give a `wal_path` outside ZFS."
)

Properties = dict[str, str]


@dataclass(frozen=True)
class CacheUse:
    """What a cell expects of the caches beneath its server."""

    page: int
    room: int | None = None  # the memory that may cache files, if that is limited
    direct: str = ""  # debug_io_direct
    writes: bool = True
    checksums: bool = True


def problems(spec: StorageSpec, scratch: Path, use: CacheUse) -> list[str]:
    found, direct = [], use.direct.split(",")
    if use.room is not None or "data" in direct:
        data = _of_data(spec, scratch)
        if data is not None and "data" in direct:
            found.append(_not_direct(data) or _not_written_directly(spec, data, use))
        elif data is not None:
            found.append(_still_cached(spec, data, use))
    if "wal" in use.direct and (wal := _of_wal(spec, scratch)) is not None:
        found.append(_not_direct(wal) or (_NO_DIRECT_WAL if "wal" in direct else None))
    return list(dict.fromkeys(filter(None, found)))


def _still_cached(spec: StorageSpec, data: Properties, use: CacheUse) -> str | None:
    room, record = use.room or 0, _record(spec, data, use.page)
    # zfs-fuse has no sizes to tell. Its ARC is a process's memory, and counts like any other.
    if not (sizes := zfs.arc_sizes(zfs.ARC_STATISTICS)) or sizes[1] <= room:
        return None
    left = f"where `memory` leaves {show_size(room)} beside shared buffers"
    if data.get("primarycache", "all") == "all":
        cure = "Add `properties: {primarycache: metadata}`"
        if spec.kind == "folder":
            cure = "Set primarycache=metadata on the folder's dataset"
        return (
            f"memory: does not bound the ZFS ARC, which may cache {show_size(sizes[1])} {left}. "
            f"{cure}; or lower the module's zfs_arc_max to {room} yourself."
        )
    kept = sizes[1] >> int(_module("parameters/dbuf_cache_shift") or 5)
    kept = min(kept, int(_module("parameters/dbuf_cache_max_bytes") or kept))
    if _version() < _FIRST_PARTIAL or record <= use.page or kept <= room:
        return None
    return (
        f"memory: whatever primarycache says, ZFS may cache {show_size(kept)} of records that are "
        f"larger than a page ({spell_size(record)}), {left}. {_matching(spec)}; or lower the "
        f"module's dbuf_cache_max_bytes to {room} yourself."
    )


def _not_direct(properties: Properties) -> str | None:
    if _version() < _FIRST_DIRECT:
        name = f"OpenZFS {_module('version')}" if _version() else "this ZFS"
        why, cure = f"{name} has no direct I/O", "use OpenZFS 2.3 or later"
    elif _module("parameters/zfs_dio_enabled") == "0":
        why, cure = "the module has zfs_dio_enabled=0", "set that to 1 yourself"
    elif properties.get("direct") == "disabled":
        why, cure = "the dataset has direct=disabled", "set direct=standard"
    else:
        return None
    return f"debug_io_direct: {why}, so it caches all the same. Remove the setting, or {cure}."


def _not_written_directly(spec: StorageSpec, data: Properties, use: CacheUse) -> str | None:
    if use.writes and (record := _record(spec, data, use.page)) > use.page:
        return (
            f"debug_io_direct: ZFS writes only whole records of {spell_size(record)} directly, so "
            f"smaller pages would go through its cache. {_matching(spec)}, or remove the setting."
        )
    if use.writes and not use.checksums:
        return (
            "debug_io_direct: without checksums, hint bits can change while a page is written, "
            "and ZFS may fail such a direct write. Set `checksums: true`, or remove the setting."
        )
    return None


def _record(spec: StorageSpec, data: Properties, page: int) -> int:
    if spec.recordsize == "match":
        return page
    return spec.recordsize or int(data.get("recordsize", 128 * KB))


def _matching(spec: StorageSpec) -> str:
    dataset = "`zfs` in place of `path`, with " if spec.kind == "folder" else ""
    return f"Use {dataset}`recordsize: match`"


def _version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", _module("version"))[:2]))


def _module(name: str) -> str:
    return (MODULE / name).read_text().strip() if (MODULE / name).exists() else ""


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
