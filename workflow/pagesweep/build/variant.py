"""Compiled variants in the cache."""

import functools
import hashlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build import libraries
from pagesweep.build.modules import PGXS, ensure_modules, keep_pgxs
from pagesweep.build.objects import OBJECTS, keep_objects
from pagesweep.build.source import Pinned
from pagesweep.build.tally import keep_tally_library
from pagesweep.build.waldump import WALDUMP, keep_waldump
from pagesweep.build.workbench import (
    compile_variant,
    family,
    link_equal_files,
    part_entry,
    server_of,
    variant_name,
    workbench,
)
from pagesweep.errors import PagesweepError
from pagesweep.files import file_sha256
from pagesweep.host import process

CLIENTS = ("pgbench", "psql", "pg_restore")
_INSTALLED = ("bin", "lib", "share")


@dataclass(frozen=True)
class Build:
    folder: Path
    version: str
    compiler: str
    seconds: float
    sha256: str  # over every installed executable and library


def build_entry(pinned: Pinned, data_block: int, wal_block: int) -> cache.Entry:
    return cache.entry("builds", variant_name(pinned, data_block, wal_block))


def ensure_build(pinned: Pinned, data_block: int, wal_block: int) -> Build:
    def add_modules(folder: Path) -> dict[str, Any]:
        server = _ensure_server(pinned, data_block, wal_block)
        began = time.monotonic()
        process.run(["cp", "-al", *(server.folder / part for part in _INSTALLED), folder])
        # Of two files of one name the later stands, and is not written through the link.
        for module in ensure_modules(pinned, data_block, wal_block):
            parts = (path for path in module.iterdir() if path.is_dir())
            process.run(["cp", "-a", "--remove-destination", *parts, folder])
        libraries.bundle(folder, libraries.toolchain_for(pinned.section))
        return _facts(folder, server.compiler, server.seconds + time.monotonic() - began)

    if not _has_modules(pinned):
        return _ensure_server(pinned, data_block, wal_block)
    entry = build_entry(pinned, data_block, wal_block)
    return Build(entry.folder, **entry.ensure(add_modules))


def _has_modules(pinned: Pinned) -> bool:
    return bool(pinned.section.contrib or pinned.extensions)


def _ensure_server(pinned: Pinned, data_block: int, wal_block: int) -> Build:
    def make(folder: Path) -> dict[str, Any]:
        wanted = [(WALDUMP, keep_waldump)]
        wanted += [(OBJECTS, keep_objects)] if pinned.section.shuffles else []
        wanted += [(PGXS, keep_pgxs)] if _has_modules(pinned) else []
        with workbench(pinned) as tree:
            began, toolchain = time.monotonic(), tree.tree.toolchain
            compile_variant(pinned, tree, data_block, wal_block, folder)
            libraries.bundle(folder, toolchain)
            check_sizes(folder, data_block, wal_block)
            # Now, since a tree that shares no objects forgets this variant with the next.
            keep_tally_library(pinned, tree.tree)
            for name, keep in wanted:
                if snapshot := tree.snapshot(data_block, wal_block):
                    part = part_entry(pinned, data_block, wal_block, name)
                    try:
                        part.ensure(functools.partial(keep, snapshot))
                    except PagesweepError:
                        if name != OBJECTS or pinned.section.must_shuffle:
                            raise
        link_equal_files(folder)
        return _facts(folder, toolchain.describe(), time.monotonic() - began)

    entry = build_entry(server_of(pinned), data_block, wal_block)
    return Build(entry.folder, **entry.ensure(make))


def _facts(folder: Path, compiler: str, seconds: float) -> dict[str, Any]:
    return {
        "version": _ask(folder, "--version")[2],
        "compiler": compiler,
        "seconds": round(seconds, 1),
        "sha256": binaries_sha256(folder),
    }


def _ask(build: Path, *question: str) -> list[str]:
    # From inside the folder, since a colon in its path would split LD_LIBRARY_PATH.
    env = process.plain_environment(LD_LIBRARY_PATH="lib")
    return process.run([build.absolute() / "bin/postgres", *question], cwd=build, env=env).split()


def ensure_clients(pinned: Pinned, data_block: int, wal_block: int) -> Path:
    """The one pgbench and psql of a source: those of the first variant that was asked for."""

    def make(folder: Path) -> dict[str, Any]:
        build = ensure_build(pinned, data_block, wal_block)
        for part, patterns in (("bin", CLIENTS), ("lib", ["libpq.so*"])):
            (folder / part).mkdir()
            for pattern in patterns:
                for file in (build.folder / part).glob(pattern):
                    shutil.copy2(file, folder / part)
        libraries.bundle(folder, libraries.toolchain_for(pinned.section))
        return {}

    entry = cache.entry("clients", family(pinned))
    entry.ensure(make)
    return entry.folder


def check_sizes(folder: Path, data_block: int, wal_block: int) -> None:
    """make can succeed and still install another size, so ask the binary."""
    for name, size in (("block_size", data_block), ("wal_block_size", wal_block)):
        answer = _ask(folder, "-C", name, "-D", ".", "--config-file=/dev/null")[-1]
        if answer != str(size):
            raise PagesweepError(
                f"The build reports {name} = {answer}, not {size}. Check that no patch fixes the "
                "size, and try `reuse_objects: false`."
            )


def binaries(folder: Path) -> dict[str, str]:
    """The SHA-256 of every installed executable and library."""
    files = sorted(path for part in ("bin", "lib") for path in cache.walk(folder / part))
    return {str(path.relative_to(folder)): file_sha256(path) for path in files}


def binaries_sha256(folder: Path) -> str:
    listing = "".join(f"{digest}  {name}\n" for name, digest in binaries(folder).items())
    return hashlib.sha256(listing.encode()).hexdigest()
