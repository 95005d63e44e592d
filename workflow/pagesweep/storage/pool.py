"""A ZFS pool of one device, made for one trial."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from pagesweep.core.units import spell_size
from pagesweep.errors import PagesweepError
from pagesweep.storage import formats, leftovers, zfs, zfs_owned, zfs_properties
from pagesweep.storage.devices import Device
from pagesweep.storage.spec import Pairs, StorageSpec
from pagesweep.storage.volume import Place, Volume, drop_from_page_cache

_POOL_PROPERTY = re.compile(r"(autotrim|compatibility|failmode|feature@\w+)=.+")


@contextlib.contextmanager
def provide(
    spec: StorageSpec, data_block: int, node: Path, folder: Path, wal: Place | None
) -> Iterator[Volume]:
    owned = zfs_owned.Owned.new(None, folder)
    try:
        # With no cache file, a boot after a crash does not import it.
        options = ["-m", "none", "-o", "cachefile=none", *_options(spec), *owned.marking("-O")]
        zfs.ask("zpool", "create", *options, owned.name, str(node))
        facts = _block_size(owned.name)
        yield owned.volume(spec, data_block, wal, lambda: _reimport(owned, node), facts)
    finally:
        owned.destroy()


def problems(spec: StorageSpec) -> list[str]:
    if found := zfs_properties.unavailable("filesystem"):
        return found
    try:
        _options(spec)
    except PagesweepError as error:
        found.append(str(error))
    if spec.mount_options:
        found.append("mount_options: ZFS takes these as `properties`, such as atime: off.")
    if spec.block:
        limit = re.search(r"ashift, 9-(\d+)", zfs.usage("zpool"))
        largest = 1 << (int(limit[1]) if limit else 16)
        if spec.block.bit_count() != 1 or not 512 <= spec.block <= largest:
            found.append(
                f"block: use a power of two from 512B to {spell_size(largest)} for this ZFS."
            )
    device = Device.at(Path(spec.device)) if spec.device else None
    if device and device.disk == device and not device.name.startswith(("loop", "dm-")):
        found.append(
            f"device: OpenZFS would partition the whole disk {spec.device}, and pagesweep never "
            "formats a partitioned one. Make a partition on it and name that."
        )
    return found + zfs_properties.problems(spec)


def _options(spec: StorageSpec) -> list[str]:
    words = ["-o", f"ashift={spec.block.bit_length() - 1}"] if spec.block else []
    for flag, value in formats.option_pairs(spec.mkfs_options, ("-o",)):
        if not _POOL_PROPERTY.fullmatch(value):
            raise PagesweepError(
                f"mkfs_options: -o {value} is not allowed. Use autotrim, compatibility, failmode "
                "or feature@...; ashift comes from `block`."
            )
        words += [flag, value]
    return words


def _block_size(pool: str) -> Pairs:
    """2 ** ashift, unless the pool says 0: then ZFS chose it from the device."""
    found = re.search(r"\sashift +([1-9]\d*)\s", zfs.ask("zpool", "get", "all", pool))
    return (("block_size", spell_size(1 << int(found[1])) if found else "chosen by ZFS"),)


def _reimport(owned: zfs_owned.Owned, node: Path) -> None:
    """The ARC knows a pool by a number that is new at each import, so nothing cached is found."""
    only = owned.folder / "members"  # so that the import looks at no other device
    if not only.exists():
        only.mkdir()
        (only / node.name).symlink_to(node)
    owned.unmount()
    leftovers.retry_while_busy(lambda: zfs.ask("zpool", "export", owned.name))
    drop_from_page_cache(node)  # zfs-fuse reads its devices through it
    zfs.ask("zpool", "import", "-d", str(only), "-o", "cachefile=none", owned.name)
    owned.mount()
