"""Variants, cells and trials, and what identifies each.

A cell's hash names its records. What goes into it must never change for an existing study, or
every finished trial would be measured again: leave a new key out while it has its default.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pagesweep.core import units
from pagesweep.core.units import KB, MB
from pagesweep.files import short_hash
from pagesweep.postgres.settings import pinned, scaled_page_costs
from pagesweep.storage.spec import StorageSpec
from pagesweep.study.method import NamedCpus, method_mark
from pagesweep.study.sections import Postgres
from pagesweep.workloads.base import Workload

# The settings that change what a load writes; a dataset is shared across all others.
_LOAD_SETTINGS = (
    "default_table_access_method",
    "default_toast_compression",
    "shared_preload_libraries",
)


def pairs(values: Mapping[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in sorted(values.items()))


def storage_columns(spec: StorageSpec) -> dict[str, str]:
    size = spec.recordsize
    return {
        "storage": spec.name,
        "filesystem": "zfs" if spec.zfs else spec.filesystem or "",
        "fs_block_kb": str(spec.block // KB) if spec.block else "",
        "recordsize": units.spell_size(size) if isinstance(size, int) else size or "",
    }


@dataclass(frozen=True)
class Source:
    """A `postgres` section, with the hash of its source as first requested."""

    section: Postgres
    identity: str

    @property
    def name(self) -> str:
        return self.section.label

    @cached_property
    def key(self) -> str:
        """Names the stamps. Unlike a trial, a build is redone for another toolchain."""
        how = [self.identity, self.section.toolchain, self.section.reuse_objects]
        libraries = sorted(self.section.needed_libraries)
        return f"{self.name}-{short_hash([*how, self.section.contrib, *libraries], 8)}"


@dataclass(frozen=True)
class Variant:
    source: Source
    data_block: int
    wal_block: int

    @property
    def sizes(self) -> str:
        return f"d{self.data_block // KB}-w{self.wal_block // KB}"

    @cached_property
    def key(self) -> str:
        return f"{self.source.key}-{self.sizes}"

    def __str__(self) -> str:
        blocks = f"{self.data_block // KB} kB data, {self.wal_block // KB} kB WAL"
        return f"{self.source.name} ({blocks})"


@dataclass(frozen=True)
class Cell:
    variant: Variant
    workload: Workload  # with one value on each of its axes
    storage: StorageSpec
    wal_segment: int
    checksums: bool
    pin_settings: bool
    settings: dict[str, str]  # all that are asked for
    storage_settings: dict[str, str]
    grid_settings: dict[str, str]
    method: int = 1
    cpus: str | NamedCpus | None = None

    @property
    def shuffled(self) -> bool:
        return self.variant.source.section.layouts == "shuffled"

    @property
    def buffer_bytes(self) -> int:
        shared = self.settings.get("shared_buffers", "128MB")
        return units.parse_size(shared, self.variant.data_block, 2**62)

    @property
    def asked_settings(self) -> dict[str, str]:
        """With the page costs, if they are scaled."""
        scaled = self.workload.page_costs == ("scaled",)
        costs = scaled_page_costs(self.settings, self.variant.data_block) if scaled else {}
        return self.settings | costs

    def server_settings(self, major: int) -> dict[str, str]:
        """All that its server is started with."""
        settings = self.workload.default_settings() | self.asked_settings
        return (pinned(settings, major) if self.pin_settings else {}) | settings

    @cached_property
    def columns(self) -> dict[str, str]:
        axes = {name: values[0] for name, values in self.workload.spelt_axes().items()}
        return {
            "workload": self.workload.name,
            "scale": axes.pop("scale", ""),
            "clients": axes.pop("clients", ""),
            "options": pairs(axes),
            "build": self.variant.source.name,
            **storage_columns(self.storage),
            "wal_segment_mb": str(self.wal_segment // MB),
            "settings": pairs(self.grid_settings),
            "data_block_kb": str(self.variant.data_block // KB),
            "wal_block_kb": str(self.variant.wal_block // KB),
        }

    @cached_property
    def key(self) -> str:
        """The folder of the cell's records, under `trials/`."""
        storage = {k: v for k, v in asdict(self.storage).items() if v is not None}
        measured = {
            "source": self.variant.source.identity,
            "data_block": self.variant.data_block,
            "wal_block": self.variant.wal_block,
            "wal_segment": self.wal_segment,
            "checksums": self.checksums,
            "workload": self.workload.identity(),
            "storage": storage,
            "settings": self.settings,
            "pin_settings": self.pin_settings,
        }
        later = {
            "method": self.method > 1 and self.method,
            "cpus": dict(self.cpus) if isinstance(self.cpus, NamedCpus) else self.cpus,
            "shuffled": self.shuffled,
        }
        measured |= {name: value for name, value in later.items() if value}
        columns = self.columns
        words = [self.variant.sizes]
        words += [f"{name[0]}{columns[name]}" for name in ("scale", "clients") if columns[name]]
        name = "-".join(words) + method_mark(self.method)
        return f"{self.workload.name}/{name}-{short_hash(measured, 10)}"

    @property
    def load_settings(self) -> dict[str, str]:
        return {name: self.settings[name] for name in _LOAD_SETTINGS if name in self.settings}

    @property
    def loaded(self) -> list[Any]:
        """On one variant, cells for which this is equal start from the same bytes."""
        data = self.workload.dataset() | self.workload.text_rules()
        return [data, self.wal_segment, self.checksums, self.load_settings]

    @cached_property
    def dataset_key(self) -> str:
        return f"{self.variant.key}-{short_hash(self.loaded, 8)}"


@dataclass(frozen=True)
class Trial:
    cell: Cell
    round: int

    @property
    def key(self) -> str:
        return f"{self.cell.key}/round-{self.round}"

    def record(self, folder: Path) -> Path:
        return folder / f"trials/{self.key}.json"
