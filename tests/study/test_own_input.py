"""What is found in a user's dumps, scripts and configuration without a server."""

import gzip
import json
import tarfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.dumps.adapt import Adapter
from pagesweep.dumps.recipe import recipe_for
from pagesweep.errors import PagesweepError
from pagesweep.postgres.sqltext import split_text
from pagesweep.study.load import load_plan

DUMP = "--\n-- PostgreSQL database dump\n--\n-- Dumped from database version 17.2\n"
TREE = "CREATE TABLE tree (id int);\n"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe_for.cache_clear()


def plan(files=None, workload=None, **keys):
    for name, text in ({"q.sql": "SELECT 1"} | (files or {})).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    own = {"name": "w", "kind": "sql", "queries": "q.sql"} | (workload or {})
    Path("study.yaml").write_text(yaml.safe_dump({"study": "s", "workloads": [own]} | keys))
    return load_plan(Path("study.yaml"))


def with_setup(text, workload=None, **keys):
    return plan({"setup.sql": text}, {"setup": "setup.sql"} | (workload or {}), **keys)


def with_script(text, **workload):
    return plan({"t.sql": text}, {"transactions": "t.sql"} | workload)


def with_conf(text, files=None, workload=None, **keys):
    files = {"postgresql.conf": text} | (files or {})
    return plan(files, workload, settings_file="postgresql.conf", **keys)


def finish(made):
    """Leave what the survey reads of a finished trial."""
    (cell,) = made.cells
    (folder := made.folder / "trials" / cell.key).mkdir(parents=True)
    record = {"format": 1, "parameters": cell.workload.parameters()}
    (folder / "round-1.json").write_text(json.dumps(record))
    return cell.key


def test_a_production_configuration_keeps_how_the_server_works_and_lists_the_rest():
    made = with_conf(
        "port = 5433\nssl = on\narchive_command = 'touch ran # ''x'''\nwork_mem 4MB # old\n"
        "synchronous_standby_names = 'ANY 1 (a,b)'\nold_snapshot_threshold = -1\n"
        "shared_preload_libraries = 'pg_stat_statements, pg_cron'\ncron.use_background_workers=on\n"
        "Shared_Buffers = 4096\ntrack_counts = off\napp.jwt_secret = 'hush'\njit = on\n"
        "include_dir 'conf.d'\ninclude_if_exists = 'none.conf'\n",
        {"conf.d/10.conf": "work_mem = '16MB'\r\n", "postgresql.auto.conf": "fsync = 'off'"},
        settings={"jit": "off"},
    )
    assert made.cells[0].settings == {
        "work_mem": "16MB",
        "shared_preload_libraries": "pg_stat_statements",
        "shared_buffers": "32MB",
        "fsync": "off",
        "jit": "off",
        "app.jwt_secret": "hush",
    }
    said = "\n".join(made.set_aside)
    for name in ("port", "ssl", "archive_command", "standby_names", "old_snapshot", "pg_cron"):
        assert name in said
    assert "hush" not in said
    assert made.sources[0].section.contrib == ("pg_stat_statements",)
    assert "conf.d/10.conf" in [one.path for one in made.study.inputs()]


def test_a_configuration_counts_by_its_settings_and_yields_to_checkpoints():
    assert with_conf("work_mem = 8192 # kB").cells[0].key == (
        plan(settings={"work_mem": "8MB"}).cells[0].key
    )
    cycles = {"transactions": "q.sql", "checkpoints": 2}
    made = with_conf("checkpoint_timeout = 15min\nmax_wal_size = 1GB", workload=cycles)
    assert made.cells[0].settings == {}
    assert "decides checkpoint_timeout, max_wal_size" in made.set_aside[0]


def test_all_mistakes_come_at_once():
    with pytest.raises(PagesweepError) as caught:
        with_conf("work_men = 1MB\njit = maybe\nsearch_path = a, b\ninclude 'gone.conf'")
    assert all(f"postgresql.conf, line {n}" in str(caught.value) for n in (1, 2, 3, 4))
    with pytest.raises(PagesweepError, match=r"(?s)settings\.jit.*settings\.port.*rounds"):
        plan(settings={"jit": "maybe", "port": 1}, rounds="many")


@pytest.mark.parametrize(
    ("sql", "keys", "contrib", "libraries"),
    [
        ("CREATE EXTENSION earthdistance CASCADE", {}, ("cube", "earthdistance"), set()),
        ('create extension if not exists "uuid-ossp"', {}, ("uuid-ossp",), {"uuid"}),
        ("create collation c (provider = icu, locale = 'und')", {}, (), {"icu"}),
        ("CREATE TABLE t (a xml, b text COMPRESSION lz4)", {}, (), {"libxml", "lz4"}),
        (TREE, {"locale": "icu:de"}, (), {"icu"}),
        (TREE, {"settings": {"wal_compression": "zstd"}}, (), {"zstd"}),
        (TREE, {"grid": {"settings": {"io_method": ["sync", "io_uring"]}}}, (), {"liburing"}),
        (f"{TREE}COPY tree FROM stdin;\nCREATE EXTENSION hstore;\n\\.\n", {}, (), set()),
    ],
)
def test_the_build_gets_what_the_input_needs_and_keeps_its_identity(sql, keys, contrib, libraries):
    (source,) = with_setup(sql, **keys).sources
    assert (source.section.contrib, source.section.needed_libraries) == (contrib, libraries)
    assert source.identity == plan().sources[0].identity


