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

    def value(self, axis: str) -> str:
        """Of a column, or of an axis that `options` holds. Empty if it does not apply."""
        return getattr(self, axis) if axis in self._fields else unpaired(self.options).get(axis, "")

    def having(self, **axes: str) -> "CellColumns":
        """The cell with these values instead, wherever a table has them. Empty removes one."""
        own = {name: value for name, value in axes.items() if name in self._fields}
        others = axes.keys() - own.keys()
        # An imported option may be a bare word, so those that stay are not spelt anew.
        options = [one for one in self.options.split(";") if one.partition("=")[0] not in others]
        options += [f"{name}={axes[name]}" for name in others if axes[name]]
        spelt = ";".join(sorted(filter(None, options), key=lambda one: one.partition("=")[0]))
        return self._replace(**{"options": spelt} | own)


def pairs(values: Mapping[str, str]) -> str:
    """How one column holds several values: `memory=2GB;rate=500`."""
    return ";".join(f"{name}={value}" for name, value in sorted(values.items()))


def unpaired(text: str) -> dict[str, str]:
    return {name: value for name, _, value in (p.partition("=") for p in text.split(";") if p)}


@lru_cache(maxsize=2**16)
def _at(cell: CellColumns, step: str) -> CellColumns:
    """A million rows then share their cells."""
    return cell._replace(step=step)


CELL_COLUMNS = CellColumns._fields
BLOCK_COLUMNS = ("data_block_kb", "wal_block_kb")
# As lists, which select a data frame's columns.
CELL = list(CELL_COLUMNS)
CONDITIONS = [column for column in CELL if column not in BLOCK_COLUMNS]
