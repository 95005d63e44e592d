"""Questions to ZFS, put so that both OpenZFS and zfs-fuse understand them."""

import re
import subprocess
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.host.mounts import mount_of
from pagesweep.host.process import attempt, run

ARC_STATISTICS = Path("/proc/spl/kstat/zfs/arcstats")
_RUNNING = (Path("/sys/module/zfs"), Path("/var/run/zfs/zfs_socket"))
_GET_ALL = ("zfs", "get", "-Hp", "-o", "property,value", "all")
_MEMBER = re.compile(r"\t +(\S.*?) +(?:ONLINE|DEGRADED)\b.*")
_GROUP = re.compile(r"(mirror|d?raid[^/ -]*|spare|replacing|indirect)(-\d+)?")


def ask(*words: str) -> str:
    """The output of a `zfs` or `zpool` command, free of its warnings."""
    return run(words, stderr=subprocess.PIPE)


def _if_told(*words: str) -> str:
    """Empty where this ZFS lacks the command, or a container has the mount and not the tools."""
    try:
        return ask(*words)
    except PagesweepError:
        return ""


def usage(program: str) -> str:
    """The usage text of `zfs get` or `zpool get`, which lists the properties and their values."""
    return attempt([program, "get"]).stdout


def commit(dataset: str) -> None:
    """Write out the open transaction group of a dataset's pool, if this ZFS can."""
    _if_told("zpool", "sync", _pool(dataset))


def properties(dataset: str) -> dict[str, str]:
    """All of a dataset's properties, with sizes in bytes."""
    return pairs(ask(*_GET_ALL, dataset))


def properties_at(folder: Path) -> dict[str, str]:
    """Those of the folder's dataset; none if it is not on ZFS, or ZFS is mute."""
    mount = mount_of(folder)
    return pairs(_if_told(*_GET_ALL, mount.source)) if mount.is_zfs else {}


def pairs(output: str) -> dict[str, str]:
    """Of `zfs get -H` with two columns."""
    return dict(line.partition("\t")[::2] for line in output.splitlines())


def names(*selection: str) -> list[str]:
    """What `zfs list` finds; nothing where ZFS or the dataset is absent."""
    if not any(sign.exists() for sign in _RUNNING):  # asking would load the module
        return []
    return _if_told("zfs", "list", "-H", "-o", "name", *selection).splitlines()


def status(dataset: str) -> str:
    """What `zpool status` says of a dataset's pool, if anything. zfs-fuse has no -P."""
    pool = _pool(dataset)
    return _if_told("zpool", "status", "-P", pool) or _if_told("zpool", "status", pool)


def freeing(dataset: str) -> bool:
    """Whether the pool has yet to give back blocks of destroyed datasets, if this ZFS tells."""
    return _if_told("zpool", "list", "-Hp", "-o", "freeing", _pool(dataset)) not in ("", "0\n")


def _pool(dataset: str) -> str:
    return dataset.partition("/")[0]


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
    values = {row[0]: int(row[-1]) for row in rows if row and row[-1].isdecimal()}
    # From 2.2, a read that joins one in flight is counted apart. It waits for the device too.
    if waited := values.pop("demand_data_iohits", 0):
        values["demand_data_misses"] += waited
    return values


def arc_sizes(statistics: Path = ARC_STATISTICS) -> tuple[int, int] | None:
    """The ARC's size and its limit."""
    values = arc_statistics(statistics)
    return (values["size"], values["c_max"]) if values else None
