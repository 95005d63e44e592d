"""The result of one run of a setup, saved so that every variant can be given the same rows.

It is pg_dump's work, but for what a restore would make anew: the rows of materialized views, and
indexes that grew with their tables.
"""

import re
from pathlib import Path

from pagesweep.errors import PagesweepError
from pagesweep.files import read_json, write_json
from pagesweep.host import process
from pagesweep.postgres.cluster import SUPERUSER, Cluster, Connection
from pagesweep.postgres.sqltext import quoted

MOST_JOBS = 16  # each may take maintenance_work_mem
PSQL_FLAGS = ("--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1")
NO_TRIGGERS = "-c session_replication_role=replica"
# Whatever the setup has set, rows go to text and back unchanged and in their order.
_SESSION = (
    f"{NO_TRIGGERS} -c role=none -c default_transaction_read_only=off -c statement_timeout=0 "
    "-c datestyle=ISO -c intervalstyle=postgres -c extra_float_digits=3 -c array_nulls=on "
    "-c xmloption=content -c synchronize_seqscans=off -c max_parallel_workers_per_gather=0"
)
_VIEWS = """SELECT format('%I.%I', schemaname, matviewname) FROM pg_matviews WHERE ispopulated"""
# Those that were never rebuilt, each with its name in a dump and the moment at which it was made.
_INDEXES = """
    SELECT format('%s.%I', t.relnamespace::regnamespace, t.relname),
        coalesce(k.tableoid || ' ' || k.oid, i.tableoid || ' ' || i.oid),
        a.xmin::text::bigint, a.cmin::text::bigint
    FROM pg_index x JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid
        JOIN pg_attribute a ON (attrelid, attnum) = (i.oid, 1)
        LEFT JOIN pg_constraint k ON conindid = i.oid AND contype IN ('p', 'u', 'x')
    WHERE t.relkind = 'r' AND t.relpersistence <> 't'
        AND i.relfilenode = i.oid AND t.oid >= 16384"""
# pg_dumpall leaves out those of ALTER ROLE ALL.
_OF_ALL_ROLES = """
    SELECT format('INSERT INTO pg_db_role_setting VALUES (0, 0, %L);', setconfig)
    FROM pg_db_role_setting WHERE (setdatabase, setrole) = (0, 0)"""
_EMPTIES_PATH = b"SELECT pg_catalog.set_config('search_path', '', false)"
_NOT_FOR_ROLES = re.compile(rf"(?m)^(CREATE ROLE {SUPERUSER};|\\(un)?restrict \w+)$".encode())


def save(cluster: Cluster, folder: Path) -> None:
    """Write the roles and the workload's database into a new folder."""
    folder.mkdir()
    with cluster.connect() as connection:
        encoding = connection.info.parameter_status("server_encoding")
        views = [name for (name,) in connection.execute(_VIEWS)]
        shared = "".join(sql for (sql,) in connection.execute(_OF_ALL_ROLES))
        grown = _grown_indexes(connection)
    write_json(
        folder / "facts.json", {"database": cluster.database, "encoding": encoding, "views": views}
    )
    roles, dump = folder / "roles.sql", folder / "dump"
    flags = ["--no-sync", f"--encoding={encoding}"]
    _run(cluster, "pg_dumpall", *flags, "--roles-only", "--no-role-passwords", f"--file={roles}")
    roles.write_bytes(_NOT_FOR_ROLES.sub(b"", roles.read_bytes()) + shared.encode())
    _run(cluster, "pg_dump", *flags, "--format=directory", "--compress=0", f"--file={dump}")
    # A check or a generated column may call a function that needs the search path. So the
    # statement that empties it gives way to one that brings it back, in as many bytes.
    contents = (dump / "toc.dat").read_bytes()
    contents = contents.replace(_EMPTIES_PATH, b"RESET search_path".ljust(len(_EMPTIES_PATH)), 1)
    (dump / "toc.dat").write_bytes(contents)
    listing = _run(cluster, "pg_restore", "--list", dump)
    items = re.findall(r"(?m)^(\d+); (\d+ \d+) (MATERIALIZED VIEW DATA )?", listing)
    for name, early in (("early", True), ("late", False)):
        ids = (one for one, oids, refresh in items if (oids in grown) == early and not refresh)
        (folder / name).write_text("".join(f"{one}\n" for one in ids))
    for number, view in enumerate(views):
        copy = f"--command=COPY (TABLE {view}) TO STDOUT (ENCODING {encoding})"
        _run(cluster, "psql", *PSQL_FLAGS, f"--output={folder}/view-{number}", copy)


def _grown_indexes(connection: Connection) -> set[str]:
    """Those that are older than their table's first row. Page splits have left room in them."""
    connection.execute("SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0")
    grown = set()
    for table, oids, *made in connection.execute(_INDEXES).fetchall():
        first = f"SELECT xmin::text::bigint, cmin::text::bigint FROM ONLY {table} LIMIT 1"
        if (row := connection.execute(first.encode()).fetchone()) and tuple(made) < row:
            grown.add(oids)
    return grown


def load(cluster: Cluster, folder: Path, *, access_methods: bool) -> None:
    """Into a new cluster. Without `access_methods`, every table gets the server's default."""
    facts = read_json(folder / "facts.json")

    def restore(*flags: str) -> None:
        plain = [] if access_methods else ["--no-table-access-method"]
        _run(cluster, "pg_restore", "--exit-on-error", *plain, *flags, folder / "dump")

    _run(cluster, "psql", *PSQL_FLAGS, f"--file={folder}/roles.sql")
    restore("--section=pre-data", "--create", "--clean", "--if-exists", "--dbname=template1")
    cluster.database = facts["database"]
    if (folder / "early").stat().st_size:
        restore(f"--use-list={folder}/early", "--dbname=")
    jobs = f"--jobs={min(process.core_count(), MOST_JOBS)}"
    restore(f"--use-list={folder}/late", "--section=data", "--section=post-data", jobs, "--dbname=")
    for number, view in enumerate(facts["views"]):
        # Only a table takes rows, and the two are stored alike.
        become = "UPDATE pg_class SET relispopulated = true, relkind = '{}' WHERE oid = "
        which = quoted(view, "'") + "::regclass"
        commands = (
            "SET standard_conforming_strings = on",
            become.format("r") + which,
            f"COPY {view} FROM STDIN (ENCODING {facts['encoding']})",
            become.format("m") + which,
            f"REINDEX TABLE {view}",  # as after a REFRESH
        )
        flags = (f"--command={one}" for one in commands)
        _run(cluster, "psql", *PSQL_FLAGS, *flags, rows=folder / f"view-{number}")


def _run(cluster: Cluster, program: str, *arguments: str | Path, rows: Path | None = None) -> str:
    """The build's own program, since that of the study's pgbench may be of another version."""
    own = {"LD_LIBRARY_PATH": str(cluster.home / "lib"), "PGOPTIONS": _SESSION}
    with (rows or Path("/dev/null")).open("rb") as given:
        done = process.attempt(
            [cluster.home / "bin" / program, *arguments],
            env=cluster.client_environment() | own,
            stdin=given,
            check=cluster.watchdog(program).check,
        )
    if done.returncode:
        raise PagesweepError(
            "The setup ran, but its result must also survive a dump and a restore, by which every "
            f"variant gets the same rows.\n{process.tail(done.stdout)}"
        )
    return done.stdout
