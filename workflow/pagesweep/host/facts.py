"""What a record says of the machine."""

import contextlib
import os
import platform
import re
import socket
from pathlib import Path

import psutil

from pagesweep.core.record import HostFacts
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
