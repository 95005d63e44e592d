"""A variant's own pg_waldump. No other can read its WAL: both page sizes are compiled into it."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.snapshot import Snapshot
from pagesweep.build.source import Pinned
from pagesweep.build.workbench import ensure_part
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.progress import log

WALDUMP = "waldump"

_PROGRAM = "pg_waldump"
_MODEL = "src/bin/initdb"  # a program that every build has, and whose flags serve
_READERS = ("src/bin/pg_waldump/pg_waldump.c", "src/backend/access/transam/xlogreader.c")
# For its statistics, these only name and count records. No size has a part in that.
_OF_ALL_SIZES = (
    "src/bin/pg_waldump/*.c",
    "src/backend/access/rmgrdesc/*desc*.c",
    "src/backend/access/transam/xlogstats.c",
)


def ensure_waldump(pinned: Pinned, data_block: int, wal_block: int) -> Path:
    """There is no such file if it does not compile from this source."""
    return ensure_part(pinned, data_block, wal_block, WALDUMP, keep_waldump)[0] / _PROGRAM


def keep_waldump(snapshot: Snapshot, folder: Path) -> dict[str, Any]:
    tree = snapshot.tree
    readers = [tree.path / name for name in _READERS]

    def compile_the_rest(shared: Path) -> dict[str, Any]:
        found = {path.resolve() for pattern in _OF_ALL_SIZES for path in tree.path.glob(pattern)}
        _compile(snapshot, sorted(found - {path.resolve() for path in readers}), shared, "-O0")
        return {}

    try:
        (rest := cache.Entry(folder.with_name(f"{tree.work.name}-{WALDUMP}"))).ensure(
            compile_the_rest
        )
        with tempfile.TemporaryDirectory(dir=folder) as own:
            _compile(snapshot, readers, Path(own), "-O1")
            objects = [*Path(own).glob("*.o"), *rest.folder.glob("*.o")]
            _call(snapshot, "initdb", [*sorted(objects), "-o", folder / _PROGRAM])
    except PagesweepError as error:
        log(str(error))
    return {}


def _compile(snapshot: Snapshot, sources: Sequence[Path], folder: Path, level: str) -> None:
    """Against the variant's own pg_config.h, whichever the tree has now."""
    with tempfile.TemporaryDirectory(dir=folder) as headers:
        for path in snapshot.tree.header.parent.iterdir():
            if path == snapshot.tree.header:
                Path(headers, path.name).write_text(snapshot.header)
            else:
                Path(headers, path.name).symlink_to(path)

        def one(source: Path) -> None:
            target = folder / f"{source.stem}.o"
            own: process.Command = ["-DFRONTEND", f"-I{headers}", source, "-o", target]
            _call(snapshot, "initdb.o", own, level)

        with ThreadPoolExecutor(process.core_count()) as pool:
            list(pool.map(one, sources))


def _call(snapshot: Snapshot, output: str, first: process.Command, *last: str) -> None:
    """Call the compiler with the flags with which make had it write that file of the model's."""
    tree = snapshot.tree
    for call in snapshot.calls:
        words = list(call.arguments)
        if call.folder == str(tree.path / _MODEL) and "-o" in words:
            at = words.index("-o")
            if words[at + 1] == output:
                flags = [w for w in words[:at] + words[at + 2 :] if not w.endswith((".c", ".o"))]
                command = [tree.toolchain.compiler, *first, *flags, *last]
                process.run(command, cwd=call.folder, env=tree.environment())
                return
    raise PagesweepError(f"make did not write {_MODEL}/{output}.")
