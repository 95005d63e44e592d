"""An image file on a loop device with direct I/O."""

import contextlib
import errno
import fcntl
import mmap
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.files import descriptor_of

CONTROL = Path("/dev/loop-control")
NAME = "image"

_GET_FREE, _CONFIGURE = 0x4C82, 0x4C0A
_AUTOCLEAR, _DIRECT_IO = 4, 16
# struct loop_config: the file, the sector size, and the flags inside its loop_info64
_CONFIG = struct.Struct("=II52xI240x")
_CHUNK = 4 << 20


@contextlib.contextmanager
def attached(file: Path, sector: int = 512) -> Iterator[Path]:
    """A loop device for `file`. The kernel detaches it when its last user goes, even by kill -9.

    losetup cannot do that: it leaves a device that nothing ties to its owner.
    """
    with file.open("r+b") as backing:
        node, descriptor = _configure(
            _CONFIG.pack(backing.fileno(), sector, _AUTOCLEAR | _DIRECT_IO)
        )
    try:
        yield node
    finally:
        os.close(descriptor)


def create(file: Path, size: int) -> None:
    """Reserve all of the image now, so that a full disk cannot show up as I/O errors later."""
    try:
        with descriptor_of(file, os.O_RDWR | os.O_CREAT | os.O_EXCL) as descriptor:
            os.posix_fallocate(descriptor, 0, size - size % (1 << 20))
    except OSError as error:
        raise PagesweepError(
            f"image: cannot make {file} ({error.strerror}). Free some space or ask for less."
        ) from None


def fill_holes(file: Path) -> None:
    """Write zeros wherever nothing is written yet.

    The first write to a hole, or to space that is only reserved, costs the file system beneath a
    journal commit. That would count against copy-on-write file systems, which always write anew.
    """
    with file.open("r+b", buffering=0) as image, mmap.mmap(-1, _CHUNK) as zeros:
        descriptor = image.fileno()
        os.fsync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)  # cached zeros pass for data
        holes = list(_holes(descriptor))
        with contextlib.suppress(OSError):  # not every file system has direct I/O
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT)
        with memoryview(zeros) as view:
            for start, end in holes:
                while start < end:
                    start += os.pwrite(descriptor, view[: end - start], start)
        os.fsync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _holes(descriptor: int) -> Iterator[tuple[int, int]]:
    size, end = os.fstat(descriptor).st_size, 0
    while end < size and (start := os.lseek(descriptor, end, os.SEEK_HOLE)) < size:
        try:
            end = os.lseek(descriptor, start, os.SEEK_DATA)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            end = size
        yield start, end


def _configure(config: bytes) -> tuple[Path, int]:
    try:
        while True:
            with CONTROL.open("rb") as control:
                node = Path(f"/dev/loop{fcntl.ioctl(control, _GET_FREE)}")
            descriptor = os.open(node, os.O_RDWR)
            try:
                fcntl.ioctl(descriptor, _CONFIGURE, config)
                return node, descriptor
            except OSError as error:
                os.close(descriptor)
                if error.errno != errno.EBUSY:  # else another process took it first
                    raise
    except OSError as error:
        raise PagesweepError(
            f"image: cannot attach a loop device ({error}). That needs root, Linux 5.8 or later "
            "and, in a container, access to /dev/loop*. Otherwise use `path`."
        ) from None
