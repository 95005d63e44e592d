"""About how long a build, a load or a trial takes: by the finished trials, or else by a guess."""

import statistics
from collections.abc import Collection, Iterable
from functools import cached_property

from pagesweep.axes.defined.grid import DATA_BLOCKS, WAL_BLOCKS
from pagesweep.build.download import cached_versions
from pagesweep.build.source import Pinned
from pagesweep.build.variant import build_entry
from pagesweep.core.grids import grouped
from pagesweep.core.record import Record, read_record
from pagesweep.core.units import GB, MB
from pagesweep.files import short_hash
from pagesweep.host.memory import available_memory
from pagesweep.host.process import core_count
from pagesweep.study import identity
from pagesweep.study.cells import Cell, Source, Trial, Variant
from pagesweep.study.plan import Plan
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres
from pagesweep.trial import attempts
from pagesweep.trial.datasets import dataset_entry, ensure_rows

# The guesses are for a slow virtual machine: a study had better end early than late.
_CLEAN_CORE_SECONDS = 600
_ANALYSIS_CORE_SECONDS = 150
_DATA_SIZE_CORE_SECONDS = 60
_CONFIGURE_SECONDS = 18
_VARIANT_SECONDS = 12
_OBJECTS_SECONDS = 2  # to keep a variant's objects
_LINK_SECONDS = 0.5
_JOB_SECONDS = 1.3
_CLUSTER_SECONDS = 1.0
_STEADYING_SECONDS = 0.5  # a spell of load, spare WAL files and checkpoints
_TIMED_STEP_SECONDS = 0.08  # a query's sessions, plans and counters
_INITDB_SECONDS = 1.5
_AGEING_FACTOR = 2
_COPY_BYTES_PER_SECOND = 300 * MB
_WARM_BYTES_PER_SECOND = 200 * MB
_HOLD_BYTES_PER_SECOND = GB
_SAMPLES = 20


