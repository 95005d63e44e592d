"""The kernel's table of mounts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.files import descriptor_of


@dataclass(frozen=True)
class Mount:
    id: int
    number: int  # of the device; btrfs, ZFS and FUSE make one up
    point: Path
    type: str
    source: str
    options: tuple[str, ...]

    @property
    def is_zfs(self) -> bool:
        return self.type in ("zfs", "fuse.zfs")

    def option(self, name: str) -> str | None:
        pairs = (option.partition("=") for option in self.options)
        return next((value for key, _, value in pairs if key == name), None)


def table() -> list[Mount]:
    return [_parse(line) for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]


def mount_of(path: Path) -> Mount:
    """The mount that holds `path`, or would hold it if it existed."""
    path = path.resolve()
    existing = next(place for place in (path, *path.parents) if os.path.lexists(place))
    # Comparing names would be misled by a mount that a later one hides.
    with descriptor_of(existing, os.O_PATH) as descriptor:
        about = Path(f"/proc/self/fdinfo/{descriptor}").read_text()
    for mount in table():
        if re.search(rf"^mnt_id:\s+{mount.id}$", about, re.MULTILINE):
            return mount
    raise PagesweepError(f"{path} is on no mount that this process can see. Use a mounted folder.")


def filesystem_type(path: Path) -> str:
    """Such as ext4, xfs, zfs or tmpfs."""
    mount = mount_of(path)
    return "zfs" if mount.is_zfs else mount.type


def _parse(line: bytes) -> Mount:
    own, _, shared = line.partition(b" - ")
    identity, _, number, _, point, options = map(_unescape, own.split(b" ")[:6])
    kind, source, more = map(_unescape, shared.split(b" ")[:3])
    major, minor = map(int, number.split(":"))
    merged = tuple(dict.fromkeys(f"{options},{more}".split(",")))
    return Mount(int(identity), os.makedev(major, minor), Path(point), kind, source, merged)


def _unescape(field: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))
