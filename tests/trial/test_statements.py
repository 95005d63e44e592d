"""Results by script and by statement, from real servers."""

import csv
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from pagesweep.bench import statements
from pagesweep.build import tally as tally_library
from pagesweep.build.source import pin
from pagesweep.core.statements import COMMITS, OTHERS, normal_form
from pagesweep.postgres.tally import tally_in
from pagesweep.run import publish
from pagesweep.study.resolved import Resolutions
from pagesweep.study.sections import Postgres
from pagesweep.workloads.scripts import steps_of
from project import POSTGRES, own_server, study
from trials import measured


@pytest.mark.parametrize(
    ("same", "spellings"),
    [
        ("UPDATE t SET a = a + ?", ["UPDATE t\n SET a = a + -5;", "UPDATE t SET a = a + $1 -- x"]),
        ("SELECT a -? FROM t", ["SELECT a -1 FROM t /* id=7 */"]),
        ("DELETE t WHERE a IN (...)", ["DELETE t WHERE a IN ( 1 )", "DELETE t WHERE a IN ($1,$2)"]),
        ("INSERT t VALUES (...)", ["INSERT t VALUES (1, NULL)", "INSERT t VALUES (-1,'a'),(2,'')"]),
        ('SELECT "a,  $1" FROM t$1', ['SELECT "a,  $1"  FROM t$1']),
    ],
)
def test_a_statement_has_one_text(same, spellings):
    assert set(map(normal_form, spellings)) == {same}


def test_neither_signs_nor_the_protocol_change_it():
    rng = random.Random(1)
    for count in range(1, 12):
        calls = {f"SELECT f({', '.join(f'${n + 1}' for n in range(count))}, now())"}
        for _ in range(30):
            values = (rng.choice(["-1", "2.5e-3", "'it''s'", "$$x$$"]) for _ in range(count))
            calls.add(f"SELECT f({','.join(values)}, now())")
        assert len(set(map(normal_form, calls))) == 1, calls


def test_no_script_takes_another_steps_name():
    files = ["a/read.sql", "b/read.sql", "load.sql", "top.sql"]
    assert steps_of(files, ["q/top.sql"]) == ["read", "read-2", "load-2", "top-2"]
    assert steps_of(files[:1], []) == []


@pytest.fixture
def counted(project):
    """Runs a function on a session of a counting server, and gives the statements by text."""
    source = pin(Postgres.model_validate(POSTGRES), Resolutions(project.folder))
    library = tally_library.ensure_tally_library(source, 8192, 8192)
    with own_server(project.folder) as cluster, tally_in(cluster, library) as tally:
        cluster.stop()
        cluster.start(tally.settings({"shared_preload_libraries": "plpgsql", "fsync": "off"}))
        cluster.execute(
            "CREATE TABLE t AS SELECT n, 0 AS v FROM generate_series(1, 5000) n",
            "CREATE INDEX ON t (n); ANALYZE t",
            "CREATE TABLE child (n int); CREATE TABLE log (n int)",
            "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END'",
            "CREATE TRIGGER nap AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION nap()",
            "CREATE RULE also AS ON DELETE TO child DO ALSO INSERT INTO log VALUES (1)",
            "CREATE FUNCTION folded() RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS "
            "'BEGIN RETURN (SELECT count(*) FROM log); END'",
        )

        def run(work):
            with tally.counting(), cluster.connect() as session:
                work(session)
            cluster.stop()
            found = statements.statement_counts(tally.read(), project.folder)
            return {one["text"]: one for one in found}

        yield run


