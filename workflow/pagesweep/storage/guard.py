"""The only way to a user's device: it must be blank or pagesweep's, and unused.

From the first write to the last, the device shows that it is pagesweep's: by stamps while it is
wiped and formatted, and by the file system's label after that. On release it is blank again.
"""

import contextlib
import errno
import fcntl
import json
import os
import re
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pagesweep.core.units import show_size, spell_size
from pagesweep.errors import PagesweepError
from pagesweep.files import descriptor_of
from pagesweep.host.process import run
from pagesweep.storage import leftovers, zfs
from pagesweep.storage.devices import SYSFS, Device

# Not plain "pagesweep", which people may well call the disk that holds their results.
LABEL = "pagesweep-fs"
POOL_NAME = re.compile(r"pagesweep-[0-9a-f]{12}")
SMALLEST = 64 << 20

_EDGE, _SAMPLE, _SAMPLES, _STAMP = 2 << 20, 64 << 10, 128, 4096
_WHOLE_FILE_LOCK = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)


@dataclass(frozen=True)
class Claim:
    node: Path
    descriptor: int
    size: int

    def wipe(self) -> None:
        """Stamp the device, then zero every place where a signature or data is looked for."""
        for offset in _stamp_offsets(self.size):
            os.pwrite(self.descriptor, _stamp(offset, self.size), offset)
        os.fsync(self.descriptor)
        for offset, length in _samples(self.size):
            os.pwrite(self.descriptor, bytes(length), offset)
        os.fsync(self.descriptor)

    def unstamp(self) -> None:
        """Only with nothing mounted. A stamp that is still whole lies where mkfs wrote nothing."""
        os.fsync(self.descriptor)
        os.posix_fadvise(self.descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        for offset in _stamps_found(self.descriptor, self.size):
            os.pwrite(self.descriptor, bytes(_STAMP), offset)
        os.fsync(self.descriptor)


@contextlib.contextmanager
def claimed(path: str) -> Iterator[Claim]:
    """The device, wiped for mkfs and locked against other trials."""
    node = Path(path).resolve()
    if reason := _unfit(node):
        raise PagesweepError(f"device: {path} {reason}")
    with node.open("r+b", buffering=0) as file:
        try:
            # Not flock, which udev takes for a moment whenever it looks at a disk.
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, _WHOLE_FILE_LOCK)
        except OSError:
            raise PagesweepError(
                f"device: another pagesweep trial is using {path}. Wait for it to end."
            ) from None
        claim = Claim(node, file.fileno(), file.seek(0, os.SEEK_END))
        leftovers.retry_while_busy(lambda: _wipe_if_ours(claim))
        try:
            yield claim
        finally:
            # If it is still mounted it keeps its label, and the next sweep finds it.
            with contextlib.suppress(PagesweepError, OSError):
                _wipe_if_ours(claim)
                claim.unstamp()


def refusal(path: str, *, used_by_us: bool) -> str | None:
    """Why the device may not be formatted. `used_by_us` excuses that it is mounted."""
    node = Path(path).resolve()
    try:
        reason = _unfit(node)
        if not reason and not _locked(node):
            reason = (None if used_by_us else _in_use(node) or _in_pool(node)) or _foreign(node)
    except OSError as error:
        reason = f"cannot be read ({error.strerror}). Check it, or name another device."
    return reason and f"device: {path} {reason}"


def signatures(node: Path) -> set[tuple[str, str]]:
    """The type and label of every file system, RAID member, partition table and the like."""
    listing = run(
        ["wipefs", "--no-act", "--json", "--output", "TYPE,LABEL", node], stderr=subprocess.PIPE
    )
    found = json.loads(listing)["signatures"] if listing.strip() else []
    return {(entry["type"], entry["label"] or "") for entry in found}


def _wipe_if_ours(claim: Claim) -> None:
    # While it is open exclusively nobody can mount it, between the look and the wipe.
    with descriptor_of(claim.node, os.O_RDONLY | os.O_EXCL):
        if reason := _unfit(claim.node) or _foreign(claim.node) or _in_pool(claim.node):
            raise PagesweepError(f"device: {claim.node} {reason}")
        claim.wipe()


