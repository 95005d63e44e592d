"""What is still to be built, loaded and measured, and about how much time and disk that takes."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pagesweep.build.download import cached_versions
from pagesweep.build.source import Pinned
from pagesweep.build.variant import build_entry
from pagesweep.core import units
from pagesweep.core.record import read_record
from pagesweep.core.units import GB, MB, show_size, show_time
from pagesweep.files import short_hash
from pagesweep.host.memory import available_memory
from pagesweep.host.process import core_count
from pagesweep.run.layout import Layout
from pagesweep.study.cells import Cell, Source, Trial, Variant
from pagesweep.study.held import Held
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts
from pagesweep.trial.datasets import dataset_entry

# Rough costs on a current server, until finished trials tell better.
_CLEAN_CORE_SECONDS = 420
_ANALYSIS_CORE_SECONDS = 90
_DATA_SIZE_CORE_SECONDS = 42
_VARIANT_SECONDS = 8
_JOB_SECONDS = 0.8
_CLUSTER_SECONDS = 0.8
_REPORT_SECONDS = 30
_COPY_BYTES_PER_SECOND = 500 * MB
_HOLD_BYTES_PER_SECOND = GB
_WAL_BYTES_PER_SECOND = 30 * MB
_EMPTY_CLUSTER = 30 * MB
_BUILD_BYTES, _WORK_BYTES = 12 * MB, 1.3 * GB
_SAMPLES = 20


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    trials: list[Trial]
    builds: list[Variant]
    datasets: list[Cell]
    shared_files: list[Cell]
    trial_seconds: float
    from_finished: bool

    @property
    def seconds(self) -> float:
        loads = [cell.workload.estimate().load_seconds + 1 for cell in self.datasets]
        loads += [cell.workload.estimate().shared_seconds for cell in self.shared_files]
        loading = sum(loads) + len(loads) * _JOB_SECONDS
        report = _REPORT_SECONDS if self.trials else 0
        return _build_seconds(self.builds) + loading + self.trial_seconds + report

    @property
    def dataset_bytes(self) -> float:
        return sum(
            cell.workload.estimate().dataset_bytes + _EMPTY_CLUSTER + cell.wal_segment
            for cell in self.datasets
        )

    @property
    def cache_bytes(self) -> float:
        shared = sum(cell.workload.estimate().shared_bytes for cell in self.shared_files)
        work = _WORK_BYTES * len({variant.source.key for variant in self.builds})
        return self.dataset_bytes + shared + work + _BUILD_BYTES * len(self.builds)

    @property
    def cells(self) -> list[Cell]:
        return list({trial.cell.key: trial.cell for trial in self.trials}.values())

    @property
    def basis(self) -> str:
        return "from the trials finished so far" if self.from_finished else "a rough estimate"

    def lines(self) -> list[str]:
        largest = max(map(cluster_bytes, self.cells), default=0)
        total = len(self.plan.cells) * self.plan.study.most_rounds
        lines = [
            f"Builds to make:   {len(self.builds)} of {len(self.plan.variants)}",
            f"Datasets to make: {len(self.datasets) + len(self.shared_files)}",
            f"Trials to run:    {len(self.trials):,} of {total:,}",
            f"Time to come:     about {show_time(self.seconds)} ({self.basis})",
            f"Peak disk:        about {show_size(self.cache_bytes)} more in the cache, and "
            f"{show_size(largest)} for one cluster",
        ]
        reasons: dict[str, int] = defaultdict(int)
        for _, reason in self.plan.left_out:
            reasons[reason] += 1
        return lines + [f"Left out:         {n} cells, as {why}" for why, n in reasons.items()]


def cluster_bytes(cell: Cell) -> float:
    """A trial's cluster at its largest, with its WAL."""
    workload = cell.workload
    estimate, settings = workload.estimate(), workload.default_settings() | cell.settings
    wal = 0.0 if workload.read_only else _WAL_BYTES_PER_SECOND * estimate.trial_seconds
    wal = min(
        wal, units.parse_size(settings.get("max_wal_size", "1GB")), 2 * estimate.data_bytes + GB
    )
    return estimate.data_bytes + wal + _EMPTY_CLUSTER + 2 * cell.wal_segment


