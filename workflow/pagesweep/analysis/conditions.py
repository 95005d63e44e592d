"""Whether two trials ran on the same host and storage. Only then may they be paired."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pagesweep.core.grids import grouped
from pagesweep.tables.rows import TrialRow

_HOST = {"name": "host", "cpu": "CPU", "kernel": "kernel"}
# A device is known by what it is. Its name may change with any reboot.
_DATA = {
    "filesystem": "file system",
    "mount_options": "mount options",
    "device_id": "device",
    "device_model": "device model",
    "logical_sector": "logical sector",
    "physical_sector": "physical sector",
    "rotational": "rotational",
}
_STORAGE = _DATA | {f"wal_{key}": f"WAL {label}" for key, label in _DATA.items()}
# Mount options that only name something: a device, a folder, a subvolume, a process.
_NAMING = re.compile(r"[^=]*=/.*|(subvolid|gcpid)=.*")


def changes(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> list[str]:
    """What differs in `host` and `storage`, as phrases: "file system: ext4, now tmpfs".

    What only one of them knows is no difference.
    """
    return [
        f"{labels[key]}: {old}, now {new}"
        for part, labels in (("host", _HOST), ("storage", _STORAGE))
        for key, (old, new) in _differing(
            earlier.get(part, {}), later.get(part, {}), labels
        ).items()
    ]


def moves(storages: Iterable[tuple[TrialRow, Mapping[str, str]]]) -> dict[TrialRow, str]:
    """For each trial that lay elsewhere than most of its storage's: what differed."""
    found: dict[TrialRow, str] = {}
    in_order = sorted(storages, key=lambda item: (item[0].started, item[0].record))
    for trials in grouped(in_order, lambda item: _named_storage(item[0])).values():
        places: list[tuple[dict[str, str], list[TrialRow]]] = []
        for trial, facts in trials:
            same = next((p for p in places if not _differing(p[0], facts, _STORAGE)), None)
            if same is None:
                places.append(same := ({}, []))
            same[0].update(facts)
            same[1].append(trial)
        usual, _ = max(places, key=lambda place: len(place[1]))
        for facts, there in places:
            odd = _differing(usual, facts, _STORAGE)
            if text := "; ".join(f"{_STORAGE[key]} {new}" for key, (_, new) in odd.items()):
                found |= dict.fromkeys(there, text)
    return found


def _named_storage(trial: TrialRow) -> tuple[str, ...]:
    return trial.host, trial.cell.storage, trial.cell.filesystem, trial.cell.fs_block_kb


def _differing(
    one: Mapping[str, Any], other: Mapping[str, Any], keys: Iterable[str]
) -> dict[str, tuple[str, str]]:
    return {
        key: (one[key], other[key])
        for key in keys
        if key in one and key in other and one[key] != other[key]
        if _items(one[key]) != _items(other[key])
    }


def _items(text: str) -> set[str]:
    """Options and a pool's members come in any order."""
    return {item.strip() for item in text.split(",") if not _NAMING.fullmatch(item)}
