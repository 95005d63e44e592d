"""Giving the server and its load generator CPUs of their own."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pagesweep.errors import PagesweepError

SYSTEM = Path("/sys/devices/system")

Cpus = frozenset[int]


@dataclass(frozen=True)
class CpuSets:
    server: Cpus
    client: Cpus  # also for pagesweep's own sampling

    def spelt(self) -> dict[str, str]:
        return {"server": spell_cpus(self.server), "client": spell_cpus(self.client)}


@dataclass(frozen=True)
class Topology:
    """The CPUs that this process may use: by NUMA node, then by core."""

    nodes: list[list[Cpus]]

    @property
    def cores(self) -> list[Cpus]:
        return [core for node in self.nodes for core in node]

    @property
    def cpus(self) -> Cpus:
        return _together(self.cores)

    @classmethod
    def read(cls, allowed: Iterable[int] | None = None, system: Path = SYSTEM) -> "Topology":
        cpus = frozenset(os.sched_getaffinity(0) if allowed is None else allowed)
        nodes: dict[str, set[Cpus]] = {}
        for cpu in sorted(cpus):
            folder, core = system / f"cpu/cpu{cpu}", frozenset([cpu])
            with contextlib.suppress(OSError):
                core = parse_cpus((folder / "topology/thread_siblings_list").read_text()) & cpus
            node = next((path.name for path in folder.glob("node[0-9]*")), "")
            nodes.setdefault(node, set()).add(core)
        return cls([sorted(cores, key=min) for cores in nodes.values()])

    def divide(self, sessions: int | None) -> CpuSets | None:
        """For pgbench with so many sessions; None for one session that runs queries.

        Gives None if there is only one CPU.
        """
        node = max(self.nodes, key=len)
        # Memory on another node is slower, but a server that is short of CPUs measures less still.
        # A query may use any number of workers.
        fits = len(node) > 1 and len(_together(node[_for_client(node, sessions) :])) >= (
            sessions or len(self.cpus)
        )
        cores = node if fits else self.cores
        if len(cores) == 1:  # SMT siblings are still better apart than mixed
            cores = [frozenset([cpu]) for cpu in sorted(cores[0])]
        if len(cores) == 1:
            return None
        # The first CPUs usually take most interrupts, so the server gets the last.
        count = _for_client(cores, sessions)
        return CpuSets(_together(cores[count:]), _together(cores[:count]))

    def check(self, sets: CpuSets) -> None:
        if missing := (sets.server | sets.client) - self.cpus:
            raise PagesweepError(
                f"cpus: this job cannot use {spell_cpus(missing)}. Choose from "
                f"{spell_cpus(self.cpus)}, or use `cpus: auto`."
            )

    def share_a_core(self, sets: CpuSets) -> bool:
        return any(core & sets.server and core & sets.client for core in self.cores)

    def nodes_of(self, cpus: Cpus) -> int:
        return sum(bool(cpus & _together(node)) for node in self.nodes)


def _for_client(cores: list[Cpus], sessions: int | None) -> int:
    """On its fastest load, pgbench needs about a third of what the server does."""
    return max(1, min(sessions or 1, (len(cores) + 2) // 4))


def _together(cores: Iterable[Cpus]) -> Cpus:
    return frozenset().union(*cores)


def parse_cpus(text: str) -> Cpus:
    """A list as taskset and the kernel write it: `0-3,8`."""
    cpus: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,4})\s*(?:-\s*(\d{1,4})\s*)?", part, re.ASCII)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f"{text!r} is not a list of CPUs. Write it like 2-7 or 0,2,4-6.")
        cpus.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(cpus)


def spell_cpus(cpus: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(cpus)), lambda pair: pair[1] - pair[0])
    spans = ([cpu for _, cpu in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


@contextlib.contextmanager
def confined(cpus: Cpus | None) -> Iterator[None]:
    """Keep this thread on these CPUs. What it starts meanwhile stays there for good."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus or before)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
