"""A study's cells, and the order of its trials."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from pagesweep.axes import named
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.context import StudyContext
from pagesweep.core.grids import grouped
from pagesweep.files import short_hash
from pagesweep.keys.document import Place
from pagesweep.keys.fields import Problem, raise_all
from pagesweep.keys.settings import refused_because
from pagesweep.study.baseline import baseline_blocks, baseline_columns
from pagesweep.study.cells import Cell, Source, Trial, Variant
from pagesweep.study.model import Study
from pagesweep.study.resolved import Resolutions, request
from pagesweep.study.review import refuse_problems, review_study
from pagesweep.study.settings_file import for_workload
from pagesweep.study.shrink import model_of, refusal
from pagesweep.study.space import Space, first_point, spaces_of
from pagesweep.study.upgrade import Method
from pagesweep.workloads.base import point_of, points

SHORT_SECONDS = 60
DEMONSTRATION = (
    "Runs this short are a demonstration: they show how pagesweep works, not what to choose."
)


@dataclass(frozen=True)
class Plan:
    study: Study
    sources: list[Source]
    driver: Source  # its pgbench and psql serve every variant
    baseline: dict[str, str]
    cells: list[Cell]
    left_out: list[tuple[Cell, str]]
    remarks: list[str]  # lines on what in the study file has no effect, and what a log holds
    set_aside: list[str]  # what of the input is not used, and why
    unchecked: list[str]  # what only a server can tell
    file_settings: dict[str, str]  # those kept of `settings_file`
    included: list[Path]  # files that the inputs read, and that are in no hash
    spaces: dict[str, Space] = field(default_factory=dict)  # by workload, if it is searched

    def narrowed(self) -> "Plan":
        """With the points that the screening has chosen by now. Until then, some stand in."""
        if not self.spaces:
            return self
        spaces = {name: space.reread() for name, space in self.spaces.items()}
        own = grouped(self.cells, lambda cell: cell.workload.name)
        own |= {name: space.cells() for name, space in spaces.items()}
        return replace(self, spaces=spaces, cells=[c for cells in own.values() for c in cells])

    @property
    def asked_keys(self) -> list[str]:
        """They stand for all cells that the study file asks for, whatever a search chooses."""
        fixed = (cell.key for cell in self.cells if cell.workload.name not in self.spaces)
        return sorted([*fixed, *(space.key for space in self.spaces.values())])

    @property
    def folder(self) -> Path:
        return self.study.folder

    @cached_property
    def variants(self) -> dict[str, Variant]:
        return {cell.variant.key: cell.variant for cell in self.cells}

    @cached_property
    def by_key(self) -> dict[str, Cell]:
        return {cell.key: cell for cell in self.cells}

    @property
    def method(self) -> int:
        """Only NEWEST_METHOD can measure."""
        return self.cells[0].method.number

    @cached_property
    def _by_columns(self) -> dict[CellColumns, Cell]:
        return {CellColumns.of(cell.columns): cell for cell in self.cells}

    def baseline_of(self, cell: Cell) -> Cell | None:
        """None if PostgreSQL cannot run it."""
        return self._by_columns.get(CellColumns.of(cell.columns | self.baseline))

    def is_control(self, cell: Cell) -> bool:
        """As far as its keys tell: it only reads, as does a cell with the baseline's WAL blocks."""
        twin = cell.columns | {"wal_block_kb": self.baseline["wal_block_kb"]}
        planned = twin != cell.columns and CellColumns.of(twin) in self._by_columns
        return planned and cell.workload.read_only and self.method >= 3

    def trial(self, key: str) -> Trial:
        cell, _, number = key.rpartition("/round-")
        return Trial(self.by_key[cell], int(number))

    def batches(self) -> dict[str, list[Trial]]:
        """The trials in order: round by round, and those that get compared one after another.

        Sorting by a seeded hash shuffles them anew in each round, and keeps the order of the
        others when a cell is added.
        """
        grids: dict[str, list[Cell]] = defaultdict(list)
        for cell in self.cells:
            held = [value for column, value in cell.columns.items() if column not in self.baseline]
            grids[f"{cell.workload.name}-{short_hash(held, 8)}"].append(cell)
        batches = {}
        for number in range(1, self.study.most_rounds + 1):
            seed = f"{self.study.seed}/{number}/"
            for grid in sorted(grids, key=lambda name: short_hash(seed + name)):
                cells = sorted(grids[grid], key=lambda cell: short_hash(seed + cell.key))
                batches[f"{grid}-round-{number}"] = [Trial(cell, number) for cell in cells]
        return batches

    def trials(self) -> list[Trial]:
        return [trial for batch in self.batches().values() for trial in batch]

    def with_defaults(self) -> dict[str, Any]:
        """The study with every default filled in, but without versions and refs."""
        data = self.study.model_dump(mode="json", exclude_none=True)
        data["method"] = self.method
        for entry, section in zip(data["postgres"], self.study.postgres, strict=True):
            entry["name"] = section.label
            for key in ("version", "ref"):
                entry.pop(key, None)
            if not section.shuffles:
                entry["layouts"] = "fixed"
        for key in ("data_block", "wal_block"):
            data["baseline"][key] = f"{self.baseline[f'{key}_kb']}kB"
        return data

    def lock_yaml(self) -> str:
        """The study with every default and version resolved. It runs as a study file."""
        data = self.with_defaults()
        for entry, section in zip(data["postgres"], self.study.postgres, strict=True):
            resolved = Resolutions(self.folder).resolved(section)
            if section.release:
                entry["version"] = resolved or section.release
            elif section.git:
                entry["ref"] = resolved or request(section)
            extensions = zip(entry.get("extensions", ()), section.extension_sources, strict=True)
            for keys, source in extensions:
                if source.git:
                    keys["ref"] = Resolutions(self.folder).resolved(source) or request(source)
        return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True)

    def context(self) -> StudyContext:
        study = self.study
        first = (one.at(first_point(one)) for one in study.workloads)
        needs = (point.estimate() for one in first for point in points(one))
        short = any((one.window or one.trial_seconds) < SHORT_SECONDS for one in needs)
        return StudyContext(
            name=study.study,
            baseline=self.baseline,
            margin=study.margin,
            rounds=study.most_rounds,
            seed=study.seed,
            pin_settings=study.pin_settings,
            cells=[cell.columns for cell in self.cells],
            left_out=[cell.columns | {"reason": reason} for cell, reason in self.left_out],
            notes=[*study.notes, *([DEMONSTRATION] if short and not study.published else [])],
            published=study.published,
            lock_yaml=self.lock_yaml(),
            main={
                one.name: list(map(list, one.outcome().chosen(one.main))) for one in study.workloads
            },
            sequential=study.rounds == "auto",
            settles_sides=self.method >= 3,
            wal_controls=self.method >= 3,
            budget=study.budget,
            set_aside=self.set_aside,
            searches={name: one.coverage()._asdict() for name, one in self.spaces.items()},
        )


