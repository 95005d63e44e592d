"""The settings that were in force, and the differences among them that nobody asked for."""

import re
from collections.abc import Iterator
from itertools import chain

from pagesweep.analysis.model import Setup
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import baseline_of, grouped
from pagesweep.core.public import public_value
from pagesweep.core.statements import LIBRARY, PRELOADED
from pagesweep.tables.rows import Caveat, Setting

# The axes themselves, what follows from them by arithmetic, and what only names a server.
_EXPECTED = frozenset(
    {
        *["block_size", "wal_block_size", "wal_segment_size", "segment_size"],
        *["shared_memory_size", "shared_memory_size_in_huge_pages", "num_os_semaphores"],
        *["server_version", "server_version_num", "application_name", "cluster_name", "port"],
    }
)
_LISTED = 8


def in_force(setups: list[Setup]) -> Iterator[Setting]:
    """A row for each cell and setting, or several where its rounds had different values."""
    for cell, rounds in _by_cell(setups).items():
        # A server lists its settings nearly in order, which a set would throw away.
        items = dict.fromkeys(chain.from_iterable(setup.settings.items() for setup in rounds))
        yield from (Setting(cell, *item) for item in sorted(items))


def differences(setups: list[Setup], context: StudyContext) -> Iterator[Caveat]:
    by_cell = _by_cell(setups)
    for cell, rounds in by_cell.items():
        changed = {n: v for later in rounds[1:] for n, v in _changes(later, rounds[0]).items()}
        # A study may have been begun without the library. All of a sitting have it, or none.
        if (
            len({re.sub(f",?{re.escape(LIBRARY)}$", "", one) for one in changed.get(PRELOADED, ())})
            == 1
        ):
            del changed[PRELOADED]
        if changed:
            message = f"Settings changed after round {rounds[0].trial.round}: {_listed(changed)}."
            yield Caveat(cell, None, "settings_changed", message)
        base = baseline_of(cell, context.baseline)
        if base not in by_cell:
            continue
        # Versions differ in many defaults. That is said once, for the cell that has the
        # baseline's sizes, and the other cells of that version are held against this one.
        other_version = rounds[0].version != by_cell[base][0].version
        sibling = base._replace(build=cell.build)
        if other_version and sibling != cell and sibling in by_cell:
            base, other_version = sibling, False
        if unasked := _unasked(rounds, by_cell[base]):
            resized = any(base.value(one) != cell.value(one) for one in BLOCK_COLUMNS)
            yield _caveat(cell, unasked, other_version, resized and not context.pin_settings)


def _by_cell(setups: list[Setup]) -> dict[CellColumns, list[Setup]]:
    return grouped((setup for setup in setups if setup.settings), lambda setup: setup.trial.cell)


def _unasked(rounds: list[Setup], base_rounds: list[Setup]) -> dict[str, tuple[str, str]]:
    paired = {setup.trial.block: setup for setup in base_rounds}
    found: dict[str, tuple[str, str]] = {}
    for setup in rounds:
        other = paired.get(setup.trial.block, base_rounds[0])
        asked = setup.asked | other.asked
        found |= {n: v for n, v in _changes(setup, other).items() if n.lower() not in asked}
    return found


def _changes(one: Setup, other: Setup) -> dict[str, tuple[str, str]]:
    """A setting that only one of them has comes from its version, a patch or an extension."""
    if one.settings is other.settings:
        return {}
    return {
        name: (value, other.settings[name])
        for name, value in one.settings.items()
        if other.settings.get(name, value) != value and name not in _EXPECTED
    }


def _caveat(
    cell: CellColumns, changes: dict[str, tuple[str, str]], other_version: bool, stock: bool
) -> Caveat:
    if other_version:
        code, lead = "version_defaults", "Its PostgreSQL version has other defaults"
    elif stock:
        code = "stock_settings"
        lead = "With pin_settings off, settings move with the page size, which is stock behaviour"
    else:
        code = "settings_differ"
        lead = "Settings differ from the baseline's although the study did not ask for it"
    return Caveat(cell, None, code, f"{lead}: {_listed(changes)}.")


def _listed(changes: dict[str, tuple[str, str]]) -> str:
    items = [
        f"{name} = {public_value(name, new)} (against {public_value(name, old)})"
        for name, (new, old) in sorted(changes.items())
    ]
    rest = f" and {len(items) - _LISTED} more in settings.csv" if len(items) > _LISTED else ""
    return ", ".join(items[:_LISTED]) + rest
