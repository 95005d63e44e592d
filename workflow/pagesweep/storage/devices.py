"""The block devices behind a path, and their counters.

Devices have the kernel's names (sda1, dm-0, loop3), as in /proc/diskstats.
"""

import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host.mounts import mount_of
from pagesweep.storage import zfs

SYSFS = Path("/sys")
_SECTOR = 512  # the unit of the kernel's counters and sizes, whatever the device's own sector


@dataclass(frozen=True)
class DeviceCounters:
    """Totals since the devices appeared. Subtract two readings."""

    read_bytes: int
    write_bytes: int
    # The mean over the devices. Unlike a maximum, it still means something after subtracting.
    busy_ms: float


@dataclass(frozen=True)
class Device:
    name: str
    sysfs: Path = SYSFS

    @classmethod
    def numbered(cls, number: int, sysfs: Path = SYSFS) -> "Device | None":
        link = sysfs / f"dev/block/{os.major(number)}:{os.minor(number)}"
        return cls(link.resolve().name, sysfs) if link.exists() else None

    @classmethod
    def at(cls, node: Path) -> "Device | None":
        """The device that a path such as /dev/disk/by-id/... names, if it names one."""
        try:
            status = node.stat()
        except OSError:
            return None
        return cls.numbered(status.st_rdev) if stat.S_ISBLK(status.st_mode) else None

    @property
    def folder(self) -> Path:
        return (self.sysfs / "class/block" / self.name).resolve()

    @property
    def disk(self) -> "Device":
        """The device itself, or the one that it is a partition of."""
        return Device(self.folder.parent.name, self.sysfs) if self.read("partition") else self

    @property
    def size(self) -> int:
        return int(self.read("size") or 0) * _SECTOR

    @property
    def sector(self) -> int:
        return int(self.disk.read("queue/logical_block_size") or _SECTOR)

    @property
    def backing_file(self) -> Path | None:
        name = self.disk.read("loop/backing_file")
        return Path(name.removesuffix(" (deleted)")) if name else None

    def read(self, attribute: str) -> str:
        try:
            return os.fsdecode((self.folder / attribute).read_bytes()).strip()
        except OSError:
            return ""

    def lower(self) -> list["Device"]:
        slaves = sorted((self.disk.folder / "slaves").glob("*"))
        return [Device(entry.name, self.sysfs) for entry in slaves]

    def stack(self) -> list["Device"]:
        """Itself and all beneath it, from the top."""
        return list(dict.fromkeys([self, *(low for one in self.lower() for low in one.stack())]))

    def leaves(self) -> list["Device"]:
        """The lowest devices under LVM, encryption and RAID. A partition stays a partition."""
        return [device for device in self.stack() if not device.lower()]

    def paths(self) -> list["Device"]:
        """Under NVMe's native multipath, the hidden devices that carry the disk's requests."""
        name = re.fullmatch(r"(nvme\d+)(n\d+)", self.disk.name)
        found = self.sysfs.glob(f"class/block/{name[1]}c*{name[2]}") if name else ()
        return [Device(entry.name, self.sysfs) for entry in sorted(found)]

    def btrfs_members(self) -> list["Device"]:
        own = self.sysfs.glob(f"fs/btrfs/*/devices/{self.name}")
        return [Device(entry.name, self.sysfs) for at in own for entry in at.parent.iterdir()]


def behind(path: Path, *, through_loops: bool = False) -> list[Device]:
    """The lowest devices that hold `path`; none unless all of them are known.

    A loop device counts as lowest unless `through_loops`: it sees what the file system on it
    asks for and nothing else, while the disk beneath also serves the rest of the machine.
    """
    found = _each_behind(_named_by_mount(path))
    if through_loops:
        lower = [
            behind(file, through_loops=True) if (file := device.backing_file) else [device]
            for device in found
        ]
        found = [device for group in lower for device in group] if all(lower) else []
    return _without_overlap(found)


def stack(path: Path) -> list[Device]:
    """Every device that holds `path`, from the top down to the lowest."""
    groups = (p.stack() if isinstance(p, Device) else stack(p) for p in _named_by_mount(path))
    return list(dict.fromkeys(device for group in groups for device in group))


def counted(data: Path, wal: Path | None = None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The devices to count for data and for WAL. Their union holds no byte twice."""
    paths = (data, wal or data)
    groups = [behind(path) for path in paths]
    devices = {device for group in groups for device in group}
    files = filter(None, (device.backing_file for device in devices))
    under = {low for file in files for low in behind(file) + behind(file, through_loops=True)}
    if under & devices:
        # A device that must be counted also carries a loop device's bytes.
        groups = [behind(path, through_loops=True) for path in paths]
    return with_counters(groups[0]), with_counters(groups[1])


def with_counters(lowest: list[Device]) -> tuple[str, ...]:
    # With multipath a partition counts nothing, and on older kernels neither does its disk.
    devices = dict.fromkeys(path for one in lowest for path in one.paths() or [one])
    # With accounting switched off, the counters exist and stand still.
    silent = any(device.disk.read("queue/iostats") == "0" for device in devices)
    return () if silent else tuple(device.name for device in devices)


def read_counters(devices: Iterable[str], sysfs: Path = SYSFS) -> DeviceCounters:
    """The devices' counters together. A name that is given twice counts once."""
    rows = []
    for name in set(devices):
        try:
            rows.append((sysfs / "class/block" / name / "stat").read_text().split())
        except OSError as error:
            raise PagesweepError(
                f"The counters of device {name} cannot be read ({error.strerror}). "
                "Check that it is still attached."
            ) from None
    if not rows:
        raise ValueError("no devices: what was not measured must not read as 0")
    read, written, busy = (sum(int(row[column]) for row in rows) for column in (2, 6, 9))
    return DeviceCounters(read * _SECTOR, written * _SECTOR, busy / len(rows))


def _named_by_mount(path: Path) -> list[Device | Path]:
    """What the file system at `path` is made on: devices, or files on another file system."""
    try:
        mount = mount_of(path)
        if mount.is_zfs:
            members = zfs.parse_members(zfs.status(mount.source))
            known = all(member.is_block_device() or member.is_file() for member in members)
            return [Device.at(member) or member for member in members] if known else []
    except (PagesweepError, OSError):
        return []
    source = Device.at(Path(mount.source)) if mount.source.startswith("/") else None
    if mount.type == "btrfs":
        return [*source.btrfs_members()] if source else []
    device = Device.numbered(mount.number) or source
    # XFS may keep its log on a second device.
    log = Device.at(Path(mount.option("logdev") or "/"))
    return [device, *filter(None, [log])] if device else []


def _each_behind(parts: list[Device | Path]) -> list[Device]:
    groups = [part.leaves() if isinstance(part, Device) else behind(part) for part in parts]
    return [device for group in groups for device in group] if all(groups) else []


def _without_overlap(devices: list[Device]) -> list[Device]:
    """A disk's counters include those of its partitions."""
    kept = {device for device in devices if device.disk == device or device.disk not in devices}
    return sorted(kept, key=lambda device: device.name)
