"""The baseline, as values of the cell columns."""

import math
from collections.abc import Sequence
from typing import Any

from pagesweep.core import units
from pagesweep.core.units import KB
from pagesweep.keys.fields import Problem
from pagesweep.study.cells import spelt, storage_columns
from pagesweep.study.model import Study


def baseline_blocks(study: Study) -> tuple[int, int]:
    def chosen(key: str) -> int:
        axis = getattr(study.grid, key)
        nearest = min(sorted(axis), key=lambda size: abs(math.log2(size / (8 * KB))))
        return int(_among(key, getattr(study.baseline, key) or nearest, axis))

    return chosen("data_block"), chosen("wal_block")


def baseline_columns(study: Study) -> dict[str, str]:
    """Raises a Problem unless every cell has a baseline among the study's cells."""
    baseline = study.baseline
    data_block, wal_block = baseline_blocks(study)
    values: dict[str, Any] = {"data_block_kb": data_block, "wal_block_kb": wal_block}
    if baseline.build:
        values["build"] = _among("build", baseline.build, [one.label for one in study.postgres])
    if baseline.wal_segment:
        segment = _among("wal_segment", baseline.wal_segment, study.grid.wal_segment)
        values["wal_segment_mb"] = segment
    if baseline.settings:
        if baseline.settings.keys() != study.grid.settings.keys():
            names = ", ".join(study.grid.settings) or "none"
            raise Problem(("baseline", "settings"), f"must name those of grid.settings: {names}.")
        for name, value in baseline.settings.items():
            _among("settings", value, study.grid.settings[name])
        values["settings"] = baseline.settings
    return spelt(values) | _storage_columns(study)


def _storage_columns(study: Study) -> dict[str, str]:
    baseline = study.baseline
    storages = list(study.storage)
    fixed: dict[str, str] = {}
    if baseline.storage:
        _among("storage", baseline.storage, [one.name for one in storages])
        storages = [one for one in storages if one.name == baseline.storage]
        first = storage_columns(storages[0].points()[0])
        fixed = {column: first[column] for column in ("storage", "filesystem")}
    for key, column in (("block", "fs_block_kb"), ("recordsize", "recordsize")):
        wanted, own = getattr(baseline, key), getattr(storages[0], key) or [None]
        if wanted:
            for storage in storages:
                if not getattr(storage, key):
                    cure = "Name the baseline's `storage` too, as one that has it."
                    raise Problem(("baseline", key), f"storage {storage.name} has no {key}. {cure}")
                _among(key, wanted, getattr(storage, key))
        if wanted or (baseline.storage and len(own) == 1):
            spec = next(p for p in storages[0].points() if getattr(p, key) == (wanted or own[0]))
            fixed[column] = storage_columns(spec)[column]
        elif baseline.storage and any(
            value not in own for other in study.storage for value in getattr(other, key) or [None]
        ):
            message = f"the storages differ in {key}. Add the baseline's: {key}: {_spell(own[0])}."
            raise Problem(("baseline", "storage"), message)
    return fixed


def _among(key: str, value: Any, axis: Sequence[Any]) -> Any:
    if value not in axis:
        choices = ", ".join(map(_spell, axis))
        message = f"{_spell(value)} is not in the study. Add it there, or use one of: {choices}."
        raise Problem(("baseline", key), message)
    return value


def _spell(value: Any) -> str:
    return units.spell_size(value) if isinstance(value, int) else str(value)
