"""Noticing that this process, or its whole machine, has stood still.

Ctrl-Z, a suspend and a paused virtual machine all leave a hole in whatever was being timed.
"""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

_BEAT_SECONDS = 1
_STALL_SECONDS = 5  # longer than a machine under load keeps a thread waiting
_STEP_SECONDS = 1  # of the wall clock against the one that stands still in a suspend


class Paused(BaseException):
    """Like Ctrl-C, it unwinds the work and is no failure of it."""


@dataclass(frozen=True)
class Clocks:
    wall: float = field(default_factory=time.time)
    awake: float = field(default_factory=time.monotonic)
    cpu: float = field(default_factory=time.process_time)

    def paused_since(self, before: "Clocks") -> bool:
        awake = self.awake - before.awake
        # One long computation of our own also keeps the watching thread waiting.
        stalled = awake - (self.cpu - before.cpu) > _STALL_SECONDS
        return stalled or abs(self.wall - before.wall - awake) > _STEP_SECONDS


_last: list[Clocks] = []  # the newest beat, for as long as a pause would be news


def check() -> None:
    """Call it before a measurement is kept: the next beat may come too late."""
    if _last and Clocks().paused_since(_last[0]):
        _interrupt()


def _interrupt(*_: object) -> None:
    if _last:  # once, or it would break off the cleaning up
        _last.clear()
        raise Paused


@contextlib.contextmanager
def noticed() -> Iterator[None]:
    """Raises `Paused` at Ctrl-Z, so that no server runs on meanwhile, and after any other pause."""
    ended, main = threading.Event(), threading.get_ident()

    def watch() -> None:
        while not ended.wait(_BEAT_SECONDS) and (before := _last[:]):
            if (now := Clocks()).paused_since(before[0]):
                signal.pthread_kill(main, signal.SIGCONT)
                return
            with contextlib.suppress(IndexError):
                _last[0] = now

    usual = {one: signal.signal(one, _interrupt) for one in (signal.SIGTSTP, signal.SIGCONT)}
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        _last[:] = [Clocks()]
        yield
    finally:
        _last.clear()
        ended.set()
        watcher.join()
        for number, handler in usual.items():
            signal.signal(number, handler)