@pytest.mark.real
def test_each_kind_of_statement_counts_once_and_shows_no_constant(counted):
    def work(session):
        for n in range(1, 11):
            session.execute(f"SELECT v FROM t WHERE n <= {n} /* MARKER {n} */")
            session.execute("UPDATE t SET v = %s WHERE n = %s", (n, n), prepare=True)
        session.execute("SELECT 'MARKER''s', E'\\' MARKER', $a$ ' MARKER $a$; SELECT folded()")
        session.execute("PREPARE one (int) AS SELECT n FROM t WHERE n = $1")
        session.execute("EXECUTE one (1); EXECUTE one (2); SET application_name TO MARKER")
        session.execute("BEGIN; SAVEPOINT MARKER_1; NOTIFY MARKER; RELEASE MARKER_1; COMMIT")
        session.execute("DO $$ BEGIN PERFORM 'MARKER' FROM log; END $$")
        session.execute("INSERT INTO child VALUES (1)")
        session.execute("DELETE FROM child")
        with pytest.raises(Exception, match="by zero"):
            session.execute("SELECT 1 / v FROM t")
        session.execute("SET debug_parallel_query = on; SELECT max(v) FROM t")

    found = counted(work)
    assert {text: (one["calls"], one["rows"]) for text, one in found.items()} == {
        "SELECT v FROM t WHERE n <= ?": (10, 55),
        "UPDATE t SET v = ? WHERE n = ?": (10, 10),
        "SELECT ?, ?, ?": (1, 1),
        "SELECT folded()": (1, 1),
        "PREPARE one (int) AS SELECT n FROM t WHERE n = ?": (2, 2),
        "INSERT INTO child VALUES (...)": (1, 1),
        "DELETE FROM child": (1, 1),
        "SELECT max(v) FROM t": (1, 1),
        COMMITS: (12, 0),
        "SET": (2, 0),
        **dict.fromkeys(("PREPARE", "SAVEPOINT", "NOTIFY", "RELEASE", "DO"), (1, 0)),
    }
    assert found["INSERT INTO child VALUES (...)"]["mean_ms"] >= 20
    update, select = found["UPDATE t SET v = ? WHERE n = ?"], found["SELECT v FROM t WHERE n <= ?"]
    assert update["wal_bytes"] > 50 and found[COMMITS]["wal_bytes"] > 20
    assert select["plan_hash"] not in ("", update["plan_hash"])


@pytest.mark.real
def test_the_server_tells_statements_apart_by_all_but_their_constants(counted):
    rng, sent = random.Random(1), Counter()
    pieces = ["''", "--", "/*", "*/", '"', "$", "$b$", "é", " ", "1", ";"]
    names = ["a1", "a2", "a$1", "a$2", '"a 1"', '"a 2"', '"it\'s"', '"--1"', '"--2"']

    def constant():
        text = "".join(rng.choices(pieces, k=rng.randrange(5)))
        number = rng.randrange(10**6)
        return rng.choice([f"'{text}'", f"E'{text}\\''", f"$a${text} $a$", f"{number}.5", number])

    def work(session):
        for _ in range(8000):  # more than there is room for, if constants made a difference
            name, comment = rng.choice(names), f"/* it's {rng.random()} */"
            session.execute(f"SELECT {constant()} AS {name}, {comment} {constant()} -- ' {comment}")
            sent[f"SELECT ? AS {name}, ?"] += 1

    assert {text: one["calls"] for text, one in counted(work).items()} == sent


@pytest.mark.real
def test_statements_past_the_limit_are_summed(counted):
    def work(session):
        session.execute(";".join(f"SELECT 1 AS column_{n}" for n in range(5000)))

    found = counted(work)
    assert len(found) == statements.MOST_STATEMENTS + 1
    assert found[OTHERS]["calls"] == 5000 - statements.MOST_STATEMENTS


SHOP = {
    "setup.sql": "CREATE TABLE docs AS SELECT n, 0 AS v, "
    "(SELECT string_agg(md5(n || ':' || w), '') "
    "FROM generate_series(1, 45) w) AS body FROM generate_series(1, 1000) n;\n"
    "ALTER TABLE docs ADD PRIMARY KEY (n);",
    "read.sql": "\\set n random(1, 1000)\nSET app.key TO MARKER;\n"
    "SELECT v, 1 AS :column FROM docs WHERE n = :n AND body <> 'MARKER'; -- MARKER\n",
    "write.sql": "\\set n random(1, 1000)\nUPDATE docs SET v = v + 738291645 % 2 WHERE n = :n;\n",
    "nap.sql": "SELECT pg_sleep(0.02);\n",
}


