"""The small programs of resources/ that one copy of serves every variant. No build holds them."""

from pathlib import Path
from typing import Any

from pagesweep import cache
from pagesweep.build.toolchain import ensure_toolchain, toolchain_key
from pagesweep.files import RESOURCES, file_sha256, short_hash
from pagesweep.host import process


def ensure_clock_library(toolchain: str) -> Path:
    """It gives a server in turns a time of its own."""
    return _compiled(toolchain, "own_time.so", "-shared", "-fPIC", "-ldl", "-pthread")


def ensure_replayer(toolchain: str) -> Path:
    return _compiled(toolchain, "replay", "-std=gnu11")


def _compiled(toolchain: str, name: str, *flags: str) -> Path:
    source = (RESOURCES / name).with_suffix(".c")

    def make(folder: Path) -> dict[str, Any]:
        tools = ensure_toolchain(toolchain)
        command: process.Command = [tools.compiler, source, "-O2", "-o", name, *flags]
        process.run(command, env=tools.environment(), cwd=folder)
        return {}

    digest = short_hash([file_sha256(source), toolchain_key(toolchain)])
    entry = cache.entry("clients", f"{source.stem.replace('_', '-')}-{digest}")
    entry.ensure(make)
    return entry.folder / name
