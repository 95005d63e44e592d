"""Aged tables are like those that were long in service, and hold what they held."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagesweep.bench.ageing import age_table, leavers
from pagesweep.core.record import read_record
from pagesweep.postgres.heap import Heap
from pagesweep.postgres.statistics import number
from pagesweep.study.load import plan_of
from pagesweep.workloads.updated import Writes, updated_tables
from project import own_server, study
from trials import measured

real, campaign = pytest.mark.real, pytest.mark.campaign


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return project.folder


@pytest.fixture(scope="module")
def shared_server(open_folder):
    with own_server(open_folder()) as cluster:
        yield cluster


@pytest.fixture
def server(shared_server, request):
    """With an empty database."""
    name = f"db{abs(hash(request.node.name))}"
    shared_server.database = "postgres"
    shared_server.execute(f"CREATE DATABASE {name}")
    shared_server.database = name
    return shared_server


def rows(cluster, query):
    with cluster.connect() as connection:
        return connection.execute(query).fetchall()


def age(cluster, table):
    aged = age_table(cluster, rows(cluster, f"SELECT '{table}'::regclass::oid")[0][0])
    cluster.client("psql", "-Xc", f"VACUUM (FREEZE) {table}")
    return aged


@given(st.sampled_from([1024, 8192, 32768]), st.lists(st.integers(3, 30), min_size=1), st.data())
def test_a_page_keeps_as_many_rows_as_leave_room_to_update_each(page, widths, data):
    sizes = []
    for width in widths * data.draw(st.integers(1, 400)):
        if 24 + sum(sizes) + 8 * width + 4 * (len(sizes) + 1) > page:
            break
        sizes.append(8 * width)
    gone = leavers(dict(enumerate(sizes, 1)), page)
    kept = [size for line, size in enumerate(sizes, 1) if line not in gone]

    def roomy(some):
        pointers = 2 * len(some) + 1
        return 24 + sum(some) + max(some) + 4 * pointers <= page and pointers <= (page - 24) // 28

    assert roomy(kept)
    assert not gone or not roomy([*kept, sizes[gone[-1] - 1]])


# The long run. Its keys are random, and it vacuums whenever autovacuum would.

SHAPES = {
    "pgbench's": "repeat('x', 84)",
    "500 bytes": """(SELECT substr(string_agg(sha512(int4send(id) || int4send(n)), ''), 1, 484)
        FROM generate_series(0, 7) n)""",
    "narrow": "NULL::int",
    "varied": "repeat('x', hashint4(id) & 127)",
}


def update(cluster, table, count, keys, seed):
    """Returns the share that was HOT."""
    counted = f"SELECT pg_stat_get_tuples_hot_updated('{table}'::regclass)"
    with cluster.connect() as connection:
        connection.execute("SELECT pg_stat_force_next_flush()")
        before = number(connection, counted)
        connection.execute(f"SET synchronous_commit = off; SELECT setseed({seed / 100})")
        connection.execute(f"""DO $$ DECLARE k int; BEGIN FOR i IN 1..{count} LOOP
            k := 1 + floor(random() * {keys}); UPDATE {table} SET n = n + 1 WHERE id = k; COMMIT;
            END LOOP; END $$""")
        connection.execute("SELECT pg_stat_force_next_flush()")
        hot = number(connection, counted) - before
        if number(connection, f"SELECT pg_stat_get_dead_tuples('{table}'::regclass)") > keys / 5:
            connection.execute(f"VACUUM {table}")
    return hot / count


def compared(cluster, shape, keys, updates_a_row):
    """Heap, index and the HOT share of the next updates: as loaded, aged, and after a long run."""

    def state(table):
        sizes = rows(cluster, f"SELECT pg_relation_size('{table}'), pg_indexes_size('{table}')")
        return *sizes[0], update(cluster, table, keys // 20, keys, seed=99)

    for table in ("aged", "served"):
        cluster.execute(
            f"DROP TABLE IF EXISTS {table}",
            f"""CREATE TABLE {table} WITH (autovacuum_enabled = off) AS
            SELECT id, 1 AS bid, 0 AS n, {SHAPES[shape]} AS filler
            FROM generate_series(1, {keys}) id""",
            f"ALTER TABLE {table} ADD PRIMARY KEY (id)",
            f"VACUUM (FREEZE, ANALYZE) {table}",
        )
    assert age(cluster, "aged")
    fresh = state("served")
    for seed in range(updates_a_row):
        update(cluster, "served", keys, keys, seed)
    return fresh, state("aged"), state("served")


def assert_alike(aged, served):
    assert aged[:2] == pytest.approx(served[:2], rel=0.1)
    assert aged[2] == pytest.approx(served[2], abs=0.02)


@real
def test_no_leaf_splits_for_ageing_where_few_rows_fit_a_page(here):
    with own_server(here, data_block=4096) as cluster:
        fresh, aged, served = compared(cluster, "500 bytes", 5000, 3)
    assert_alike(aged, served)
    assert fresh[2] < 0.5


@real
@campaign
@pytest.mark.parametrize("size", [1, 4, 8, 32, 2, 16])
def test_ageing_is_like_a_long_run(here, size):
    # Where chance decides which leaves split, a few dozen leaves are too few to compare.
    # Narrow rows go on moving until nearly all of them have been updated several times.
    runs = dict.fromkeys(SHAPES, (10_000, 6)) | {"500 bytes": (30_000, 6), "narrow": (10_000, 15)}
    with own_server(here, data_block=1024 * size) as cluster:
        found = {shape: compared(cluster, shape, *runs[shape]) for shape in SHAPES}
    for shape, (fresh, *later) in found.items():
        said = (f"{a / fresh[0] - 1:+.0%}, {b / fresh[1] - 1:+.0%}, {c:.1%}" for a, b, c in later)
        print(f"| {size} kB | {shape} | {fresh[2]:.0%} | {' | '.join(said)} |")
    for _, aged, served in found.values():
        assert_alike(aged, served)


@real
@campaign
def test_wide_accounts_are_as_large_as_after_150_000_updates(here):
    wide = {"name": "w", "kind": "pgbench", "script": "select-only", "scale": 1, "row_width": 500}
    wide |= {"warmup": 0, "duration": 1}
    (result,) = measured(here, study(wide, grid={"data_block": 4}))
    with own_server(here, data_block=4096) as cluster:
        plan_of(study(wide | {"start": "cold"})).cells[0].workload.load(cluster)
        cluster.execute(
            "ALTER TABLE pgbench_accounts RENAME aid TO id",
            "ALTER TABLE pgbench_accounts RENAME abalance TO n",
        )
        update(cluster, "pgbench_accounts", 150_000, 100_000, seed=1)
        sizes = "SELECT pg_table_size('pgbench_accounts'), pg_indexes_size('pgbench_accounts')"
        (served,) = rows(cluster, sizes)
    print(result["table_bytes"], result["index_bytes"], served)
    assert (result["table_bytes"], result["index_bytes"]) == pytest.approx(served, rel=0.1)


# A user's tables.

GUARDED = """
CREATE SEQUENCE fired;
CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM nextval(''fired''); RETURN NULL; END';
CREATE FUNCTION fire_on_ddl() RETURNS event_trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM nextval(''fired''); END';
CREATE FUNCTION luck(int) RETURNS float8 IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN random(); END';
CREATE TABLE hooked AS SELECT id, id AS parent FROM generate_series(1, 1000) id;
ALTER TABLE hooked ADD PRIMARY KEY (id), ADD UNIQUE (parent) DEFERRABLE,
    ADD FOREIGN KEY (parent) REFERENCES hooked ON UPDATE SET NULL, ADD CHECK (id < 0) NOT VALID,
    ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE TRIGGER always BEFORE UPDATE ON hooked FOR EACH ROW EXECUTE FUNCTION fire();
