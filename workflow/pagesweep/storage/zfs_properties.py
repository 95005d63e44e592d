"""Checking a storage's ZFS keys against what the installed ZFS says that it knows."""

import re
from pathlib import Path

from pagesweep.core.units import spell_size
from pagesweep.errors import PagesweepError, suggest
from pagesweep.storage import prerequisites, zfs
from pagesweep.storage.spec import StorageSpec

_LARGEST_RECORD = Path("/sys/module/zfs/parameters/zfs_max_recordsize")
_RESERVED = re.compile(r"mountpoint|canmount|sharenfs|sharesmb|readonly|zoned|pagesweep:.*")


def unavailable(key: str) -> list[str]:
    """Why ZFS cannot be used at all."""
    if found := prerequisites.missing(
        key, dict.fromkeys(("zfs", "zpool"), "OpenZFS (zfsutils-linux)")
    ):
        return found
    try:
        zfs.ask("zpool", "list", "-H")
    except PagesweepError:
        return [f"{key}: ZFS does not answer. Load its module (modprobe zfs), or start zfs-fuse."]
    return []


def problems(spec: StorageSpec) -> list[str]:
    known = settable(zfs.usage("zfs"))
    found = [
        f"{key}: {problem}"
        for key, pairs in (("properties", spec.properties), ("wal_properties", spec.wal_properties))
        for name, value in pairs or ()
        if (problem := objection(name, value, known))
    ]
    if "recordsize" in dict(spec.properties):
        found.append("properties: recordsize has a key of its own. Move it to `recordsize`.")
    if spec.wal_path and spec.wal_properties is not None:
        found.append("wal_properties: `wal_path` already places the WAL. Remove one of the two.")
    if isinstance(size := spec.recordsize, int):
        largest = int(_LARGEST_RECORD.read_text()) if _LARGEST_RECORD.exists() else 128 << 10
        if size.bit_count() != 1 or not 512 <= size <= largest:
            found.append(
                f"recordsize: this ZFS has no {spell_size(size)} records. "
                f"Use `match`, or a power of two from 512B to {spell_size(largest)}."
            )
    return found


def settable(usage: str) -> dict[str, str]:
    """Each property that can be given at creation, and its values in words."""
    rows = re.findall(r"^\t(\S+) +(YES|NO) +(YES|NO) +(.+)$", usage, re.MULTILINE)
    return {
        name: values
        for name, edit, inherit, values in rows
        if "YES" in (edit, inherit) or name in ("keyformat", "pbkdf2iters")
    }


def objection(name: str, value: str, known: dict[str, str]) -> str | None:
    if _RESERVED.fullmatch(name):
        return f"pagesweep decides {name} itself. Remove it."
    if not re.fullmatch(r"[a-z][a-z0-9_.:-]*", name):
        return f"{name!r} is no property's name. Use lower case, as `zfs get all` does."
    if ":" in name or not known:  # a user property takes any value
        return None
    if name not in known:
        return f"this ZFS has no property {name} that can be set. {suggest(name, known)}"
    if name == "recordsize" and not re.fullmatch(r"\d+([kKmM]i?)?[bB]?", value):
        return f"recordsize {value!r} is no size. Write one such as 128kB."
    choices = known[name].split(" | ")
    if any(re.search(r"[<\s]", choice) for choice in choices):
        return None  # a size, a path or prose: ZFS judges it at creation
    # In gzip-[1-9] and the like, only the part before the bracket is checked.
    if any(value.startswith(c.partition("[")[0]) if "[" in c else value == c for c in choices):
        return None
    return f"this ZFS has no {name}={value}. Use one of: {', '.join(choices)}."