def rows_of(table):
    with Path(f"results/s/tables/{table}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.real
def test_a_study_in_turns_has_its_scripts_statements_plans_and_sizes(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    for name, text in SHOP.items():
        Path(name).write_text(text)
    shop = {"name": "shop", "kind": "sql", "setup": "setup.sql", "protocol": "simple"}
    shop |= {"transactions": ["read.sql@9", "write.sql@3", "nap.sql"], "start": "cold"}
    shop |= {"clients": 2, "warmup": 0, "duration": 1, "alternate": True}
    shop |= {"variables": {"column": "MARKER_column"}}
    settings = {"shared_preload_libraries": "plpgsql"}
    content = study(shop, grid={"data_block": [4, 8]}, settings=settings)
    trials = measured(project.folder, content, tables=True)
    assert all(one.record["alternate"] for one in trials)
    assert trials[0].record["settings"]["shared_preload_libraries"].startswith("plpgsql,")

    texts = {
        "read": "SELECT v, ? AS :column FROM docs WHERE n = ? AND body <> ?",
        "write": "UPDATE docs SET v = v + ? % ? WHERE n = ?",
        "nap": "SELECT pg_sleep(?)",
    }
    for size in ("4", "8"):
        own = {r["text"]: r for r in rows_of("statements") if r["data_block_kb"] == size}
        steps = {
            (row["step"], row["metric"]): float(row["value"] or 0)
            for row in rows_of("measurements")
            if row["data_block_kb"] == size
        }
        assert own.keys() == {*texts.values(), "SET", COMMITS}
        assert sum(steps[step, "transactions"] for step in texts) == steps["", "transactions"]
        for step, text in texts.items():
            assert int(own[text]["calls"]) == steps[step, "transactions"]
            assert float(own[text]["mean_ms"]) < steps[step, "latency_mean_ms"]
        # Each nap spans turns of the rival's. With those, all would outlast the window.
        nap = own[texts["nap"]]
        seconds = steps["", "transactions"] / steps["", "tps"]
        assert 20 <= float(nap["mean_ms"]) < 2 * 1000 * seconds / int(nap["calls"])
    assert len({row["statement"] for row in rows_of("statements")}) == 5

    publish.report(folder := Path("results/s"))
    for path in (*folder.glob("tables/*"), *folder.glob("*.txt"), folder / "report.html"):
        assert not re.search("marker|738291645", path.read_text(), re.IGNORECASE), path
    page = (folder / "report.html").read_text()
    data = json.loads(re.search(r'id="study">(.*?)</script>', page)[1])
    (read,) = (one for one in data["statements"] if one["text"] == texts["read"])
    assert "Filter: (body <> ?::text)" in read["plans"][0]["nodes"][0]
    mail = " ".join((folder / "summary.txt").read_text().split())
    assert re.search(
        r"4 kB pages, there is a change in the heap of docs \(.*\) and the TOAST of docs \(0", mail
    )


@pytest.mark.real
def test_a_source_that_cannot_count_goes_without_and_goes_on_with(project, monkeypatch):
    (broken := project.folder / "statements.c").write_text("#error another API\n")
    with monkeypatch.context() as patch:
        patch.setattr(tally_library, "_SOURCE", broken)
        (first,) = measured(project.folder, study())
    assert "no_statements" in first.warnings and first["tps"] > 0
    again, second = measured(project.folder, study(rounds=2), tables=True)
    assert again.record == first.record
    rows = project.table("statements")
    assert {(row["round"], int(row["calls"])) for row in rows} == {("2", second["transactions"])}
    assert project.table("warnings", code="settings_changed") == []
