"""Building an edited source in a copy of the tree of its nearest relative.

The relative's tree is only read. As in `sharing`, whatever cannot be shown safe raises `Unsafe`.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.includes import reached
from pagesweep.build.sharing import SharedTree, Unsafe, compilations, outputs
from pagesweep.build.tree import Call, Tree
from pagesweep.errors import PagesweepError
from pagesweep.files import file_sha256, read_json, write_json
from pagesweep.progress import log

_ORIGIN = "origin.json"
# No part of the server or its clients is made from these; psql's help is, from the reference pages.
_INERT = re.compile(
    r"(doc(?!/src/sgml/ref/)|contrib|src/test)/.*|(.*/)?(t/.*|meson\.build|README.*|\.[^/]*)"
)
# These decide how files are compiled, and which.
_RECIPES = re.compile(
    r"(config|src/(template|makefiles))/.*|(.*/)?(\w*[Mm]akefile.*|.*\.mk)|.*\.h\.in|configure.*"
)
_OF_CONFIGURE = re.compile(r"config\.(status|log)|stamp(-ext)?-h|pagesweep\.mk")
_BINARY = re.compile(r".*\.(o|a|so[.\d]*)")

Digests = dict[str, str]


def digests(source: Path) -> Digests:
    """The SHA-256 of each file that a build may read."""
    names = (str(path)[len(str(source)) + 1 :] for path in cache.walk(source))
    return {
        name: file_sha256(source / name)
        for name in names
        if not _INERT.fullmatch(name) and (source / name).exists()
    }


def note_origin(shared: SharedTree, recipe: str) -> None:
    """Offer this tree to other sources that are built with the same tools and flags."""
    if not (path := shared.tree.work / _ORIGIN).exists():
        write_json(path, {"recipe": recipe, "files": digests(shared.source)})


def build_from_relative(shared: SharedTree, recipe: str, target: Path) -> tuple[int, int]:
    """Build the variant that the relative's tree was last, and return its two sizes."""
    origins = dict(_origins(shared.tree.work, recipe))
    own = digests(shared.source) if origins else {}
    edits = {work: _differing(files, own) for work, files in origins.items()}
    reason = "there is no whole tree of an earlier variant or of a similar source"
    for work in sorted(edits, key=lambda work: (len(edits[work]), -work.stat().st_mtime)):
        if recipes := sorted(filter(_RECIPES.fullmatch, edits[work])):
            reason = f"{recipes[0]} differs from that of a source that was built before"
        elif state := _copy(shared, work):
            kept = [shared.tree.path / name for name in own.keys() - edits[work]]
            times = [path.stat().st_mtime_ns for path in kept]
            made = _rebuild(shared, state, edits[work], target)
            # Tarballs before 17 hold generated files, which a clean build may take as they are.
            if times != [path.stat().st_mtime_ns for path in kept]:
                raise Unsafe("make wrote over a file that comes with the source")
            shared.edited(state, made)
            write_json(shared.tree.work / _ORIGIN, {"recipe": recipe, "files": own})
            values = shared.values()
            return int(values["BLCKSZ"]), int(values["XLOG_BLCKSZ"])
    raise Unsafe(reason)


def _origins(own: Path, recipe: str) -> Iterator[tuple[Path, Digests]]:
    for entry in cache.entries(own.parent.parent, own.parent.name):
        with contextlib.suppress(OSError, ValueError):
            if (
                entry.folder != own
                and (noted := read_json(entry.folder / _ORIGIN))["recipe"] == recipe
            ):
                yield entry.folder, noted["files"]


def _differing(old: Digests, new: Digests) -> set[str]:
    return {name for name, _ in old.items() ^ new.items()}


