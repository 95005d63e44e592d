"""Locks that the kernel releases when their holder dies."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

from pagesweep.progress import say

_held: list[bool] = []
_waits: list[list[float]] = []  # when each began, and when it ended if it has


def seconds_waited() -> float:
    """For other work or for its user, by this process."""
    return sum((wait[1:] or [time.monotonic()])[0] - wait[0] for wait in _waits)


@contextlib.contextmanager
def idle() -> Iterator[None]:
    _waits.append(wait := [time.monotonic()])
    try:
        yield
    finally:
        wait.append(time.monotonic())


@contextlib.contextmanager
def locked(path: Path, *, shared: bool = False, waiting: str = "") -> Iterator[None]:
    """Hold a lock on `path`. If that takes waiting, first say what for."""
    with _opened(path) as descriptor:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if waiting:
                say(f"Waiting for {waiting}.")
            with idle() if waiting else contextlib.nullcontext():
                fcntl.flock(descriptor, mode)
        yield


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    with _opened(path) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o644)
    except FileExistsError:
        # Another user's file can still be locked locally; NFS wants it open for writing.
        access = os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY
        descriptor = os.open(path, access | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def machine(*, alone: bool = False) -> Iterator[None]:
    """Trials take the machine alone; all other work of every run on it shares it.

    Take it before any other lock. It may be taken again inside itself.
    """
    if _held:
        assert _held[0] or not alone, "a shared hold cannot become an exclusive one"
        yield
        return
    path = Path(os.environ.get("PAGESWEEP_MACHINE_LOCK", "/tmp/pagesweep.lock"))
    waiting = "other pagesweep work on this machine to finish"
    with contextlib.ExitStack() as stack:
        # Everyone queues at the gate, or a stream of builds could keep a trial out for ever.
        with locked(path.with_name(f"{path.name}.gate"), waiting=waiting):
            stack.enter_context(locked(path, shared=not alone, waiting=waiting))
        _held.append(alone)
        stack.callback(_held.clear)
        yield
