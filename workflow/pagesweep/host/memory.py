"""Leaving a trial only so much memory, by holding the rest in a process of its own."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from pagesweep.core.units import MB, show_size
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.progress import working

_STEP = 256 * MB
# Reads sizes, and answers once it holds each. It ends when its input does.
_HOLDER = """
import ctypes, mmap, sys
open("/proc/self/oom_score_adj", "w").write("1000")
held = []
for line in sys.stdin:
    size = int(line)
    block = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    try:
        block.madvise(mmap.MADV_HUGEPAGE)
    except OSError:
        pass
    block[:: mmap.PAGESIZE] = b"x" * len(range(0, size, mmap.PAGESIZE))
    address = ctypes.addressof(ctypes.c_char.from_buffer(block))
    ctypes.CDLL(None).mlock(ctypes.c_void_p(address), ctypes.c_size_t(size))  # if it may
    held.append(block)
    print(flush=True)
"""


def available_memory() -> int:
    """What new processes and the page cache can have, also under a cgroup's limit."""
    return min([psutil.virtual_memory().available, *_cgroup_room()])


def _cgroup_room() -> Iterator[int]:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        limit, anonymous = (
            ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        )
        for group in (Path(name), *Path(name).parents):
            folder = Path(f"/sys/fs/cgroup/{controllers}{group}")
            with contextlib.suppress(OSError, ValueError, KeyError):  # "max" is no limit
                use = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                yield int((folder / limit).read_text()) - int(use[anonymous])


@contextlib.contextmanager
def leaving(size: int) -> Iterator[None]:
    """Hold all memory but `size`. Fails on the way out if the hold did not last."""
    if (available := available_memory()) < size * 0.9:
        raise PagesweepError(f"memory: only {show_size(available)} is free. Ask for less.")
    command = [sys.executable, "-I", "-S", "-c", _HOLDER]
    with process.spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        assert holder.stdin and holder.stdout
        with working(f"Holding all memory but {show_size(size)}"):
            # The kernel's estimate moves as caches shrink, so ask again after each step. With
            # swap it may never fall, so hold no more than it first allowed.
            for _ in range(available // _STEP + 4):
                if (excess := available_memory() - size) < MB:
                    break
                holder.stdin.write(b"%d\n" % min(excess, _STEP))
                if not holder.stdout.readline():
                    break
        _check(holder)
        yield
        _check(holder)


def _check(holder: "subprocess.Popen[bytes]") -> None:
    if holder.poll() is not None:
        raise PagesweepError(
            "The process that held the rest of memory died, so the limit did not last. "
            "Raise `memory`, or lower shared_buffers and work_mem."
        )
    rows = Path(f"/proc/{holder.pid}/status").read_text().splitlines()
    if any(row.startswith("VmSwap:") and int(row.split()[1]) > 1024 for row in rows):
        raise PagesweepError(
            "The process that held the rest of memory was swapped out, so the limit did not "
            "last. Turn swap off, or raise `ulimit -l`."
        )
