"""From a cell to its scale model. All of this is pure.

Full-page images for a transaction follow the pages against the transactions between checkpoints,
and misses follow the caches against the data. Dividing all of these by one number keeps both.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pagesweep.bench.checkpoints import SHORTEST_TIMEOUT
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.core.units import KB, MB, parse_size, parse_time, spell_size, spell_time
from pagesweep.keys.settings import catalogue
from pagesweep.study.cells import Cell, Model
from pagesweep.workloads.base import Floor

# benchmarks/models.py measures where a model's counts leave those of a larger one.
FEWEST_BUFFERS = 256
FEWEST_PAGES = 2000
_BUFFERS_A_CLIENT = 8  # that it may pin, and that all share
_SHORTEST_CYCLE = 0.5  # seconds; ten looks at the server's log
_FEWEST_SEGMENTS = 16  # between two checkpoints, which begin only at the end of one
_WANTED_SEGMENTS = 32
_NO_LIMIT = 2**40  # of max_wal_size

# What is divided beside shared buffers and WAL, with PostgreSQL's defaults.
_CACHES = {"effective_cache_size": "4GB", "maintenance_work_mem": "64MB", "autovacuum_work_mem": ""}
_ROWS_AND_AGES = {
    "autovacuum_vacuum_threshold": 50,
    "autovacuum_vacuum_insert_threshold": 1000,
    "autovacuum_vacuum_max_threshold": 100_000_000,
    "autovacuum_analyze_threshold": 50,
    "autovacuum_freeze_max_age": 200_000_000,
    "vacuum_freeze_min_age": 50_000_000,
    "vacuum_freeze_table_age": 150_000_000,
}


def model_of(real: Cell) -> Cell:
    """It has the columns of the real cell, and runs with all else divided."""
    if not real.workload.shrink:
        return real
    factor = real.workload.nearest_factor(real.workload.shrink[0])
    cycles, segment = _real_cycles(real), _segment(real, factor)
    timeout = max(SHORTEST_TIMEOUT, round(cycles.seconds))
    settings = _caches(real, factor) | _autovacuum(real, factor) | _wal(real, factor, segment)
    own = ModelCycles(cycles.seconds / factor, cycles.wal_bytes / factor)
    return replace(
        real,
        workload=real.workload.shrunk(factor, own),
        grid=real.grid | {"wal_segment_mb": segment},
        # The server takes no shorter timeout, so its checkpointer's clock runs faster instead.
        settings=real.settings | settings | {"checkpoint_timeout": spell_time(timeout)},
        model=Model(real, factor, haste=timeout / own.seconds),
    )


def _asked(real: Cell) -> dict[str, str]:
    return real.workload.default_settings() | real.settings


def _most_wal(real: Cell) -> int:
    return parse_size(_asked(real).get("max_wal_size", 64 * real.wal_segment))  # as by initdb


def _spread(real: Cell) -> float:
    """max_wal_size holds a cycle, and the part of the next that its checkpoint takes."""
    return 1 + float(real.settings.get("checkpoint_completion_target", 0.9))


def _real_cycles(real: Cell) -> ModelCycles:
    timeout = float(parse_time(_asked(real).get("checkpoint_timeout", "5min")))
    seconds = real.workload.cycles.seconds if real.workload.cycles else timeout
    most = _most_wal(real)
    return ModelCycles(seconds, most / _spread(real) if most < _NO_LIMIT else math.inf)


def _segment(real: Cell, factor: float) -> int:
    """As large as may be: each switch costs a sync, and the rate of WAL does not shrink."""
    segment, distance = real.wal_segment, _real_cycles(real).wal_bytes / factor
    while segment > MB and distance < _WANTED_SEGMENTS * segment:
        segment //= 2
    return segment


def _wal(real: Cell, factor: float, segment: int) -> dict[str, str]:
    most, distance = _most_wal(real), _real_cycles(real).wal_bytes / factor
    if distance < math.inf:  # the server rounds down to whole segments
        most = math.ceil(max(2, round(distance / segment)) * segment * _spread(real) / MB) * MB
    least = parse_size(real.settings.get("min_wal_size", 5 * real.wal_segment)) / factor
    sizes = {"max_wal_size": most, "min_wal_size": max(2 * segment, round(least / MB) * MB)}
    # These hold the WAL of the transactions in flight, which are as many as before.
    if not real.pin_settings and real.settings.get("wal_buffers", "-1") == "-1":
        sizes["wal_buffers"] = min(real.buffer_bytes // (2 * MB) * 64 * KB, real.wal_segment)
    return {name: spell_size(size) for name, size in sizes.items()}


def _caches(real: Cell, factor: float) -> dict[str, str]:
    # A transaction sorts as many rows in a small database as in a large one. A report does not.
    stock = _CACHES | ({"work_mem": "4MB"} if real.workload.analytical else {})
    found = {"shared_buffers": _part(real.buffer_bytes, factor, 0)}
    for name, default in stock.items():
        value = real.settings.get(name, default)
        if name == "effective_cache_size" and not real.pin_settings:
            value = real.settings.get(name, str(2**19))
        if value.endswith("B"):
            found[name] = _part(parse_size(value), factor, 64 * KB if name == "work_mem" else MB)
        elif value.isdecimal():  # pages
            found[name] = str(math.ceil(int(value) / factor))
    return found


def _part(size: int, factor: float, least: int) -> str:
    """In whole pages of every variant."""
    return spell_size(max(least, round(size / factor / (32 * KB)) * 32 * KB))


def _autovacuum(real: Cell, factor: float) -> dict[str, str]:
    """Its cost limit stays: at the same pages a second, a smaller table is done sooner."""
    if real.workload.read_only:  # it would only analyse the catalogs, amid the run
        return {}
    naptime = parse_time(real.settings.get("autovacuum_naptime", "1min"))
    found = {"autovacuum_naptime": spell_time(max(1, round(naptime / factor)))}
    known = catalogue(real.variant.source.section.major or 15)
    for name, default in _ROWS_AND_AGES.items():
        if name in known and (value := float(real.settings.get(name, default))) > 0:
            found[name] = str(max(1, int(known[name].low), round(value / factor)))
    return found


def _floors(real: Cell) -> Iterator[Floor]:
    workload, page = real.workload, real.variant.data_block
    pages = f"pages of {spell_size(page)}"
    buffers = max(FEWEST_BUFFERS, _BUFFERS_A_CLIENT * workload.connections)
    yield Floor(real.buffer_bytes / page / buffers, f"shared_buffers under {buffers:,} {pages}")
    if size := workload.scaled_bytes:
        yield Floor(size / page / FEWEST_PAGES, f"a database under {FEWEST_PAGES:,} {pages}")
    if not workload.read_only and not workload.analytical:
        cycles = _real_cycles(real)
        cure = "checkpoint_timeout" if "checkpoint_timeout" in real.settings else "`duration`"
        yield Floor(
            cycles.seconds / _SHORTEST_CYCLE, f"under {_SHORTEST_CYCLE} s between checkpoints", cure
        )
        yield Floor(
            cycles.wal_bytes / MB / _FEWEST_SEGMENTS,
            f"under {_FEWEST_SEGMENTS} MB of WAL between checkpoints",
            "max_wal_size",
        )
    yield from workload.floors()


def refusal(cells: Sequence[Cell]) -> str | None:
    """Why the factor of some of these real cells is too large, with the largest that suits all."""
    for cell, floor in _lowest_floors(cells):
        asked = max(cell.workload.shrink or [1])
        if asked > 1 and cell.workload.nearest_factor(asked) > floor.factor:
            largest = largest_factor(cells, asked)
            cure = f"The largest factor that would do is {largest}" if largest > 1 else "Remove it"
            return (
                f"1:{asked} leaves {cell.workload.name} {floor.lacking}. {cure}"
                f"{f'; or raise {floor.key}' if floor.key else ''}."
            )
    return _merged_segments(cells)


def _lowest_floors(cells: Sequence[Cell]) -> list[tuple[Cell, Floor]]:
    """Of each cell, the lowest first."""
    return sorted(((cell, min(_floors(cell))) for cell in cells), key=lambda one: one[1])


def largest_factor(cells: Sequence[Cell], at_most: int) -> int:
    """That suits all these real cells. 1 stands for no model."""
    floors = _lowest_floors(cells)
    fitting = (
        factor
        for factor in range(
            min(at_most, math.floor(2 * floors[0][1].factor)), 1, -1
        )  # scales round
        if all(cell.workload.nearest_factor(factor) <= floor.factor for cell, floor in floors)
    )
    return next(fitting, 1)


def _merged_segments(cells: Sequence[Cell]) -> str | None:
    if len({cell.wal_segment for cell in cells}) > 1:
        for cell in cells:
            if model_of(cell).wal_segment != cell.wal_segment:
                return (
                    f"the model of {cell.workload.name} has no room for WAL segments of "
                    f"{spell_size(cell.wal_segment)}, so it cannot compare them. Keep one "
                    "grid.wal_segment, or lower this."
                )
    return None
