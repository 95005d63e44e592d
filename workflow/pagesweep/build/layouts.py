"""A variant's server linked in another order, so that no one alignment of its code is measured."""

import hashlib
from pathlib import Path
from typing import Any

from pagesweep.build.libraries import toolchain_for
from pagesweep.build.objects import OBJECTS, keep_objects, link
from pagesweep.build.source import Pinned
from pagesweep.build.variant import ensure_build
from pagesweep.build.workbench import ensure_part
from pagesweep.errors import PagesweepError
from pagesweep.files import file_sha256
from pagesweep.progress import log, say


def ensure_objects(pinned: Pinned, data_block: int, wal_block: int) -> Path:
    """Make all that `link_shuffled` needs. This may compile, so it comes before measuring."""
    toolchain_for(pinned.section)
    return _objects(pinned, data_block, wal_block)[0]


def can_shuffle(pinned: Pinned, data_block: int, wal_block: int) -> bool:
    """As `ensure_objects`, but a build that cannot is an error only if the study asks for it."""
    try:
        ensure_objects(pinned, data_block, wal_block)
    except PagesweepError as error:
        if pinned.section.must_shuffle:
            raise
        log(str(error))
        say(f"Build {pinned.section.label} keeps one layout: it cannot be linked anew here.")
        return False
    return True


def link_shuffled(
    pinned: Pinned, data_block: int, wal_block: int, seed: int | str, target: Path
) -> None:
    """Put the server at `target`, in place of any file there. One seed gives the same bytes."""
    folder, facts = _objects(pinned, data_block, wal_block)
    # Unlike `random.shuffle`, a hash gives a recorded seed the same order under any Python.
    order = sorted(facts["objects"], key=lambda n: hashlib.sha256(f"{seed} {n}".encode()).digest())
    link(toolchain_for(pinned.section), folder, [*facts["before"], *order, *facts["after"]], target)


def _objects(pinned: Pinned, data_block: int, wal_block: int) -> tuple[Path, dict[str, Any]]:
    build = ensure_build(pinned, data_block, wal_block).folder
    folder, facts = ensure_part(pinned, data_block, wal_block, OBJECTS, keep_objects)
    if facts["sha256"] != file_sha256(build / "bin/postgres"):
        raise PagesweepError(
            f"postgres.layouts: the objects of {pinned.section.label} do not link to its cached "
            "server. Run `pagesweep clean`; if that does not help, use `layouts: fixed`."
        )
    return folder, facts
