"""The tree in which a family of variants is compiled, and the parts that are kept from it."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build import libraries
from pagesweep.build.edits import build_from_relative, note_origin
from pagesweep.build.sharing import SharedTree, Unsafe
from pagesweep.build.snapshot import Snapshot
from pagesweep.build.source import Pinned, ensure_source
from pagesweep.build.toolchain import toolchain_key, workshop
from pagesweep.build.tree import MAKEFILE, Tree
from pagesweep.files import file_sha256, short_hash
from pagesweep.progress import log, working

Keep = Callable[[Snapshot, Path], dict[str, Any]]


def family(pinned: Pinned) -> str:
    """Names the variants that differ in their sizes alone."""
    return f"{pinned.resolved[:12]}-{short_hash([pinned.key, _recipe(pinned)])}"


def _recipe(pinned: Pinned) -> list[Any]:
    section = pinned.section
    how: list[Any] = [section.configure, section.cflags.split(), sorted(section.contrib)]
    how += [[toolchain_key(section.toolchain), str(section.reuse_objects), file_sha256(MAKEFILE)]]
    more = [libraries.key(section), *(one.key for one in pinned.extensions)]
    return how + [part for part in more if part]


def server_of(pinned: Pinned) -> Pinned:
    """Sources that differ only in their modules share one server, and so one tree."""
    return replace(pinned, section=pinned.section.without_modules(), extensions=())


def variant_name(pinned: Pinned, data_block: int, wal_block: int) -> str:
    return f"{family(pinned)}-d{data_block >> 10}-w{wal_block >> 10}"


def part_entry(pinned: Pinned, data_block: int, wal_block: int, name: str) -> cache.Entry:
    variant = variant_name(server_of(pinned), data_block, wal_block)
    return cache.Entry(workshop() / "parts" / f"{variant}-{name}")


@contextlib.contextmanager
def workbench(pinned: Pinned) -> Iterator[SharedTree]:
    server = server_of(pinned)
    source, toolchain = ensure_source(server), libraries.toolchain_for(server.section)
    work = cache.Entry(workshop() / "work" / family(server))
    with work.lock():
        work.folder.mkdir(exist_ok=True)
        yield SharedTree(Tree(work.folder, server.section, toolchain), source)
        if not server.section.reuse_objects:
            work.remove()


def compile_variant(
    pinned: Pinned, tree: SharedTree, data_block: int, wal_block: int, target: Path
) -> None:
    """By the cheapest way that is sure to give the bytes of a clean build."""
    section, recipe = pinned.section, short_hash(_recipe(server_of(pinned)))
    blocks = f"{data_block >> 10} kB pages and {wal_block >> 10} kB WAL pages"
    with working(f"Compiling {section.label} with {blocks}"):
        try:
            if not section.reuse_objects:
                raise Unsafe("reuse_objects is false")
            built = None if tree.state() else build_from_relative(tree, recipe, target)
            if built != (data_block, wal_block):
                tree.resize(data_block, wal_block, target)
        except Unsafe as reason:
            log(f"Compiling everything, because {reason}.")
            tree.start(data_block, wal_block, target)
        if section.reuse_objects:
            note_origin(tree, recipe)


def ensure_part(
    pinned: Pinned, data_block: int, wal_block: int, name: str, keep: Keep
) -> tuple[Path, dict[str, Any]]:
    """Keep a part of a variant that is built already. It is compiled only if its tree is gone."""

    def make(folder: Path) -> dict[str, Any]:
        with workbench(pinned) as tree:
            if (snapshot := tree.snapshot(data_block, wal_block)) is None:
                with tempfile.TemporaryDirectory(dir=folder) as unused:
                    compile_variant(pinned, tree, data_block, wal_block, Path(unused))
                snapshot = tree.snapshot(data_block, wal_block)
            assert snapshot
            return keep(snapshot, folder)

    entry = part_entry(pinned, data_block, wal_block, name)
    facts = entry.ensure(make)
    return entry.folder, facts


def link_equal_files(folder: Path) -> None:
    """Most files are the same in every variant, and need to be on disk once."""
    pattern = re.sub(r"-d\d+-w\d+", "-d*-w*", folder.name)
    whole = (kin for kin in folder.parent.glob(pattern) if cache.Entry(kin).facts() is not None)
    if (first := next(whole, None)) is None:
        return
    for path in list(cache.walk(folder)):
        twin = first / path.relative_to(folder)
        with contextlib.suppress(OSError):
            if not path.is_symlink() and twin.read_bytes() == path.read_bytes():
                link = path.with_name(f"{path.name}.link")
                link.hardlink_to(twin)
                link.replace(path)
