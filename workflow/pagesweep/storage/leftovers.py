"""Telling what a dead process left from what a live one uses, and letting go of things."""

import contextlib
import fcntl
import os
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host.scratch import MARK, PREFIX

BUSY_SECONDS = 10.0


@contextlib.contextmanager
def abandoned(folder: Path) -> Iterator[bool]:
    """Whether this is our scratch folder and its owner is dead. No other sweep enters meanwhile."""
    with contextlib.ExitStack() as stack:
        try:
            mark = stack.enter_context((folder / MARK).open())
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            dead = is_scratch(folder) and mark.read() == socket.gethostname()
        except OSError:
            dead = False
        yield dead


def is_scratch(folder: Path) -> bool:
    try:
        ours = folder.lstat().st_uid == os.geteuid() and not folder.is_symlink()
        return ours and folder.name.startswith(PREFIX) and (folder / MARK).is_file()
    except OSError:
        return False


def retry_while_busy(release: Callable[[], object]) -> None:
    """Try again while it is busy: a dying server, udev or FUSE lets go a moment late."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            release()
            return
        except (PagesweepError, OSError) as error:
            if "busy" not in str(error).lower() or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def clear(what: str, release: Callable[[], object]) -> str:
    """Release a leftover and say so. One that will not go must not stop trials elsewhere."""
    try:
        release()
    except (PagesweepError, OSError) as error:
        return f"Could not clear {what}. End what uses it and run `pagesweep clean`. {error}"
    return f"Cleared {what}."
