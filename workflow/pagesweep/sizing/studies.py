"""The study files that `pagesweep init` sizes. Each is a full study, made `smaller`."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, count
from typing import Any

import jinja2

from pagesweep import storage
from pagesweep.core.units import GB, MB, show_time, spell_size, spell_time
from pagesweep.files import RESOURCES, RESULTS
from pagesweep.host.account import home_parent
from pagesweep.keys.fields import listed
from pagesweep.sizing.capacity import PGBENCH_BYTES, TRIAL_SIZES, Price, Room
from pagesweep.sizing.editing import edited
from pagesweep.sizing.smaller import Ceiling, Keys, given_up, memory_remark, smaller
from pagesweep.study.load import plan_of
from pagesweep.study.plan import DEMONSTRATION
from pagesweep.study.presets import preset_text, untyped_keys
from pagesweep.study.sections import Storage
from pagesweep.workloads.tpcc import WAREHOUSE_BYTES

# Noise falls with the root of the measuring time however that is cut, but each look at a
# verdict needs a round, and few rounds pay for a noise that they cannot estimate.
_WANTED_ROUNDS = 12
_THREE_REGIMES = 4 * 3600  # a shorter budget goes without the middle one
_RUN_WITH_ORDERS = 10  # seconds; order entry is left out before runs get shorter
_MARKED = "# Its own comments follow; changes are marked.\n"
_QUICK = Ceiling(
    Room(cpus=2, memory=GB, disk=8 * GB),
    TRIAL_SIZES[0],
    data_block=("4kB", "8kB", "32kB"),
    wal_block=("4kB", "8kB"),
    wal_segment=("16MB",),
    cross=True,
    values=2,
    image="3GB",
)


def _ladder(room: Room) -> Iterator[Ceiling]:
    """Ever narrower. What mattered least in the published results goes first."""
    runs = {size.seconds: {"size": size} for size in TRIAL_SIZES}
    cuts: list[dict[str, Any]] = [
        {"wal_segment": ("16MB",)},
        {"cross": True},
        runs[900],
        runs[300],
        {"wal_block": ("4kB", "8kB")},
        runs[60],
        {"values": 1},
        {"data_block": ("4kB", "8kB", "32kB")},
        *(runs[seconds] for seconds in (30, 10, 5, 2)),
        {"wal_block": ("8kB",)},
        {"data_block": ("4kB", "8kB")},
    ]
    yield (ceiling := Ceiling(room))
    for cut in cuts:
        yield (ceiling := replace(ceiling, **cut))


def sized_study(preset: str | None, budget: int, room: Room) -> tuple[str, list[str]]:
    """The richest study whose rounds fit, and sentences on what it measures and what that takes."""
    text = preset_text(preset) if preset else _full_study(room, budget)
    full: Keys = untyped_keys(text) | {
        "study": _unused_name(f"{preset}-sized" if preset else "sweep"),
        "max_rounds": "2",
        "budget": spell_time(budget) if budget % 3600 else f"{budget // 3600}h",
    }
    if "rounds" in full:
        full["rounds"] = "auto"
    keys, price, ceiling = _fitting(full, budget, room)
    if not preset and ceiling.size and ceiling.size.seconds < _RUN_WITH_ORDERS:
        others = [one for one in full["workloads"] if one["kind"] != "tpcc"]
        keys, price, _ = _fitting(full | {"workloads": others}, budget, room)
    price.require(budget, room)
    if not preset and (second := _with_second_factor(keys)):
        dearer = Price.of(plan_of(second))
        if dearer.has_disk(room) and dearer.rounds(budget) >= _WANTED_ROUNDS:
            keys, price = second, dearer
    keys["max_rounds"] = str(price.max_rounds(budget))
    if not preset:
        text, said = edited(text, keys, marked=False), _outline(keys) + memory_remark(keys, room)
    else:
        said = given_up(full, keys)
        if memory_remark(keys, room) != memory_remark(full, room):
            said += memory_remark(keys, room)
        text = f"# A preset, sized for {room}.\n{_MARKED}{_noting(text, keys, said)}"
    return text, [f"Sized for {room}.", *said, *price.sentences(budget)]


def _fitting(full: Keys, budget: int, room: Room) -> tuple[Keys, Price, Ceiling]:
    """The first on the ladder that has its rounds and its disk, or else the last."""
    for ceiling in _ladder(room):
        keys, price = _priced(smaller(full, ceiling), room)
        if price.has_disk(room) and price.rounds(budget) >= _WANTED_ROUNDS:
            break
    return keys, price, ceiling


def _with_second_factor(keys: Keys) -> Keys | None:
    """The deciding comparison also on a model of twice the size, to show whether it holds."""
    second = copy.deepcopy(keys)
    deciding = next(one for one in second["workloads"] if one["name"] == "large-writes")
    if (factor := int(deciding.get("shrink", 1))) < 4:
        return None
    deciding["shrink"] = [str(factor // 2), str(factor)]
    return second


def _obstacle(entry: Keys) -> str | None:
    specs = Storage.model_validate(entry).points()
    return next((found for spec in specs for found in storage.problems(spec, home_parent())), None)


def quick_study(
    preset: str, obstacle: Callable[[Keys], str | None] = _obstacle
) -> tuple[str, list[str]]:
    """The preset in minutes, on the usual release, and sentences on what it leaves out."""
    full = untyped_keys(text := preset_text(preset))
    keys = smaller(full, _QUICK) | {"study": f"{preset}-quick"}
    keys["rounds"] = str(min(3, int(full.get("rounds", 3))))
    for key in ("postgres", "datasets"):
        keys.pop(key, None)
    said = [*given_up(full, keys), *memory_remark(keys, _QUICK.room)]
    said += _drop_storages(keys, obstacle)
    head = f"# The quick form of a preset. `pagesweep init {preset}` writes the full one.\n"
    return head + _MARKED + _noting(text, keys, [DEMONSTRATION, *said]), said


def _noting(text: str, keys: Keys, notes: list[str]) -> str:
    noted = {"notes": [*listed(keys.get("notes", [])), *notes]} if notes else {}
    return edited(text, keys | noted, marked=True)


def _drop_storages(keys: Keys, obstacle: Callable[[Keys], str | None]) -> list[str]:
    """Keep the storages that this machine can make; failing all, the default folder."""
    found = [(entry, obstacle(entry)) for entry in keys.pop("storage", [])]
    if kept := [entry for entry, reason in found if not reason]:
        keys["storage"] = kept
    if all(entry["name"] != keys["baseline"].get("storage") for entry in kept):
        for key in ("storage", "block", "recordsize"):
            keys["baseline"].pop(key, None)
    return [f"Left out: {reason}" for _, reason in found if reason]


def _priced(keys: Keys, room: Room) -> tuple[Keys, Price]:
    """Copying datasets is quicker than loading them, if the copies have room."""
    copying = {key: value for key, value in keys.items() if key != "datasets"}
    if (price := Price.of(plan_of(copying))).has_disk(room):
        return copying, price
    loading = keys | {"datasets": "load"}
    return loading, Price.of(plan_of(loading))


def _full_study(room: Room, budget: int) -> str:
    """All that is worth measuring on this machine, if time were no limit."""
    unit = 256 * MB
    memory = max(1, int(0.8 * room.memory) // unit) * unit
    buffers = max(memory // 8, 128 * MB)
    text = (RESOURCES / "sized-study.yaml.j2").read_text(encoding="utf-8")
    template = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True).from_string(text)
    return template.render(
        room=room,
        time=show_time(budget),
        memory=spell_size(memory),
        buffers=spell_size(buffers),
        wal=spell_size(3 * memory // 2),
        small=_rounded(0.8 * buffers / PGBENCH_BYTES),
        medium=_rounded(memory / 3 / PGBENCH_BYTES) if budget >= _THREE_REGIMES else 0,
        olap=min(30, _rounded(2 * memory / GB)),
        large=_rounded(2.3 * memory / PGBENCH_BYTES),
        warehouses=max(room.clients, _rounded(2.3 * memory / WAREHOUSE_BYTES)),
    )


def _outline(keys: Keys) -> list[str]:
    grid, workloads = keys["grid"], keys["workloads"]
    data, wal = (", ".join(grid[key]) for key in ("data_block", "wal_block"))
    pairs = "in every pair" if grid["design"] == "full" else "one size at a time"
    names = ", ".join(
        one["name"] + (f" at 1:{' and 1:'.join(listed(one['shrink']))}" if "shrink" in one else "")
        for one in workloads
    )
    return [
        f"Variants: pages of {data} and WAL pages of {wal}, {pairs}.",
        f"Workloads: {names}.",
    ]


def _rounded(scale: float) -> int:
    return max(1, int(float(f"{scale:.2g}")))


def _unused_name(wanted: str) -> str:
    """Under the name of an earlier study, the time that that one spent would count."""
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if not (RESULTS / name).exists())
