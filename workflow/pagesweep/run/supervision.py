"""How a job ends: it cleans up on every signal, dies with Snakemake, and says why it failed."""

import contextlib
import errno
import os
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import FrameType

import psutil

from pagesweep import progress
from pagesweep.errors import PagesweepError
from pagesweep.run.state import BROKEN_OFF, PARENT, Failure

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


def _follow(parent: int) -> None:
    with contextlib.suppress(psutil.Error):
        snakemake = psutil.Process(parent)
        while snakemake.is_running() and snakemake.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


@contextlib.contextmanager
def reported(what: str, log: Path) -> Iterator[None]:
    """Turn any error into a message, a note for the end of the run, and `Failed`."""
    failure = Failure(what, BROKEN_OFF, str(log))
    try:
        progress.log_to(log)
        failure.save()
        yield
    except Failed:
        failure.withdraw()
        raise
    except Exception as error:
        report_failure(failure, error)
        raise Failed from None
    failure.withdraw()


def report_failure(failure: Failure, error: Exception) -> None:
    """The console names the log now, and the cause once, at the end."""
    cause = _cause(error)
    progress.log("".join(traceback.format_exception(error)), Path(failure.log))
    progress.say(f"Error in {failure.what}: {cause}", kind="detail")
    progress.tell("line", text=f"Failed: {failure.what}. Log: {failure.log}")
    with contextlib.suppress(OSError):
        replace(failure, cause=cause).save()


def _cause(error: Exception) -> str:
    notes = getattr(error, "__notes__", [])
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "\n".join([f"The disk is full ({error}). Make room, and run again.", *notes])
    if isinstance(error, PagesweepError | OSError):
        return "\n".join([str(error), *notes])
    return f"{type(error).__name__}: {error}. This is a bug in pagesweep; the log says where."
