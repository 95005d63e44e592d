"""The axes of where a cluster lies."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainSerializer

from pagesweep.axes.axis import Axis
from pagesweep.axes.values import AS_SIZE, SCALAR, size_among
from pagesweep.core.units import KB, spell_size


def _spell_recordsize(size: int | str) -> str:
    return size if isinstance(size, str) else spell_size(size)


_read_recordsize = size_among(512 << n for n in range(16))
Recordsize = Annotated[
    int | Literal["match"],
    BeforeValidator(lambda v: "match" if str(v).lower() == "match" else _read_recordsize(v)),
    PlainSerializer(_spell_recordsize, when_used="json"),
    SCALAR,
]
FsBlock = Annotated[int, BeforeValidator(size_among(KB << n for n in range(7))), AS_SIZE, SCALAR]

STORAGE = Axis("storage", "storage", column="storage", words="storage {}")
FILESYSTEM = Axis("filesystem", "storage", column="filesystem", words="{}")
FS_BLOCK = Axis(
    "block",
    "storage",
    FsBlock,
    "the file system's block size.",
    column="fs_block_kb",
    spell=lambda size: str(size // KB),
    words="{} kB file system blocks",
    tag="fs{}",
)
RECORDSIZE = Axis(
    "recordsize",
    "storage",
    Recordsize,
    "ZFS record sizes, or `match` for the data block size.",
    column="recordsize",
    spell=_spell_recordsize,
    words=lambda spelt: "recordsize = data block" if spelt == "match" else f"recordsize {spelt}",
    tag="rec{}",
)
