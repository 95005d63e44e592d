"""Variants, cells and trials, and the keys that name them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pagesweep.axes import named, words
from pagesweep.core import units
from pagesweep.core.columns import BLOCK_COLUMNS, CELL_COLUMNS, CellColumns
from pagesweep.files import short_hash
from pagesweep.postgres.settings import pinned, scaled_page_costs
from pagesweep.storage.spec import StorageSpec
from pagesweep.study import identity
from pagesweep.study.cpus import NamedCpus
from pagesweep.study.sections import Postgres
from pagesweep.study.upgrade import Method
from pagesweep.workloads.base import Workload, point_of

# The settings that change what a load writes; a dataset is shared across all others.
_LOAD_SETTINGS = (
    "default_table_access_method",
    "default_toast_compression",
    "shared_preload_libraries",
)
# And those that change what a user's SQL means, as may any setting with a dot in its name.
_SETUP_SETTINGS = frozenset(
    {
        *("datestyle", "intervalstyle", "timezone", "timezone_abbreviations"),
        *("lc_monetary", "lc_numeric", "lc_time", "default_text_search_config"),
        *("extra_float_digits", "bytea_output", "xmlbinary", "xmloption", "quote_all_identifiers"),
        *("standard_conforming_strings", "backslash_quote", "array_nulls", "transform_null_equals"),
        *("search_path", "check_function_bodies", "row_security", "createrole_self_grant"),
        *("session_replication_role", "event_triggers", "lo_compat_privileges"),
        *("allow_system_table_mods", "icu_validation_level", "gin_fuzzy_search_limit"),
        *("session_preload_libraries", "local_preload_libraries", "track_commit_timestamp"),
        *("max_prepared_transactions", "max_stack_depth"),
    }
)


def spelt(values: Mapping[str, Any]) -> dict[str, str]:
    """The values of some axes, as the tables have them."""
    return {name: "" if one is None else named(name).spell(one) for name, one in values.items()}


def storage_columns(spec: StorageSpec) -> dict[str, str]:
    names = {"storage": spec.name, "filesystem": "zfs" if spec.zfs else spec.filesystem}
    return spelt(names | {"fs_block_kb": spec.block, "recordsize": spec.recordsize})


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

    @cached_property
    def axes(self) -> dict[str, str]:
        blocks = {"data_block_kb": self.data_block, "wal_block_kb": self.wal_block}
        return spelt({"build": self.source.name} | blocks)

    @property
    def sizes(self) -> str:
        return "-".join(words.tag(name, self.axes[name]) for name in BLOCK_COLUMNS)

    @cached_property
    def key(self) -> str:
        return f"{self.source.key}-{self.sizes}"

    def __str__(self) -> str:
        return words.variant(CellColumns.of(self.axes), words.VARIANT)


@dataclass(frozen=True)
class Model:
    """What a cell is a scale model of."""

    real: "Cell"
    factor: float  # the one asked for, or the nearest that gives a whole scale
    haste: float  # of its checkpointer's clock


@dataclass(frozen=True)
class Cell:
    variant: Variant
    workload: Workload  # with one value on each of its axes
    storage: StorageSpec
    grid: dict[str, Any]  # by name, its value on each axis of the grid but the block sizes
    checksums: bool
    pin_settings: bool
    settings: dict[str, str]  # all that are asked for
    storage_settings: dict[str, str]
    method: Method
    cpus: str | NamedCpus | None  # None if nothing is pinned
    model: Model | None = None

    @property
    def real(self) -> "Cell":
        """As the study file has it."""
        return self.model.real if self.model else self

    @property
    def wal_segment(self) -> int:
        return int(self.grid["wal_segment_mb"])

    @property
    def shuffled(self) -> bool:
        return self.variant.source.section.shuffles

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
        if self.model:
            return self.model.real.server_settings(major) | self.asked_settings
        settings = self.workload.default_settings() | self.asked_settings
        return (pinned(settings, major) if self.pin_settings else {}) | settings

    @cached_property
    def axes(self) -> dict[str, str]:
        """By name, its value on every axis. A model has those of the real cell."""
        if self.model:
            return self.model.real.axes
        own = spelt(point_of(self.workload) | self.grid)
        return own | self.variant.axes | storage_columns(self.storage)

    @cached_property
    def columns(self) -> dict[str, str]:
        """The same as a table has it: every cell column but `step`."""
        columns = CellColumns(self.workload.name).having(**self.axes)._asdict()
        return {column: value for column, value in columns.items() if column != "step"}

    @cached_property
    def key(self) -> str:
        """The folder of the cell's records, under `trials/`. See `identity` before you edit it."""
        measured = {
            "source": self.variant.source.identity,
            "data_block": self.variant.data_block,
            "wal_block": self.variant.wal_block,
            "wal_segment": self.wal_segment,
            "checksums": self.checksums,
            "workload": identity.of_workload(self.workload),
            "storage": identity.of_storage(self.storage),
            "settings": self.settings,
            "pin_settings": self.pin_settings,
        }
        if_any = {
            "cpus": dict(self.cpus) if isinstance(self.cpus, NamedCpus) else self.cpus,
            "shuffled": self.shuffled,
            "model_of": self.model and self.model.real.key,
            "grid": {name: self.axes[name] for name in self.grid if name not in CELL_COLUMNS},
        }
        measured |= {name: value for name, value in if_any.items() if value}
        tags = [words.tag(name, self.columns[name]) for name in ("scale", "clients")]
        name = "-".join(filter(None, [self.variant.sizes, *tags])) + self.method.mark
        return f"{self.workload.name}/{name}-{short_hash(self.method.hashed(measured), 10)}"

    @property
    def point(self) -> dict[str, str]:
        """The value of each of its variables that is an axis."""
        return {name: values[0] for name, values in self.real.workload.variable_axes.items()}

    @cached_property
    def server_columns(self) -> CellColumns:
        """Cells that agree in these differ only in what is asked of the same server."""
        return CellColumns.of(self.columns).having(
            **dict.fromkeys(self.workload.variables_after_setup, "")
        )

    @property
    def text_rules(self) -> dict[str, str]:
        """Its `locale` and `encoding`, unless they are C and UTF8."""
        hashed = identity.of_workload(self.workload)
        return {key: hashed[key] for key in ("locale", "encoding") if key in hashed}

    @property
    def load_settings(self) -> dict[str, str]:
        own = self.workload.USERS_SQL
        return {
            name: value
            for name, value in self.settings.items()
            if name in _LOAD_SETTINGS or (own and (name in _SETUP_SETTINGS or "." in name))
        }

    @property
    def loaded(self) -> list[Any]:
        """On one variant, cells for which this is equal start from the same bytes."""
        data = self.workload.dataset() | self.text_rules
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
