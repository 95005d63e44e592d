"""What a record says of the machine. pagesweep changes none of it."""

import contextlib
import os
import platform
import re
import socket
from collections.abc import Iterator
from pathlib import Path

import psutil

from pagesweep.core.record import HostFacts, Notice
from pagesweep.core.units import show_size
from pagesweep.host.cpus import CpuSets, Topology
from pagesweep.host.process import core_count


def host_facts() -> HostFacts:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    system = "Linux"
    with contextlib.suppress(OSError):
        system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return {
        "name": os.environ.get("SLURMD_NODENAME") or socket.gethostname(),
        "cpu": model[1] if model else platform.machine(),
        "cores": core_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "kernel": platform.release(),
        "os": system,
    }


def tuning(kernel: Path = Path("/sys")) -> dict[str, str]:
    """How the machine is set up. What it does not tell, as a virtual one may not, is left out."""

    def read(pattern: str) -> str:
        found = set()
        for path in kernel.glob(pattern):
            with contextlib.suppress(OSError):
                found.add(path.read_text().strip())
        return ", ".join(sorted(found))

    def chosen(name: str) -> str:
        return "".join(re.findall(r"\[(.*)\]", read(f"kernel/mm/transparent_hugepage/{name}")))

    cpu, on, off = "devices/system/cpu", {"1": "on", "0": "off"}, {"1": "off", "0": "on"}
    facts = {
        "governor": read(f"{cpu}/cpu[0-9]*/cpufreq/scaling_governor"),
        "turbo": off.get(read(f"{cpu}/intel_pstate/no_turbo"))
        or on.get(read(f"{cpu}/cpufreq/boost")),
        "smt": on.get(read(f"{cpu}/smt/active")),
        "numa_nodes": str(len(list(kernel.glob("devices/system/node/node[0-9]*"))) or ""),
        "transparent_huge_pages": chosen("enabled"),
        "shared_huge_pages": chosen("shmem_enabled"),
        "swap": show_size(swap) if (swap := psutil.swap_memory().total) else "none",
    }
    return {name: value for name, value in facts.items() if value}


def tuning_notices(
    facts: dict[str, str], topology: Topology, sets: CpuSets | None, busy: int
) -> Iterator[Notice]:
    """What of that matters to a trial that keeps `busy` CPUs at work, pinned to `sets` or not."""
    if facts.get("governor", "performance") != "performance":
        message = (
            f"The CPU governor is {facts['governor']}, so a variant that waits more also computes "
            "more slowly. Use the performance governor."
        )
        yield {"code": "cpu_governor", "message": message}
    if facts.get("transparent_huge_pages") == "always":
        message = (
            "Transparent huge pages are always on, and the kernel stalls processes at random to "
            "make them. Set them to madvise."
        )
        yield {"code": "huge_page_stalls", "message": message}
    server = sets.server if sets else topology.cpus
    if topology.nodes_of(server) > 1 and busy <= len(server) // topology.nodes_of(server):
        message = (
            "The server could roam over several NUMA nodes although one would do, so its memory "
            "was near or far by chance. Set `cpus` to those of one node."
        )
        yield {"code": "numa", "message": message}
    if sets and topology.share_a_core(sets):
        message = "The server and its load generator ran on SMT siblings, which slow each other."
        yield {"code": "shared_core", "message": message}
