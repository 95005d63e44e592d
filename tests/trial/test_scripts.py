"""That a user's scripts and queries measure what was meant, on a real server."""

import contextlib
import shutil
from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.report.results import Results
from pagesweep.study.load import plan_of
from pagesweep.trial.rehearsal import rehearse
from pagesweep.workloads import unmatched
from pagesweep.workloads.role import admit, refuse_bypass
from project import own_server, study
from trials import measured

pytestmark = pytest.mark.real

SETUP = """
CREATE TABLE stock (id int PRIMARY KEY, n int);
INSERT INTO stock SELECT generate_series(5001, 6000), 0;
CREATE TABLE job (id serial PRIMARY KEY, state int, due timestamptz);
CREATE TABLE kept AS SELECT 1 AS id;
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER keep BEFORE DELETE ON kept FOR EACH ROW EXECUTE FUNCTION keep();
CREATE ROLE clerk;
ALTER ROLE clerk SET search_path = office;
ALTER ROLE clerk SET work_mem = '3MB';
CREATE SCHEMA office;
CREATE TABLE office.letter AS SELECT n AS id, n % 10 AS branch FROM generate_series(1, 1000) n;
ALTER TABLE office.letter ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_branch ON office.letter TO clerk USING (branch = 3);
GRANT USAGE ON SCHEMA office TO clerk;
GRANT ALL ON office.letter TO clerk;
CREATE VIEW mail WITH (security_invoker) AS TABLE office.letter;
CREATE FUNCTION letters() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM mail';
"""
ID = "\\set id random(1, 1000)\n"
MISSES = "UPDATE stock SET n = n + 1 WHERE id = :id;\n"
HITS = "UPDATE stock SET n = n + 1 WHERE id = :id + 5000;\n"


@pytest.fixture
def here(open_folder, monkeypatch):
    monkeypatch.chdir(folder := open_folder())
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def server(open_folder):
    with own_server(open_folder()) as cluster:
        cluster.execute(SETUP)
        yield cluster


def own(files, **keys):
    """A study of these files: scripts if they end in .pgb, else queries."""
    for name, text in ({"setup": SETUP} | files).items():
        Path(name).write_text(text)
    workload = {"name": "w", "kind": "sql", "setup": "setup", "runs": 1, "clients": 1}
    workload |= {"transactions": [name for name in files if name.endswith(".pgb")]}
    workload |= {"queries": [name for name in files if name.endswith(".sql")]}
    return study(workload | {"warmup": 0, "duration": 1} | keys)


@pytest.fixture
def tried(server, here, monkeypatch):
    """The rehearsal's statements, on the shared server."""
    monkeypatch.setattr(unmatched, "_ENOUGH_RUNS", 20)
    monkeypatch.setattr(unmatched, "_SPELLS", ("--transactions=3", "--transactions=200"))

    def attempt(files, rows=True):
        protocol = "simple" if "\\;" in "".join(files.values()) else "prepared"
        workload = plan_of(own(files, protocol=protocol)).cells[0].workload
        workload._try_statements(server, rows=rows)

    yield attempt
    server.execute("DROP SCHEMA IF EXISTS pagesweep_rehearsal CASCADE")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("t.pgb", ID + HITS + MISSES, 3),
        ("t.pgb", ID + "BEGIN \\; DELETE FROM stock WHERE id = :id RETURNING n \\; END;", 2),
        ("t.pgb", "WITH k AS (SELECT 1) UPDATE job SET due = now() FROM k WHERE id < 0", 1),
        ("q.sql", "SET jit = off;\nDELETE FROM stock WHERE id = 1 RETURNING *", 2),
    ],
)
def test_a_statement_that_never_matches_is_named_unless_the_rows_are_absent(
    tried, name, text, line
):
    with pytest.raises(
        PagesweepError, match=rf"^{name}, line {line}: 0 rows.*(UPDATE|DELETE).*\nT"
    ):
        tried({name: text})
    tried({name: text}, rows=False)


