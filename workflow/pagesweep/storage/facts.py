"""What the system says of the storage under a folder, ready to print."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pagesweep.core.units import spell_size
from pagesweep.files import short_hash
from pagesweep.host.mounts import filesystem_type, mount_of
from pagesweep.storage import devices, zfs
from pagesweep.storage.devices import Device

_ZFS_PROPERTIES = ("compression", "primarycache", "logbias", "sync", "atime", "checksum", "direct")


def read(folder: Path) -> dict[str, str]:
    mount = mount_of(folder)
    facts = {"filesystem": filesystem_type(folder), "mount_options": ",".join(mount.options)}
    if mount.is_zfs:
        facts |= _of_zfs(zfs.properties_at(folder), fuse=mount.type != "zfs")
    else:
        facts["block_size"] = spell_size(os.statvfs(folder).f_bsize)
    if mount.type == "btrfs":
        asked = mount.option("compress") or mount.option("compress-force")
        facts["compression"] = asked or "off"
        if asked:
            facts["compression_ratio"] = "unknown"  # btrfs keeps no such figure
    near = devices.behind(folder)
    if loops := [device for device in near if device.backing_file]:
        facts["loop_image"] = ", ".join(spell_size(loop.size) for loop in loops)
        direct = all(loop.disk.read("loop/dio") == "1" for loop in loops)
        facts["loop_direct_io"] = "on" if direct else "off"
        facts["loop_sector"] = ", ".join(spell_size(loop.sector) for loop in loops)
    return facts | of_devices(devices.behind(folder, through_loops=True))


def of_devices(found: list[Device]) -> dict[str, str]:
    columns: dict[str, list[str]] = {}
    for device in found:
        disk = device.disk
        physical = disk.read("queue/physical_block_size")
        for name, value in {
            "device": device.name,
            "device_model": disk.read("device/model"),
            "logical_sector": spell_size(device.sector),
            "physical_sector": physical and spell_size(int(physical)),
            "rotational": {"0": "no", "1": "yes"}.get(disk.read("queue/rotational")),
            "write_cache": disk.read("queue/write_cache"),
        }.items():
            columns.setdefault(name, []).append(value or "unknown")
    # A device's name may change with a reboot. Its serial number stays, but is not for posting.
    if serials := sorted({serial for device in found if (serial := _serial(device.disk))}):
        columns["device_id"] = [short_hash(serials, 8)]
    return {name: ", ".join(dict.fromkeys(values)) for name, values in columns.items()}


def _serial(disk: Device) -> str:
    return next(
        filter(None, map(disk.read, ("wwid", "device/wwid", "serial", "device/serial"))), ""
    )


def recordsize(folder: Path) -> int | None:
    """The record size that new files in `folder` get, if it is known to be on ZFS."""
    return int(zfs.properties_at(folder).get("recordsize", 0)) or None


def other_records(folder: Path, asked: int) -> str | None:
    """What has another record size than this. A cloned or older file keeps its own."""
    if (found := recordsize(folder)) != asked:
        return f"the dataset has {spell_size(found) if found else 'none'}"
    for file in files_in(folder):
        with contextlib.suppress(FileNotFoundError):  # a running server removed it
            # A file of one record has a block of its own size.
            if (status := file.stat()).st_size > asked and status.st_blksize != asked:
                return f"{file} has records of {spell_size(status.st_blksize)}"
    return None


def files_in(folder: Path) -> Iterator[Path]:
    """The regular files under `folder`. Links, such as pg_wal, are not followed."""
    for parent, _, names in os.walk(folder):
        files = (Path(parent, name) for name in names)
        yield from (file for file in files if file.is_file() and not file.is_symlink())


def _of_zfs(values: dict[str, str], *, fuse: bool) -> dict[str, str]:
    facts = {"zfs": "zfs-fuse" if fuse else "OpenZFS"}
    arc = None if fuse else zfs.arc_sizes()
    facts["arc_size"], facts["arc_max"] = map(spell_size, arc) if arc else ("unknown", "unknown")
    if not values:
        return facts | {"recordsize": "unknown"}
    facts["recordsize"] = spell_size(int(values["recordsize"]))
    facts["compression_ratio"] = values["compressratio"].removesuffix("x")
    return facts | {name: values[name] for name in _ZFS_PROPERTIES if name in values}