@pytest.mark.parametrize(
    ("sql", "keys", "said"),
    [
        (f"{TREE}CREATE EXTENSION postgis;", {}, r"setup\.sql, line 2 needs postgis.*extensions"),
        (DUMP + TREE, {"postgres": {"version": 16}}, "from PostgreSQL 17.*into 16"),
        (f"{DUMP}{TREE}COPY tree FROM stdin;\n1\n", {}, "cut off, in the rows .* line 6"),
        (gzip.compress(TREE.encode() * 999)[:-20], {}, "cut off or damaged"),
        (TREE.encode("utf-16"), {}, "UTF-16"),
        (f"{DUMP}{TREE}\\connect b\n{TREE}", {}, "fills the databases postgres, b"),
        (f"CREATE DATABASE a LOCALE 'xx_XX.utf8';\n\\c a\n{TREE}", {}, "lacks the locale xx_XX"),
        (TREE, {"settings": {"lc_time": "xx_XX"}}, "lc_time: this machine lacks the locale"),
        (TREE, {"settings": {"synchronous_standby_names": "a"}}, "no commit would end"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_setup_that_cannot_run_is_refused_with_its_cause(sql, keys, said):
    with pytest.raises(PagesweepError, match=said):
        with_setup(sql, **keys)


def test_a_tar_file_that_is_no_dump_is_refused():
    Path("inner.sql").write_text(TREE)
    with tarfile.open("wrapped.tar", "w") as tar:
        tar.add("inner.sql")
    with pytest.raises(PagesweepError, match=r"wrapped\.tar is neither SQL nor .* Unpack it"):
        plan(workload={"setup": "wrapped.tar"})


def test_a_dumps_locale_is_kept_unless_trials_have_finished_under_c():
    dump = f"{DUMP}CREATE DATABASE a WITH ENCODING = 'UTF8' LOCALE = 'C.utf8';\n\\connect a\n{TREE}"
    own = with_setup(dump).cells[0]
    assert (own.workload.database, own.workload.locale) == ("a", "C.UTF-8")
    under_c = finish(with_setup(dump, locale="C"))
    again = with_setup(dump)
    assert again.cells[0].key == under_c != own.key
    assert "stays with the locale C" in again.set_aside[0]
    assert with_setup(dump, locale="C.UTF-8").cells[0].key == own.key


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("\\set id random(1, :scale * 9)\nSELECT :id;", r"t\.sql, line 1: .*:scale.*`variables"),
        ("SELECT 1;\nSELECT\n:top;", r"t\.sql, line 3: :top has no value.*`variables"),
        ("\\set n 1\nSELECT length(':n');", r"t\.sql, line 2: .*`protocol: simple`"),
    ],
)
def test_a_variable_that_would_go_wrong_is_refused(script, said):
    with pytest.raises(PagesweepError, match=said):
        with_script(script)


@pytest.mark.parametrize(
    ("script", "keys"),
    [
        ("SELECT :scale, :client_id, 1::int, '12:30' -- :no", {"pgbench_scale": 2}),
        ("SELECT max(id) AS top FROM t \\gset m_\nSELECT :m_top;", {}),
        ("SELECT 'a:b', list[1:n], ':n' FROM t", {"protocol": "simple"}),
        ("\\set n :n + \\\n 1\nSELECT :n", {"variables": {"n": 0}}),
    ],
)
def test_a_script_that_pgbench_runs_is_taken(script, keys):
    assert "SELECT" in with_script(script, **keys).cells[0].workload.parameters()["statement"]


def test_patterns_give_their_files_in_order_with_their_weight():
    files = {f"d/v{n}.sql": "SELECT 1" for n in (10, 2)}
    (workload,) = plan(files, {"transactions": "d/*.sql@3"}).study.workloads
    found = [(one.file.path, one.weight) for one in workload.transactions]
    assert found == [("d/v2.sql", 3), ("d/v10.sql", 3)]
    with pytest.raises(PagesweepError, match=r"queries: x\*\.sql matches no file"):
        plan(workload={"queries": "x*.sql"})


@pytest.mark.parametrize(
    ("text", "by_hand"),
    [
        ("CREATE SUBSCRIPTION s CONNECTION 'host=a' PUBLICATION p WITH (connect = false)", ""),
        ("ALTER ROLE postgres WITH NOSUPERUSER", ""),
        ("SET default_tablespace = fast", ""),
        ("DROP TABLE public.t", "DROP TABLE public.t"),
        ("CREATE PROCEDURAL LANGUAGE plpgsql", None),
        ("ALTER DATABASE a SET statement_timeout TO '1s'", None),
    ],
)
def test_a_dump_loses_what_ties_it_to_its_installation(text, by_hand):
    assert Adapter("a").adapt(text, dump=True, empty=True) == ""
    assert Adapter("a").adapt(text, dump=False, empty=True) == (
        text if by_hand is None else by_hand
    )


PIECES = (
    "SELECT 'a;\n''b'",
    "DO $x$;\n$$;$x$",
    "INSERT INTO t VALUES (E'\\';', -1)",
    'INSERT INTO "a;" VALUES (1)',
    "CREATE RULE r AS ON DELETE TO t DO (SELECT 1;\nSELECT 2)",
    "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END;\nEND",
)
GAPS = (";", ";\n", "; -- it's\n", ";/* ; /* ' */\n*/", ";\r\n")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GAPS))))
def test_each_statement_is_found_with_its_place(parts):
    script = "".join(piece + gap for piece, gap in parts)
    found = split_text(script)
    assert [one.text for one in found] == [piece for piece, _ in parts]
    for one in found:
        assert script[one.start : one.end] == f"{one.text};"
        assert one.line == 1 + script.count("\n", 0, one.start)
