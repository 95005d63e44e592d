"""What a cell asks of its storage."""

from dataclasses import dataclass
from typing import Literal

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class StorageSpec:
    """One point on the storage axis. Sizes are in bytes."""

    name: str = "default"
    kind: Literal["folder", "filesystem", "zfs"] = "folder"
    # folder; with no path, the scratch folder that the trial offers
    path: str | None = None
    wal_path: str | None = None  # any kind: a mounted folder for the WAL
    # filesystem: ext4, xfs, btrfs, nilfs2 or zfs, on `device` or on a loop `image` of that size
    filesystem: str | None = None
    block: int | None = None
    mkfs_options: tuple[str, ...] = ()
    mount_options: str | None = None
    image: int | None = None
    device: str | None = None
    # zfs: the parent dataset. The rest also applies to `filesystem: zfs`.
    zfs: str | None = None
    recordsize: int | Literal["match"] | None = None
    properties: Pairs = ()
    wal_properties: Pairs | None = None  # not None: the WAL gets its own dataset, with these
