"""Storage in a file system that is made afresh for each trial, on a device or a loop image."""

import contextlib
import functools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pagesweep.core.units import show_size, spell_size
from pagesweep.errors import PagesweepError
from pagesweep.host import mounts
from pagesweep.host.process import run
from pagesweep.host.scratch import PREFIX, abandoned, is_scratch, scratch_folder
from pagesweep.storage import (
    devices,
    formats,
    guard,
    image,
    leftovers,
    places,
    pool,
    prerequisites,
    zfs_owned,
)
from pagesweep.storage.devices import Device
from pagesweep.storage.spec import StorageSpec
from pagesweep.storage.volume import Place, Volume

_POINT = "mount"


@contextlib.contextmanager
def provide(
    spec: StorageSpec, data_block: int, scratch: Path, wal: Place | None
) -> Iterator[Volume]:
    with scratch_folder(scratch) as folder, _formatted(spec, folder) as node:
        if spec.filesystem == "zfs":
            with pool.provide(spec, data_block, node, folder, wal) as volume:
                yield volume
        else:
            with _mounted(spec, node, folder / _POINT) as point:
                yield Volume.at(spec, data_block, Place(places.empty_folder(point, "data")), wal)


def problems(spec: StorageSpec, scratch: Path) -> list[str]:
    if bool(spec.image) == bool(spec.device):
        return ["filesystem: give either `image` (a size) or `device`."]
    found = pool.problems(spec) if spec.filesystem == "zfs" else _format_problems(spec)
    if spec.image:
        return found + _image_problems(spec.image, scratch)
    lacking = prerequisites.missing("device", {"wipefs": "util-linux"})
    return (found or lacking) if lacking else found + _device_problems(spec)


def capacity(spec: StorageSpec, scratch: Path) -> int | None:
    """An estimate, since there is no file system yet to ask: its log and metadata take the rest."""
    size = _size(spec)
    return max(0, size * 9 // 10 - (128 << 20)) if size else None


def sweep(specs: list[StorageSpec], scratch: Path) -> list[str]:
    """Loop devices detach by themselves, and images go with their folders."""
    if os.geteuid() != 0:
        return []
    said = zfs_owned.sweep(None)
    named = {Device.at(Path(spec.device)) for spec in specs if spec.device} - {None}
    for mount in _our_mounts():
        folder = mount.point.parent
        if folder.parent == scratch or Device.at(Path(mount.source)) in named:
            with abandoned(folder) as dead:
                if dead:
                    what = f"the {mount.type} mount of {mount.source} at {mount.point}"
                    said.append(leftovers.clear(what, functools.partial(_unmount, mount.point)))
    return said


@contextlib.contextmanager
def _formatted(spec: StorageSpec, folder: Path) -> Iterator[Path]:
    """A device with the new file system on it; for ZFS, one that is ready for a pool."""
    with contextlib.ExitStack() as stack:
        if spec.device:
            claim = stack.enter_context(guard.claimed(spec.device))
            node, finish = claim.node, claim.unstamp
        else:
            file = folder / image.NAME
            image.create(file, spec.image or 0)
            node = stack.enter_context(image.attached(file, _loop_sector(spec, folder)))
            # After mkfs, whose own zeroing turns written parts of the image back into holes.
            finish = functools.partial(image.fill_holes, file)
        if spec.filesystem != "zfs":
            run([*formats.mkfs_command(spec), node])
        if spec.filesystem != "zfs" or spec.image:  # a pool has no label yet: its stamps stay
            finish()
        yield node


@contextlib.contextmanager
def _mounted(spec: StorageSpec, node: Path, point: Path) -> Iterator[Path]:
    point.mkdir()
    options = formats.mount_options(spec)
    try:
        try:
            run(["mount", "-t", spec.filesystem or "", "-o", options, node, point])
        except PagesweepError as error:
            raise PagesweepError(
                f"mount_options: the kernel refuses {spec.filesystem} with {options}. Correct "
                f"these, `block` or `mkfs_options`; dmesg tells why. {error}"
            ) from None
        if mounts.mount_of(point).point != point:  # or the folder beneath would be measured
            raise PagesweepError(f"mount_options: with {options}, nothing is mounted. Change them.")
        if spec.block and (found := os.statvfs(point).f_bsize) != spec.block:
            raise PagesweepError(
                f"block: mkfs made {spell_size(found)} blocks, not {spell_size(spec.block)}. "
                "Remove what changes that from `mkfs_options`."
            )
        yield point
    finally:
        _unmount(point)


def _unmount(point: Path) -> None:
    # Never lazily: that would hide a file system that is still being written.
    if any(mount.point == point for mount in mounts.table()):
        leftovers.retry_while_busy(lambda: run(["umount", point]))


def _our_mounts() -> list[mounts.Mount]:
    return [
        mount
        for mount in mounts.table()
        if mount.point.name == _POINT
        and mount.type in formats.FORMATS
        and is_scratch(mount.point.parent)
    ]


def _loop_sector(spec: StorageSpec, folder: Path) -> int:
    """Direct I/O needs sectors as large as the disk's, and a block cannot be smaller than one."""
    beneath = max((device.sector for device in devices.behind(folder)), default=512)
    return min(beneath, spec.block or 4096)


def _size(spec: StorageSpec) -> int | None:
    device = Device.at(Path(spec.device)) if spec.device else None
    return device.size if device else spec.image


def _format_problems(spec: StorageSpec) -> list[str]:
    found = []
    if spec.recordsize or spec.properties or spec.wal_properties is not None:
        found.append("filesystem: recordsize and properties are for zfs only. Remove them.")
    try:
        mkfs, name = formats.mkfs_command(spec)[0], spec.filesystem or ""
        formats.mount_options(spec)
        tools = {mkfs: formats.FORMATS[name].package, "mount": "mount", "umount": "mount"}
        found += prerequisites.missing("filesystem", tools)
        found += filter(None, [formats.kernel_problem(name, spec.block)])
        if not found and (size := _size(spec) or 0) >= guard.SMALLEST:
            formats.rehearse(spec, size)
    except PagesweepError as error:
        found.append(str(error))
    return found


def _image_problems(size: int, scratch: Path) -> list[str]:
    if size < guard.SMALLEST:
        return [
            f"image: {spell_size(size)} is too small. Ask for {spell_size(guard.SMALLEST)} or more."
        ]
    if not image.CONTROL.exists():
        return ["image: there is no /dev/loop-control. Load its module (modprobe loop)."]
    if not scratch.is_dir():
        return []
    free = shutil.disk_usage(scratch).free
    for earlier in scratch.glob(f"{PREFIX}*/{image.NAME}"):  # gone by the time that ours is made
        with contextlib.suppress(OSError):
            free += earlier.stat().st_blocks * 512
    if size > free:
        return [
            f"image: {scratch} has {show_size(free)} free, not {show_size(size)}. Ask for less."
        ]
    return []


def _device_problems(spec: StorageSpec) -> list[str]:
    path = spec.device or ""
    device = Device.at(Path(path))
    if refusal := guard.refusal(path, used_by_us=bool(device and _used_by_us(device, path))):
        return [refusal]
    if device and spec.block and spec.block < device.sector:
        return [
            f"block: {path} has {spell_size(device.sector)} sectors. Use blocks at least as large."
        ]
    return []


def _used_by_us(device: Device, path: str) -> bool:
    if any(Device.at(Path(mount.source)) == device for mount in _our_mounts()):
        return True
    pools = {owned.name for owned in zfs_owned.find(None)}
    with contextlib.suppress(PagesweepError):
        return bool(pools and pools & {label for _, label in guard.signatures(Path(path))})
    return False
