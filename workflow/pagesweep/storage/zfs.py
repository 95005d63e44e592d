"""Questions to ZFS, put so that both OpenZFS and zfs-fuse understand them."""

import contextlib
import re
import subprocess
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host.process import attempt, run

ARC_STATISTICS = Path("/proc/spl/kstat/zfs/arcstats")
_RUNNING = (Path("/sys/module/zfs"), Path("/var/run/zfs/zfs_socket"))
_MEMBER = re.compile(r"\t +(\S.*?) +(?:ONLINE|DEGRADED)\b.*")
_GROUP = re.compile(r"(mirror|d?raid[^/ ]*|spare|replacing|indirect)(-\d+)?")


def ask(*words: str) -> str:
    """The output of a `zfs` or `zpool` command, free of its warnings."""
    return run(words, stderr=subprocess.PIPE)


def usage(program: str) -> str:
    """The usage text of `zfs get` or `zpool get`, which lists the properties and their values."""
    return attempt([program, "get"]).stdout


def commit(dataset: str) -> None:
    """Write out the open transaction group of a dataset's pool, if this ZFS can."""
    with contextlib.suppress(PagesweepError):
        ask("zpool", "sync", dataset.partition("/")[0])


def properties(dataset: str) -> dict[str, str]:
    """All of a dataset's properties, with sizes in bytes."""
    lines = ask("zfs", "get", "-Hp", "-o", "property,value", "all", dataset).splitlines()
    return {name: value for name, _, value in (line.partition("\t") for line in lines)}


def names(*selection: str) -> list[str]:
    """What `zfs list` finds; nothing where ZFS or the dataset is absent."""
    if not any(sign.exists() for sign in _RUNNING):  # asking would load the module
        return []
    try:
        return ask("zfs", "list", "-H", "-o", "name", *selection).splitlines()
    except PagesweepError:
        return []


def members(dataset: str) -> list[Path]:
    """The devices and files of a dataset's pool."""
    pool = dataset.partition("/")[0]
    full_paths = attempt(["zpool", "status", "-P", pool])  # zfs-fuse has no -P
    return parse_members(
        ask("zpool", "status", pool) if full_paths.returncode else full_paths.stdout
    )


def parse_members(status: str) -> list[Path]:
    """The working members in `zpool status`, with log and cache devices, without idle spares."""
    found = (_MEMBER.fullmatch(line) for line in status.partition("config:")[2].splitlines())
    return [Path("/dev", row[1]) for row in found if row and not _GROUP.fullmatch(row[1])]


def arc_sizes(statistics: Path = ARC_STATISTICS) -> tuple[int, int] | None:
    """The ARC's size and its limit. Only the kernel module tells them."""
    try:
        rows = [line.split() for line in statistics.read_text().splitlines()]
    except OSError:
        return None
    values = {row[0]: row[-1] for row in rows if row}
    return int(values["size"]), int(values["c_max"])
