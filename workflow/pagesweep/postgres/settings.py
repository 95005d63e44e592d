"""The settings that a trial's server gets, and those that it really runs with."""

from collections.abc import Mapping

from pagesweep.core import units
from pagesweep.core.units import GB, KB, MB
from pagesweep.postgres.cluster import Connection

# An SLRU cache comes in banks of 16 blocks, so all variants agree only on multiples of this.
_BANK = 16 * 32 * KB
_AUTOMATIC_SLRU = ("commit_timestamp_buffers", "subtransaction_buffers", "transaction_buffers")
_FIXED_SLRU = (
    "multixact_member_buffers",
    "multixact_offset_buffers",
    "notify_buffers",
    "serializable_buffers",
)
_OTHER_PROCESSES = 74  # the slots that a stock server has besides its connections
PAGE_COSTS = {"seq_page_cost": 1.0, "random_page_cost": 4.0}


def pinned(asked: Mapping[str, str], major: int) -> dict[str, str]:
    """For each default that counts blocks, one size that all 42 variants accept.

    It is the value at 8 kB, or the nearest that the limits of the 1 and 32 kB variants allow.
    """
    shared = units.parse_size(asked.get("shared_buffers", "128MB"))
    sizes = {
        "effective_cache_size": 4 * GB,
        "temp_buffers": 8 * MB,
        "checkpoint_flush_after": 256 * KB,
        "bgwriter_flush_after": 256 * KB,  # 512kB at 8 kB, but 256 blocks at most
        "wal_buffers": _within(shared // 32, 64 * KB, 4 * 64 * KB, 16 * MB),
    }
    if major >= 17:
        sizes |= dict.fromkeys(_AUTOMATIC_SLRU, _within(shared // 512, _BANK, _BANK, 8 * MB))
        sizes |= dict.fromkeys(_FIXED_SLRU, _BANK)
    if major == 17:
        sizes["io_combine_limit"] = 32 * KB  # 32 blocks at most; later versions allow 128
    pins = {name: units.spell_size(size) for name, size in sizes.items()}
    if major >= 18:  # automatically, each process's share of the number of buffers
        processes = int(asked.get("max_connections", 100)) + _OTHER_PROCESSES
        pins["io_max_concurrency"] = str(_within(shared // (8 * KB) // processes, 1, 1, 64))
    return pins


def _within(size: int, step: int, least: int, most: int) -> int:
    return max(least, min(most, size // step * step))


def scaled_page_costs(asked: Mapping[str, str], data_block: int) -> dict[str, str]:
    return {
        name: units.spell_number(float(asked.get(name, stock)) * data_block / (8 * KB))
        for name, stock in PAGE_COSTS.items()
    }


def in_force(connection: Connection) -> dict[str, str]:
    """Every setting; sizes in bytes."""
    rows = connection.execute("SELECT name, setting, unit FROM pg_settings ORDER BY name")
    return {name: _spell(value, unit) for name, value, unit in rows}


def _spell(value: str, unit: str | None) -> str:
    if not unit or float(value) <= 0:  # 0 and -1 are switches, not amounts
        return value
    if not unit.endswith("B"):
        return f"{value}{unit}"
    return str(int(value) * units.parse_size(unit if unit[0].isdigit() else f"1{unit}"))
