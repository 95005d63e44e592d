"""The limits that follow from a data block size, by PostgreSQL's own formulas on 64-bit hosts."""

from dataclasses import dataclass

DATA_BLOCK_KB = (1, 2, 4, 8, 16, 32)

_ALIGN = 8
_PAGE_HEADER = 24
_LINE_POINTER = 4
_BTREE_SPECIAL = 16
_HEAP_TID = 6
_MOST_INDEX_TUPLE = 0x1FFF  # INDEX_SIZE_MASK: an index tuple has 13 bits for its size
_MOST_BLOCKS = 2**32


@dataclass(frozen=True)
class Limits:
    """In bytes."""

    row: int  # MaxHeapTupleSize
    toast_threshold: int  # TOAST_TUPLE_THRESHOLD
    btree_entry: int  # the lesser of BTMaxItemSize and INDEX_SIZE_MASK
    table: int


def _up(size: int) -> int:
    return _down(size + _ALIGN - 1)


def _down(size: int) -> int:
    return size // _ALIGN * _ALIGN


def limits(data_block_kb: int) -> Limits:
    block = 1024 * data_block_kb

    def room(items: int) -> int:
        return block - _up(_PAGE_HEADER + items * _LINE_POINTER)

    return Limits(
        row=room(1),
        toast_threshold=_down(room(4) // 4),
        btree_entry=min(_down((room(3) - _BTREE_SPECIAL) // 3) - _up(_HEAP_TID), _MOST_INDEX_TUPLE),
        table=_MOST_BLOCKS * block,
    )
