"""From a study to a smaller one. All of this is pure, and works on keys as a file spells them."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pagesweep.core.units import GB, MB, parse_size, parse_time, show_size, spell_size, spell_time
from pagesweep.keys.fields import listed
from pagesweep.sizing.capacity import PGBENCH_BYTES, TPCH_BYTES, TRIAL_SIZES, Room, TrialSize
from pagesweep.sizing.editing import flow

Keys = dict[str, Any]

_BLOCKS = ("data_block", "wal_block")
_FILES_A_SECOND = 100
_GIVES_UP = {
    "wal_segment": "the effect of the WAL segment size",
    "design": "how the two block sizes act together",
    "wal_block": "the other WAL block sizes",
    "data_block": "the other data block sizes",
    "full_page_writes": "how much of an effect comes from full-page writes",
    "block": "the other file system block sizes",
    "image": "the real device, for which a loop image stands in",
    "properties": "zstd, which not every ZFS has",
    "shared_buffers": "the original's share of cached data",
    "clients": "the original's other degrees of concurrency",
    "duration": "what only a long run shows: checkpoint cycles, or a device that slows down",
    "files": "a load of the original's length",
    "scale": "the original's database size",
    "memory": "the original's cache size",
}


@dataclass(frozen=True)
class Ceiling:
    """What the smaller study keeps within. But for the room, none applies unless it is given."""

    room: Room
    size: TrialSize | None = None
    data_block: tuple[str, ...] = ()
    wal_block: tuple[str, ...] = ()
    wal_segment: tuple[str, ...] = ()
    cross: bool = False
    values: int | None = None  # on each axis of settings and of file system blocks: 1 or 2
    image: str | None = None  # of this size, in place of every storage


def smaller(study: Keys, ceiling: Ceiling) -> Keys:
    keys, room = copy.deepcopy(study), ceiling.room
    _narrow(keys["grid"], ceiling)
    if ceiling.values:
        _thin(keys, ceiling.values)
    if ceiling.image and "storage" in keys:
        keys["storage"] = [_on_image(storage, ceiling.image) for storage in keys["storage"]]
    settings = keys.get("settings", {})
    if parse_size(settings.get("shared_buffers", 0)) > room.memory / 2:
        settings["shared_buffers"] = _whole(room.memory / 4, 128 * MB)
    for workload in keys["workloads"]:
        if ceiling.size:
            _shorten(workload, ceiling.size.seconds)
        _limit_scale(workload, ceiling)
        _fit_machine(workload, room)
    keys["workloads"] = list(_distinct(keys["workloads"], room))
    return keys


def _narrow(grid: Keys, ceiling: Ceiling) -> None:
    """But never to a single variant, which has nothing to be compared with."""
    for axis in ("wal_segment", "wal_block", "data_block"):
        given = listed(grid.get(axis, []))
        kept = [value for value in given if value in getattr(ceiling, axis)]
        compares = any(listed((grid | {axis: kept})[block])[1:] for block in _BLOCKS)
        if kept and kept != given and compares:
            grid[axis] = kept
    if ceiling.cross and all(listed(grid[block])[1:] for block in _BLOCKS):
        grid["design"] = "cross"


def _thin(keys: Keys, most: int) -> None:
    for name, values in keys["grid"].get("settings", {}).items():
        keys["grid"]["settings"][name] = values[:most]
    for storage in keys.get("storage", []):
        if blocks := storage.get("block"):
            storage["block"] = [*blocks[: most - 1], blocks[-1]]
    for workload in keys["workloads"]:
        if isinstance(workload.get("clients"), list):
            workload["clients"] = workload["clients"][::3]


def _on_image(storage: Keys, size: str) -> Keys:
    """A preset names each storage after its file system."""
    kept = {key: value for key, value in storage.items() if key not in ("device", "zfs", "path")}
    if "compression" in kept.get("properties", {}):
        kept["properties"]["compression"] = "on"
    return kept | {"filesystem": storage["name"], "image": size}


def _shorten(workload: Keys, seconds: int) -> None:
    if (duration := parse_time(workload.get("duration", 0))) > seconds:
        workload["duration"] = spell_time(seconds)
        if warmup := parse_time(workload.get("warmup", 0)):
            workload["warmup"] = spell_time(min(warmup * seconds // duration, seconds // 2))
        workload.pop("checkpoints", None)  # they were chosen for the longer run
    if int(workload.get("files", 0)) > (files := _FILES_A_SECOND * seconds):
        workload["files"] = str(max(files, *map(int, listed(workload["clients"]))))


def _limit_scale(workload: Keys, ceiling: Ceiling) -> None:
    # Besides the cluster there is its WAL, and for TPC-H the flat files.
    by_kind = "tpch" if workload["kind"] == "tpch" else "pgbench"
    most = int(ceiling.room.disk / 3 / _unit(workload)) or getattr(TRIAL_SIZES[0], by_kind)
    most = min(most, getattr(ceiling.size, by_kind)) if ceiling.size else most
    scales = [float(scale) for scale in listed(workload.get("scale", []))]
    if not scales or max(scales) <= most:
        return
    kept = [f"{scale:g}" for scale in scales if scale < most / 2] + [f"{most:g}"]
    workload["scale"] = kept if kept[1:] else kept[0]
    # Its own caches shrink in proportion, for as long as a server can work in them.
    share, settings = most / max(scales), workload.get("settings", {})
    if "shared_buffers" in settings:
        settings["shared_buffers"] = _whole(
            share * parse_size(settings["shared_buffers"]), 128 * MB
        )
    if (memory := share * parse_size(workload.get("memory", 0))) >= GB:
        workload["memory"] = _whole(memory, 256 * MB)
    elif workload.pop("memory", None) and memory < 128 * MB:
        workload["settings"] = settings | {"shared_buffers": _whole(memory, 16 * MB)}


def _fit_machine(workload: Keys, room: Room) -> None:
    if workload["kind"] == "pgbench" and int(workload["clients"]) > 2 * room.clients:
        workload["clients"] = str(2 * room.clients)
    if parse_size(workload.get("memory", 0)) > 0.8 * room.memory:
        del workload["memory"]


def _distinct(workloads: list[Keys], room: Room) -> Iterator[Keys]:
    """A second workload of the same script is there for its size, and goes when it loses that."""
    seen = set()
    for workload in workloads:
        work = workload["kind"], workload.get("script")
        if work not in seen or _bytes(workload) >= 2 * _memory(workload, room):
            yield workload
        seen.add(work)


def _whole(size: float, unit: int) -> str:
    return spell_size(max(1, int(size // unit)) * unit)


def _unit(workload: Keys) -> float:
    return TPCH_BYTES if workload["kind"] == "tpch" else PGBENCH_BYTES


def _bytes(workload: Keys) -> float:
    return max(map(float, listed(workload.get("scale", 0)))) * _unit(workload)


def _memory(workload: Keys, room: Room) -> int:
    return parse_size(workload.get("memory", room.memory))


def given_up(original: Keys, keys: Keys) -> list[str]:
    """A sentence for each key of a preset that has shrunk."""

    def sections(study: Keys) -> list[Keys]:
        grid = {"design": "full"} | study["grid"]
        lists = (*study.get("storage", []), *study["workloads"])
        return [grid, grid.get("settings", {}), study.get("settings", {}), *lists]

    found: dict[str, dict[str, None]] = {}
    for old, new in zip(sections(original), sections(keys), strict=True):
        for key in (key for key in _GIVES_UP if old.get(key) != new.get(key)):
            step = f"from {flow(old.get(key, 'none'))} to {flow(new.get(key, 'no limit'))}"
            found.setdefault(key, {})[step] = None
    return [
        f"Shrunk: {key} {' and '.join(steps)}. That gives up {_GIVES_UP[key]}."
        for key, steps in found.items()
    ]


def memory_remark(keys: Keys, room: Room) -> list[str]:
    """A sentence if no database exceeds its memory."""
    sizes = [(_bytes(workload), _memory(workload, room)) for workload in keys["workloads"]]
    if any(size > memory for size, memory in sizes) or not (largest := max(sizes)[0]):
        return []
    return [
        f"The largest database, of about {show_size(largest)}, fits in memory, so an effect of "
        "reading from the device will not show. The key `memory` can bring that back."
    ]
