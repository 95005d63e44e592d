"""The keys that make the data of a `sql` workload, and its load."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr

from pagesweep.cache import walk
from pagesweep.dumps.files import expansion
from pagesweep.dumps.recipe import NO_ALTER_SYSTEM, Recipe, recipe_for
from pagesweep.dumps.restore import restore
from pagesweep.errors import PagesweepError
from pagesweep.keys.fields import Globbed, InputPath, Many, Problems, matching
from pagesweep.keys.settings import Value
from pagesweep.postgres.cluster import DATABASE, Cluster
from pagesweep.postgres.sqltext import quoted
from pagesweep.workloads.base import Workload
from pagesweep.workloads.review import Review
from pagesweep.workloads.sql_setup import SetupReview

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

Line = Annotated[Value, matching(r"[^\x00-\x1f]*", "one line")]
Variables = dict[Annotated[str, matching(r"[A-Za-z_]\w*", "letters, digits and _")], Line]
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
        {}, description="Values for `:name` in the setup, the transactions and the queries."
    )
    # The study's own settings, which hold over those of its database and its roles.
    _overridden: frozenset[str] = PrivateAttr(frozenset())

    def values(self) -> dict[str, str]:
        scale = {"scale": str(self.pgbench_scale)} if self.pgbench_scale else {}
        return scale | self.variables

    def recipe(self, database: str | None) -> Recipe:
        return recipe_for(self.setup, database, self.skip_extensions)

    def reviewed(self, review: Review) -> Self:
        try:
            sql = self.model_copy(update=SetupReview(self, review).keys_called_for())
        except PagesweepError as error:
            review.at("setup").problem(str(error))
            raise Problems(review.problems) from None
        SetupReview(sql, review).note_overridden_settings()
        return sql

    def under(self, settings: Mapping[str, str], from_file: Mapping[str, str]) -> Self:
        """Its database keeps the settings that only other cells replace."""
        sql = super().under(settings, from_file).model_copy()
        sql._overridden = frozenset(settings)
        return sql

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
            "variables": self.variables if self.setup else {},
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
            restore(cluster, self.recipe(self.database), self.values(), rows=rows)
            with cluster.connect() as connection:
                if connection.execute(_ALTERED).rowcount:  # by SQL that a script has put together
                    raise PagesweepError(NO_ALTER_SYSTEM)

    def after_start(self, cluster: Cluster) -> None:
        cluster.database = self.database or DATABASE
        with cluster.connect("template1") as connection:
            for holder, name in connection.execute(_OWN_SETTINGS).fetchall():
                if name in self._overridden:
                    connection.execute(f"ALTER ROLE {holder} RESET {quoted(name)}".encode())
