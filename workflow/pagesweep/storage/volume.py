"""A cluster's folders on any file system: their facts, their eviction and their warnings."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.record import Notice
from pagesweep.core.units import spell_size
from pagesweep.errors import PagesweepError
from pagesweep.files import descriptor_of
from pagesweep.host.mounts import filesystem_type, mount_of
from pagesweep.host.process import sync_filesystem
from pagesweep.storage import devices, facts, upkeep, zfs
from pagesweep.storage.layers import counted_layer
from pagesweep.storage.spec import Pairs, StorageSpec

_IN_MEMORY = ("tmpfs", "ramfs")
_OFF = ("off", "false", "no", "0")


@dataclass(frozen=True)
class Place:
    """A folder, and what the kind that made it knows beyond what the system tells of any."""

    folder: Path
    recordsize: int | None = None  # that its files must have
    empty_arc: Callable[[], None] | None = None
    commit: Callable[[], None] | None = None  # writes out ZFS's open transaction group
    facts: Pairs = ()


@dataclass(frozen=True)
class Volume:
    """Empty folders for one cluster, which the caller owns until the storage is released."""

    name: str
    data_block: int
    places: dict[str, Place]  # of the "data", and maybe of the "WAL"
    # Names in /proc/diskstats whose counters add up to the folder's I/O; none if unknown. The two
    # may share names (all of them if `wal` is None), and their union counts no byte twice.
    data_devices: tuple[str, ...]
    wal_devices: tuple[str, ...]

    @classmethod
    def at(cls, spec: StorageSpec, data_block: int, data: Place, wal: Place | None) -> "Volume":
        places = {"data": data, "WAL": wal} if wal else {"data": data}
        for place in places.values():
            upkeep.await_frees(place.folder)
        counted = devices.counted(data.folder, wal.folder if wal else None)
        return cls(spec.name, data_block, places, *counted)

    @property
    def data(self) -> Path:
        return self.places["data"].folder

    @property
    def wal(self) -> Path | None:
        return self.places["WAL"].folder if "WAL" in self.places else None

    def facts(self) -> dict[str, str]:
        """Read back once the cluster's files are there. Fails if they are not as asked."""
        found: dict[str, str] = {}
        # ZFS counts only what is written out in its compression ratio.
        _flush(place for place in self.places.values() if mount_of(place.folder).is_zfs)
        for role, place in self.places.items():
            if place.recordsize and (wrong := facts.other_records(place.folder, place.recordsize)):
                raise PagesweepError(
                    f"storage {self.name}: recordsize: {wrong}, not {spell_size(place.recordsize)}."
                    " Let nothing change pagesweep's datasets, and run again."
                )
            own = facts.read(place.folder) | dict(place.facts)
            own["counted_devices"] = ", ".join(self._devices(role)) or "none"
            if self._devices(role) and (layer := counted_layer(place.folder)):
                own["counted_layer"] = layer
            prefix = "wal_" if role == "WAL" else ""
            found |= {prefix + name: value for name, value in own.items()}
        return found

    def flush(self) -> None:
        """Send what the file systems still hold back to the devices, so that counters show it."""
        _flush(self.places.values())

    def evict(self) -> list[Notice]:
        """With the server stopped, drop its files from every cache. Says what it could not."""
        for place in self.places.values():
            for file in facts.files_in(place.folder):
                drop_from_page_cache(file)
        for empty_arc in {place.empty_arc for place in self.places.values() if place.empty_arc}:
            empty_arc()
        return [
            Notice(code="cache_not_emptied", message=f"Cold runs were not cold: the {role} {why}.")
            for role, place in self.places.items()
            if (why := _stays_cached(place))
        ]

    def warnings(self, settings: dict[str, str]) -> list[Notice]:
        """For a server with these settings in force (sizes in bytes)."""
        found = _torn_pages(self.data, settings, self.data_block)
        for role, place in self.places.items():
            found += _limits(role, place.folder, counted=bool(self._devices(role)))
        return found

    def watched(self) -> AbstractContextManager[list[Notice]]:
        """Around a timed part. Its list then tells what the storage did by itself meanwhile."""
        return upkeep.watched([place.folder for place in self.places.values()])

    def arc(self) -> dict[str, int]:
        """The statistics of OpenZFS's cache; empty if the data is not in it."""
        return zfs.arc_statistics() if mount_of(self.data).type == "zfs" else {}

    def _devices(self, role: str) -> tuple[str, ...]:
        return self.wal_devices if role == "WAL" else self.data_devices


def _flush(places: Iterable[Place]) -> None:
    for place in places:
        try:
            sync_filesystem(place.folder)
        except OSError as error:
            raise PagesweepError(
                f"Writing out {place.folder} failed ({error.strerror}). "
                "Check that its disk has room and works."
            ) from None
        # ZFS writes a block's final copy seconds after its fsync, with the next transaction group.
        if place.commit:
            place.commit()
        elif (mount := mount_of(place.folder)).is_zfs:
            zfs.commit(mount.source)


def drop_from_page_cache(file: Path) -> None:
    with descriptor_of(file) as descriptor:
        os.fsync(descriptor)  # the kernel drops clean pages only
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _stays_cached(place: Place) -> str | None:
    kind = filesystem_type(place.folder)
    if kind in _IN_MEMORY:
        return f"is on {kind}, which is memory"
    if kind == "zfs" and not place.empty_arc:
        return (
            "may stay in the ZFS ARC, which only exporting the whole pool empties. "
            "With `filesystem: zfs`, pagesweep makes a pool that it can export"
        )
    if any(_is_buffered_loop(device) for device in devices.behind(place.folder)):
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


def _limits(role: str, folder: Path, *, counted: bool) -> list[Notice]:
    found = {}
    near = devices.behind(folder)
    files = [file for device in near if (file := device.backing_file)]
    if any(filesystem_type(path) in _IN_MEMORY for path in (folder, *files)):
        found["tmpfs"] = "is in memory, so the results say nothing about a disk"
    if files:
        direct = "without" if any(map(_is_buffered_loop, near)) else "with"
        found["loop_image"] = (
            f"is on a loop image {direct} direct I/O, so times include the file system that "
            "holds the image. Confirm the results on a device"
        )
    if zfs.properties_at(folder).get("sync") == "disabled":
        found["sync_disabled"] = "is on ZFS with sync=disabled, so no sync waited for the device"
    if not counted:
        found["no_device_counters"] = (
            f"is on {filesystem_type(folder)} with no block device whose counters can be "
            "read, so its device bytes are unavailable"
        )
    return [Notice(code=code, message=f"The {role} {text}.") for code, text in found.items()]
