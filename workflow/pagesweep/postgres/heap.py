"""The rows on a table's pages, read from its files.

SQL cannot tell how long a row is on its page once a value of it is in TOAST.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

HEADER, POINTER = 24, 4
_SHORTEST_ROW = 24
_LAYOUT = 4  # PG_PAGE_LAYOUT_VERSION, since 8.3
_NORMAL = 1  # LP_NORMAL


class UnknownLayout(Exception):
    """A patch has changed what a page looks like."""


def most_pointers(page_size: int) -> int:
    """MaxHeapTuplesPerPage."""
    return (page_size - HEADER) // (_SHORTEST_ROW + POINTER)


@dataclass(frozen=True)
class Heap:
    file: Path
    page_size: int
    segment_pages: int

    def rows(self, pages: Iterable[int]) -> Iterator[tuple[int, dict[int, int]]]:
        """Each page with the bytes of its rows, by line pointer. Those with an xmax are left out.

        So after VACUUM FREEZE and updates that commit, these are the live rows.
        """
        for segment, numbers in groupby(pages, lambda page: page // self.segment_pages):
            with Path(f"{self.file}.{segment}" if segment else self.file).open("rb") as file:
                for number in numbers:
                    file.seek(number % self.segment_pages * self.page_size)
                    yield number, _rows_on(file.read(self.page_size))


def _rows_on(page: bytes) -> dict[int, int]:
    lower, upper, special, version = struct.unpack_from("<4H", page, 12)
    if not upper:  # the file was extended ahead of need
        return {}
    if (special, version) != (len(page), len(page) | _LAYOUT):
        raise UnknownLayout
    words = memoryview(page).cast("I")
    # A pointer has 15 bits of offset, 2 of state and 15 of length. A row's second word is xmax.
    return {
        line: ((pointer >> 17) + 7) & ~7
        for line, pointer in enumerate(words[HEADER // 4 : lower // 4], 1)
        if pointer >> 15 & 3 == _NORMAL and not words[(pointer & 0x7FFF) // 4 + 1]
    }
