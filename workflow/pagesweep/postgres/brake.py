"""Pausing a whole server with its load generator, and never leaving it so."""

import contextlib
import os
import signal
import statistics
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pagesweep.host import process
from pagesweep.postgres.own_time import Clock

_POLL_SECONDS = 0.00005
_STILL = (b"T", b"t", b"Z", b"X")
# A stopped server would not hear of this process's death. This shell does, by the end of its input,
# and wakes whatever works in the data directory.
_WAKER = """read -r _
for one in /proc/[0-9]*; do [ "$one/cwd" -ef "$1" ] && kill -CONT "${one#/proc/}"; done"""


class Brake:
    """For one life of a server, whose postmaster is our child."""

    def __init__(self, server: "subprocess.Popen[bytes]", clock: Clock) -> None:
        self._server, self._clock = server, clock
        self._checkpointer: int | None = None
        self._stopped: list[int] = []
        self._costs: deque[float] = deque(maxlen=31)

    @property
    def cost(self) -> float:
        """The seconds of its own time that stopping and starting usually take, of late."""
        return statistics.median(self._costs or [0])

    @contextlib.contextmanager
    def guarded(self, data: Path, options: dict[str, Any]) -> Iterator[None]:
        """`options` start a program under the server's account."""
        command: process.Command = ["sh", "-c", _WAKER, "pagesweep-waker", data]
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with process.spawn(
            command, death=signal.SIGCONT, stdin=subprocess.PIPE, cwd="/", **quiet, **options
        ) as waker:
            try:
                yield
            finally:
                try:
                    self._release()
                finally:
                    waker.kill()

    @contextlib.contextmanager
    def applied(self, client: int | None, check: Callable[[], None]) -> Iterator[None]:
        """`client` is a child of ours too. `check` may give up on a long wait."""
        if self._stopped or self._server.poll() is not None:
            yield
            return
        try:
            self._stop_checkpointer(check)
            began = self._clock.now()
            self._stop_all(client, check)
            yield
        finally:
            self._release()
        self._costs.append(self._clock.now() - began)

    def _stop_checkpointer(self, check: Callable[[], None]) -> None:
        """Its fsync can take seconds. The others work on beside that, as they would alone."""
        if not self._checkpointer:
            children = process.children(self._server.pid)
            titled = (pid for pid in children if b"checkpointer" in _read(pid, "cmdline"))
            self._checkpointer = next(titled, None)
        if self._checkpointer and _state(self._checkpointer) in (b"R", b"D"):
            self._stop(self._checkpointer)
            while _state(self._checkpointer) not in _STILL:
                check()
                time.sleep(_POLL_SECONDS)

    def _stop_all(self, client: int | None, check: Callable[[], None]) -> None:
        """The clock runs until the last read or write has ended, so none is had for nothing."""
        postmaster = self._server.pid
        servers = [postmaster, *process.children(postmaster)]
        self._stop(*([client] if client else []), *servers)
        if client:  # with all its threads
            os.waitid(os.P_PID, client, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self._clock.stop()
        self._await(servers, check)
        if new := [pid for pid in process.children(postmaster) if pid not in servers]:
            self._stop(*new)
            self._clock.stop()
            self._await(new, check)

    def _await(self, pids: list[int], check: Callable[[], None]) -> None:
        while moving := {pid: state for pid in pids if (state := _state(pid)) not in _STILL}:
            if set(moving.values()) != {b"R"}:  # one that is runnable only needs a CPU to stop
                self._clock.stop()
            check()
            time.sleep(_POLL_SECONDS)
            pids = list(moving)

    def _stop(self, *pids: int) -> None:
        self._stopped += pids
        for pid in pids:
            _signal(pid, signal.SIGSTOP)

    def _release(self) -> None:
        """The postmaster late, so that it frees no pid, and the client last."""
        self._clock.start()
        for pid in reversed(self._stopped):
            _signal(pid, signal.SIGCONT)
        self._stopped.clear()


def _signal(pid: int, number: int) -> None:
    """With what it has started. A server's process leads a group, but not in its first moment."""
    try:
        os.killpg(pid, number)
    except ProcessLookupError:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _state(pid: int) -> bytes:
    return _read(pid, "stat").rpartition(b") ")[2][:1] or b"X"


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(512)
    except OSError:
        return b""
