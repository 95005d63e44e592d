"""Freeing the cache and leftover scratch. No record is ever removed."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from pagesweep import cache, storage
from pagesweep.build.toolchain import workshop
from pagesweep.core.units import show_size
from pagesweep.errors import PagesweepError
from pagesweep.host.account import home_parent, scratch_parent
from pagesweep.host.locks import is_locked, locked
from pagesweep.host.scratch import sweep


def clean(storages: Iterable[storage.StorageSpec]) -> list[str]:
    if is_locked(cache.in_use_lock()):
        raise PagesweepError(f"A running study uses {cache.root()}. Clean when it has ended.")
    said = [
        f"Removed {path}." for parent in (home_parent(), Path("/dev/shm")) for path in sweep(parent)
    ]
    said += storage.sweep(storages, scratch_parent())
    freed = 0
    if cache.root().exists():
        with locked(cache.in_use_lock()):
            freed = sum(map(cache.free, {cache.root().resolve(), workshop()}))
        if workshop() != cache.root().resolve():
            with contextlib.suppress(OSError):
                workshop().rmdir()
    return [*said, f"Freed {show_size(freed)} in {cache.root()}. No record was touched."]