CREATE TRIGGER replica AFTER UPDATE ON hooked EXECUTE FUNCTION fire();
CREATE RULE never AS ON UPDATE TO hooked DO INSTEAD SELECT nextval('fired');
ALTER TABLE hooked ENABLE ALWAYS TRIGGER always, ENABLE REPLICA TRIGGER replica,
    ENABLE ALWAYS RULE never;
CREATE TABLE computed (gone int, virtual int GENERATED ALWAYS AS (id + 1),
    id int GENERATED ALWAYS AS IDENTITY, luck float8 GENERATED ALWAYS AS (luck(id)) STORED);
INSERT INTO computed (gone) SELECT generate_series(1, 1000);
ALTER TABLE computed DROP gone;
CREATE INDEX ON computed (luck);
CREATE TABLE toasted ("a %s" text STORAGE EXTERNAL, id int);
INSERT INTO toasted SELECT repeat(id::text, 2500), id FROM generate_series(1, 400) id;
CREATE UNLOGGED TABLE "Un logged" AS SELECT id FROM generate_series(1, 1000) id;
CREATE TABLE parted (id int, note text) PARTITION BY LIST ((id % 2));
CREATE TABLE odd PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT id, md5(id::text) FROM generate_series(1, 1000) id;
DELETE FROM parted WHERE id < 100;
CREATE TRIGGER cloned BEFORE UPDATE ON parted FOR EACH ROW EXECUTE FUNCTION fire();
CREATE ROLE nobody;
CREATE EVENT TRIGGER ddl ON ddl_command_start EXECUTE FUNCTION fire_on_ddl();
ALTER EVENT TRIGGER ddl ENABLE ALWAYS"""
GUARDED_TABLES = ("hooked", "computed", "toasted", '"Un logged"', "odd")


@real
def test_ageing_changes_no_value_and_fires_nothing(server):
    def contents():
        dump = server.client("pg_dump", "--restrict-key=k")
        return sorted(dump.splitlines()), rows(server, f"SELECT pg_relation_size({toast})")

    def crowded(table):
        server.stop()
        server.start()
        where = f"SELECT pg_relation_filepath('{table}'), pg_relation_size('{table}') / 8192"
        ((file, pages),) = rows(server, where)
        found = Heap(server.data / file, 8192, pages).rows(range(pages))
        return [page for page, on_it in found if leavers(on_it, 8192)]

    server.execute(GUARDED)
    toast = "(SELECT reltoastrelid FROM pg_class WHERE relname = 'toasted')"
    before = contents()
    assert all(map(crowded, GUARDED_TABLES))
    oids = rows(server, " UNION ".join(f"SELECT '{one}'::regclass::oid" for one in GUARDED_TABLES))
    hostile = ("role = nobody", "default_transaction_read_only = on", "enable_tidscan = off")
    server.execute(*(f"ALTER DATABASE {server.database} SET {one}" for one in hostile))
    assert all(age_table(server, oid) for (oid,) in oids)
    with server.connect("template1") as connection:
        connection.execute(f"ALTER DATABASE {server.database} RESET ALL")
    assert contents() == before
    assert not any(map(crowded, GUARDED_TABLES))


@real
def test_a_table_that_refuses_updates_is_left_whole(server):
    server.execute(
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int CHECK (n > 0))",
        "INSERT INTO t (n) SELECT NULL FROM generate_series(1, 1000)",
        "ALTER TABLE t ADD NOT NULL n NOT VALID",
    )
    before = server.client("pg_dump", "--restrict-key=k")
    assert not age(server, "t")
    assert server.client("pg_dump", "--restrict-key=k") == before


REACHED = """
CREATE TABLE plain (id int); CREATE TABLE "Other" (id int); CREATE TABLE log (id int);
CREATE TABLE total (id int); CREATE TABLE ruled (id int);
CREATE TABLE parted (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE VIEW inner_view AS TABLE plain; CREATE VIEW outer_view AS TABLE inner_view;
CREATE FUNCTION add() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE total SET id = 1; END';
CREATE TRIGGER add AFTER INSERT ON log EXECUTE FUNCTION add();
CREATE PROCEDURE note() BEGIN ATOMIC INSERT INTO log VALUES (1); END;
CREATE RULE keep AS ON DELETE TO ruled DO INSTEAD UPDATE "Other" SET id = 0"""


@real
def test_only_the_tables_that_a_script_updates_are_found(server):
    scripts = {
        "update ONLY public.PLAIN AS p set id = 1 FROM log": {"plain"},
        'WITH a AS (UPDATE "Other" o SET id = 1) UPDATE parted SET id = 2': {'"Other"', "part"},
        "INSERT INTO plain VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 2": {"plain"},
        "MERGE INTO plain USING log ON true WHEN MATCHED THEN UPDATE SET id = 2": {"plain"},
        "DO $$ BEGIN UPDATE outer_view SET id = 1; END $$": {"plain"},
        "CALL note()": {"total"},
        "DELETE FROM ruled": {'"Other"'},
        "SELECT 'UPDATE plain SET' FROM log FOR UPDATE OF log; -- UPDATE total SET": set(),
        "INSERT INTO plain VALUES (1) ON CONFLICT DO NOTHING; DELETE FROM parted": set(),
    }
    server.execute(REACHED)
    names = dict(rows(server, "SELECT oid, oid::regclass::text FROM pg_class"))
    with server.connect() as connection:
        found = {one: updated_tables(connection, Writes.of_files([one])) for one in scripts}
    assert {script: set(map(names.get, oids)) for script, oids in found.items()} == scripts


def own(name, statement, **keys):
    Path(f"{name}.sql").write_text(f"\\set id random(1, 20000)\n{statement};\n")
    timing = {"rate": 60, "clients": 1, "warmup": 0, "duration": 1}
    return {"name": name, "kind": "sql", "transactions": f"{name}.sql"} | timing | keys


def test_a_load_is_shared_unless_other_tables_may_be_updated(here):
    def loaded(statement, **keys):
        return plan_of(study(own("w", statement, **keys))).cells[0].loaded

    fresh, aged = loaded("SELECT n FROM a"), loaded("UPDATE a SET n = 1")
    assert fresh == loaded("UPDATE a SET n = 1", start="cold") != aged
    assert aged == loaded("UPDATE a SET n = n + 2 WHERE id = :id") != loaded("UPDATE b SET n = 1")


@real
def test_updates_of_a_users_table_are_hot_or_else_it_is_not_called_steady(here):
    Path("setup.sql").write_text("""
        CREATE TABLE t AS SELECT id, 0 AS n, md5(random()::text) FROM generate_series(1, 20000) id;
        CREATE INDEX ON t (id); CREATE INDEX ON t (md5);
        CREATE PROCEDURE hidden(int) LANGUAGE plpgsql AS
            $$ BEGIN EXECUTE format('UPDATE %I SET n = n + 1 WHERE id = $1', 't') USING $1; END $$;
        """)
    statements = {
        "plain": "UPDATE t SET n = n + 1 WHERE id = :id",
        "indexed": "UPDATE t SET md5 = md5 || 'x' WHERE id = :id",
        "hidden": "CALL hidden(:id)",
    }
    workloads = [own(name, one, setup="setup.sql") for name, one in statements.items()]
    plain, indexed, hidden = measured(here, study(*workloads, grid={"data_block": 4}))
    assert plain["hot_update_ratio"] > 0.9 > 0.5 > hidden["hot_update_ratio"]
    warned = [{"not_aged", "not_hot"} & one.warnings.keys() for one in (plain, indexed, hidden)]
    assert warned == [set(), {"not_hot"}, {"not_aged"}]


@real
def test_the_same_update_is_as_hot_in_a_script_as_built_in(here):
    statement = "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :id * 5"
    mine = own("own", statement, pgbench_scale=1)
    built_in = {
        key: value for key, value in mine.items() if key not in ("transactions", "pgbench_scale")
    }
    built_in |= {"name": "aged", "kind": "pgbench", "script": "simple-update", "scale": 1}
    results = measured(here, study(mine, built_in))
    assert [one["hot_update_ratio"] > 0.9 for one in results] == [True, True]


@pytest.mark.parametrize(
    ("kind", "keys", "hot", "codes"),
    [
        ("sql", {}, 0.05, ["not_aged"]),
        ("sql", {}, 0.97, []),
        ("sql", {}, None, []),
        ("sql", {"start": "cold"}, 0.05, []),
        ("pgbench", {"row_width": 500}, 1, ["split_indexes"]),
        ("pgbench", {}, 1, []),
    ],
)
def test_a_record_of_method_2_says_where_its_ageing_fell_short(tmp_path, kind, keys, hot, codes):
    record = {"format": 1, "method": 2, "status": "ok", "kind": kind, "parameters": keys}
    record |= {"cell": {"data_block_kb": "4"}, "warnings": []}
    record["measurements"] = [{"metric": "hot_update_ratio", "value": hot}]
    (tmp_path / "record.json").write_text(json.dumps(record))
    assert [one["code"] for one in read_record(tmp_path / "record.json")["warnings"]] == codes
