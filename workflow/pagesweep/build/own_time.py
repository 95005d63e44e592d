"""The library that gives a server in turns a time of its own. It is no part of any build."""

from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.toolchain import ensure_toolchain, toolchain_key
from pagesweep.files import RESOURCES, file_sha256, short_hash
from pagesweep.host import process

_SOURCE = RESOURCES / "own_time.c"
_LIBRARY = "own_time.so"


def ensure_clock_library(toolchain: str) -> Path:
    def make(folder: Path) -> dict[str, Any]:
        tools = ensure_toolchain(toolchain)
        flags = ["-O2", "-shared", "-fPIC", "-o", _LIBRARY, "-ldl", "-pthread"]
        process.run([tools.compiler, _SOURCE, *flags], env=tools.environment(), cwd=folder)
        return {}

    digest = short_hash([file_sha256(_SOURCE), toolchain_key(toolchain)])
    entry = cache.entry("clients", f"own-time-{digest}")
    entry.ensure(make)
    return entry.folder / _LIBRARY
