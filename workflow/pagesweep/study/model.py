"""The study file as a whole."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from pagesweep.core import units
from pagesweep.keys import settings as known
from pagesweep.keys.document import Place
from pagesweep.keys.fields import SCALAR, Count, Many, Name, Problem, Section, one_of, spelt
from pagesweep.keys.settings import Settings
from pagesweep.study.sections import Baseline, GridAxes, Postgres, Storage
from pagesweep.workloads import AnyWorkload

MAX_TRIALS = 200_000

Share = Annotated[
    float,
    BeforeValidator(units.parse_share),
    PlainSerializer(lambda share: f"{share * 100:.9f}".rstrip("0").rstrip(".") + "%"),
    SCALAR,
]


class Study(Section):
    study: Name = Field(description="The name; results go to `results/<study>/`.")
    postgres: Many[Postgres] = Field(
        spelt(({},)), description="The source, or a list of named ones."
    )
    grid: GridAxes = Field(description="The page sizes, and other axes of every workload.")
    baseline: Baseline = Field(
        spelt({}),
        description="What cells are compared with. Axes that it does not name are held equal.",
    )
    settings: Settings = Field({}, description="PostgreSQL settings for every cell.")
    pin_settings: bool = Field(True, description="Hold settings that count blocks equal in bytes.")
    checksums: bool = Field(True, description="Data checksums, on every version alike.")
    datasets: Annotated[Literal["copy", "load"], one_of("copy", "load")] = Field(
        "copy", description="`copy` a cached cluster, or `load` one in each trial to save disk."
    )
    rounds: Count = Field(5, description="Trials of each cell.")
    seed: int = Field(1, description="Seeds the order of the trials.")
    margin: Share = Field(spelt("2%"), description="A difference inside this counts as equivalent.")
    storage: Many[Storage] = Field(
        spelt(({},)), description="Where the clusters lie. Default: on the results' file system."
    )
    workloads: Many[AnyWorkload] = Field(description="What is measured.")
    notes: Many[str] = Field((), description="Sentences to show with the findings.")
    published: str = Field("", description="A finding from elsewhere, to show beside yours.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_names()
        self._check_settings()
        if (trials := self._trial_count()) > MAX_TRIALS:
            raise ValueError(
                f"asks for {trials:,} trials; the limit is {MAX_TRIALS:,}. Lower `rounds`, "
                "shorten an axis or split the study."
            )
        return self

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

    def _check_settings(self) -> None:
        # Other sources may know more settings; theirs are checked once they are fetched.
        releases = [
            (source.major, b"".join(Path(patch.path).read_bytes() for patch in source.patches))
            for source in self.postgres
            if source.major and source.major <= known.NEWEST_KNOWN
        ]
        for place, name, value in self.all_settings():
            for major, patches in releases:
                reason = known.unknown_because(name, major)
                if reason and name.encode() not in patches.lower():
                    raise Problem(place, reason)
            if self.pin_settings and known.counts_pages(name, value):
                size = units.spell_size(round(float(value) * 8192))
                message = f"{value} pages differ in size between variants. Did you mean {size}?"
                raise Problem(place, message)

    def _trial_count(self) -> int:
        grid = self.grid
        across, up = len(grid.data_block), len(grid.wal_block)
        return math.prod(
            [
                across * up if grid.design == "full" else across + up - 1,
                len(grid.wal_segment),
                *map(len, grid.settings.values()),
                len(self.postgres),
                sum(len(storage.points()) for storage in self.storage),
                sum(math.prod(map(len, one.axes().values())) for one in self.workloads),
                self.rounds,
            ]
        )
