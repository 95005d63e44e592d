"""Child processes that get a known environment and never outlive their parent."""

import contextlib
import ctypes
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from pagesweep.errors import PagesweepError
from pagesweep.files import descriptor_of

Command = Sequence[str | Path]

_PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None, use_errno=True)


def plain_environment(**extra: str) -> dict[str, str]:
    """An environment with none of the user's PG*, compiler or locale variables."""
    path = os.environ.get("PATH", os.defpath)
    return {"PATH": f"{path}:/usr/sbin:/sbin", "LC_ALL": "C", **extra}


def die_with_parent(death: int) -> None:
    """Have the kernel send `death` to this process when the thread that started it ends."""
    LIBC.prctl(_PR_SET_PDEATHSIG, int(death))


@contextlib.contextmanager
def spawn(
    command: Command,
    *,
    env: Mapping[str, str] | None = None,
    death: int = signal.SIGKILL,
    **options: Any,
) -> Iterator["subprocess.Popen[Any]"]:
    """Start a process in a group of its own, and end that group on the way out.

    `death` is the signal that ends it then, and also if this process is killed.
    """
    options.setdefault("stdin", subprocess.DEVNULL)
    try:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=plain_environment() if env is None else env,
            start_new_session=True,
            preexec_fn=lambda: die_with_parent(death),
            **options,
        )
    except OSError as error:
        raise PagesweepError(f"Cannot start {command[0]}: {error.strerror}.") from None
    with process:
        try:
            yield process
        finally:
            for sent, seconds in ((death, 30), (signal.SIGKILL, None)):
                if process.poll() is None:
                    os.killpg(process.pid, sent)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(seconds)


def attempt(
    command: Command,
    *,
    check: Callable[[], None] | None = None,
    **options: Any,
) -> "subprocess.CompletedProcess[str]":
    """Run a command to its end, with its output and its errors together in `stdout`.

    `check` is called every second, and ends the command by raising an error.
    """
    options.setdefault("stderr", subprocess.STDOUT)
    with spawn(command, stdout=subprocess.PIPE, text=True, errors="replace", **options) as process:
        while True:
            try:
                output, errors = process.communicate(timeout=1 if check else None)
                return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
            except subprocess.TimeoutExpired:
                assert check
                check()


def wait(process: "subprocess.Popen[Any]", check: Callable[[], None]) -> int:
    """Its exit status. `check` is called often, and may give up by raising an error."""
    while process.poll() is None:
        check()
        time.sleep(0.005)
    return int(process.returncode)


def run(command: Command, **options: Any) -> str:
    """Run a command and return its output. A failure is an error that shows the last of it."""
    done = attempt(command, **options)
    if done.returncode:
        shown = shlex.join([Path(command[0]).name, *map(str, command[1:])])
        output = tail(done.stderr or done.stdout)
        raise PagesweepError(f"`{shown}` failed with status {done.returncode}:\n{output}")
    return done.stdout


def children(pid: int) -> list[int]:
    """Of a process with one thread."""
    try:  # far quicker than a walk over all processes, but not in every kernel
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()))
    except FileNotFoundError:
        return [child.pid for child in psutil.Process(pid).children()]


def tail(text: str, lines: int = 15) -> str:
    return "\n".join(text.strip().splitlines()[-lines:])


def sync_filesystem(folder: Path) -> None:
    """Write out all that is pending on the file system that holds `folder`."""
    with descriptor_of(folder) as descriptor:
        if LIBC.syncfs(descriptor):
            code = ctypes.get_errno()
            raise OSError(code, os.strerror(code), str(folder))


def core_count() -> int:
    """The cores that this process may use, whatever Snakemake's thread variables say."""
    return len(os.sched_getaffinity(0))
