"""Sampling a tree of processes with Linux's perf: in which functions their CPU time goes."""

import contextlib
import functools
import os
import re
import select
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host import process

KERNEL = " [kernel]"
NO_KERNEL = (
    "This account may not sample the kernel, so the profile lacks the time spent there. To allow "
    "it: `sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0`."
)

# A prime, so that it keeps step with no timer.
_RATE = 3989
_MOST_SAMPLES = 200_000
_MOST_RATE = Path("/proc/sys/kernel/perf_event_max_sample_rate")
_STARTING_SECONDS, _ENDING_SECONDS, _TRIES = 60, 600, 3
_SAMPLE = re.compile(r" *([0-9a-f]+) (.*?) \((.*?)(?: \(deleted\))?\)")
# What a compiler adds to a function's name when it specialises, splits or moves it.
_CLONE = re.compile(r"(\.(isra|constprop|part|cold|lto_priv|localalias|llvm|\d+))+$|@.*")
_INSTALL = (
    "Install it: `apt install linux-perf` on Debian, `apt install linux-tools-$(uname -r)` on "
    "Ubuntu, `dnf install perf` on Fedora and RHEL."
)
_ALLOW = (
    "To allow it: `sudo sysctl kernel.perf_event_paranoid=1`. A container also needs the "
    "capability PERFMON."
)


@dataclass
class Samples:
    by_symbol: Counter[str] = field(default_factory=Counter)
    microseconds: float = 0  # of CPU time, for which one sample stands

    @property
    def has_kernel(self) -> bool:
        return any(symbol.endswith(KERNEL) for symbol in self.by_symbol)


def symbol_of(line: str) -> str | None:
    """From a line of `perf script`. All that is not the server's own says where it is from."""
    if not (sample := _SAMPLE.fullmatch(line)):
        return None
    address, symbol, file = sample.groups()
    name = "(unnamed)" if symbol == "[unknown]" else _CLONE.sub("", symbol)
    if int(address, 16) >> 63:
        return name + KERNEL
    library = Path(file).name.strip("[]").partition(".so")[0]
    if re.fullmatch(r"perf-\d+\.map|anon", library):
        return "(generated code)"
    return name if library in ("postgres", "unknown") else f"{name} [{library}]"


@contextlib.contextmanager
def sampling(pid: int, folder: Path, seconds: float, into: Samples) -> Iterator[None]:
    """Of this process, its children, and all that they start meanwhile. It adds to `into`.

    Each has a timer that runs only while it has a CPU, so waiting and idling give no sample.
    `seconds` is about how much CPU time they will use.
    """
    if not into.microseconds:
        rate = min(_RATE, max(11, _MOST_SAMPLES / seconds), _most_rate() / 2)
        into.microseconds = round(1e6 / rate)
    with tempfile.TemporaryDirectory(dir=folder) as own:
        data = Path(own, "perf.data")
        with _recording(pid, data, into.microseconds):
            yield
        script: process.Command = ["perf", "script", f"--input={data}", "--fields=ip,sym,dso"]
        lines = process.run(script, env=_environment(), stderr=subprocess.PIPE).splitlines()
    for line, count in Counter(lines).items():
        if symbol := symbol_of(line):
            into.by_symbol[symbol] += count


@contextlib.contextmanager
def _recording(pid: int, data: Path, microseconds: float) -> Iterator[None]:
    """perf starts `cat` once it samples, and ends with it. So an echo tells that it is ready."""
    log = data.with_suffix(".log")
    # With build ids, it would copy every server into a cache in the user's home.
    flags = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event", f"--output={data}"]
    flags += ["--event=cpu-clock", f"--count={1000 * microseconds:.0f}"]
    for _ in range(_TRIES):  # it gives up if a child ends just before it attaches
        pids = ",".join(map(str, [pid, *process.children(pid)]))
        command = ["perf", "record", *flags, f"--pid={pids}", "--", "cat"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with (
            log.open("wb") as errors,
            process.spawn(command, env=_environment(), stderr=errors, bufsize=0, **pipes) as perf,
        ):
            if _echoes(perf):
                yield
                with contextlib.suppress(subprocess.TimeoutExpired):
                    perf.communicate(timeout=_ENDING_SECONDS)
                if perf.returncode == 0:
                    return
                break
    said = " ".join(log.read_text(errors="replace").split())
    raise PagesweepError(f"perf cannot record: {said[:160]}")


def _echoes(perf: "subprocess.Popen[bytes]") -> bool:
    assert perf.stdin
    assert perf.stdout
    with contextlib.suppress(BrokenPipeError):
        perf.stdin.write(b"\n")
        ready = select.select([perf.stdout], [], [], _STARTING_SECONDS)[0]
        return bool(ready and perf.stdout.read(1))
    return False


def _environment() -> dict[str, str]:
    """No configuration may add call graphs, or have it fetch symbols from a server."""
    return process.plain_environment(PERF_CONFIG=os.devnull, PERF_CONFIG_NOSYSTEM="1")


def _most_rate() -> int:
    """The kernel drops what comes faster."""
    with contextlib.suppress(OSError, ValueError):
        return int(_MOST_RATE.read_text())
    return 2 * _RATE


@functools.cache
def trial_samples() -> Samples:
    """Of a process that does little but system calls. Raises the cure if there can be none."""
    if not shutil.which("perf", path=_environment()["PATH"]):
        raise PagesweepError(f"perf is not installed. {_INSTALL}")
    # Ubuntu's is a script, which only says that there is none for this kernel.
    if process.attempt(["perf", "--version"]).returncode:
        raise PagesweepError(f"perf does not run on this kernel. {_INSTALL}")
    samples = Samples()
    busy = ["sh", "-c", "read -r _; dd if=/dev/zero of=/dev/null count=50000 2>&1; echo; read -r _"]
    try:
        with (
            process.spawn(busy, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as shell,
            sampling(shell.pid, Path(tempfile.gettempdir()), 1, samples),
        ):
            _echoes(shell)
    except PagesweepError as error:
        raise PagesweepError(f"{str(error).rstrip('.')}. {_ALLOW}") from None
    return samples
