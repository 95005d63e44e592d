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

from pagesweep.host import mounts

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
        with contextlib.suppress(OSError), abandoned(folder) as dead:
            if dead and _remove(folder):
                removed.append(folder)
    return removed


@contextlib.contextmanager
def abandoned(folder: Path) -> Iterator[bool]:
    """Whether this is our scratch folder and its owner is dead. No other sweep enters meanwhile."""
    with contextlib.ExitStack() as stack:
        dead = False
        with contextlib.suppress(OSError):
            if is_scratch(folder):
                mark = stack.enter_context((folder / MARK).open("r+b"))
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Locks may not reach across hosts, and a mark that is still empty is being made.
                dead = mark.read() == socket.gethostname().encode()
        yield dead


def is_scratch(folder: Path) -> bool:
    try:
        ours = folder.lstat().st_uid == os.geteuid() and not folder.is_symlink()
        return ours and folder.name.startswith(PREFIX) and (folder / MARK).is_file()
    except OSError:
        return False


def _remove(folder: Path) -> bool:
    """Remove a scratch folder, its mark last, unless something is still mounted in it."""
    inside = f"{folder.resolve()}/"
    _end_programs(inside)
    if not folder.is_dir() or any(str(one.point).startswith(inside) for one in mounts.table()):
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
