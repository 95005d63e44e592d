"""What storage does by itself, in kernel threads: scrubs, resyncs, checks and freeing."""

import contextlib
import re
import select
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from pagesweep.core.record import Notice
from pagesweep.host.mounts import mount_of
from pagesweep.progress import working
from pagesweep.storage import devices, zfs
from pagesweep.storage.devices import Device
from pagesweep.storage.layers import kind_of

_LONGEST_FREEING = 1800  # seconds; a pool that others use too may never come to rest


def await_frees(folder: Path) -> None:
    """ZFS gives back the blocks of a destroyed dataset long after the command has returned."""
    if (mount := mount_of(folder)).is_zfs and zfs.freeing(mount.source):
        deadline = time.monotonic() + _LONGEST_FREEING
        with working("Waiting for ZFS to free what was destroyed"):
            while zfs.freeing(mount.source) and time.monotonic() < deadline:
                time.sleep(0.5)


@contextlib.contextmanager
def watched(folders: list[Path]) -> Iterator[list[Notice]]:
    """The list is filled on the way out. Work that begins and ends in between counts too."""
    stack = {device.disk for folder in folders for device in devices.stack(folder)}
    arrays = [device for device in stack if device.read("md/sync_action")]
    pools = {mount.source for mount in map(mount_of, folders) if mount.is_zfs}
    notices: list[Notice] = []

    def at_work(statuses: dict[str, str]) -> list[str]:
        return [
            *filter(None, map(array_work, arrays)),
            *(work for status in statuses.values() for work in pool_work(status)),
            *("ZFS was freeing blocks" for pool in pools if zfs.freeing(pool)),
            *(["LVM was syncing a RAID"] if _lvm_syncs(stack) else []),
        ]

    with contextlib.ExitStack() as files:
        # The kernel flags this file whenever a sync begins or ends.
        progress = {
            files.enter_context((one.folder / "md/sync_completed").open()): one for one in arrays
        }
        for file in progress:
            file.read()
        found = at_work(before := {pool: zfs.status(pool) for pool in pools})
        yield notices
        found += at_work(after := {pool: zfs.status(pool) for pool in pools})
        flagged = select.select([], [], list(progress), 0)[2]
    found = found or [
        *(f"{progress[file].name} ran a resync or a check" for file in flagged),
        *("ZFS ran a scrub or a resilver" for p in pools if scan(before[p]) != scan(after[p])),
    ]
    if found:
        message = (
            f"During the run, {' and '.join(sorted(set(found)))}. That takes the device's time, "
            "and counts in its bytes. Wait until it has ended, and measure again."
        )
        notices.append({"code": "storage_upkeep", "message": message})


def array_work(array: Device) -> str | None:
    action = array.read("md/sync_action")
    return None if action in ("idle", "frozen") else f"{array.name} ran a {action}"


def pool_work(status: str) -> list[str]:
    """From the output of `zpool status`."""
    work = re.findall(r"(scrub|resilver)\b.* in progress|\((trimming|initializing)\)", status)
    return [f"ZFS ran a {noun}" if noun else f"ZFS was {verb}" for noun, verb in work]


def scan(status: str) -> list[str]:
    """When the last scrub or resilver ended."""
    return re.findall(r"^ *(?:scan|scrub): .*", status, re.MULTILINE)


def _lvm_syncs(stack: Iterable[Device]) -> bool:
    # Only root may ask the device mapper, but anyone sees the thread of its nameless array.
    return "LVM RAID" in map(kind_of, stack) and any(
        one.info["name"] in ("mdX_resync", "mdX_reshape") for one in psutil.process_iter(["name"])
    )
