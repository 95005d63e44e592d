"""Letting go of mounts, pools and devices, which may be busy."""

import time
from collections.abc import Callable

from pagesweep.errors import PagesweepError

BUSY_SECONDS = 10.0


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
