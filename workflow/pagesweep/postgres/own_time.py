"""A server's own time: the machine's, less all its pauses."""

import contextlib
import mmap
import os
import shutil
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagesweep.errors import PagesweepError

_LEEWAY = 0.05
# The words that resources/own_time.c reads.
_PAUSED, _HURRIED, _PERMILLE, _SINCE = range(4)
_BYTES = 32


class Clock:
    """As it is made, it is the machine's clock."""

    def __init__(self) -> None:
        self._shared = memoryview(bytearray(_BYTES)).cast("q")
        self._hurry = 0.0, 0.0, 1.0  # when the last began, the gain before it, and its haste
        self._stopped_at: int | None = None
        self._preloading: dict[str, str] = {}
        self._descriptors: list[int] = []

    @contextlib.contextmanager
    def preloaded(self, library: Path, folder: Path) -> Iterator[None]:
        """Programs that get `given_to` read this clock, through resources/own_time.c."""
        (copy := Path(shutil.copy(library, folder))).chmod(0o755)
        with open(os.memfd_create("paused"), "r+b") as file:  # noqa: PTH123
            file.truncate(_BYTES)
            self._shared = memoryview(mmap.mmap(file.fileno(), _BYTES)).cast("q")
            self._preloading = {"LD_PRELOAD": str(copy), "PAGESWEEP_PAUSED": str(file.fileno())}
            self._descriptors = [file.fileno()]
            yield

    @property
    def is_own(self) -> bool:
        return bool(self._preloading)

    def given_to(self, env: dict[str, str]) -> dict[str, Any]:
        """The options of `subprocess.Popen` for a program with this environment."""
        return {"env": env | self._preloading, "pass_fds": self._descriptors}

    def now(self) -> float:
        return ((self._stopped_at or time.monotonic_ns()) - self._shared[_PAUSED]) / 1e9

    def refuse_later(self, program: str, told: float) -> None:
        """Given the time by its clock. If that has run on, the library did not take."""
        if self.is_own and told > self.wall() + _LEEWAY:
            raise PagesweepError(
                f"The clock of {program} ran on while it was paused. Link it dynamically, or set "
                "`alternate: false`."
            )

    def wall(self) -> float:
        """Seconds since 1970, as in the logs of the running server and of pgbench."""
        return time.time() - self._shared[_PAUSED] / 1e9

    @contextlib.contextmanager
    def hurrying(self, pid: int, haste: float) -> Iterator[None]:
        """This process's clock runs so many times as fast. Afterwards it keeps its gain."""
        shared = self._shared
        if shared[_HURRIED] != pid:
            shared[_SINCE], shared[_PERMILLE], shared[_HURRIED] = 0, round(1000 * (haste - 1)), pid
        haste = 1 + shared[_PERMILLE] / 1000
        self._hurry = self.wall(), -shared[_SINCE] / 1e9 * (haste - 1), haste
        shared[_SINCE] += round(self.now() * 1e9)
        os.kill(pid, signal.SIGUSR1)  # only wakes it, from a sleep that is now too long
        try:
            yield
        finally:
            shared[_SINCE] -= round(self.now() * 1e9)

    def unhurried(self, told: float) -> float:
        """The `wall` time at which that process, in its last hurry, read this from its clock."""
        began, gain, haste = self._hurry
        return began + (told - gain - began) / haste

    def stop(self) -> None:
        """From now on, and no longer from an earlier call."""
        self._stopped_at = time.monotonic_ns()

    def start(self) -> None:
        """Call it before any of the programs runs again."""
        if self._stopped_at:
            self._shared[_PAUSED] += time.monotonic_ns() - self._stopped_at
        self._stopped_at = None
