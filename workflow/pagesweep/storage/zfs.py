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
_GROUP = re.compile(r"(mirror|d?raid[^/ -]*|spare|replacing|indirect)(-\d+)?")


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


def status(dataset: str) -> str:
    """What `zpool status` says of a dataset's pool."""
    pool = dataset.partition("/")[0]
    full_paths = attempt(["zpool", "status", "-P", pool])  # zfs-fuse has no -P
    return ask("zpool", "status", pool) if full_paths.returncode else full_paths.stdout


def freeing(dataset: str) -> bool:
    """Whether the pool has yet to give back blocks of destroyed datasets, if this ZFS tells."""
    try:
        return ask("zpool", "list", "-Hp", "-o", "freeing", dataset.partition("/")[0]) != "0\n"
    except PagesweepError:
        return False


def members(dataset: str) -> list[Path]:
    """The devices and files of a dataset's pool."""
    return parse_members(status(dataset))


def parse_members(status: str) -> list[Path]:
    """The working members in `zpool status`, with log and cache devices, without idle spares."""
    return [Path("/dev", name) for name in _vdevs(status) if not _GROUP.fullmatch(name)]


def parse_groups(status: str) -> list[str]:
    """How the members are joined: mirror, raidz2 and so on."""
    return [row[1].partition(":")[0] for row in map(_GROUP.fullmatch, _vdevs(status)) if row]


def _vdevs(status: str) -> list[str]:
    found = (_MEMBER.fullmatch(line) for line in status.partition("config:")[2].splitlines())
    return [row[1] for row in found if row]


def arc_statistics(statistics: Path = ARC_STATISTICS) -> dict[str, int]:
    """Only the kernel module tells them. They are of all pools together."""
    try:
        rows = [line.split() for line in statistics.read_text().splitlines()]
    except OSError:
        return {}
    return {row[0]: int(row[-1]) for row in rows if row and row[-1].isdecimal()}


def arc_sizes(statistics: Path = ARC_STATISTICS) -> tuple[int, int] | None:
    """The ARC's size and its limit."""
    values = arc_statistics(statistics)
    return (values["size"], values["c_max"]) if values else None
