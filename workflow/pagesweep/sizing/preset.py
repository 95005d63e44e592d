"""`pagesweep init PRESET --budget`: a published study, cut down no further than it has to be."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pagesweep.core.units import GB, MB, parse_size, parse_time, show_size, spell_size, spell_time
from pagesweep.keys.fields import listed
from pagesweep.sizing.capacity import (
    PGBENCH_BYTES,
    TPCH_BYTES,
    TRIAL_SIZES,
    Price,
    Room,
    TrialSize,
    unused_name,
)
from pagesweep.sizing.own import spell_budget
from pagesweep.study.load import plan_of
from pagesweep.study.presets import edited, flow, preset_text, untyped_keys

Keys = dict[str, Any]

_WANTED_ROUNDS = 8
_FILES_A_SECOND = 100
_GIVES_UP = {
    "wal_segment": "the effect of the WAL segment size",
    "design": "how the two block sizes act together",
    "wal_block": "the other WAL block sizes",
    "data_block": "the other data block sizes",
    "full_page_writes": "how much of an effect comes from full-page writes",
    "block": "the other file system block sizes",
    "shared_buffers": "the original's share of cached data",
    "clients": "the original's other degrees of concurrency",
    "duration": "what only a long run shows: checkpoint cycles, or a device that slows down",
    "files": "a load of the original's length",
    "scale": "the original's database size",
    "memory": "the original's cache size",
}


def shrunk_preset(name: str, budget: int, room: Room) -> tuple[str, list[str]]:
    """The study file, and sentences on what was shrunk and what that gives up."""
    text = preset_text(name, quick=False)[0]
    original = untyped_keys(text)
    keys = copy.deepcopy(original)
    keys |= {"study": unused_name(f"{name}-sized"), "rounds": "auto", "max_rounds": "2"}
    keys |= {"budget": spell_budget(budget), "cpus": "auto"}
    cuts: list[Callable[[Keys], None]] = [partial(_to_machine, room), *_cuts()]
    for cut in cuts:
        cut(keys)
        datasets, price = _choose_datasets(keys, room)
        if price.has_disk(room) and price.rounds(budget) >= _WANTED_ROUNDS:
            break
    price.require(budget, room)
    keys["max_rounds"] = str(price.max_rounds(budget))
    if datasets != keys.get("datasets", "copy"):
        keys["datasets"] = datasets
    _take_turns(keys, room)
    said = [*_changes(original, keys), *_regime(original, keys, room)]
    if said:
        keys["notes"] = [*listed(keys.get("notes", [])), *said]
    head = f"# A preset, sized for {room}.\n# Its own comments follow; changes are marked.\n"
    return head + edited(text, keys), [f"Sized for {room}.", *said, *price.sentences(budget)]


def _cuts() -> Iterator[Callable[[Keys], None]]:
    """What mattered least in the published results goes first."""
    sizes = [partial(_to_size, size) for size in reversed(TRIAL_SIZES)]
    yield partial(_narrow, "wal_segment", ("16MB",))
    yield _cross
    yield from sizes[:2]
    yield partial(_narrow, "wal_block", ("4kB", "8kB"))
    yield from sizes[2:3]
    yield _thin
    yield from sizes[3:5]
    yield partial(_narrow, "data_block", ("4kB", "8kB", "32kB"))
    yield from sizes[5:]


def _narrow(axis: str, kept: tuple[str, ...], keys: Keys) -> None:
    if isinstance(values := keys["grid"].get(axis), list):
        keys["grid"][axis] = [value for value in values if value in kept]


def _cross(keys: Keys) -> None:
    if all(len(listed(keys["grid"][axis])) > 1 for axis in ("data_block", "wal_block")):
        keys["grid"]["design"] = "cross"


def _thin(keys: Keys) -> None:
    for name, values in keys["grid"].get("settings", {}).items():
        keys["grid"]["settings"][name] = values[:1]
    for storage in keys.get("storage", []):
        if "block" in storage:
            storage["block"] = storage["block"][-1:]
    for workload in keys["workloads"]:
        if isinstance(workload.get("clients"), list):
            workload["clients"] = workload["clients"][::3]


def _to_size(size: TrialSize, keys: Keys) -> None:
    for workload in keys["workloads"]:
        if parse_time(workload.get("duration", 0)) > size.seconds:
            workload["duration"] = spell_time(size.seconds)
        if parse_time(workload.get("warmup", 0)) > size.seconds:
            workload["warmup"] = spell_time(size.seconds // 2)
        if int(workload.get("files", 0)) > (files := _FILES_A_SECOND * size.seconds):
            workload["files"] = str(max(files, *map(int, listed(workload["clients"]))))
        _limit_scale(workload, size.tpch if workload["kind"] == "tpch" else size.pgbench)


def _to_machine(room: Room, keys: Keys) -> None:
    settings = keys.get("settings", {})
    if parse_size(settings.get("shared_buffers", 0)) > room.memory / 2:
        settings["shared_buffers"] = spell_size(max(1, room.memory // 4 // (128 * MB)) * 128 * MB)
    for workload in keys["workloads"]:
        if workload["kind"] == "pgbench" and int(workload["clients"]) > 2 * room.clients:
            workload["clients"] = str(2 * room.clients)
        if parse_size(workload.get("memory", 0)) > 0.8 * room.memory:
            workload["memory"] = None
        # Besides the cluster there is its WAL, and for TPC-H the flat files.
        if workload["kind"] == "tpch":
            _limit_scale(workload, int(room.disk / 3 / TPCH_BYTES) or TRIAL_SIZES[0].tpch)
        else:
            _limit_scale(workload, max(1, int(room.disk / 3 / PGBENCH_BYTES)))


def _limit_scale(workload: Keys, most: float) -> None:
    scales = [float(scale) for scale in listed(workload.get("scale", []))]
    if not scales or max(scales) <= most:
        return
    kept = [f"{scale:g}" for scale in scales if scale < most / 2] + [f"{most:g}"]
    workload["scale"] = kept if kept[1:] else kept[0]
    if workload.get("memory"):  # in proportion, for as long as a server can work in it
        memory = int(parse_size(workload["memory"]) * most / max(scales)) // (256 * MB) * 256 * MB
        workload["memory"] = spell_size(memory) if memory >= GB else None


def _choose_datasets(keys: Keys, room: Room) -> tuple[str, Price]:
    """Copying is quicker, if the copies have room."""
    if (price := Price.of(plan_of(keys | {"datasets": "copy"}))).has_disk(room):
        return "copy", price
    return "load", Price.of(plan_of(keys | {"datasets": "load"}))


def _take_turns(keys: Keys, room: Room) -> None:
    for workload in keys["workloads"]:
        reads = workload.get("script") == "select-only" and not workload.get("memory")
        if reads and "storage" not in keys and room.seats(_data_bytes(workload)) > 1:
            workload["alternate"] = "true"


def _data_bytes(workload: Keys) -> float:
    largest = max(map(float, listed(workload.get("scale", 0))))
    return largest * (TPCH_BYTES if workload["kind"] == "tpch" else PGBENCH_BYTES)


def _changes(original: Keys, keys: Keys) -> Iterator[str]:
    def sections(study: Keys) -> list[Keys]:
        grid, lists = study["grid"], (*study.get("storage", []), *study["workloads"])
        return [
            {"design": "full"} | grid,
            grid.get("settings", {}),
            study.get("settings", {}),
            *lists,
        ]

    found: dict[str, dict[str, None]] = {}
    for old, new in zip(sections(original), sections(keys), strict=True):
        for key in (key for key in _GIVES_UP if old.get(key) != new.get(key)):
            found.setdefault(key, {})[f"{flow(old[key])} to {flow(new[key] or 'no limit')}"] = None
    for key, steps in found.items():
        yield f"Shrunk: {key} from {' and from '.join(steps)}. That gives up {_GIVES_UP[key]}."


def _regime(original: Keys, keys: Keys, room: Room) -> Iterator[str]:
    pairs = zip(original["workloads"], keys["workloads"], strict=True)
    smaller = [new for old, new in pairs if old.get("scale") != new.get("scale")]
    if smaller and all(
        _data_bytes(one) < parse_size(one.get("memory") or room.memory) for one in smaller
    ):
        yield (
            f"The largest database, of about {show_size(max(map(_data_bytes, smaller)))}, fits in "
            "memory, so an effect of reading from the device will not show. The key `memory` can "
            "bring that back."
        )
