"""What every kind of workload has: its keys in the study file, and how it is measured."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from pagesweep.axes import AXES
from pagesweep.axes.axis import combinations
from pagesweep.axes.defined.workload import (
    CLIENTS,
    LEAST_MEMORY,
    MEMORY,
    PAGE_COSTS,
    RATE,
    SHRINK,
    Factor,
    Memory,
    PageCosts,
)
from pagesweep.axes.values import one_of
from pagesweep.bench.bench import Bench
from pagesweep.bench.checkpoints import Cycles
from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.cache import Entry
from pagesweep.core.main_results import Outcome, StepMetric
from pagesweep.core.units import spell_size
from pagesweep.keys.fields import (
    Distinct,
    Input,
    Name,
    Problem,
    Section,
    axis_field,
    or_auto,
    with_axes,
)
from pagesweep.keys.settings import Settings
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.locales import Locale
from pagesweep.workloads.review import Review

Restart = Callable[[], None]
LocaleName = Annotated[str, AfterValidator(lambda given: str(Locale.read(given)))]


@dataclass(frozen=True)
class Needs:
    """Rough needs, for planning until finished trials tell better."""

    trial_seconds: float
    data_bytes: float = 0  # of a cluster at its largest
    dataset_bytes: float = 0
    load_seconds: float = 0
    shared_bytes: float = 0  # of the files that all variants load
    shared_seconds: float = 0
    window: float | None = None  # the seconds that are timed, where a key sets them
    lacking: str = ""  # why this machine cannot make the shared files, and the cure


class Floor(NamedTuple):
    """A limit to how far a cell can shrink."""

    factor: float
    lacking: str  # what a larger one would leave it with
    key: str = ""  # which could be raised, without making it the model of something else


@with_axes("workload")
class Workload(Section):
    """A kind must have `measure`, `outcome` and `estimate`. All else has a default."""

    # It runs the user's SQL. That is rehearsed.
    USERS_SQL: ClassVar = False

    name: Name = Field(description="Fills the `workload` column.")
    kind: str
    settings: Settings = Field({}, description="Settings for this workload's cells.")
    locale: LocaleName | None = Field(None, description="In place of the study's `locale`.")
    memory: Distinct[Memory] | None = axis_field(MEMORY)
    shrink: Distinct[Factor] | None = axis_field(SHRINK)
    page_costs: Distinct[PageCosts] | None = axis_field(PAGE_COSTS)
    start: Annotated[Literal["steady", "cold"], one_of("steady", "cold")] = Field(
        "steady",
        description="`steady`: as a cluster in service. `cold`: freshly loaded, with empty "
        "buffers.",
    )
    alternate: Annotated[bool | Literal["auto"], or_auto("true or false")] = Field(
        "auto", description="A grid's variants are up together, and take turns. `auto`: if sound."
    )
    main: Distinct[str] | None = Field(
        None, description="What it is run for: metrics (`tps`), steps (`q09`) or `step:metric`."
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for index, word in enumerate(self.main or ()):
            try:
                self.outcome().chosen([word])
            except ValueError as error:
                raise Problem(("main", index), str(error)) from None
        if self.alternate is True and (reason := self.cannot_alternate()):
            raise Problem(("alternate",), f"{reason}. Remove this key.")
        return self

    # What it is.

    @property
    def read_only(self) -> bool:
        return False

    @property
    def analytical(self) -> bool:
        """Whether it belongs to the target `olap`, and not to `oltp`."""
        return False

    @property
    def replays(self) -> bool:
        """Whether its cluster needs a `replayer`."""
        return False

    @property
    def connections(self) -> int:
        return 1

    @property
    def takes_turns(self) -> bool:
        """By the keys. Under `auto`, a machine without room for two servers still does not."""
        return bool(self.alternate) and not self.cannot_alternate()

    def cannot_alternate(self) -> str | None:
        """Why its servers would disturb each other if they were up together."""
        if self.memory and not self.has_own_cache:
            return "under a `memory` limit, only transactions have a page cache of their own"
        return None

    @property
    def has_own_cache(self) -> bool:
        """Whether evicting now and then can hold it to `memory`. A scan outruns that."""
        return False

    @property
    def cycles(self) -> Cycles | None:
        """Those that its keys impose on the server."""
        return None

    @property
    def no_cycles_because(self) -> str | None:
        """Why a cell goes without the checkpoint cycles that it would have by default."""
        return None

    @property
    def awaits_rehearsal(self) -> bool:
        """Whether its trials depend on what `rehearse` finds. Its keys never do."""
        return False

    @abstractmethod
    def outcome(self) -> Outcome: ...

    @abstractmethod
    def estimate(self) -> Needs: ...

    def parameters(self) -> dict[str, Any]:
        """For its records: the keys of one point that apply. A file is given by its hash."""
        given = dict(self) | {AXES[name].key: own[0] for name, own in _keyed_axes(self).items()}
        given["alternate"] = self.takes_turns
        return {
            key: _plain(value)
            for key, value in given.items()
            if value not in (None, ()) and key != "main"
            if value or key not in ("alternate", "checkpoints", "variables")
        }

    # Its variables.

    @property
    def variable_axes(self) -> dict[str, tuple[str, ...]]:
        """By name, the values of each variable that is given as a list."""
        return {}

    @property
    def variables_after_setup(self) -> frozenset[str]:
        """Those of them on which its data does not depend."""
        return frozenset()

    def at(self, values: Mapping[str, str]) -> Self:
        """With just this value of each."""
        return self

    def cannot_screen(self) -> str | None:
        """Why `design: search` cannot `probe` its points."""
        return self.cannot_alternate() if self.alternate else "it has `alternate: false`"

    def probe(self, bench: Bench, number: int) -> dict[StepMetric, float]:
        """The seconds that each main result of a point takes, by a glance and not by a trial."""
        raise NotImplementedError

    # Planning.

    def reviewed(self, review: Review) -> Self:
        """With the keys that its inputs call for. Raises all problems if those cannot be read."""
        return self

    def under(self, settings: Mapping[str, str], from_file: Mapping[str, str]) -> Self:
        """For a cell that asks for these settings, beside those of the `settings_file`.

        Raises a Problem if they contradict it.
        """
        # Besides the clients, pagesweep has two sessions of its own.
        if float(settings.get("max_connections", "inf")) < self.connections + 2:
            cure = f"Remove that setting, or raise it to {self.connections + 2}."
            raise Problem(("clients",), f"more than max_connections allows. {cure}")
        return self

    def default_settings(self) -> dict[str, str]:
        """What the workload needs of the server. The study's own settings win."""
        return {"max_connections": str(max(100, self.connections + 20))}

    # Its scale model.

    @property
    def scaled_bytes(self) -> float:
        """Of the data that `shrunk` divides."""
        return 0

    def nearest_factor(self, asked: int) -> float:
        """By which its data can be divided."""
        return asked

    def floors(self) -> Iterator[Floor]:
        """Those of its own keys."""
        if self.memory and not self.has_own_cache:
            lacking = f"under {spell_size(LEAST_MEMORY)} of `memory`, where processes count too"
            yield Floor(self.memory[0] / LEAST_MEMORY, lacking)

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        """One point of it, with its data, its memory and its run divided."""
        memory = self.memory and (round(self.memory[0] / factor),)
        return self.model_copy(update={"memory": memory})

    # Its data.

    def shared_entry(self) -> Entry | None:
        """Files in the cache that all variants load, if there are any."""
        return None

    def prepare(self) -> None:
        """Make those files."""

    def dataset(self) -> dict[str, Any]:
        """All that decides what `load` writes."""
        return {"kind": "empty"}

    def load(self, cluster: Cluster) -> None:
        """Fill a new cluster with the data that every trial starts from."""

    def rehearse(self, cluster: Cluster, empty: Restart, loaded: Restart) -> bool | None:
        """Try the user's SQL briefly, on an empty cluster that is set up for loading.

        `empty` brings that state back. `loaded` restarts the server as a trial would start it.
        Returns whether its transactions write, if that shows.
        """
        return None

    def knowing(self, writes: bool | None) -> Self:
        """For a trial, with what `rehearse` has found."""
        return self

    # A trial, in this order.

    def after_start(self, cluster: Cluster) -> None:
        """Runs whenever a trial has started a fresh copy of the data."""

    def time_load(self, bench: Bench) -> None:
        """Load the data whose loading is itself measured."""

    @abstractmethod
    def measure(self, bench: Bench) -> None: ...


