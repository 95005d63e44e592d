"""Every variant starts from what a setup has made on its owner's server."""

import shutil
from pathlib import Path

import pytest

from guides.manual import block_with
from pagesweep.dumps.recipe import recipe_for
from pagesweep.errors import PagesweepError
from pagesweep.host import process
from pagesweep.postgres.cluster import cluster_of
from pagesweep.study.load import plan_of
from pagesweep.trial.datasets import ensure_dataset, ensure_programs, ensure_rows
from project import own_server, study
from trials import measured

pytestmark = pytest.mark.real

HIVES = """
CREATE ROLE keeper LOGIN; CREATE ROLE staff ROLE keeper;
CREATE DATABASE "bee yard"; ALTER DATABASE "bee yard" OWNER TO keeper;
ALTER DATABASE "bee yard" SET extra_float_digits = -5;
ALTER ROLE keeper SET work_mem = '9MB'; ALTER ROLE ALL SET jit = off;
ALTER ROLE keeper IN DATABASE "bee yard" SET temp_buffers = '3MB';
\\connect "bee yard"
CREATE FUNCTION luck() RETURNS float8 LANGUAGE sql AS 'SELECT random()';
CREATE FUNCTION fair(float8) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN luck() < 1; END';
CREATE TABLE hive (
    n serial, id uuid PRIMARY KEY DEFAULT gen_random_uuid(), seen timestamptz DEFAULT now(),
    honey float8 DEFAULT luck() CHECK (fair(honey))
) WITH (fillfactor = 50);
INSERT INTO hive (n) SELECT nextval('hive_n_seq') FROM generate_series(1, 3000);
CREATE UNIQUE INDEX packed ON hive (id);
CREATE TABLE frame AS SELECT id, n FROM hive ORDER BY n DESC;
ALTER TABLE frame ADD FOREIGN KEY (id) REFERENCES hive;
CREATE MATERIALIZED VIEW "it's luck" AS SELECT id, n, luck() FROM hive GROUP BY id;
CREATE INDEX ON "it's luck" (n);
CREATE MATERIALIZED VIEW later AS SELECT 1 WITH NO DATA;
INSERT INTO hive DEFAULT VALUES;
GRANT SELECT ON hive TO staff;
"""
DRAWN = """SELECT (SELECT md5(string_agg(h::text, '')) FROM hive h),
    (SELECT md5(string_agg(v::text, '')) FROM "it's luck" v)"""
KEPT = {
    "SELECT max(length(honey::text)) > 16 FROM hive": True,
    "SELECT n FROM frame LIMIT 1": 3000,
    "SELECT nextval('hive_n_seq')": 3002,
    """SELECT count(*) FROM "it's luck" WHERE n > 2990""": 10,
    "SELECT array_agg(ispopulated ORDER BY matviewname) FROM pg_matviews": [True, False],
    "SELECT pg_relation_size('hive') > 2.4 * pg_relation_size('frame')": True,
    "SELECT pg_relation_size('hive_pkey') > 1.05 * pg_relation_size('packed')": True,
    "SELECT count(*) FROM pg_constraint WHERE conrelid = 'frame'::regclass": 1,
    "SELECT has_table_privilege('keeper', 'hive', 'select')": True,
    "SELECT has_schema_privilege('keeper', 'public', 'create')": True,
    "SELECT array_agg(s ORDER BY s) FROM pg_db_role_setting, unnest(setconfig) s": [
        "extra_float_digits=-5",
        "jit=off",
        "temp_buffers=3MB",
    ],
}


@pytest.fixture
def here(open_folder, monkeypatch):
    monkeypatch.chdir(folder := open_folder())
    recipe_for.cache_clear()
    Path("q.sql").write_text("SELECT 1")
    yield folder
    shutil.rmtree(folder)


def with_setup(text, workload=None, **keys):
    Path("s.sql").write_text(f"-- {Path.cwd()}, so that no cache has it\n{text}")
    own = {"name": "w", "kind": "sql", "setup": "s.sql", "queries": "q.sql", "runs": 1}
    return study(own | (workload or {}), **keys)


def ask(plan, cell, *queries):
    """The first row of each, on a copy of the cell's dataset."""
    programs, here = ensure_programs(plan, cell), Path.cwd()
    (data := here / "copy").mkdir(exist_ok=True)
    with cluster_of(programs.build.folder, programs.clients, data, None, here / "log") as cluster:
        cluster.copy_from(ensure_dataset(plan, cell, here).data)
        cluster.start({"fsync": "off"})
        cell.workload.after_start(cluster)
        with cluster.connect() as connection:
            connection.execute("SET extra_float_digits = 3")
            return [connection.execute(one).fetchone() for one in queries]


