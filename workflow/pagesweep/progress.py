"""What a running study tells its user.

All goes to the standard error. Under `pagesweep run` that is a log, and the console shows the
events that are noted in a file beside it; so it hears of jobs on other nodes too.
"""

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

HEARTBEAT_SECONDS = 30
EVENTS = "PAGESWEEP_EVENTS"

_logs: list[Path] = []


def log_to(path: Path) -> None:
    """From now on, keep what is said in this file too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _logs[:] = [path]


def log(text: str, path: Path | None = None) -> None:
    # A full disk must not turn a message into a second failure.
    for one in [path] if path else _logs:
        with contextlib.suppress(OSError):
            one.parent.mkdir(parents=True, exist_ok=True)
            with one.open("a", encoding="utf-8") as file:
                file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n")


def tell(kind: str, **facts: object) -> None:
    """An event for the console, if there is one."""
    if path := os.environ.get(EVENTS):
        with contextlib.suppress(OSError), Path(path).open("ab", buffering=0) as file:
            file.write(json.dumps({"kind": kind, **facts}).encode() + b"\n")


def say(text: str, kind: str = "line") -> None:
    log(text)
    tell(kind, text=text)
    with contextlib.suppress(OSError):  # the terminal may be closed
        print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def working(what: str) -> Iterator[None]:
    """Say what starts, and show signs of life until it ends."""
    say(f"{what} ...", kind="work")
    began, done = time.monotonic(), threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            say(f"{what}: {time.monotonic() - began:.0f} s so far", kind="beat")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    log(f"{what}: done in {time.monotonic() - began:.1f} s")
