"""How a job ends: it cleans up on every signal, and dies with Snakemake."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from types import FrameType

import psutil

from pagesweep.host.locks import idle
from pagesweep.run.state import PARENT

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CLEANING_SECONDS = 60


class Failed(Exception):
    """The work has failed, and the user has been told."""


class Interrupted(BaseException):
    pass


@contextlib.contextmanager
def supervised() -> Iterator[None]:
    calm_until = 0.0

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal calm_until
        if time.monotonic() > calm_until:  # a second signal must not break off the cleaning up
            calm_until = time.monotonic() + _CLEANING_SECONDS
            raise Interrupted

    for ending in _ENDING:
        # Under nohup, a closed terminal is to be ignored.
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, interrupt)
    if parent := os.environ.get(PARENT):
        threading.Thread(target=_follow, args=[int(parent)], daemon=True).start()
    try:
        yield
    except Interrupted:
        raise Failed from None


def wait_while_stopped() -> None:
    """After Ctrl-Z, until `fg` or `bg` lets Snakemake go on."""
    with idle(), contextlib.suppress(psutil.Error, KeyError):
        while psutil.Process(int(os.environ[PARENT])).status() == psutil.STATUS_STOPPED:
            time.sleep(0.2)


def _follow(parent: int) -> None:
    with contextlib.suppress(psutil.Error):
        snakemake = psutil.Process(parent)
        while snakemake.is_running() and snakemake.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
