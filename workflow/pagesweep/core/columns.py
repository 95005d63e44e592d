"""The cell columns, which say in every table what a row is about."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple


class CellColumns(NamedTuple):
    """A cell, or one of its steps, as the tables spell it. What does not apply is empty."""

    workload: str = ""
    scale: str = ""
    clients: str = ""
    options: str = ""
    step: str = ""
    build: str = ""
    storage: str = ""
    filesystem: str = ""
    fs_block_kb: str = ""
    recordsize: str = ""
    wal_segment_mb: str = ""
    settings: str = ""
    data_block_kb: str = ""
    wal_block_kb: str = ""

    @classmethod
    def of(cls, columns: Mapping[str, str]) -> "CellColumns":
        return cls._make(columns.get(column, "") for column in cls._fields)

    def at(self, step: str) -> "CellColumns":
        return _at(self, step)


@lru_cache(maxsize=2**16)
def _at(cell: CellColumns, step: str) -> CellColumns:
    """A million rows then share their cells."""
    return cell._replace(step=step)


CELL_COLUMNS = CellColumns._fields
BLOCK_COLUMNS = ("data_block_kb", "wal_block_kb")
# As lists, which select a data frame's columns.
CELL = list(CELL_COLUMNS)
CONDITIONS = [column for column in CELL if column not in BLOCK_COLUMNS]