def test_variants_get_the_same_rows_with_all_that_the_setup_meant(here):
    keys = {"grid": {"data_block": [4, 8]}, "settings": {"work_mem": "2MB"}}
    plan = plan_of(with_setup(HIVES, **keys))
    small, usual = plan.cells
    first, *kept = ask(plan, small, DRAWN, *KEPT)
    assert dict(zip(KEPT, (row[0] for row in kept), strict=True)) == KEPT
    assert ask(plan, usual, DRAWN) == [first]

    entry = ensure_rows(plan, usual, None).folder.parent
    assert entry.stat().st_mode & 0o077 == 0
    shutil.rmtree(entry)
    shutil.rmtree(ensure_dataset(plan, usual, here).data.parent)
    assert ask(plan, usual, DRAWN) == ask(plan, small, DRAWN) != [first]


def test_trials_that_load_get_the_same_rows_under_the_owners_settings(here):
    Path("postgresql.conf").write_text("datestyle = 'iso, dmy'\napp.kilos = 7")
    Path("q.sql").write_text("SELECT * FROM harvest WHERE day < '31/03/2021' AND day > '1/3/2021'")
    setup = """CREATE TABLE harvest AS SELECT date '04/03/2021' AS day, random()
        FROM generate_series(1, current_setting('app.kilos')::int)"""
    keys = {"grid": {"data_block": 8, "wal_block": [4, 8]}, "settings_file": "postgresql.conf"}
    results = measured(here, with_setup(setup, datasets="load", **keys))
    one, other = ((q["rows"], q["digest"]) for r in results for q in r.record["queries"])
    assert one == other
    assert one[0] == 7


def test_a_setup_that_does_not_fit_the_baseline_is_run_on_larger_pages(here):
    setup = "CREATE TABLE t WITH (toast_tuple_target = 4000) AS SELECT random()"
    plan = plan_of(with_setup(setup, grid={"data_block": [1, 8]}, baseline={"data_block": 1}))
    assert ensure_rows(plan, plan.cells[0], here).maker.variant.data_block == 8192
    assert "toast_tuple_target" in ensure_dataset(plan, plan.cells[0], here).unsupported


RING = """CREATE TABLE a (id int PRIMARY KEY, b int); CREATE TABLE b (id int PRIMARY KEY, a int);
INSERT INTO a VALUES (1, 1); INSERT INTO b VALUES (1, 1);
ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b; ALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
CREATE TRIGGER refuse BEFORE INSERT ON a EXECUTE FUNCTION refuse()"""


def dump(cluster, flags):
    env = cluster.client_environment()
    process.run([cluster.home / "bin/pg_dump", *flags.split()], env=env)


def reloaded(cluster, query, **workload):
    cluster.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    (cell,) = plan_of(with_setup("", workload)).cells
    assert not cell.workload.recipe(None).computes
    cell.workload.load(cluster)
    return cluster.client("psql", "-XAtc", query).strip()


def test_rows_follow_their_schema_whatever_its_keys_and_triggers(here):
    with own_server(here) as cluster:
        cluster.execute(RING)
        for flags in ("-s -f schema.sql", "-a -f rows.sql", "-a -Fc -f rows.dump"):
            dump(cluster, flags)
        for rows in ("rows.sql", "rows.dump"):
            assert reloaded(cluster, "TABLE a UNION ALL TABLE b", setup=["schema.sql", rows]) == (
                "1|1\n1|1"
            )


def test_a_skipped_extension_goes_with_its_grants_and_rows(here):
    with own_server(here) as cluster:
        (folder := cluster.home / "extension").mkdir()
        (folder / "hosted.control").write_text("default_version = '1'")
        (folder / "hosted--1.sql").write_text(
            "CREATE TABLE job (id serial); SELECT pg_extension_config_dump('job', ''); "
            "SELECT pg_extension_config_dump('job_id_seq', '');"
        )
        cluster.execute(
            f"SET extension_control_path = '{cluster.home}'; CREATE EXTENSION hosted; "
            "INSERT INTO job DEFAULT VALUES; CREATE TABLE tree AS SELECT 5 AS id; "
            "GRANT SELECT ON job, tree TO pg_monitor"
        )
        dump(cluster, "-f all.sql")
        dump(cluster, "-Fc -f all.dump")
        query = "SELECT id, has_table_privilege('pg_monitor', 'tree', 'select') FROM tree"
        for name in ("all.sql", "all.dump"):
            assert reloaded(cluster, query, setup=name, skip_extensions="hosted") == "5|t"


def test_alter_system_reaches_a_study_by_the_manuals_recipe_and_not_by_a_setup(here):
    _, _, recipe = block_with("own-database.md", "pg_file_settings").partition("\nEND\n")
    hidden = "SELECT 'ALTER SYSTEM SET app.word = ''it''''s \\''' \\gexec"
    with own_server(here) as cluster:
        with pytest.raises(PagesweepError, match="settings_file"):
            plan_of(with_setup(hidden)).cells[0].workload.load(cluster)
        command = f"{cluster.clients}/bin/{recipe.replace(' shop ', ' ')}"
        process.run(["sh", "-c", command], env=cluster.client_environment())
    kept = plan_of(with_setup("", settings_file="postgresql.conf")).file_settings
    assert (kept["app.word"], kept["shared_buffers"]) == ("it's \\", "128MB")
