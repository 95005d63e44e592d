"""The layer at which a folder's device bytes are counted, in words."""

from pathlib import Path

from pagesweep.host.mounts import mount_of
from pagesweep.storage import devices, zfs
from pagesweep.storage.devices import Device

_MAPPED = {"LVM": "LVM", "CRYPT": "encryption", "mpath": "multipath"}
_REDUNDANT = ("raid1", "raid4", "raid5", "raid6", "LVM RAID", "mirror", "raidz", "draid")


def counted_layer(folder: Path) -> str:
    """Empty where the file system's own device is counted."""
    mount = mount_of(folder)
    pool = ["ZFS", *zfs.parse_groups(zfs.status(mount.source))] if mount.is_zfs else []
    return describe(devices.stack(folder), pool)


def describe(stack: list[Device], above: list[str]) -> str:
    names = list(dict.fromkeys([*above, *filter(None, map(kind_of, stack))]))
    clauses = [f"beneath {', '.join(names)}"] if names else []
    if multipath := [device for device in stack if device.paths()]:
        whole = any(device.disk != device for device in multipath)
        clauses.append("on the NVMe paths of the whole disk" if whole else "on the NVMe paths")
    if any(name.startswith(_REDUNDANT) for name in names):
        clauses.append("with every copy and parity")
    return ", ".join(clauses)


def kind_of(device: Device) -> str:
    """Such as raid1 or LVM; empty for a disk."""
    disk = device.disk
    if "_rimage_" in disk.read("dm/name"):
        return "LVM RAID"
    if disk.read("dm/name"):
        return _MAPPED.get(disk.read("dm/uuid").partition("-")[0], "device mapper")
    return disk.read("md/level")
