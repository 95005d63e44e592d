"""The keys that make the data of a `sql` workload, and its load."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr

from pagesweep.bench.model_cycles import ModelCycles
from pagesweep.cache import walk
from pagesweep.core.units import spell_number
from pagesweep.dumps.files import expansion
from pagesweep.dumps.recipe import NO_ALTER_SYSTEM, Recipe, recipe_for
from pagesweep.dumps.restore import restore
from pagesweep.errors import PagesweepError
from pagesweep.keys.fields import Globbed, InputPath, Many, Problems, matching
from pagesweep.postgres.cluster import DATABASE, Cluster
from pagesweep.postgres.sqltext import quoted
from pagesweep.workloads.base import Floor, Workload
from pagesweep.workloads.review import Review
from pagesweep.workloads.sql_setup import SetupReview
from pagesweep.workloads.variables import Variables, axes_among, read_by_setup

_BYTES_PER_SCALE = 16e6
_VACUUM = "VACUUM (FREEZE, ANALYZE)"
_REVISION = 2  # of what a load makes of the same files
_ALTERED = "SELECT FROM pg_file_settings WHERE sourcefile LIKE '%/postgresql.auto.conf'"
_OWN_SETTINGS = """
    SELECT coalesce(quote_ident(rolname), 'ALL')
            || coalesce(' IN DATABASE ' || quote_ident(datname), ''),
        lower(split_part(unnest(setconfig), '=', 1))
    FROM pg_db_role_setting
        LEFT JOIN pg_roles r ON r.oid = setrole LEFT JOIN pg_database d ON d.oid = setdatabase"""

Database = Annotated[str, matching(r"(?!template[01]$)[^\x00-\x1f]{1,63}", "a database's name")]
Encoding = Annotated[
    str,
    matching(r"[\w-]+", "a name like LATIN1"),
    AfterValidator(lambda v: v.upper().replace("-", "")),
]


class SqlData(Workload):
    setup: Globbed[InputPath] = Field(
        (), description="psql scripts or dumps of any format, run in order to make the data."
    )
    data: Globbed[InputPath] = Field(
        (), description="Files that they read other than by name in a psql command."
    )
    skip_extensions: Many[Annotated[str, matching(r"[\w-]+", "an extension's name")]] = Field(
        (), description="Extensions that the setup creates and the workload does not need."
    )
    database: Database | None = Field(
        None, description="Where the workload runs. Default: the one that the setup fills."
    )
    encoding: Encoding | None = Field(None, description="Default: a dump's own, else UTF8.")
    pgbench_scale: Annotated[int, Field(ge=1, le=10**6)] | None = Field(
        None, description="Makes pgbench's own tables before the setup, and sets `:scale`."
    )
    variables: Variables = Field(
        {},
        description="Values for `:name` in the setup, the transactions and the queries. A list is "
        "an axis, and so is `{from: 1, to: 500}`, which may have a `step` or a `factor`.",
    )
    # The study's own settings, which hold over those of its database and its roles.
    _overridden: frozenset[str] = PrivateAttr(frozenset())
    _after_setup: frozenset[str] = PrivateAttr(frozenset())

    def values(self) -> dict[str, str]:
        scale = {"scale": str(self.pgbench_scale)} if self.pgbench_scale else {}
        return scale | self._variables_here()

    def _variables_here(self) -> dict[str, str]:
        """At its first point, which for a cell is the only one."""
        return {n: one if isinstance(one, str) else one[0] for n, one in self.variables.items()}

    def _for_setup(self, values: Mapping[str, str]) -> dict[str, str]:
        return {name: one for name, one in values.items() if name not in self._after_setup}

    @property
    def variable_axes(self) -> dict[str, tuple[str, ...]]:
        return axes_among(self.variables)

    @property
    def variables_after_setup(self) -> frozenset[str]:
        return self._after_setup

    def at(self, values: Mapping[str, str]) -> Self:
        chosen = {name: (value,) for name, value in values.items()}
        return self.model_copy(update={"variables": self.variables | chosen})

    def parameters(self) -> dict[str, Any]:
        """A point has those of a study with just its values, so a list can be made of one."""
        own = {"variables": self._variables_here()} if self.variables else {}
        return super().parameters() | own

    def recipe(self, database: str | None) -> Recipe:
        return recipe_for(self.setup, database, self.skip_extensions)

    def reviewed(self, review: Review) -> Self:
        try:
            sql = self.model_copy(update=SetupReview(self, review).keys_called_for())
        except PagesweepError as error:
            review.at("setup").problem(str(error))
            raise Problems(review.problems) from None
        SetupReview(sql, review).note_overridden_settings()
        if axes := self.variable_axes:
            files = [*(Path(one.path) for one in self.setup), *sql.recipe(sql.database).included]
            sql._after_setup = frozenset(axes) - read_by_setup(axes, files)
        return sql

    def under(self, settings: Mapping[str, str], from_file: Mapping[str, str]) -> Self:
        """Its database keeps the settings that only other cells replace."""
        sql = super().under(settings, from_file).model_copy()
        sql._overridden = frozenset(settings)
        return sql

    @property
    def scaled_bytes(self) -> float:
        return 0 if self.setup else self.loaded_bytes()

    @property
    def _whole_scale(self) -> int | None:
        scale = self.values().get("scale", "")
        return int(scale) if re.fullmatch(r"[1-9][0-9]{0,17}", scale) else None

    def nearest_factor(self, asked: int) -> float:
        scale = self._whole_scale
        return scale / part if scale and (part := round(scale / asked)) else asked

    def floors(self) -> Iterator[Floor]:
        yield from super().floors()
        for scale in filter(None, (self._whole_scale, self.pgbench_scale)):
            yield Floor(scale, "a `:scale` under 1")
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", self.values().get("scale", "1")):
            yield Floor(1, "with a `:scale` that is no number, and cannot be divided")

    def shrunk(self, factor: float, cycles: ModelCycles) -> Self:
        """The setup is taken to be small already, as a staging copy is, or to go by `:scale`."""
        variables, own = dict(self.variables), self.pgbench_scale
        if "scale" in variables:
            part = float(self.values()["scale"]) / factor
            variables["scale"] = spell_number(round(part) if self._whole_scale else part)
        divided = {"variables": variables, "pgbench_scale": own and round(own / factor)}
        return super().shrunk(factor, cycles).model_copy(update=divided)

    def loaded_bytes(self) -> float:
        size = _BYTES_PER_SCALE * (self.pgbench_scale or 0)
        for path in (Path(one.path) for one in (*self.setup, *self.data)):
            size += 3 * expansion(path) * sum(file.stat().st_size for file in (path, *walk(path)))
        return size

    def setup_key(self) -> dict[str, Any]:
        """All of the workload that decides what its setup makes."""
        return {
            "revision": _REVISION,
            "files": [one.sha256 for one in (*self.setup, *self.data)],
            "skipped": sorted(self.skip_extensions),
            "database": self.database,
            "pgbench_scale": self.pgbench_scale,
            "variables": self._for_setup(self._variables_here()) if self.setup else {},
        }

    def dataset(self) -> dict[str, Any]:
        return {"kind": "sql"} | self.setup_key()

    def load(self, cluster: Cluster) -> None:
        self.run_setup(cluster, rows=True)
        self.settle(cluster)

    def settle(self, cluster: Cluster) -> None:
        """All that comes between the setup's last row and a dataset."""
        cluster.execute(_VACUUM)

    def fill(self, cluster: Cluster, *, rows: bool) -> None:
        """For a rehearsal."""
        self.run_setup(cluster, rows=rows)
        cluster.execute(_VACUUM)

    def run_setup(self, cluster: Cluster, *, rows: bool) -> None:
        for given in (*self.setup, *self.data):
            given.unchanged()
        if self.database not in (None, DATABASE):
            cluster.execute(f"CREATE DATABASE {quoted(self.database or '')}")
        cluster.database = self.database or DATABASE
        if self.pgbench_scale:
            steps = f"--init-steps={'dtgp' if rows else 'dtp'}"
            cluster.client("pgbench", "-i", "--quiet", steps, f"--scale={self.pgbench_scale}")
        if self.setup:
            restore(cluster, self.recipe(self.database), self._for_setup(self.values()), rows=rows)
            with cluster.connect() as connection:
                if connection.execute(_ALTERED).rowcount:  # by SQL that a script has put together
                    raise PagesweepError(NO_ALTER_SYSTEM)

    def after_start(self, cluster: Cluster) -> None:
        cluster.database = self.database or DATABASE
        with cluster.connect("template1") as connection:
            for holder, name in connection.execute(_OWN_SETTINGS).fetchall():
                if name in self._overridden:
                    connection.execute(f"ALTER ROLE {holder} RESET {quoted(name)}".encode())