def forecast(plan: Plan, trials: list[Trial], builds: Iterable[Variant] = ()) -> Forecast:
    cells = list({trial.cell.key: trial.cell for trial in trials}.values())
    cached = _Cached(plan)
    variants = {one.key: one for one in (*builds, *(cell.variant for cell in cells))}
    datasets = {cell.dataset_key: cell for cell in cells if plan.study.datasets == "copy"}
    shared = {entry: cell for cell in cells if (entry := cell.workload.shared_entry())}
    seen = _finished_seconds(plan)
    each = {cell.key: seen.get(_kin(cell)) or _guess(plan, cell) for cell in cells}
    return Forecast(
        plan,
        trials,
        [variant for variant in variants.values() if not cached.build(variant)],
        [cell for cell in datasets.values() if not cached.dataset(cell)],
        [cell for entry, cell in shared.items() if entry.facts() is None],
        sum(each[trial.cell.key] + _JOB_SECONDS for trial in trials),
        bool(seen),
    )


def missing_stamps(layout: Layout) -> Iterator[str]:
    """The stamps whose cache entries are gone."""
    cached = _Cached(layout.plan)
    for name, variant in layout.plan.variants.items():
        if not cached.build(variant):
            yield layout.stamp("build", name)
    for name, cell in layout.datasets.items():
        if not cached.dataset(cell):
            yield layout.stamp("dataset", name)
    for name, cell in layout.shared_files.items():
        if (entry := cell.workload.shared_entry()) and entry.facts() is None:
            yield layout.stamp("files", name)


class _Cached:
    """Looks into the cache without fetching anything."""

    def __init__(self, plan: Plan) -> None:
        self._pins = {source.key: self._pin(Held(plan.folder), source) for source in plan.sources}

    @staticmethod
    def _pin(held: Held, source: Source) -> Pinned | None:
        section = source.section
        resolved = held.resolved(section) or (section.path and section.path.sha256)
        if not resolved and section.release:
            resolved = next(iter(cached_versions(section.release)), None)
        return Pinned(section, resolved) if resolved else None

    def build(self, variant: Variant) -> bool:
        pinned = self._pins[variant.source.key]
        sizes = variant.data_block, variant.wal_block
        return pinned is not None and build_entry(pinned, *sizes).facts() is not None

    def dataset(self, cell: Cell) -> bool:
        pinned = self._pins[cell.variant.source.key]
        return pinned is not None and dataset_entry(pinned, cell).facts() is not None


def _build_seconds(builds: list[Variant]) -> float:
    families = defaultdict(list)
    for variant in builds:
        families[variant.source.key].append(variant)
    core_seconds = 0
    for family in families.values():
        if family[0].source.section.reuse_objects:
            core_seconds += _CLEAN_CORE_SECONDS + _ANALYSIS_CORE_SECONDS * (len(family) > 1)
            core_seconds += _DATA_SIZE_CORE_SECONDS * (len({v.data_block for v in family}) - 1)
        else:
            core_seconds += _CLEAN_CORE_SECONDS * len(family)
    return core_seconds / core_count() + _VARIANT_SECONDS * len(builds)


def _guess(plan: Plan, cell: Cell) -> float:
    estimate = cell.workload.estimate()
    filling = estimate.dataset_bytes / _COPY_BYTES_PER_SECOND
    if plan.study.datasets == "load":
        filling = estimate.load_seconds + 1
    filling += (cell.storage.image or 0) / _COPY_BYTES_PER_SECOND
    held = sum(available_memory() - size for size in cell.workload.memory or ())
    return (
        estimate.trial_seconds + filling + max(0, held) / _HOLD_BYTES_PER_SECOND + _CLUSTER_SECONDS
    )


def _kin(cell: Cell) -> str:
    """Cells with the same workload on the same storage take about equally long."""
    return short_hash([cell.workload.identity(), cell.storage.name])


def _finished_seconds(plan: Plan) -> dict[str, float]:
    taken: dict[str, list[float]] = defaultdict(list)
    for cell in plan.cells:
        kin = taken[_kin(cell)]
        for number in range(1, plan.study.most_rounds + 1):
            path = Trial(cell, number).record(plan.folder)
            if len(kin) < _SAMPLES and path.exists() and (sound := attempts.examine(path).sound):
                record = read_record(sound)
                kin += [record["finished"] - record["started"]] * (record["status"] == "ok")
    return {kin: statistics.fmean(seconds) for kin, seconds in taken.items() if seconds}
