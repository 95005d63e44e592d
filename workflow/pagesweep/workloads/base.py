"""What every kind of workload has: its keys in the study file, and how it is measured."""

import itertools
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pagesweep.axes.values import AS_SIZE, SCALAR, one_of, size_from
from pagesweep.bench.bench import Bench
from pagesweep.cache import Entry
from pagesweep.core import units
from pagesweep.core.main_results import StepMetric, named_results
from pagesweep.core.steps import SUM_STEPS
from pagesweep.core.units import MB
from pagesweep.keys.fields import Distinct, Input, Name, Problem, Section
from pagesweep.keys.settings import Settings
from pagesweep.postgres.cluster import Cluster
from pagesweep.postgres.locales import Locale

Memory = Annotated[int, size_from(256 * MB), AS_SIZE, SCALAR]
PageCosts = Annotated[Literal["stock", "scaled"], one_of("stock", "scaled")]

LocaleName = Annotated[str, AfterValidator(lambda given: str(Locale.read(given)))]

_AS_IF_ABSENT = (
    ("page_costs", "stock"),
    ("alternate", False),
    ("locale", "C"),
    ("encoding", "UTF8"),
)


@dataclass(frozen=True)
class Needs:
    """Rough needs, for planning until finished trials tell better."""

    trial_seconds: float
    data_bytes: float = 0  # of a cluster at its largest
    dataset_bytes: float = 0
    load_seconds: float = 0
    shared_bytes: float = 0  # of the files that all variants load
    shared_seconds: float = 0


class Workload(Section):
    AXES: ClassVar = ("scale", "clients", "row_width", "rate", "memory", "page_costs")
    # Keys that do not change what a trial measures, or that the cell accounts for.
    _NOT_HASHED: ClassVar[tuple[str, ...]] = ("settings", "explain_analyze")

    name: Name = Field(description="Fills the `workload` column.")
    kind: str
    settings: Settings = Field({}, description="Settings for this workload's cells.")
    locale: LocaleName | None = Field(None, description="In place of the study's `locale`.")
    memory: Distinct[Memory] | None = Field(
        None, description="Axis: the memory left to the server and its page cache."
    )
    page_costs: Distinct[PageCosts] | None = Field(
        None, description="Axis: `scaled` multiplies both page costs by the page size over 8 kB."
    )

    start: Annotated[Literal["steady", "cold"], one_of("steady", "cold")] | None = Field(
        None,
        description="Under method 2. `steady`, the default: as a cluster in service. `cold`: "
        "freshly loaded, with empty buffers.",
    )
    alternate: bool | None = Field(
        None, description="Have a grid's variants up together, and take turns. Only for reading."
    )
    main: Distinct[str] | None = Field(
        None, description="What it is run for: metrics (`tps`), steps (`q09`) or `step:metric`."
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self.chosen_results()
        if self.alternate and (reason := self.cannot_alternate()):
            raise Problem(("alternate",), f"{reason}. Remove this key.")
        return self

    def cannot_alternate(self) -> str | None:
        """Why its servers would disturb each other if they were up together."""
        if self.memory:
            return "under a `memory` limit, the servers would take each other's cache"
        if not (self.read_only or self.analytical):
            return "it writes, and a paused server's writes would land in the others' turns"
        return None

    @property
    def steady(self) -> bool:
        return self.start == "steady"

    def axes(self) -> dict[str, tuple[Any, ...]]:
        return {name: values for name in self.AXES if (values := getattr(self, name, None))}

    def spelt_axes(self) -> dict[str, list[str]]:
        def spell(name: str, value: Any) -> str:
            if isinstance(value, str):
                return value
            return units.spell_size(value) if name == "memory" else units.spell_number(value)

        return {name: [spell(name, v) for v in values] for name, values in self.axes().items()}

    def points(self) -> list[Self]:
        """This workload with each combination of its axes' values."""
        axes = self.axes()
        return [
            self.model_copy(update={name: (v,) for name, v in zip(axes, values, strict=True)})
            for values in itertools.product(*axes.values())
        ]

    def parameters(self) -> dict[str, Any]:
        """The keys of one point as plain data. A file is given by its hash."""
        axes = self.axes()
        given = {name: value[0] if name in axes else value for name, value in self}
        return {
            name: _plain(value)
            for name, value in given.items()
            if value not in (None, ()) and name != "main"
        }

    def identity(self) -> dict[str, Any]:
        """What is hashed. A key that is added later must default to None, to stay out of it."""
        return {
            name: value
            for name, value in self.parameters().items()
            if name not in self._NOT_HASHED and (name, value) not in _AS_IF_ABSENT
        }

    @property
    def read_only(self) -> bool:
        return False

    @property
    def analytical(self) -> bool:
        """Whether it belongs to the target `olap`, and not to `oltp`."""
        return False

    @property
    def connections(self) -> int:
        return 1

    def default_settings(self) -> dict[str, str]:
        """What the workload needs of the server. The study's own settings win."""
        return {"max_connections": str(max(100, self.connections + 20))}

    def owned_settings(self) -> dict[str, str]:
        """Settings that the study may not set, each with the key that decides it."""
        return {}

    def shared_entry(self) -> Entry | None:
        """Files in the cache that all variants load, if there are any."""
        return None

    def prepare(self) -> None:
        """Make those files."""

    def dataset(self) -> dict[str, Any]:
        """All that decides what `load` writes."""
        return {"kind": "empty"}

    def text_rules(self) -> dict[str, str]:
        """Its `locale` and `encoding`, unless they are C and UTF8."""
        return {k: v for k, v in self.identity().items() if k in ("locale", "encoding")}

    def load(self, cluster: Cluster) -> None:
        """Fill a new cluster with the data that every trial starts from."""

    def after_start(self, cluster: Cluster) -> None:
        """Runs whenever a trial has started a fresh copy of that data."""

    def rehearse_load(self, cluster: Cluster, *, rows: bool) -> None:
        """Run what the user has written to fill a cluster; without `rows`, only its schema."""

    def rehearse(self, cluster: Cluster, *, rows: bool) -> None:
        """Run each statement that the user has written, briefly."""

    @abstractmethod
    def measure(self, bench: Bench) -> None: ...

    @abstractmethod
    def main_results(self) -> list[StepMetric]:
        """What this kind is run for."""

    def chosen_results(self) -> list[StepMetric]:
        """Those that `main` names, or else the kind's own."""
        usual, chosen = self.main_results(), []
        for index, word in enumerate(self.main or ()):
            try:
                chosen += named_results(word, usual, self.summed_steps())
            except ValueError as error:
                raise Problem(("main", index), str(error)) from None
        return list(dict.fromkeys(chosen)) or usual

    def summed_steps(self) -> list[str]:
        """Its timed steps, if its main results are their sums."""
        return []

    def headlines(self) -> list[tuple[str, str]]:
        """What a record must hold for the main results. An unsupported cell has these as such."""
        direct = [result for result in self.main_results() if result.step not in SUM_STEPS]
        return [*((step, "seconds") for step in self.summed_steps()), *direct]

    @abstractmethod
    def estimate(self) -> Needs: ...

    def seconds(self) -> float:
        """About how long a trial measures."""
        return self.estimate().trial_seconds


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
