"""Scratch folders that are marked as pagesweep's, so that only those are ever removed."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

PREFIX = "pagesweep-"
MARK = ".pagesweep-scratch"


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new folder that others may pass through but not list, removed on the way out.

    Its mark stays locked while it is in use, so `sweep` can tell it from one that a crash left.
    """
    sweep(parent)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).absolute()
    try:
        mark = (folder / MARK).open("wb", buffering=0)
    except BaseException:
        _remove(folder)
        raise
    with mark:
        try:
            fcntl.flock(mark, fcntl.LOCK_EX)
            mark.write(socket.gethostname().encode())
            folder.chmod(0o711)
            yield folder
        finally:
            _remove(folder)  # with the mark still locked, or a sweep could join in


def sweep(parent: Path) -> list[Path]:
    """Remove the scratch folders in `parent` whose owner is dead, and return them."""
    removed = []
    for folder in parent.glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError), (folder / MARK).open("r+") as mark:
            if folder.is_symlink() or folder.stat().st_uid != os.geteuid():
                continue
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Locks may not reach across hosts, and a mark that is still empty is being made.
            if mark.read() == socket.gethostname() and _remove(folder):
                removed.append(folder)
    return removed


def _remove(folder: Path) -> bool:
    """Remove a scratch folder, its mark last, unless something is still mounted in it."""
    inside = f"{folder.resolve()}/"
    _end_programs(inside)
    lines = Path("/proc/self/mounts").read_bytes().splitlines()
    # The kernel writes a space in a path as \040.
    points = (line.split()[1].decode("unicode_escape").encode("latin-1") for line in lines)
    if not folder.is_dir() or any(os.fsdecode(point).startswith(inside) for point in points):
        return False
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry, ignore_errors=True)
        elif entry.name != MARK:
            entry.unlink(missing_ok=True)
    if any(entry.name != MARK for entry in folder.iterdir()):
        return False
    shutil.rmtree(folder, ignore_errors=True)
    return True


def _end_programs(inside: str) -> None:
    """A busy backend outlives a killed postmaster. What runs from our folder, we started."""
    for link in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if str((link / "exe").readlink()).startswith(inside):
                os.kill(int(link.name), signal.SIGKILL)
