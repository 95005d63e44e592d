"""One variant as a built tree holds it. The tree is only read, whichever variant it was last."""

import re
from dataclasses import dataclass
from pathlib import Path

from pagesweep.build.tree import Call, Tree

# configure may differ in these alone. Were there others, nothing would be shared.
MACROS = ("BLCKSZ", "XLOG_BLCKSZ", "RELSEG_SIZE", "CONFIGURE_ARGS")
DEFINITION = re.compile(rf"^#define ({'|'.join(MACROS)}) (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Snapshot:
    tree: Tree
    calls: list[Call]
    header: str  # the text of its pg_config.h
    set_aside: dict[str, Path]  # its version of each object of which the tree holds another

    def object(self, path: Path) -> Path:
        return self.set_aside.get(str(path), path)


def resized(values: dict[str, str], data_block: int, wal_block: int) -> dict[str, str]:
    """The values of MACROS at other sizes. Only for finding objects that were compiled for them."""
    arguments = values["CONFIGURE_ARGS"]
    for flag, size in (("blocksize", data_block), ("wal-blocksize", wal_block)):
        arguments = re.sub(rf"'--with-{flag}=\d+'", f"'--with-{flag}={size >> 10}'", arguments)
    segment = values["RELSEG_SIZE"]
    if segment.isdigit() and "--with-segsize-blocks" not in arguments:
        segment = str(int(segment) * int(values["BLCKSZ"]) // data_block)
    return dict(zip(MACROS, (str(data_block), str(wal_block), segment, arguments), strict=True))
