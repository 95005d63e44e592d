"""What `check` learns of a setup: whether it computes rows, and what would go wrong with it."""

from pathlib import Path

import pytest

from pagesweep.dumps.recipe import recipe_for
from pagesweep.errors import PagesweepError
from pagesweep.study.load import plan_of

DUMP = "--\n-- PostgreSQL database dump\n--\n"
TREE = "CREATE TABLE public.tree (id int);\n"
ROWS = "COPY public.tree (id) FROM stdin;\n1\n\\.\n"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe_for.cache_clear()
    Path("db").mkdir()
    Path("q.sql").write_text("SELECT 1")


def plan(*scripts, workload=None, **keys):
    names = [f"db/{number}.sql" for number in range(len(scripts))]
    for name, text in zip(names, scripts, strict=True):
        Path(name).write_text(text)
    own = {"name": "w", "kind": "sql", "setup": names, "queries": "q.sql"} | (workload or {})
    return plan_of({"study": "s", "workloads": [own]} | keys)


def computes(*scripts):
    return plan(*scripts).cells[0].workload.recipe(None).computes


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO tree VALUES (1)",  # a default or a trigger may draw
        ROWS,
        "SELECT plant()",
        "DO 'BEGIN END'",
        "create unlogged table t as\n(select 1)",
        "CREATE MATERIALIZED VIEW v AS TABLE tree",
        "ALTER TABLE tree ADD x float DEFAULT luck()",
        "ALTER TABLE tree ALTER id TYPE float USING luck()",
        "\\set today `date`",
        "\\i :name",
        f"{DUMP}REFRESH MATERIALIZED VIEW v;",
        f"{DUMP}INSERT INTO tree SELECT luck();",
    ],
)
def test_whatever_may_compute_rows_is_run_once(script):
    assert computes(DUMP + TREE + ROWS, script)


def test_dumps_and_plain_ddl_need_no_second_pass():
    ddl = "CREATE INDEX ON tree (id); ALTER TABLE tree ADD PRIMARY KEY (id);\n\\set a 1\nANALYZE"
    assert not computes(DUMP + TREE + ROWS + "INSERT INTO public.tree VALUES (2);", ddl)
    assert not computes(DUMP + TREE, DUMP + ROWS)
    assert computes(TREE, DUMP + ROWS)


@pytest.mark.parametrize(
    "name", ["datestyle", "timezone", "search_path", "default_text_search_config", "app.tenant"]
)
def test_a_setting_that_changes_what_a_setup_writes_has_its_own_dataset(name):
    usual, other, tuned = (
        plan(TREE, settings=one).cells[0].dataset_key for one in ({}, {name: "a"}, {"jit": "off"})
    )
    assert usual == tuned != other


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (f"{TREE}\\i rows.sql", r"db/0\.sql, line 2: rows\.sql .* beside the script.*\\ir rows"),
        ("\\copy tree from 'rows.sql'", r"line 1: .* beside the script.*Write db/rows\.sql"),
        ("\\ir gone.sql", r"db/gone\.sql is missing"),
        (f"{TREE}ALTER SYSTEM SET jit = off;", r"db/0\.sql, line 2: .*`settings_file`"),
        (f"{DUMP}CREATE EXTENSION hosted;", r"`skip_extensions: \[hosted\]`"),
    ],
)
def test_a_setup_that_would_go_wrong_is_refused_with_its_cure(script, said):
    Path("db/rows.sql").write_text("")
    with pytest.raises(PagesweepError, match=said):
        plan(script)


@pytest.mark.parametrize("command", ["\\i db/more", "\\ir more", "\\copy tree FROM 'db/more'"])
def test_editing_a_file_that_a_script_reads_makes_new_trials_and_data(command):
    cells = []
    for text in ("SELECT 1", "SELECT 1", "SELECT 2"):
        Path("db/more").write_text(text)
        cells.append(plan(TREE + command).cells[0])
    assert cells[0].key == cells[1].key != cells[2].key
    assert cells[1].workload.dataset() != cells[2].workload.dataset()


@pytest.mark.parametrize("before", ["\\cd db", "\\o made.sql", "\\! make", "\\if false"])
def test_a_file_that_a_script_may_make_or_never_read_is_not_missed(before):
    assert computes(f"{before}\n\\i made.sql")


@pytest.mark.parametrize(
    ("name", "near"),
    [
        ("English_New Zealand.1252", "en"),
        ("German_Austria.1252", "de"),
        ("sv-SE", "sv"),
        ("Chinese (Simplified)_China.936", "und"),
    ],
)
def test_a_locale_of_windows_is_refused_with_one_that_is_taken(name, near):
    dump = f"{DUMP}CREATE DATABASE a WITH LOCALE = '{name}';\n\\connect a\n{TREE}"
    with pytest.raises(PagesweepError, match=rf"db/0\.sql: .* Windows.*`locale: icu:{near}`"):
        plan(dump)
    assert plan(dump, locale=f"icu:{near}").cells[0].text_rules == {"locale": f"icu:{near}"}


def test_a_settings_file_may_be_alter_system_statements_under_the_same_rules():
    Path("tuning.sql").write_text(
        "# DB Type: web\r\nALTER SYSTEM SET\r\n  wal_buffers = '12MB'; -- it's more\r\n"
        "alter system set random_page_cost to 1.25; ALTER SYSTEM SET log_statement = 'all';\n"
        "ALTER SYSTEM SET search_path = '$user', \"A;b\", Public; /* ALTER SYSTEM RESET ALL; */\n"
        "ALTER SYSTEM SET jit=off; ALTER SYSTEM RESET jit;\nSELECT pg_reload_conf()"
    )
    assert plan(TREE, settings_file="tuning.sql").file_settings == {
        "wal_buffers": "12MB",
        "random_page_cost": "1.25",
        "search_path": '"$user", "A;b", public',
    }
    Path("tuning.sql").write_text("ALTER SYSTEM SET jit = off;\n\nwork_mem = 1MB")
    with pytest.raises(PagesweepError, match=r"tuning\.sql, line 3: not `ALTER SYSTEM"):
        plan(TREE, settings_file="tuning.sql")


def test_a_configuration_that_has_left_its_auto_conf_behind_is_told():
    Path("postgresql.conf").write_text("data_directory = '/srv/main'")
    assert "auto.conf" in plan(TREE, settings_file="postgresql.conf").set_aside[0]
    Path("postgresql.auto.conf").write_text("")
    assert "auto.conf" not in str(plan(TREE, settings_file="postgresql.conf").set_aside)
