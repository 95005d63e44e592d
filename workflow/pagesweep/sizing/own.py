"""`pagesweep init --budget`: the richest study whose rounds fit this machine and that time."""

from functools import cache
from typing import NamedTuple

import jinja2

from pagesweep.core.units import GB, MB, show_size, show_time, spell_size, spell_time
from pagesweep.files import RESOURCES
from pagesweep.sizing.capacity import (
    PGBENCH_BYTES,
    TPCH_BYTES,
    TRIAL_SIZES,
    Price,
    Room,
    TrialSize,
    unused_name,
)
from pagesweep.study.load import plan_of
from pagesweep.study.presets import untyped_keys

# Noise falls with the root of the measuring time however that is cut, but each look at a
# verdict needs a round, and few rounds pay for a noise that they cannot estimate.
_WANTED_ROUNDS = 12
_SECONDS_FOR_LARGE = 30  # a shorter run would end before the cache has turned over


class BlockAxes(NamedTuple):
    data: str
    wal: str
    design: str
    variants: int


_PAIR = BlockAxes("4kB, 8kB", "8kB", "cross", 2)
_ROW = BlockAxes("4kB, 8kB, 32kB", "8kB", "cross", 3)
_CROSS = BlockAxes("4kB, 8kB, 32kB", "4kB, 8kB", "cross", 4)
_WIDE = BlockAxes("2kB, 4kB, 8kB, 16kB, 32kB", "4kB, 8kB, 16kB", "cross", 7)
_FULL = _WIDE._replace(design="full", variants=15)
# From the leanest. Each names its runs' seconds.
_LADDER = (
    *((axes, 2) for axes in (_PAIR, _ROW)),
    *((_CROSS, seconds) for seconds in (2, 5, 10, 30, 60)),
    (_WIDE, 60),
    (_WIDE, 300),
    (_FULL, 300),
    (_FULL, 900),
)


class LargeDatabase(NamedTuple):
    scale: int
    limit: str  # empty if it exceeds the machine's own memory
    buffers: str


def sized_study(budget: int, room: Room) -> tuple[str, list[str]]:
    """The study file, and sentences on what it measures and what that takes."""
    sizes = {size.seconds: size for size in TRIAL_SIZES}
    for axes, seconds in reversed(_LADDER):
        size = sizes[seconds]
        price = Price.of(plan_of(untyped_keys(_text(axes, size, room, budget, 2))))
        if price.has_disk(room) and price.rounds(budget) >= _WANTED_ROUNDS:
            break
    price.require(budget, room)
    said = [
        f"Sized for {room}.",
        f"Variants: data blocks of {axes.data} and WAL blocks of {axes.wal}"
        + (", in every pair." if axes.design == "full" else ", one size at a time."),
        f"Workloads: pgbench's reads and writes in runs of {show_time(seconds)}, and one derived "
        "from TPC-H.",
    ]
    if large := _large(axes, size, room):
        said.append(f"Two more use {show_size(large.scale * 15 * MB)}, which exceeds their memory.")
    else:
        said.append(
            "All data fits in memory, so what the page size does to disk reads is not seen."
        )
    text = _text(axes, size, room, budget, price.max_rounds(budget))
    return text, said + price.sentences(budget)


@cache
def _template() -> jinja2.Template:
    text = (RESOURCES / "sized-study.yaml.j2").read_text(encoding="utf-8")
    return jinja2.Environment(trim_blocks=True, keep_trailing_newline=True).from_string(text)


def _text(axes: BlockAxes, size: TrialSize, room: Room, budget: int, rounds: int) -> str:
    # A 12th of the memory lets three servers take turns. All datasets get a fifth of the disk.
    cached = min(room.memory / 12, room.disk / 5 / (axes.variants + 1))
    scale = _rounded(min(size.pgbench, 2.5 * size.seconds, cached / PGBENCH_BYTES))
    possible = [one.tpch for one in TRIAL_SIZES if 4 * TPCH_BYTES * one.tpch < room.disk]
    tpch = min(size.tpch, max(possible, default=TRIAL_SIZES[0].tpch))
    return _template().render(
        name=unused_name("sweep"),
        room=room,
        time=show_time(budget),
        budget=spell_budget(budget),
        axes=axes,
        size=size,
        rounds=rounds,
        scale=scale,
        buffers=spell_size(128 * MB * (int(1.2 * scale * PGBENCH_BYTES) // (128 * MB) + 1)),
        clients=room.clients,
        large=_large(axes, size, room),
        tpch=tpch,
        reads_alternate=room.seats(scale * PGBENCH_BYTES) > 1,
        olap_alternate=room.seats(tpch * TPCH_BYTES) > 1,
    )


def _large(axes: BlockAxes, size: TrialSize, room: Room) -> LargeDatabase | None:
    """Twice the machine's memory if time and disk allow, else twice what a limit leaves."""
    most = min(size.pgbench * PGBENCH_BYTES, room.disk / 2 / (axes.variants + 1))
    limited = most < 2 * room.memory
    memory = min(most / 2, 0.8 * room.memory) // GB * GB if limited else room.memory
    # With swap, memory that is held back would be swapped out.
    if size.seconds < _SECONDS_FOR_LARGE or memory < GB or (limited and room.swap):
        return None
    return LargeDatabase(
        _rounded(2.3 * memory / PGBENCH_BYTES),
        spell_size(int(memory)) if limited else "",
        spell_size(int(memory / 4) // (128 * MB) * 128 * MB),
    )


def _rounded(scale: float) -> int:
    return max(1, int(float(f"{scale:.2g}")))


def spell_budget(seconds: int) -> str:
    return spell_time(seconds) if seconds % 3600 else f"{seconds // 3600}h"
