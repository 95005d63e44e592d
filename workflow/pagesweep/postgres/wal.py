"""A running server's WAL, as pg_waldump counts it. The server is not made to keep any."""

import contextlib
import os
import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.statistics import number

# Of a segment's first page: the timeline, and the position of that page.
_HEADER = struct.Struct("=4xIQ")
_UNSEEN = os.O_RDONLY | os.O_NOATIME  # a new time of access would be written to the device
_PAGE_HEADER, _SEGMENT_HEADER = 24, 40
_SEGMENT_NAME = re.compile(r"[0-9A-F]{24}")
_BETWEEN = re.compile(r"^WAL statistics between (\w+)/(\w+) and (\w+)/(\w+):", re.MULTILINE)
_SHARE = r" +\( *[\d.]+\)"
_ROW = re.compile(rf"^(\S+/.+?) +(\d+){_SHARE} +(\d+){_SHARE} +(\d+){_SHARE}", re.MULTILINE)


class WalSpan(NamedTuple):
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start


class Totals(NamedTuple):
    records: int
    record_bytes: int
    image_bytes: int


def parse_statistics(output: str) -> tuple[WalSpan, dict[str, Totals]]:
    """Of `pg_waldump --stats=record`: what it read, and each type of record in that."""
    if not (between := _BETWEEN.search(output)):
        raise PagesweepError(f"pg_waldump found no record: {process.tail(output, 2)}")
    high, low, last_high, last_low = (int(word, 16) for word in between.groups())
    rows = {name: Totals(*map(int, numbers)) for name, *numbers in _ROW.findall(output)}
    return WalSpan(high << 32 | low, last_high << 32 | last_low), rows


@dataclass(frozen=True)
class HeldWal:
    cluster: Cluster
    span: WalSpan  # all that can be read
    redo: int  # of the last checkpoint that was completed
    page: int
    segment: int
    files: dict[int, tuple[str, int]]  # by segment: the name that it had, and a descriptor

    def headers(self, span: WalSpan) -> Totals:
        """Those of the pages that begin inside it."""
        pages, segments = (
            (span.end - 1) // size - span.start // size for size in (self.page, self.segment)
        )
        return Totals(pages, pages * _PAGE_HEADER + segments * (_SEGMENT_HEADER - _PAGE_HEADER), 0)

    def count(self, program: Path, span: WalSpan) -> tuple[WalSpan, dict[str, Totals]]:
        numbers = range(span.start // self.segment, (span.end - 1) // self.segment + 1)
        files = [self.files[n] for n in numbers]
        with tempfile.TemporaryDirectory(dir=self.cluster.home) as folder:
            for name, descriptor in files:
                Path(folder, name).symlink_to(f"/proc/self/fd/{descriptor}")
            start, end = (f"{place >> 32:X}/{place & 0xFFFFFFFF:X}" for place in span)
            flags = ["--stats=record", f"--path={folder}", f"--start={start}", f"--end={end}"]
            # A span may end inside a record. It then complains, but only after its statistics.
            done = process.attempt(
                [program, *flags, files[0][0], files[-1][0]],
                env=process.plain_environment(LD_LIBRARY_PATH=str(self.cluster.home / "lib")),
                pass_fds=[descriptor for _, descriptor in files],
            )
        return parse_statistics(done.stdout)


@contextlib.contextmanager
def held_wal(cluster: Cluster, wanted: WalSpan) -> Iterator[HeldWal]:
    """Open what is left of it, so that no later checkpoint takes it away.

    A recycled segment has a new name, but its old content until the server comes to write in it.
    """
    with cluster.connect("template1") as monitor:
        written, redo, page, segment = (
            int(number(monitor, f"SELECT {value}"))
            for value in (
                "pg_current_wal_lsn() - '0/0'",
                "redo_lsn - '0/0' FROM pg_control_checkpoint()",
                "current_setting('wal_block_size')",
                "pg_size_bytes(current_setting('wal_segment_size'))",
            )
        )
    end, files = min(wanted.end, written), {}
    with contextlib.ExitStack() as stack:
        for path in (cluster.data / "pg_wal").iterdir():
            with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as own:
                if _SEGMENT_NAME.fullmatch(path.name):
                    own.callback(os.close, descriptor := os.open(path, _UNSEEN))
                    header = os.pread(descriptor, _HEADER.size, 0).ljust(_HEADER.size, b"\0")
                    timeline, place = _HEADER.unpack(header)
                    if timeline and wanted.start - segment < place < end:
                        name = f"{timeline:08X}{place >> 32:08X}{place % 2**32 // segment:08X}"
                        files[place // segment] = name, descriptor
                        stack.push(own.pop_all())
        first = (end - 1) // segment + 1
        while first - 1 in files:
            first -= 1
        span = WalSpan(min(end, max(wanted.start, first * segment)), end)
        yield HeldWal(cluster, span, redo, page, segment, files)
