"""What `pagesweep run` shows: live progress on a terminal, and a line for each trial in a pipe."""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from pagesweep.core.units import show_time

_PHASES = {
    "fetch_source": "Fetching",
    "install_toolchain": "Building",
    "build_variant": "Building",
    "rehearse_workloads": "Rehearsing",
    "load_dataset": "Loading",
    "generate_tpch": "Loading",
    "write_tables": "Analysing",
    "check_results": "Analysing",
    "draw_figures": "Drawing",
    "write_report": "Reporting",
}
_SILENCE_SECONDS = 120  # in a pipe, long work gives a sign of life this often


class Events:
    """Reads what `progress.tell` has added to a file."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new(self) -> Iterator[dict[str, Any]]:
        lines: list[bytes] = []
        # Opening it anew is what makes NFS show other nodes' lines.
        with contextlib.suppress(OSError), self._path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        for line in lines:
            self._offset += len(line)
            with contextlib.suppress(ValueError):
                yield json.loads(line)


@dataclass
class Screen:
    """The state of a run, as its events tell it."""

    live: Live | None = None
    began: bool = False  # Snakemake was called to run jobs
    worked: bool = False
    explained: bool = False  # an error has been shown
    phase: str = "Planning"
    doing: str = ""
    standing: str = ""
    ends: float | None = None
    at_most: bool = False

    def __post_init__(self) -> None:
        self._start = self._last_line = time.monotonic()
        self._drawn = 0.0

    def take(self, event: dict[str, Any]) -> None:
        kind, text = event["kind"], event.get("text", "")
        if kind == "begin":
            self.began = True
        elif kind == "job":
            self.worked, self.doing = True, ""
            self.phase = _PHASES.get(event["rule"], self.phase)
        elif kind == "outlook":
            self.ends = time.monotonic() + event["seconds"]
            self.at_most = event.get("at_most", False)
            if event.get("rivals"):
                self.standing = f"{event['settled']} of {event['rivals']} cells decided"
        elif kind in ("trial", "work"):
            self.doing = text
            self.phase = "Measuring" if kind == "trial" else self.phase
            if not self.live:
                self.write(text)
        elif kind == "beat":
            if not self.live and time.monotonic() - self._last_line > _SILENCE_SECONDS:
                self.write(text)
        elif kind in ("line", "error"):
            self.explained |= kind == "error"
            self.write(text, error=kind == "error")

    def write(self, text: str, *, error: bool = False) -> None:
        self._last_line = time.monotonic()
        with contextlib.suppress(OSError):  # the study goes on if nobody reads
            if self.live:
                self.live.console.print(Text(text, "red" if error else ""), soft_wrap=True)
            else:
                print(text, file=sys.stderr if error else sys.stdout, flush=True)

    def refresh(self) -> None:
        if self.live and time.monotonic() - self._drawn >= 1:
            self._drawn = time.monotonic()
            with contextlib.suppress(OSError):
                self.live.update(self._picture(), refresh=True)

    def _picture(self) -> RenderableType:
        gone = time.monotonic() - self._start
        left = self.ends and max(0, self.ends - time.monotonic())
        facts = [f"{show_time(gone)} so far", self.standing]
        if left:
            facts.insert(1, f"{'at most' if self.at_most else 'about'} {show_time(left)} left")
        doing = Text.assemble((f"{self.phase:<11}", "bold"), self.doing)
        doing.no_wrap, doing.overflow = True, "ellipsis"
        bar = ProgressBar(gone + (left or 0), gone if self.ends else 0, width=10)
        (row := Table.grid(padding=(0, 1))).add_row(
            bar, Text(", ".join(filter(None, facts)), no_wrap=True)
        )
        return Group(doing, row)


@contextlib.contextmanager
def screen() -> Iterator[Screen]:
    console = Console(highlight=False)
    if not sys.stdout.isatty() or console.is_dumb_terminal:
        yield Screen()
        return
    # It has no thread of its own, and is drawn seldom: trials share the CPUs with it.
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield Screen(live)
