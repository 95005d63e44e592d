"""What `check` finds in a user's scripts and queries."""

from pathlib import Path

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.files import write_json
from pagesweep.study.load import plan_of
from pagesweep.workloads import query_file

LOGS = {
    "plain": "2025-03-01 10:00:00.1 UTC [7] LOG:  statement: SELECT 1;\n",
    "cut": "\tWHERE id = 1\napp@shop LOG:  execute <unnamed>: SELECT $1\n",
    "csv": '2025-03-01 10:00:00.1 UTC,"app","shop",7,LOG,00000,"statement: SELECT 1"\n',
    "json": '{"timestamp":"2025-03-01 10:00:00.1 UTC","message":"statement: SELECT 1"}\n',
}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(key, files, **keys):
    for name, text in files.items():
        Path(name).write_text(text)
    own = {"name": "w", "kind": "sql", key: list(files)} | keys
    return plan_of({"study": "s", "workloads": [own]})


@pytest.mark.parametrize("key", ["queries", "transactions"])
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("EXPLAIN SELECT 1", "line 1: remove EXPLAIN"),
        ("SET jit = off;\nexplain (analyze) SELECT 1;", "line 2: remove EXPLAIN"),
        ("SET enable_seqscan = off;", "`settings`"),
        ("SELECT set_config('jit', 'off', false);", "`settings`"),
        ("SELECT 1\nWHERE 2 = $1;", r"line 2: \$1 is a parameter.*:p1"),
        ("\\setrandom box 1 99\nSELECT :box;", r"line 1: .*9\.6.*`\\set box random\(1, 99\)`"),
        ("\\setrandom a 1 :b gaussian 2.5\nSELECT 1", r"`\\set a random_gaussian\(1, :b, 2.5\)`"),
        *(pytest.param(log, "is a server log", id=name) for name, log in LOGS.items()),
    ],
)
def test_what_is_no_work_is_refused_for_its_own_cause(key, text, said):
    with pytest.raises(PagesweepError, match=rf"f\.sql.*{said}") as caught:
        plan(key, {"f.sql": text}, variables={"b": 9})
    assert "has no value" not in str(caught.value)


@pytest.mark.parametrize("key", ["queries", "transactions"])
@pytest.mark.parametrize(
    "text",
    [
        "SELECT '$1', 'LOG:  x', $$ $2 $$ AS \"$3\", 1 AS a$1 -- $4 LOG:  y",
        "CREATE FUNCTION f(int) RETURNS int RETURN $1",
        "BEGIN;\nSET LOCAL jit = off;\nSELECT 1;\nCOMMIT;",
        "SELECT set_config('a.b', n::text, false) FROM t",
    ],
)
def test_what_only_looks_like_a_mistake_is_taken(key, text):
    assert plan(key, {"f.sql": text}).cells


@pytest.mark.parametrize("first", ["EXPLAIN SELECT 1", LOGS["plain"]])
def test_every_faulty_file_is_named_at_once(first):
    files = {
        "a.sql": first,
        "b.sql": "SELECT 1; SELECT 2",
        "copy.sql": "SELECT 1",
        "d e.sql": "SELECT 1",
        "f.sql": "CREATE VIEW public.v AS SELECT 1; TABLE v",
        "good.sql": "SELECT 1",
        "good.txt": "SELECT 2",
    }
    with pytest.raises(PagesweepError) as caught:
        plan("queries", files)
    named = [name for name in files if f"queries: {name}" in str(caught.value)]
    assert named == [name for name in files if name != "good.sql"]


def test_a_view_and_settings_around_a_query_do_not_keep_it_from_taking_turns():
    text = "SET jit = off; CREATE VIEW v AS SELECT 1; TABLE v; DROP VIEW v;"
    assert plan("queries", {"q15.sql": text}, alternate=True).cells


def test_a_study_that_was_measured_with_such_a_file_still_opens(monkeypatch):
    files = {"a.sql": "SET jit = off", "b.sql": "EXPLAIN SELECT 1"}
    with monkeypatch.context() as earlier:
        earlier.setattr(query_file, "query_mistakes", lambda *_: ())
        made = plan("queries", files)
    write_json(made.folder / f"trials/{made.cells[0].key}/round-1.json", {"format": 1})
    assert "remove EXPLAIN" in " ".join(plan("queries", files).set_aside)
