"""What a running study tells its user."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

HEARTBEAT_SECONDS = 30

_logs: list[Path] = []


def log_to(path: Path) -> None:
    """From now on, keep what is said in this file too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _logs[:] = [path]


def log(text: str) -> None:
    # A full disk must not turn a message into a second failure.
    for path in _logs:
        with contextlib.suppress(OSError), path.open("a", encoding="utf-8") as file:
            file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n")


def say(text: str) -> None:
    log(text)
    with contextlib.suppress(OSError):  # the terminal may be closed
        print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def working(what: str) -> Iterator[None]:
    """Say what starts, and show signs of life until it ends."""
    say(f"{what} ...")
    began, done = time.monotonic(), threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            say(f"{what}: {time.monotonic() - began:.0f} s so far")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    log(f"{what}: done in {time.monotonic() - began:.1f} s")