def _unfit(node: Path) -> str | None:
    device = Device.at(node)
    if not device:
        return "is not a block device. Name a blank partition, or use `image`."
    if parts := sorted(entry.parent.name for entry in device.folder.glob("*/partition")):
        return f"is partitioned ({', '.join(parts)}). Name a blank partition instead."
    holders = [entry.name for entry in device.folder.glob("holders/*")]
    for loop in SYSFS.glob("block/loop*"):
        if (file := Device(loop.name).backing_file) and Device.at(file) == device:
            holders.append(loop.name)
    if holders:
        return f"is held by {', '.join(holders)}. Name a device that nothing uses."
    if device.read("ro") == "1":
        return "is read-only. Name a writable device."
    if device.size < SMALLEST:
        return (
            f"has only {show_size(device.size)}. Name a device of {spell_size(SMALLEST)} or more."
        )
    return None


def _in_use(node: Path) -> str | None:
    try:
        os.close(os.open(node, os.O_RDONLY | os.O_EXCL))  # this sees into other namespaces too
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return "is mounted or otherwise in use. Name a device that nothing uses."
    return None


def _in_pool(node: Path) -> str | None:
    """zfs-fuse does not open its devices exclusively."""
    for kind, label in signatures(node):
        if kind == "zfs_member" and label in zfs.names("-d", "0"):
            return f"is in the imported pool {label}. Name a device that nothing uses."
    return None


def _foreign(node: Path) -> str | None:
    cure = (
        "pagesweep formats only a blank device or its own. Name another, or, if nothing on it "
        "is needed, zero it yourself (blkdiscard --zeroout)."
    )
    with node.open("rb", buffering=0) as file:
        descriptor, size = file.fileno(), file.seek(0, os.SEEK_END)
        # File systems write past the device's own page cache, which may then be stale.
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        found = signatures(node)
        if others := sorted(signature for signature in found if not _is_ours(*signature)):
            names = (f"{kind} labelled {label!r}" if label else kind for kind, label in others)
            return f"holds {', '.join(names)}. {cure}"
        if found or _stamps_found(descriptor, size):
            return None
        for offset, length in _samples(size):
            content = os.pread(descriptor, length, offset)
            if content not in (bytes(length), b"\xff" * length):  # erased flash reads as either
                return f"has no signature but holds data, near byte {offset}. {cure}"
    return None


def _is_ours(kind: str, label: str) -> bool:
    return bool(POOL_NAME.fullmatch(label)) if kind == "zfs_member" else label == LABEL


def _locked(node: Path) -> bool:
    with node.open("rb") as file:
        holder = fcntl.fcntl(file, fcntl.F_OFD_GETLK, _WHOLE_FILE_LOCK)
    return bool(struct.unpack_from("h", holder)[0] != fcntl.F_UNLCK)


def _stride(size: int) -> int:
    return size // _SAMPLES // _SAMPLE * _SAMPLE


def _samples(size: int) -> list[tuple[int, int]]:
    """Both ends, where signatures live, and evenly spread pieces between."""
    between = [(index * _stride(size), _SAMPLE) for index in range(1, _SAMPLES)]
    return [(0, _EDGE), (size - _EDGE, _EDGE), *between]


def _stamp_offsets(size: int) -> list[int]:
    """Between samples, and several, in case mkfs writes over one before it writes its label."""
    return [index * _stride(size) + _SAMPLE for index in (43, 79, 113)]


def _stamp(offset: int, size: int) -> bytes:
    # With its own place in it, a copy inside someone's data is not taken for a stamp.
    return f"pagesweep is formatting this device: {offset} of {size}\n".encode().ljust(_STAMP)


def _stamps_found(descriptor: int, size: int) -> list[int]:
    offsets = _stamp_offsets(size)
    return [at for at in offsets if os.pread(descriptor, _STAMP, at) == _stamp(at, size)]
