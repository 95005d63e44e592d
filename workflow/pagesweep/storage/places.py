"""Marked folders inside one that the user named."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from pagesweep.host import scratch


@contextlib.contextmanager
def fresh(parent: str | Path, name: str) -> Iterator[Path]:
    with scratch.scratch_folder(Path(parent).resolve()) as folder:
        yield empty_folder(folder, name)


def empty_folder(parent: Path, name: str) -> Path:
    """A private folder in `parent`, which must be pagesweep's: it is opened for passing through."""
    parent.chmod(0o711)
    folder = parent / name
    folder.mkdir()
    folder.chmod(0o700)
    return folder


def problems(key: str, path: str | Path) -> list[str]:
    folder = Path(path).resolve()
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        # Making it would hide a disk that is not mounted, and measure the one beneath.
        return [f"{key}: {folder} is not a folder. Create or mount it, or name another."]
    if not os.access(folder, os.W_OK | os.X_OK):
        return [f"{key}: cannot write in {folder}. Make it writable, or name another folder."]
    if os.geteuid() == 0:
        for step in (*reversed(folder.parents), folder):
            if _only_root_passes(step):
                return [
                    f"{key}: PostgreSQL does not run as root, and no other account can pass "
                    f"through {step}. Allow that (chmod o+x), or name a folder elsewhere."
                ]
    return []


def sweep(parents: Iterable[str | Path]) -> list[str]:
    places = dict.fromkeys(Path(parent).resolve() for parent in parents)
    return [f"Removed the folder {left}." for place in places for left in scratch.sweep(place)]


def _only_root_passes(folder: Path) -> bool:
    status = folder.stat()
    group_passes = status.st_gid != 0 and status.st_mode & stat.S_IXGRP
    if status.st_mode & stat.S_IXOTH or status.st_uid != 0 or group_passes:
        return False
    with contextlib.suppress(OSError):
        return "system.posix_acl_access" not in os.listxattr(folder)
    return True