class Costs:
    """As things stand when it is first asked. It fetches nothing and changes nothing."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._resolutions = Resolutions(plan.folder)
        self.pins = {source.key: _pin(self._resolutions, source.section) for source in plan.sources}

    def trial(self, cell: Cell) -> float:
        """The seconds of one trial: its share of a sitting."""
        return self._seen.get(_kin(cell)) or _guess(self.plan, cell)

    def sitting(self, cells: Iterable[Cell]) -> float:
        """The seconds of one round of these cells of a grid, with their job."""
        return _JOB_SECONDS + sum(map(self.trial, cells))

    def preparing(self, cells: Collection[Cell]) -> float:
        """The seconds of all builds and datasets that these cells need and the cache lacks."""
        builds = self.builds(self.missing_builds(cell.variant for cell in cells))
        return builds + loading_seconds(self.missing_datasets(cells), self.missing_files(cells))

    def builds(self, missing: Iterable[Variant]) -> float:
        """Only the first of a family is compiled whole, and that may be in the cache."""
        seconds = 0.0
        for family in grouped(missing, lambda variant: variant.source.key).values():
            have = self._cached_data_blocks(family[0].source)
            if family[0].source.section.reuse_objects:
                whole = int(not have)
                sizes = {variant.data_block for variant in family} - set(have)
                compiling = _DATA_SIZE_CORE_SECONDS * (len(sizes) - whole)
                compiling += _ANALYSIS_CORE_SECONDS * (len(have) < 2 <= len(have) + len(family))
            else:
                whole, compiling = len(family), 0
            seconds += (_CLEAN_CORE_SECONDS * whole + compiling) / core_count()
            seconds += _CONFIGURE_SECONDS * whole + _VARIANT_SECONDS * len(family)
            seconds += _OBJECTS_SECONDS * len(family) if family[0].source.section.shuffles else 0
        return seconds

    @property
    def from_finished(self) -> bool:
        return bool(self._seen)

    def has_build(self, variant: Variant) -> bool:
        pinned = self.pins[variant.source.key]
        sizes = variant.data_block, variant.wal_block
        return pinned is not None and build_entry(pinned, *sizes).facts() is not None

    def has_dataset(self, cell: Cell) -> bool:
        pinned = self.pins[cell.variant.source.key]
        rows = ensure_rows(self.plan, cell, None)
        return pinned is not None and dataset_entry(pinned, cell, rows).facts() is not None

    def missing_builds(self, variants: Iterable[Variant]) -> list[Variant]:
        distinct = {variant.key: variant for variant in variants}
        return [variant for variant in distinct.values() if not self.has_build(variant)]

    def missing_datasets(self, cells: Iterable[Cell]) -> list[Cell]:
        """A cell for each cluster that is still to be loaded."""
        distinct = {cell.dataset_key: cell for cell in cells if self.plan.study.datasets == "copy"}
        return [cell for cell in distinct.values() if not self.has_dataset(cell)]

    def missing_files(self, cells: Iterable[Cell]) -> list[Cell]:
        """A cell for each set of files that all variants load, and that is still to be made."""
        distinct = {entry: cell for cell in cells if (entry := cell.workload.shared_entry())}
        return [cell for entry, cell in distinct.items() if entry.facts() is None]

    def _cached_data_blocks(self, source: Source) -> list[int]:
        """One for each cached variant of its server, which sources with other modules share."""
        pinned = _pin(self._resolutions, source.section.without_modules())
        sizes = ((data, wal) for data in DATA_BLOCKS for wal in WAL_BLOCKS)
        return [d for d, wal in sizes if pinned and build_entry(pinned, d, wal).folder.exists()]

    @cached_property
    def _seen(self) -> dict[str, float]:
        found = {kin: self._sample(cells) for kin, cells in grouped(self.plan.cells, _kin).items()}
        return {kin: statistics.fmean(seconds) for kin, seconds in found.items() if seconds}

    def _sample(self, cells: list[Cell]) -> list[float]:
        """Of whole rounds, so that no sitting is seen in part."""
        folder = self.plan.folder
        begun = [cell for cell in cells if (folder / "trials" / cell.key).exists()]
        seconds: list[float] = []
        for number in range(1, self.plan.study.most_rounds + 1):
            if len(seconds) >= _SAMPLES or not begun:
                break
            copies = (attempts.examine(Trial(cell, number).record(folder)) for cell in begun)
            records = (read_record(found.sound) for found in copies if found.sound)
            seconds += shares([record for record in records if record["status"] == "ok"])
        return seconds


def shares(records: list[Record]) -> list[float]:
    """The machine time of each. Where they took turns, every record spans the whole sitting."""
    seconds: list[float] = []
    together = grouped(records, lambda one: one["sitting"] if one["alternate"] else id(one))
    for members in together.values():
        span = max(one["finished"] for one in members) - min(one["started"] for one in members)
        seconds += [span / len(members)] * len(members)
    return seconds


def loading_seconds(datasets: Iterable[Cell], shared_files: Iterable[Cell]) -> float:
    seconds = [_load(cell) for cell in datasets]
    seconds += [cell.workload.estimate().shared_seconds for cell in shared_files]
    return sum(seconds) + len(seconds) * _JOB_SECONDS


def _load(cell: Cell) -> float:
    aged = _AGEING_FACTOR if cell.workload.dataset().get("aged") else 1
    return _INITDB_SECONDS + aged * cell.workload.estimate().load_seconds


def _guess(plan: Plan, cell: Cell) -> float:
    estimate = cell.workload.estimate()
    filling = estimate.dataset_bytes / _COPY_BYTES_PER_SECOND
    if plan.study.datasets == "load":
        filling = _load(cell)
    filling += (cell.storage.image or 0) / _COPY_BYTES_PER_SECOND
    filling += _LINK_SECONDS if cell.shuffled else 0
    filling += _TIMED_STEP_SECONDS * len(cell.workload.outcome().steps)
    if cell.workload.start == "steady":
        filling += _STEADYING_SECONDS
        filling += min(estimate.data_bytes, cell.buffer_bytes) / _WARM_BYTES_PER_SECOND
    held = sum(available_memory() - size for size in cell.workload.memory or ())
    return (
        estimate.trial_seconds + filling + max(0, held) / _HOLD_BYTES_PER_SECOND + _CLUSTER_SECONDS
    )


def _kin(cell: Cell) -> str:
    """Cells with the same workload on the same storage take about equally long."""
    return short_hash([identity.of_workload(cell.workload), cell.storage.name])


def _pin(resolutions: Resolutions, section: Postgres) -> Pinned | None:
    resolved = resolutions.resolved(section) or (section.path and section.path.sha256)
    if not resolved and section.release:
        resolved = next(iter(cached_versions(section.release)), None)
    extensions = tuple(filter(None, (_pin(resolutions, one) for one in section.extension_sources)))
    whole = len(extensions) == len(section.extension_sources)
    return Pinned(section, resolved, extensions) if resolved and whole else None