@pytest.mark.parametrize(
    "scripts",
    [
        [ID + "UPDATE stock SET n = 1 WHERE id = :id + 4100;"],
        [ID + "BEGIN;\n" + HITS + "ROLLBACK;"],
        [ID + "\\if :id < 0\n" + MISSES + "\\endif\nSELECT 1;"],
        ["INSERT INTO job (state) VALUES (0);", "DELETE FROM job WHERE id > 1e6;"],
        ["DELETE FROM job WHERE due < now() - interval '1 hour';"],
        [ID + HITS, "DELETE FROM stock WHERE n > 1e6;"],
        ["DELETE FROM kept WHERE id = 1;"],
    ],
    ids=["seldom", "rolled back", "not run", "queue", "clock", "threshold", "trigger"],
)
def test_one_that_matches_sometimes_or_later_is_not_refused(tried, monkeypatch, scripts):
    judged = []
    monkeypatch.setattr(unmatched, "_refuse", judged.extend)
    tried({f"t{n}.pgb": text for n, text in enumerate(scripts)})
    assert not any(judged)


def test_the_rehearsal_stops_a_study_whose_update_matches_nothing(here, monkeypatch):
    monkeypatch.setattr(unmatched, "_SPELLS", ("--transactions=1000",))
    plan = plan_of(own({"t.pgb": ID + MISSES}))
    with pytest.raises(PagesweepError, match=r"t\.pgb, line 2: 0 rows in 1,000 runs of: UPDATE"):
        rehearse(plan, plan.cells[0], here)


def test_a_trial_stops_what_no_rehearsal_has_seen(here, monkeypatch):
    monkeypatch.setattr(unmatched, "_ENOUGH_RUNS", 1)
    with pytest.raises(PagesweepError, match=r"t\.pgb, line 2: 0 rows"):
        measured(here, own({"t.pgb": ID + MISSES}))


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("SELECT * FROM stock, office.letter", True),
        ("SELECT letters()", True),
        ("DO $$BEGIN PERFORM FROM mail; END$$", True),
        ("SELECT 'letter' FROM stock -- not mail", False),
        ("SET ROLE clerk; TABLE office.letter", False),
    ],
)
def test_row_security_is_not_bypassed_unasked(server, text, refused):
    said = pytest.raises(PagesweepError, match=r"f\.sql: .* on letter\.\n.*`role: clerk`")
    with said if refused else contextlib.nullcontext():
        refuse_bypass(server, [("f.sql", text)])


def test_a_role_that_the_setup_lacks_is_named(server):
    with pytest.raises(PagesweepError, match=r"no role clerc\. Did you mean clerk"):
        admit(server, "clerc")


def test_queries_and_scripts_run_as_their_role_and_each_query_in_its_own_session(here):
    files = {
        "q01.sql": "BEGIN; SET LOCAL my.n = :n; SELECT set_config('my.m', '2', true);\n"
        "CREATE VIEW v AS TABLE letter LIMIT current_setting('my.n')::int;\n"
        "SELECT * FROM v OFFSET current_setting('my.m')::int; DROP VIEW v; END;",
        "q02.sql": "SELECT * FROM letter\n"
        "WHERE current_setting('my.n', true) IS NULL AND to_regclass('v') IS NULL",
        "t.pgb": "SELECT 1 / (count(*) = 100)::int FROM letter;\n"
        "DELETE FROM letter WHERE id < 0 AND now() IS NOT NULL;",
    }
    (result,) = measured(here, own(files, role="clerk", variables={"n": 7}), tables=True)
    queries = [(one["step"], one["rows"], one["writes"]) for one in result.record["queries"]]
    assert queries == [("q01", 5, False), ("q02", 100, False)]
    assert result["tps"] > 0
    assert result.record["settings"]["work_mem"] == str(3 * 2**20)
    assert "t.pgb, line 2" in result.warnings["no_rows"]
    assert not Results(here / "results/s").tpch
