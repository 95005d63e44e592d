"""The study file as a whole."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from pagesweep.axes.defined.workload import Factor
from pagesweep.axes.values import Count, one_of
from pagesweep.core import units
from pagesweep.core.context import MAX_POINTS, MAX_ROUNDS, MAX_TRIALS, NEWEST_METHOD
from pagesweep.core.screening import CONFIRMED
from pagesweep.files import RESULTS
from pagesweep.keys import settings as known
from pagesweep.keys.conf import SettingsPath
from pagesweep.keys.document import Place
from pagesweep.keys.fields import (
    Distinct,
    Duration,
    Many,
    Name,
    Problem,
    Section,
    Share,
    raise_all,
    reading,
    spelt,
)
from pagesweep.keys.settings import Settings
from pagesweep.study.cpus import CpusKey
from pagesweep.study.sections import Baseline, GridAxes, Postgres, Storage
from pagesweep.workloads import AnyWorkload
from pagesweep.workloads.base import LocaleName, Workload, axes_of, point_count


def _rounds(value: Any) -> int | str:
    word = str(value).strip().lower()
    if word != "auto" and not re.fullmatch(r"\+?0*[1-9]\d{0,8}(\.0*)?", word.replace("_", "")):
        raise ValueError("must be a whole number from 1, or auto.")
    return word if word == "auto" else int(float(word))


Rounds = Annotated[int | Literal["auto"], BeforeValidator(_rounds)]


class Study(Section):
    study: Name = Field(description="The name; results go to `results/<study>/`.")
    postgres: Many[Postgres] = Field(
        spelt(({},)), description="The source, or a list of named ones."
    )
    grid: GridAxes = Field(
        spelt({}), description="The page sizes, and other axes of every workload."
    )
    baseline: Baseline = Field(
        spelt({}),
        description="What cells are compared with. Axes that it does not name are held equal.",
    )
    settings: Settings = Field({}, description="PostgreSQL settings for every cell.")
    settings_file: SettingsPath | None = Field(
        None, description="A `postgresql.conf`, with its includes. `settings` wins over it."
    )
    locale: LocaleName | None = Field(
        None,
        description="`en_US.UTF-8`, `icu:en-US`, `builtin:C.UTF-8`. Default: a dump's, else C.",
    )
    shrink: Distinct[Factor] | None = Field(
        None, description="Axis: run a 1:N scale model of the study as it is written."
    )
    pin_settings: bool = Field(True, description="Hold settings that count blocks equal in bytes.")
    checksums: bool = Field(True, description="Data checksums, on every version alike.")
    datasets: Annotated[Literal["copy", "load"], one_of("copy", "load")] = Field(
        "copy", description="`copy` a cached cluster, or `load` one in each trial to save disk."
    )
    method: Annotated[int, Field(ge=1, le=NEWEST_METHOD)] | None = Field(
        None,
        description=f"`{NEWEST_METHOD}` measures anew what an older method has measured. "
        "Default: that of the stored trials.",
    )
    cpus: CpusKey = Field(
        "auto",
        description="`auto` pins server and pgbench apart, as does `{server: 2-15, client: 0-1}`. "
        "`all` pins nothing.",
    )
    rounds: Rounds = Field("auto", description="Trials of each cell; `auto`: until it is decided.")
    max_rounds: Annotated[Count, Field(ge=2)] | None = Field(
        None, description=f"With `auto`: the most rounds. Default: {MAX_ROUNDS}."
    )
    budget: Duration | None = Field(
        None, description="With `auto`: the machine time in all, builds and loads included."
    )
    seed: int = Field(1, description="Seeds the order of the trials.")
    margin: Share = Field(spelt("2%"), description="A smaller difference counts as none.")
    storage: Many[Storage] = Field(
        spelt(({},)), description="Where the clusters lie. Default: on the results' file system."
    )
    workloads: Many[AnyWorkload] = Field(description="What is measured.")
    notes: Many[str] = Field((), description="Sentences to show with the findings.")
    published: str = Field("", description="A finding from elsewhere, to show beside yours.")
    _earlier: bool = PrivateAttr(default=False)

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        self._earlier = reading(info).earlier
        self._check_names()
        raise_all(self._mistaken_settings())
        self._check_procedure()
        raise_all(self._unsearchable())
        if (trials := self._trial_count()) > MAX_TRIALS:
            listed = any(one.variable_axes and not self.searches(one) for one in self.workloads)
            raise ValueError(
                f"asks for {trials:,} trials; the limit is {MAX_TRIALS:,}. Lower "
                f"`{'max_rounds' if self.rounds == 'auto' else 'rounds'}`, "
                + ("set `grid: {design: search}`, " if listed else "")
                + "shorten an axis or split the study."
            )
        return self

    @property
    def folder(self) -> Path:
        return RESULTS / self.study

    @property
    def most_rounds(self) -> int:
        return self.max_rounds or MAX_ROUNDS if self.rounds == "auto" else self.rounds

    def _check_procedure(self) -> None:
        for key in ("max_rounds", "budget"):
            if getattr(self, key) and self.rounds != "auto":
                raise Problem((key,), "needs `rounds: auto`. Remove `rounds`, or this.")
        made = next(filter(None, (self.made_storage(one.name) for one in self.storage)), None)
        for index, workload in enumerate(self.workloads):
            if workload.alternate is True and made:
                message = f"{made}. Remove this key, or give that storage as a `path`."
                raise Problem(("workloads", index, "alternate"), message)

    def searches(self, workload: Workload) -> bool:
        return self.grid.design == "search" and bool(workload.variable_axes)

    def _unsearchable(self) -> Iterator[Problem]:
        if self.grid.design != "search":
            return
        if not any(map(self.searches, self.workloads)):
            cure = "Give a workload a list, like `variables: {n: [1, 10, 100]}`."
            yield Problem(("grid", "design"), f"there is nothing to search. {cure}")
        if self.rounds != "auto":
            yield Problem(("rounds",), "a search needs `rounds: auto`. Remove this key.")
        made = next(filter(None, (self.made_storage(one.name) for one in self.storage)), None)
        for index, workload in enumerate(self.workloads):
            if not self.searches(workload):
                continue
            if reason := self.inherited(workload).cannot_screen() or made:
                cure = "Change that, or remove `design: search`."
                yield Problem(("workloads", index), f"cannot be screened: {reason}. {cure}")
            if (count := point_count(workload)) > MAX_POINTS:
                message = f"make {count:,} points; the limit is {MAX_POINTS:,}. Shorten a list."
                yield Problem(("workloads", index, "variables"), message)

    def inherited(self, workload: Workload) -> Workload:
        """With the study's keys where it has none of its own."""
        keys = {"locale": workload.locale or self.locale, "shrink": workload.shrink or self.shrink}
        return workload.model_copy(update=keys)

    def made_storage(self, name: str) -> str | None:
        """Why the sittings that use this storage cannot take turns."""
        for one in self.storage:
            if (one.filesystem or one.zfs) and (one.name == name or self.baseline.storage):
                return (
                    f"storage {one.name} is made afresh for each trial, so it holds one server at "
                    "a time"
                )
        return None

    def _check_names(self) -> None:
        for key, names in (
            ("postgres", [source.label for source in self.postgres]),
            ("storage", [storage.name for storage in self.storage]),
            ("workloads", [workload.name for workload in self.workloads]),
        ):
            if not names:
                raise Problem((key,), "the list is empty. Give at least one.")
            for index, name in enumerate(names):
                if name in names[:index]:
                    message = f"the name {name} is taken. Give each its own, such as {name}-2."
                    raise Problem((key, index, "name"), message)

    def all_settings(self) -> Iterator[tuple[Place, str, str]]:
        """Every setting that the study names anywhere, with its place and value."""
        groups: list[tuple[Place, dict[str, Any]]] = [((), self.settings)]
        groups += [(("workloads", n), one.settings) for n, one in enumerate(self.workloads)]
        groups += [(("storage", n), one.settings) for n, one in enumerate(self.storage)]
        for place, group in (*groups, (("grid",), self.grid.settings)):
            for name, values in group.items():
                for value in values if isinstance(values, tuple) else [values]:
                    yield (*place, "settings", name), name, value

    def unknown_because(self, name: str) -> str | None:
        """Why one of its releases lacks a setting. Other sources are asked once fetched."""
        for source in self.postgres:
            if self._earlier and known.once_admitted(name, source.major):
                continue
            if source.major and (reason := known.unknown_because(name, source.major)):
                patches = b"".join(Path(patch.path).read_bytes() for patch in source.patches)
                if name.encode() not in patches.lower():
                    return reason
        return None

    def _mistaken_settings(self) -> Iterator[Problem]:
        for place, name, value in self.all_settings():
            if reason := self.unknown_because(name):
                yield Problem(place, reason)
            if self.pin_settings and known.counts_pages(name, value):
                size = units.spell_size(round(float(value) * 8192))
                message = f"{value} pages differ in size between variants. Did you mean {size}?"
                yield Problem(place, message)

    def _trial_count(self) -> int:
        grid = self.grid
        across, up = len(grid.data_block), len(grid.wal_block)
        return math.prod(
            [
                across + up - 1 if grid.design == "cross" else across * up,
                *map(len, grid.others().values()),
                *map(len, grid.settings.values()),
                len(self.postgres),
                sum(len(storage.points()) for storage in self.storage),
                sum(map(self._grid_count, self.workloads)),
                self.most_rounds,
            ]
        )

    def _grid_count(self, workload: Workload) -> int:
        count = math.prod(map(len, axes_of(self.inherited(workload)).values()))
        return count // point_count(workload) * CONFIRMED if self.searches(workload) else count
