"""What a cell asks of its storage, and what a storage kind gives a trial."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from pagesweep.core.record import Notice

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


@dataclass(frozen=True)
class Volume:
    """Empty folders for one cluster, which the caller owns until the storage is released."""

    data: Path
    wal: Path | None
    # Names in /proc/diskstats whose counters add up to the folder's I/O; none if unknown. The two
    # may share names (all of them if `wal` is None), and their union counts no byte twice.
    data_devices: tuple[str, ...]
    wal_devices: tuple[str, ...]
    # Read back from the system, once the cluster's files are there. Fails if they are not as asked.
    facts: Callable[[], dict[str, str]]
    # With the server stopped, drop the cluster's files from every cache; says what it could not.
    evict: Callable[[], list[Notice]]
    # Warnings for a server with these settings in force (sizes in bytes).
    warnings: Callable[[dict[str, str]], list[Notice]]
    # Send what the file systems still hold back to the devices, so that the counters show it.
    # ZFS writes a block's final copy seconds after its fsync, with the next transaction group.
    flush: Callable[[], None]
    # Around a timed part. Gives a list, which then tells what the storage did by itself meanwhile.
    watched: Callable[[], AbstractContextManager[list[Notice]]] = lambda: nullcontext([])
    # The statistics of OpenZFS's cache; empty if the data is not in it.
    arc: Callable[[], dict[str, int]] = dict


class Kind(Protocol):
    """What the module of a kind of storage defines. Its messages start with the key at fault."""

    def provide(
        self, spec: StorageSpec, data_block: int, scratch: Path, wal: Path | None
    ) -> AbstractContextManager[Volume]:
        """`wal` is the folder that was made under `wal_path`, if the storage has one."""

    def problems(self, spec: StorageSpec, scratch: Path) -> list[str]: ...

    def capacity(self, spec: StorageSpec, scratch: Path) -> int | None: ...

    def sweep(self, specs: list[StorageSpec], scratch: Path) -> list[str]: ...
