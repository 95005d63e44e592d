"""The axes of a server: how it is built, initialised and configured."""

from typing import Annotated

from pydantic import BeforeValidator

from pagesweep.axes.axis import Axis
from pagesweep.axes.values import AS_SIZE, SCALAR, size_among
from pagesweep.core.columns import pairs
from pagesweep.core.units import KB, MB

DATA_BLOCKS = tuple(KB << n for n in range(6))
WAL_BLOCKS = tuple(KB << n for n in range(7))

DataBlock = Annotated[int, BeforeValidator(size_among(DATA_BLOCKS)), AS_SIZE, SCALAR]
WalBlock = Annotated[int, BeforeValidator(size_among(WAL_BLOCKS)), AS_SIZE, SCALAR]
WalSegment = Annotated[
    int, BeforeValidator(size_among((MB << n for n in range(11)), MB, 1025)), AS_SIZE, SCALAR
]

BUILD = Axis("build", "postgres", column="build", words="build {}")
DATA_BLOCK = Axis(
    "data_block",
    "grid",
    DataBlock,
    "1kB to 32kB.",
    default="8kB",
    column="data_block_kb",
    spell=lambda size: str(size // KB),
    words="{} kB pages",
    tag="d{}",
)
WAL_BLOCK = Axis(
    "wal_block",
    "grid",
    WalBlock,
    "1kB to 64kB.",
    default="8kB",
    column="wal_block_kb",
    spell=lambda size: str(size // KB),
    words="{} kB WAL pages",
    tag="w{}",
)
WAL_SEGMENT = Axis(
    "wal_segment",
    "grid",
    WalSegment,
    "1MB to 1GB.",
    default="16MB",
    column="wal_segment_mb",
    spell=lambda size: str(size // MB),
    words="{} MB WAL segments",
    tag="seg{}",
)
# One value is a choice for each setting that the grid names.
SETTINGS = Axis(
    "settings",
    "grid",
    column="settings",
    spell=pairs,
    words=lambda spelt: spelt.replace(";", ", "),
    settings=dict,
)
