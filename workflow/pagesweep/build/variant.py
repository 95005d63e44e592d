"""Compiled variants in the cache."""

import contextlib
import hashlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.source import Pinned, ensure_source
from pagesweep.build.toolchain import ensure_toolchain, toolchain_key, workshop
from pagesweep.build.tree import MAKEFILE, Tree
from pagesweep.errors import PagesweepError
from pagesweep.files import file_sha256, short_hash
from pagesweep.host import process
from pagesweep.progress import log, working

CLIENTS = ("pgbench", "psql", "pg_restore")


@dataclass(frozen=True)
class Build:
    folder: Path
    version: str
    compiler: str
    seconds: float
    sha256: str  # over every installed executable and library


def family(pinned: Pinned) -> str:
    """Names the variants that differ in their sizes alone."""
    section = pinned.section
    how = [section.configure, section.cflags.split(), sorted(section.contrib)]
    how += [[toolchain_key(section.toolchain), str(section.reuse_objects), file_sha256(MAKEFILE)]]
    return f"{pinned.resolved[:12]}-{short_hash([pinned.key, how])}"


def build_entry(pinned: Pinned, data_block: int, wal_block: int) -> cache.Entry:
    return cache.entry("builds", f"{family(pinned)}-d{data_block >> 10}-w{wal_block >> 10}")


def ensure_build(pinned: Pinned, data_block: int, wal_block: int) -> Build:
    def make(folder: Path) -> dict[str, Any]:
        # Imported here, since every trial passes through this module and few have to compile.
        from pagesweep.build.sharing import SharedTree, Unsafe

        section = pinned.section
        source, toolchain = ensure_source(pinned), ensure_toolchain(section.toolchain)
        work = cache.Entry(workshop() / "work" / family(pinned))
        tree = SharedTree(Tree(work.folder, section, toolchain), source)
        blocks = f"{data_block >> 10} kB data and {wal_block >> 10} kB WAL blocks"
        with work.lock(), working(f"Compiling {section.label} with {blocks}"):
            began = time.monotonic()
            work.folder.mkdir(exist_ok=True)
            try:
                if not section.reuse_objects:
                    raise Unsafe("reuse_objects is false")
                tree.resize(data_block, wal_block, folder)
            except Unsafe as reason:
                log(f"Compiling everything, because {reason}.")
                tree.start(data_block, wal_block, folder)
            if not section.reuse_objects:
                work.remove()
        check_sizes(folder, data_block, wal_block)
        _link_equal_files(folder, family(pinned))
        return {
            "version": process.run([folder / "bin/postgres", "--version"]).split()[2],
            "compiler": toolchain.describe(),
            "seconds": round(time.monotonic() - began, 1),
            "sha256": binaries_sha256(folder),
        }

    entry = build_entry(pinned, data_block, wal_block)
    return Build(entry.folder, **entry.ensure(make))


def ensure_clients(pinned: Pinned, data_block: int, wal_block: int) -> Path:
    """The one pgbench and psql of a source: those of the first variant that was asked for."""

    def make(folder: Path) -> dict[str, Any]:
        build = ensure_build(pinned, data_block, wal_block)
        for part, patterns in (("bin", CLIENTS), ("lib", ["libpq.so*"])):
            (folder / part).mkdir()
            for pattern in patterns:
                for file in (build.folder / part).glob(pattern):
                    shutil.copy2(file, folder / part)
        return {}

    entry = cache.entry("clients", family(pinned))
    entry.ensure(make)
    return entry.folder


def check_sizes(folder: Path, data_block: int, wal_block: int) -> None:
    """make can succeed and still install another size, so ask the binary."""
    for name, size in (("block_size", data_block), ("wal_block_size", wal_block)):
        ask = ["-C", name, "-D", str(folder), "--config-file=/dev/null"]
        answer = process.run([folder / "bin/postgres", *ask]).split()[-1]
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


def _link_equal_files(folder: Path, name: str) -> None:
    """Most files are the same in every variant, and need to be on disk once."""
    others = [one for one in cache.entries(cache.root(), "builds") if one.folder != folder]
    first = next((one for one in others if one.folder.name.startswith(name) and one.facts()), None)
    if first is None:
        return
    for path in list(cache.walk(folder)):
        twin = first.folder / path.relative_to(folder)
        with contextlib.suppress(OSError):
            if not path.is_symlink() and twin.read_bytes() == path.read_bytes():
                link = path.with_name(f"{path.name}.link")
                link.hardlink_to(twin)
                link.replace(path)
