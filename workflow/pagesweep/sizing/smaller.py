"""From a study to one with fewer cells and a `shrink`, in the keys as a file spells them."""

import copy
import math
from dataclasses import dataclass
from typing import Any

from pagesweep.core.units import parse_size, parse_time, show_size, spell_time
from pagesweep.keys.fields import listed
from pagesweep.sizing.capacity import PGBENCH_BYTES, TPCH_BYTES, Room, TrialSize
from pagesweep.sizing.editing import flow
from pagesweep.study.cells import Cell
from pagesweep.study.load import plan_of
from pagesweep.study.shrink import largest_factor
from pagesweep.workloads.tpcc import WAREHOUSE_BYTES

Keys = dict[str, Any]

_BLOCKS = ("data_block", "wal_block")
_FILES_A_SECOND = 100
_GIVES_UP = {
    "wal_segment": "the effect of the WAL segment size",
    "design": "how the two block sizes act together",
    "wal_block": "the other WAL page sizes",
    "data_block": "the other page sizes",
    "full_page_writes": "how much of an effect comes from full-page writes",
    "block": "the other file system block sizes",
    "image": "the real device, for which a loop image stands in",
    "properties": "zstd, which not every ZFS has",
    "clients": "the original's other degrees of concurrency",
    "duration": "what only a long run shows: checkpoint cycles, or a device that slows down",
    "scale": "the databases that are too small to shrink as far",
    "shrink": "the original's tree depth and plans, and its share of the hardware's caches",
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
    for workload in keys["workloads"]:
        if workload["kind"] == "pgbench" and int(workload["clients"]) > 2 * room.clients:
            workload["clients"] = str(2 * room.clients)
    cells = plan_of(keys).cells
    for workload in keys["workloads"]:
        _shrink(workload, [one for one in cells if one.workload.name == workload["name"]], ceiling)
        if ceiling.size:
            _shorten(workload, ceiling.size.seconds * int(workload.get("shrink", 1)))
    if any("shrink" in workload for workload in keys["workloads"]):  # no model has room for all
        _narrow(keys["grid"], Ceiling(room, wal_segment=("16MB",)))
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


def _shrink(workload: Keys, cells: list[Cell], ceiling: Ceiling) -> None:
    """As far as the ceiling asks and the floor allows. Small scales go if they are in the way."""
    wanted = _wanted_factor(workload, max(cell.buffer_bytes for cell in cells), ceiling)
    scales = listed(workload.get("scale", []))
    while (factor := largest_factor(cells, wanted)) < wanted / 2 and scales[1:]:
        cells = [cell for cell in cells if cell.axes["scale"] != scales[0]]
        workload["scale"] = scales = scales[1:]
    if factor > 1:
        workload["shrink"] = str(factor)


def _wanted_factor(workload: Keys, buffers: int, ceiling: Ceiling) -> int:
    room, size = ceiling.room, ceiling.size
    # Besides the cluster there is its WAL, and for TPC-H the flat files.
    excesses = [1, 3 * _bytes(workload) / room.disk, 2 * buffers / room.memory]
    excesses.append(parse_size(workload.get("memory", 0)) / (0.8 * room.memory))
    if size:
        most = (
            size.tpch * TPCH_BYTES if workload["kind"] == "tpch" else size.pgbench * PGBENCH_BYTES
        )
        excesses.append(_bytes(workload) / most)
        excesses.append(float(parse_time(workload.get("duration", 0))) / size.seconds)
        excesses.append(int(workload.get("files", 0)) / _FILES_A_SECOND / size.seconds)
    step = 10 ** max(0, len(str(int(max(excesses)))) - 2)
    return int(math.ceil(max(excesses) / step - 1e-9) * step)


def _shorten(workload: Keys, seconds: int) -> None:
    """Where the floor has left a run too long."""
    if (duration := parse_time(workload.get("duration", 0))) > seconds:
        workload["duration"] = spell_time(seconds)
        if warmup := parse_time(workload.get("warmup", 0)):
            workload["warmup"] = spell_time(warmup * seconds // duration)


def _unit(workload: Keys) -> float:
    return {"tpch": TPCH_BYTES, "tpcc": WAREHOUSE_BYTES}.get(workload["kind"], PGBENCH_BYTES)


def _bytes(workload: Keys) -> float:
    return max(map(float, listed(workload.get("scale", 0)))) * _unit(workload)


def given_up(original: Keys, keys: Keys) -> list[str]:
    """A sentence for each key of a preset that has shrunk."""

    def sections(study: Keys) -> list[Keys]:
        grid = {"design": "full"} | study["grid"]
        lists = (*study.get("storage", []), *study["workloads"])
        return [grid, grid.get("settings", {}), *lists]

    found: dict[str, dict[str, None]] = {}
    for old, new in zip(sections(original), sections(keys), strict=True):
        for key in (key for key in _GIVES_UP if old.get(key) != new.get(key)):
            step = f"from {flow(old.get(key, 'none'))} to {flow(new.get(key, 'none'))}"
            if key == "shrink":
                step = f"to 1:{new[key]} in {new['name']}"
            found.setdefault(key, {})[step] = None
    subjects = {key: f"Shrunk: {key}" for key in found} | {"shrink": "Shrunk"}
    return [
        f"{subjects[key]} {' and '.join(steps)}. That gives up {_GIVES_UP[key]}."
        for key, steps in found.items()
    ]


def memory_remark(keys: Keys, room: Room) -> list[str]:
    """A sentence if no database exceeds its memory."""
    workloads = keys["workloads"]
    largest = max(_bytes(one) / int(listed(one.get("shrink", 1))[0]) for one in workloads)
    if not largest or largest > room.memory or any("memory" in one for one in workloads):
        return []
    return [
        f"The largest database, of about {show_size(largest)}, fits in memory, so an effect of "
        "reading from the device will not show. The key `memory` can bring that back."
    ]
