"""A Volume for folders on any file system: its facts, its eviction and its warnings."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.record import Notice
from pagesweep.core.units import spell_size
from pagesweep.errors import PagesweepError
from pagesweep.host.mounts import filesystem_type, mount_of
from pagesweep.host.process import sync_filesystem
from pagesweep.storage import devices, facts, upkeep, zfs
from pagesweep.storage.layers import counted_layer
from pagesweep.storage.spec import StorageSpec, Volume

_IN_MEMORY = ("tmpfs", "ramfs")
_OFF = ("off", "false", "no", "0")


@dataclass(frozen=True)
class Made:
    """What a kind knows of a folder that it made, beyond what the system tells of any folder."""

    recordsize: int | None = None  # that its files must have
    empty_arc: Callable[[], None] | None = None
    commit: Callable[[], None] | None = None  # writes out ZFS's open transaction group
    facts: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class _Part:
    role: str
    folder: Path
    devices: tuple[str, ...]
    made: Made


def volume_at(
    spec: StorageSpec,
    data_block: int,
    data: Path,
    wal: Path | None,
    made: Made | None = None,
    wal_made: Made | None = None,
) -> Volume:
    data_devices, wal_devices = devices.counted(data, wal)
    parts = [_Part("data", data, data_devices, made or Made())]
    if wal:
        parts.append(_Part("WAL", wal, wal_devices, wal_made or Made()))
    for part in parts:
        upkeep.await_frees(part.folder)
    return Volume(
        data=data,
        wal=wal,
        data_devices=data_devices,
        wal_devices=wal_devices,
        facts=lambda: _facts(spec, parts),
        flush=lambda: _flush(parts),
        evict=lambda: _evict(parts),
        warnings=lambda settings: [
            *_torn_pages(data, settings, data_block),
            *_partly_direct(data, settings, data_block),
            *(notice for part in parts for notice in _limits(part)),
        ],
        watched=lambda: upkeep.watched(part.folder for part in parts),
        arc=zfs.arc_statistics if mount_of(data).type == "zfs" else dict,
    )


def _facts(spec: StorageSpec, parts: list[_Part]) -> dict[str, str]:
    found: dict[str, str] = {}
    # ZFS counts only what is written out in its compression ratio.
    _flush([part for part in parts if mount_of(part.folder).is_zfs])
    for part in parts:
        if part.made.recordsize:
            try:
                facts.check_records(part.folder, part.made.recordsize)
            except PagesweepError as error:
                raise PagesweepError(f"storage {spec.name}: {error}") from None
        own = facts.read(part.folder) | dict(part.made.facts)
        own["counted_devices"] = ", ".join(part.devices) or "none"
        if part.devices and (layer := counted_layer(part.folder)):
            own["counted_layer"] = layer
        prefix = "wal_" if part.role == "WAL" else ""
        found |= {prefix + name: value for name, value in own.items()}
    return found


def _flush(parts: list[_Part]) -> None:
    for part in parts:
        try:
            sync_filesystem(part.folder)
        except OSError as error:
            raise PagesweepError(
                f"Writing out {part.folder} failed ({error.strerror}). "
                "Check that its disk has room and works."
            ) from None
        if part.made.commit:
            part.made.commit()
        elif (mount := mount_of(part.folder)).is_zfs:
            zfs.commit(mount.source)


def _evict(parts: list[_Part]) -> list[Notice]:
    for part in parts:
        for file in facts.files_in(part.folder):
            drop_from_page_cache(file)
    for empty_arc in {part.made.empty_arc for part in parts}:
        if empty_arc:
            empty_arc()
    return [
        Notice(code="cache_not_emptied", message=f"Cold runs were not cold: the {part.role} {why}.")
        for part in parts
        if (why := _stays_cached(part))
    ]


def drop_from_page_cache(file: Path) -> None:
    descriptor = os.open(file, os.O_RDONLY)
    try:
        os.fsync(descriptor)  # the kernel drops clean pages only
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(descriptor)


def _stays_cached(part: _Part) -> str | None:
    kind = filesystem_type(part.folder)
    if kind in _IN_MEMORY:
        return f"is on {kind}, which is memory"
    if kind == "zfs" and not part.made.empty_arc:
        return (
            "may stay in the ZFS ARC, which only exporting the whole pool empties. "
            "With `filesystem: zfs`, pagesweep makes a pool that it can export"
        )
    if any(_is_buffered_loop(device) for device in devices.behind(part.folder)):
        return "is on a loop device without direct I/O, whose image stays in the page cache"
    if kind.startswith(("nfs", "cifs", "smb", "ceph", "lustre", "9p", "virtiofs", "fuse")):
        return f"is on {kind}, whose server has a cache of its own"
    return None


def _is_buffered_loop(device: devices.Device) -> bool:
    return device.disk.read("loop/dio") == "0"


def _torn_pages(data: Path, settings: dict[str, str], data_block: int) -> list[Notice]:
    if settings.get("full_page_writes", "on").lower() not in _OFF:
        return []
    page = int(settings.get("block_size", data_block))
    record = facts.recordsize(data)
    if record and record >= page:
        return []
    if record:
        why = (
            f"a ZFS record of {spell_size(record)} does not hold a whole page of {spell_size(page)}"
        )
    elif (kind := filesystem_type(data)) == "zfs":
        why = "the ZFS record size could not be read"
    else:
        why = f"{kind} does not promise to write pages of {spell_size(page)} whole"
    message = f"full_page_writes is off and {why}: a power cut could corrupt such a database."
    return [Notice(code="torn_pages", message=message)]


def _partly_direct(data: Path, settings: dict[str, str], data_block: int) -> list[Notice]:
    direct = "data" in settings.get("debug_io_direct", "")
    if not direct or (record := facts.recordsize(data) or 0) <= data_block:
        return []
    message = (
        f"ZFS writes only whole records of {spell_size(record)} directly, so pages of "
        f"{spell_size(data_block)} went through its cache. Use `recordsize: match`."
    )
    return [Notice(code="partly_direct", message=message)]


def _limits(part: _Part) -> list[Notice]:
    found = {}
    near = devices.behind(part.folder)
    files = [file for device in near if (file := device.backing_file)]
    if any(filesystem_type(path) in _IN_MEMORY for path in (part.folder, *files)):
        found["tmpfs"] = "is in memory, so the results say nothing about a disk"
    if files:
        direct = "without" if any(map(_is_buffered_loop, near)) else "with"
        found["loop_image"] = (
            f"is on a loop image {direct} direct I/O, so times include the file system that "
            "holds the image. Confirm the results on a device"
        )
    if facts.zfs_properties(part.folder).get("sync") == "disabled":
        found["sync_disabled"] = "is on ZFS with sync=disabled, so no sync waited for the device"
    if not part.devices:
        found["no_device_counters"] = (
            f"is on {filesystem_type(part.folder)} with no block device whose counters can be "
            "read, so its device bytes are unavailable"
        )
    return [Notice(code=code, message=f"The {part.role} {text}.") for code, text in found.items()]
