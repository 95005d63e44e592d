"""One server's share of the kernel's page cache, held to a size without any privilege.

A hand sweeps over the files and drops stretch after stretch. The kernel does not tell which pages
were used lately, but a stretch that has filled up again since the hand's last visit is a hot one,
and is passed over a few times.
"""

import contextlib
import ctypes
import mmap
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pagesweep.core.units import KB, MB
from pagesweep.errors import PagesweepError

_STRETCH = 256 * KB
_HOT = 0.9  # so much of a stretch is back
_PASSES = 7
_RELATION = re.compile(r"(\d{5,})(\.\d+)?")  # no catalog, and no map of free space or visibility
_FIRST_USER_FILE = 16384
_SYNC_FILE_RANGE_WRITE = 2

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.mincore.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p]
_libc.sync_file_range.argtypes = [ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint]


class PageCache:
    """Of the tables and indexes in a data directory. Files may come, grow and go at any time."""

    def __init__(self, data: Path) -> None:
        self._data = data
        self._sizes: dict[Path, int] = {}
        self._ahead: list[tuple[Path, int]] = []  # the stretches that this sweep has yet to visit
        self._passes: Counter[tuple[Path, int]] = Counter()  # that each still has, while it is hot
        self.list_files()

    def list_files(self) -> None:
        self._sizes = {}
        for path in self._data.glob("base/[0-9]*/[0-9][0-9][0-9][0-9][0-9]*"):
            if (name := _RELATION.fullmatch(path.name)) and int(name[1]) >= _FIRST_USER_FILE:
                with contextlib.suppress(FileNotFoundError):
                    self._sizes[path] = path.stat().st_size

    def resident(self) -> int:
        """The bytes that are in memory."""
        return sum(_resident(file, 0, os.fstat(file).st_size) for file in self._each())

    def fill(self, room: int) -> None:
        """As in service: the small relations whole, and of the next one what there is room for.

        All is dropped first. Copying has left large folios, which would only go as a whole.
        """
        for file in self._each():
            os.fdatasync(file)
            os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
        if self.resident() > max(room, 4 * MB):
            raise PagesweepError(
                f"memory: the file system of {self._data} keeps its files in memory, so no limit "
                "can hold. Use a storage on a device."
            )
        relations: Counter[Path] = Counter()
        for path, size in self._sizes.items():
            relations[path.with_suffix("")] += size
        stretches = sorted(self._stretches(), key=lambda one: relations[one[0].with_suffix("")])
        chosen = []
        for path, start in stretches:
            if (room := room - min(_STRETCH, self._sizes[path] - start)) >= 0:
                chosen.append((path, start))
        for path, start in sorted(chosen):
            with _opened(path) as file:
                os.posix_fadvise(file, 0, 0, os.POSIX_FADV_RANDOM)  # so nothing is read ahead
                os.pread(file, _STRETCH, start)

    def drop(self, size: float) -> int:
        """About so many bytes, in one sweep at most. Returns how many went.

        A dirty page stays, but is sent to the device.
        """
        gone = 0
        for _ in range(sum(self._sizes.values()) // _STRETCH + len(self._sizes)):
            if gone >= size or not (ahead := self._ahead or self._stretches()):
                break
            self._ahead, (path, start) = ahead, ahead.pop()
            with contextlib.suppress(FileNotFoundError), _opened(path) as file:
                length = min(_STRETCH, os.fstat(file).st_size - start)
                if not (held := _resident(file, start, length)):
                    continue
                if held >= _HOT * length and self._passes[path, start]:
                    self._passes[path, start] -= 1
                    continue
                os.posix_fadvise(file, start, _STRETCH, os.POSIX_FADV_DONTNEED)
                gone += held - (left := _resident(file, start, length))
                self._passes[path, start] = 0 if left >= _HOT * length else _PASSES
        return gone

    def write_back(self) -> None:
        """Send all dirty pages to the device, as the kernel does once they have grown old."""
        for file in self._each():
            _libc.sync_file_range(file, 0, 0, _SYNC_FILE_RANGE_WRITE)

    def _stretches(self) -> list[tuple[Path, int]]:
        """In no order, and in about the same one each time."""
        found = [
            (p, n) for p, size in sorted(self._sizes.items()) for n in range(0, size, _STRETCH)
        ]
        draws = {path: random.Random(path.name) for path in self._sizes}
        return sorted(found, key=lambda one: draws[one[0]].random())

    def _each(self) -> Iterator[int]:
        for path in self._sizes:
            with contextlib.suppress(FileNotFoundError), _opened(path) as file:
                yield file


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    file = os.open(path, os.O_RDONLY)
    try:
        yield file
    finally:
        os.close(file)


def _resident(file: int, start: int, length: int) -> int:
    if length <= 0:
        return 0
    address = _libc.mmap(None, length, mmap.PROT_READ, mmap.MAP_SHARED, file, start)
    pages = ctypes.create_string_buffer(-(-length // mmap.PAGESIZE))
    try:
        if _libc.mincore(address, length, pages):  # also if it could not be mapped
            raise PagesweepError(
                "memory: the kernel does not tell which pages of a file it holds "
                f"({os.strerror(ctypes.get_errno())}). Use another file system."
            )
    finally:
        _libc.munmap(address, length)
    return pages.raw.count(1) * mmap.PAGESIZE