def _keyed_axes(workload: Workload) -> dict[str, tuple[Any, ...]]:
    unused = (CLIENTS, RATE) if workload.analytical else ()  # queries run one after another
    keys = dict(workload)
    return {
        name: keys[axis.key]
        for name, axis in AXES.items()
        if axis.section in ("workload", "kind") and keys.get(axis.key) and axis not in unused
    }


def axes_of(workload: Workload) -> dict[str, tuple[Any, ...]]:
    """By name, the values of each axis that applies to it."""
    return _keyed_axes(workload) | workload.variable_axes


def points(workload: Workload) -> list[Workload]:
    """The workload with each combination of its axes' values."""
    return [
        workload.model_copy(update={AXES[n].key: (one,) for n, one in point.items()}).at(values)
        for point in combinations(_keyed_axes(workload))
        for values in combinations(workload.variable_axes)
    ]


def point_count(workload: Workload) -> int:
    """Of its variables alone."""
    return math.prod(map(len, workload.variable_axes.values()))


def point_of(workload: Workload) -> dict[str, Any]:
    return {name: values[0] for name, values in axes_of(workload).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Input):
        return value.sha256
    if isinstance(value, Section):
        return {name: _plain(part) for name, part in value}
    return [_plain(part) for part in value] if isinstance(value, tuple) else value


def server_file(cluster: Cluster, name: str, text: str) -> Path:
    """Write a file where both the server and its clients can read it."""
    path = cluster.home / name
    path.write_text(text, encoding="utf-8")
    path.chmod(0o644)
    return path