def make_plan(study: Study, method: Method) -> Plan:
    given, resolutions, reviewed = study, Resolutions(study.folder), review_study(study, method)
    study, found = reviewed.study, reviewed.found
    sources = [resolutions.source(section) for section in reviewed.sections]
    baseline = baseline_columns(study)
    # Patched against stock: with one variant and no other baseline, nothing else is compared.
    one_variant = len(study.grid.data_block) == len(study.grid.wal_block) == 1
    only_blocks = baseline.keys() == {*BLOCK_COLUMNS}
    if one_variant and only_blocks and sources[1:] and method.compares_builds:
        baseline["build"] = sources[0].name
    cells, left_out = [], []
    real = list(_cells(study, sources, method, method.read_from_file(reviewed.file_settings)))
    raise_all(_too_small(given, [*real, *_at_each_scale(study, real)]))
    for cell in map(model_of, real):
        variant = cell.variant
        sizes, major = (variant.data_block, variant.wal_block), variant.source.section.major
        if reason := refused_because(cell.settings, *sizes, major):
            left_out.append((cell, reason))
        else:
            cells.append(cell)
    if not cells:
        raise Problem(("grid",), f"no cell can run: {left_out[0][1]}.")
    found.set_aside += _decided(reviewed.file_settings, cells)
    plan = Plan(
        study=study,
        sources=sources,
        driver=resolutions.driver(sources),
        baseline=baseline,
        cells=cells,
        left_out=left_out,
        remarks=method.remarks(study.method) + found.remarks,
        set_aside=[],
        unchecked=list(dict.fromkeys(found.unchecked)),
        file_settings=reviewed.file_settings,
        included=found.included,
        spaces=spaces_of(study, cells),
    ).narrowed()
    refuse_problems(study, found, plan.cells)
    return replace(plan, set_aside=list(dict.fromkeys(found.set_aside)))


