"""The library that counts a server's statements. One serves all of a source's sizes."""

import tempfile
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.source import Pinned
from pagesweep.build.toolchain import workshop
from pagesweep.build.tree import Tree
from pagesweep.build.workbench import compile_variant, family, server_of, workbench
from pagesweep.core.statements import LIBRARY
from pagesweep.files import RESOURCES, file_sha256
from pagesweep.host import process
from pagesweep.host.locks import machine
from pagesweep.progress import log

_SOURCE = RESOURCES / "statements.c"
_FILE = f"{Path(LIBRARY).name}.so"
# A hook that has changed, or a function that is gone, must stop the compiler and not the server.
_FLAGS = (
    "-O2 -shared -fPIC -fwrapv -fno-strict-aliasing -D_GNU_SOURCE -Isrc/include "
    "-Werror=incompatible-pointer-types -Werror=implicit-function-declaration"
)


def _entry(pinned: Pinned) -> cache.Entry:
    name = f"{family(server_of(pinned))}-tally-{file_sha256(_SOURCE)[:8]}"
    return cache.Entry(workshop() / "parts" / name)


def keep_tally_library(pinned: Pinned, tree: Tree) -> None:
    """While a built tree is at hand, for its headers."""

    def make(folder: Path) -> dict[str, Any]:
        compiler: process.Command = [tree.toolchain.compiler, *tree.cflags(), *_FLAGS.split()]
        command = [*compiler, _SOURCE, "-o", folder / _FILE]
        log(process.attempt(command, cwd=tree.path, env=tree.environment()).stdout)
        return {}

    _entry(pinned).ensure(make)


def ensure_tally_library(pinned: Pinned, data_block: int, wal_block: int) -> Path | None:
    """None if it does not compile against this source."""
    if (entry := _entry(pinned)).facts() is None:
        with machine(), workbench(pinned) as tree:
            if tree.state() is None:
                entry.folder.parent.mkdir(exist_ok=True)
                with tempfile.TemporaryDirectory(dir=entry.folder.parent) as unused:
                    compile_variant(pinned, tree, data_block, wal_block, Path(unused))
            keep_tally_library(pinned, tree.tree)
    return library if (library := entry.folder / _FILE).exists() else None
