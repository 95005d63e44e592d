"""Privilege and tools that a kind of storage needs."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from pagesweep.host.process import plain_environment


def missing(key: str, tools: Mapping[str, str]) -> list[str]:
    """`tools` maps each program to the package that holds it."""
    path = plain_environment()["PATH"]
    found = [
        f"{key}: {tool} is not installed. Install {package}."
        for tool, package in tools.items()
        if not shutil.which(tool, path=path)
    ]
    if not _may_mount():
        found.append(
            f"{key}: mounting needs root (in a container, CAP_SYS_ADMIN too). Run as root, or "
            "mount it yourself and use `path`."
        )
    return found


def _may_mount() -> bool:
    sys_admin = 1 << 21
    with Path("/proc/self/status").open(errors="replace") as status:
        effective = next(line.split()[1] for line in status if line.startswith("CapEff:"))
    return os.geteuid() == 0 and bool(int(effective, 16) & sys_admin)