def _at_each_scale(study: Study, real: list[Cell]) -> Iterator[Cell]:
    """Of the points of a search, those whose models differ."""
    scales = {one.name: one.variable_axes.get("scale", ()) for one in study.workloads}
    for cell in real if study.grid.design == "search" else ():
        for scale in scales[cell.workload.name] if cell.workload.shrink else ():
            yield replace(cell, workload=cell.workload.at({"scale": scale}))


def _too_small(study: Study, real: list[Cell]) -> Iterator[Problem]:
    """At each `shrink` of the study file."""
    places: dict[str, Place] = {
        one.name: ("workloads", index, "shrink") if one.shrink else ("shrink",)
        for index, one in enumerate(study.workloads)
    }
    models = [cell for cell in real if cell.workload.shrink]
    for place, cells in grouped(models, lambda cell: places[cell.workload.name]).items():
        if reason := refusal(cells):
            yield Problem(place, reason)


def _decided(from_file: dict[str, str], cells: list[Cell]) -> Iterator[str]:
    for workload in (cell.real.workload for cell in cells if from_file):
        if names := sorted(from_file.keys() - for_workload(from_file, workload)):
            yield f"{workload.name} decides {', '.join(names)}, and not settings_file."


def _cells(
    study: Study, sources: list[Source], method: Method, from_file: dict[str, str]
) -> Iterator[Cell]:
    grid = study.grid
    base_data, base_wal = baseline_blocks(study)
    variants = [
        Variant(source, data, wal)
        for source, data, wal in itertools.product(sources, grid.data_block, grid.wal_block)
        if grid.design != "cross" or data == base_data or wal == base_wal
    ]
    # A search stands for all its points by the first.
    workloads = [
        one.at(first_point(one)) if study.searches(one) else one for one in study.workloads
    ]
    for (index, workload), (storage, spec), point in itertools.product(
        [(index, point) for index, one in enumerate(workloads) for point in points(one)],
        [(one, point) for one in study.storage for point in one.points()],
        grid.points(),
    ):
        asked = study.settings | workload.settings | storage.settings
        for name, value in (point_of(workload) | point).items():
            asked |= named(name).settings(value)
        try:
            settled = workload.under(asked, from_file)
        except Problem as problem:
            raise Problem(("workloads", index, *problem.place), str(problem)) from None
        if settled.shrink == (1,):
            settled = settled.model_copy(update={"shrink": None})
        if study.made_storage(storage.name):
            settled = settled.model_copy(update={"alternate": False})
        for variant in variants:
            yield Cell(
                variant=variant,
                workload=settled,
                storage=spec,
                grid=point,
                checksums=study.checksums,
                pin_settings=study.pin_settings,
                settings=for_workload(from_file, settled) | asked,
                storage_settings=storage.settings,
                method=method,
                cpus=None if study.cpus == "all" else study.cpus,
            )