def _copy(shared: SharedTree, work: Path) -> dict[str, Any] | None:
    """Copy a relative's tree and objects, and return their state; None if they are not whole."""
    tree, relative = shared.tree, SharedTree(replace(shared.tree, work=work), shared.source)

    def moved(text: str) -> str:
        return text.replace(str(work), str(tree.work))

    # A tree in work has no state. Waiting for its lock while holding ours could go in a circle.
    if relative.state() is None:
        return None
    with cache.Entry(work).lock():
        if (state := relative.state()) is None:
            return None
        compilations(state["calls"])  # refuses flags that turn sharing off
        shared.forget()
        tree.renew(relative.tree.path, links=True)
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(work / "answers", tree.work)
        (tree.work / "objects").mkdir()
        for name, macros in state.get("depends", {}).items():
            both = relative.versions(name, macros), shared.versions(moved(name), macros)
            for version, copy in zip(*both, strict=True):
                if version.exists():
                    shutil.copy(version, copy)
    # Left as they are, these paths would have make read and write the relative's tree.
    for path in cache.walk(tree.path):
        if path.is_symlink() and (place := str(path.readlink())) != moved(place):
            path.unlink()
            path.symlink_to(moved(place))
    for name in {*state["configured"], "config.status"} - {"links"}:
        tree.rewrite(tree.path / name, moved((tree.path / name).read_text()))
    state["calls"] = [Call(moved(at), tuple(map(moved, words))) for at, words in state["calls"]]
    if "depends" in state:
        state["depends"] = {moved(name): macros for name, macros in state["depends"].items()}
    return state


def _rebuild(shared: SharedTree, state: dict[str, Any], edited: set[str], target: Path) -> set[str]:
    """Bring the edited files in, and install. Returns the objects that were compiled."""
    tree, first = shared.tree, state["calls"]
    calls, linked = compilations(first), outputs(first) - compilations(first).keys()
    generated = _generated(shared, linked, set(state["configured"]))
    before = _contents(generated)
    for name in edited:
        (tree.path / name).unlink(missing_ok=True)
        if (shared.source / name).exists():
            (tree.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(shared.source / name, tree.path / name)
    # The makefiles do not declare every header and table that their generators read.
    if not all(name.endswith(".c") for name in edited):
        for path in generated:
            if path.exists() and not path.is_symlink():
                os.utime(path, (2, 2))
    stale = _reaching(tree, calls, {Path(name).name for name in edited})
    made: set[str] = set()
    failure = None
    try:
        made = _make(shared, stale, first, target)
    except PagesweepError as error:  # perhaps only for an object that is yet to be found stale
        failure = error
    after = _contents(generated)
    if late := _reaching(tree, calls, {Path(n).name for n in _differing(before, after)}) - made:
        made |= _make(shared, late, first, target)
        if _contents(generated) != after:
            raise Unsafe("make went on changing the files that it generates")
    elif failure:
        raise failure
    made |= stale
    log(f"Compiled {len(made)} of {len(calls)} objects, for {len(edited)} edited files.")
    return made


def _generated(shared: SharedTree, linked: set[str], configured: set[str]) -> list[Path]:
    """The files that make wrote and that a compiler may read, with the links that lead to such."""
    names = {path: str(path.relative_to(shared.tree.path)) for path in cache.walk(shared.tree.path)}
    return [
        path
        for path, name in names.items()
        if not (_BINARY.fullmatch(name) or _OF_CONFIGURE.fullmatch(path.name))
        and not (str(path) in linked or name in configured or (shared.source / name).exists())
    ]


def _contents(paths: list[Path]) -> Digests:
    return {str(path): file_sha256(path) for path in paths if path.exists()}


def _reaching(tree: Tree, calls: dict[str, Call], changed: set[str]) -> set[str]:
    """The objects into which a file of one of these names may go."""
    if not changed:
        return set()
    files = (
        (path.name, path.read_bytes())
        for path in cache.walk(tree.path / "src")
        if path.suffix not in (".o", ".a", ".po", ".out", ".sql", ".map", "") and path.exists()
        if not _BINARY.fullmatch(path.name)
    )
    names = reached(changed, files)
    return {
        name
        for name, call in calls.items()
        if any(Path(word).name in names for word in call.arguments if word.endswith(".c"))
    }


def _make(shared: SharedTree, stale: set[str], first: list[Call], target: Path) -> set[str]:
    """Have make compile these objects, link and install. Returns all that it compiled."""
    for name in stale:
        # To PostgreSQL's makefiles a missing object is up to date, and an old one is not.
        Path(name).touch()
        os.utime(name, (1, 1))
    made = set(compilations(shared.link_anew(first, target)))
    if not stale <= made:
        raise Unsafe(f"make did not compile {Path(min(stale - made)).name} again")
    return made
