"""Study files as people type them."""

import codecs
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.core import units
from pagesweep.errors import PagesweepError
from pagesweep.study.load import load_plan

BASE = """\
study: s
grid:
  data_block: [4kB, 8kB]
settings: {synchronous_commit: off, work_mem: 64MB, wal_level: logical, checkpoint_timeout: 5min}
workloads:
  - {name: rw, kind: pgbench, script: simple-update, clients: [4], duration: 90s}
"""


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(text, **overrides):
    path = Path("study.yaml")
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return load_plan(path, overrides)


def keys(text):
    return {cell.key for cell in plan(text).cells}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("8kB", size) for size in ("8k", "8 KB", "8KiB", "8192", "8", '"8kb"', "8\xa0kB")],
        *[("90s", time) for time in ("1.5min", "90", "90 S", "90000ms")],
        *[("off", word) for word in ('"off"', "OFF", "false", "No", "0")],
        *[("64MB", size) for size in ("65536", "65536kB", "64 mb")],
        ("5min", "300"),
        ("90s", "1.5000min"),
        ("study: s", "study: s\nmargin: 0.02\nnotes: 1.000"),
        ("logical", "LOGICAL"),
        ("work_mem", "Work_Mem"),
        ("[4]", "4"),
        ("[4kB, 8kB]", "[8kB, 4kB]"),
        ("pgbench", "PGBench"),
        ("simple-update", "Simple-Update"),
        ("\n", "\r\n"),
        ("study: s", "\ufeffstudy: s"),
        ("study: s", "study: s\nmargin: 5%\nseed: 7\nbaseline: {data_block: 4}\nstorage:"),
        ("study: s", "study: s\npostgres: {version: 18, toolchain: system, reuse_objects: no}"),
        ("{name: rw,", "{<<: {protocol: prepared}, name: rw, page_costs: stock,"),
        ("  - {name", "  {name"),
    ],
)
def test_another_spelling_names_the_same_trials(old, new):
    assert keys(BASE.replace(old, new)) == keys(BASE)


def test_a_file_saved_as_utf_16_is_read():
    assert keys(codecs.BOM_UTF16_LE + BASE.encode("utf-16-le")) == keys(BASE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("90s", "91s"),
        ("name: rw", "name: other"),
        ("simple-update", "tpcb-like"),
        ("64MB", "32MB"),
        ("clients: [4]", "clients: 4, scale: 11"),
        ("clients: [4]", "clients: 4, page_costs: scaled"),
        *[
            ("study: s", f"study: s\n{line}")
            for line in (
                "postgres: {cflags: -O3}",
                "postgres: {version: 15}",
                "postgres: {name: mine}",
                "postgres: {configure: --enable-cassert}",
                "storage: {path: /mnt}",
                "storage: {name: disk}",
                "checksums: false",
                "pin_settings: false",
            )
        ],
    ],
)
def test_a_change_in_what_is_measured_names_new_trials(old, new):
    assert keys(BASE.replace(old, new)).isdisjoint(keys(BASE))


def test_version_15_20_is_not_15_2():
    made = plan(BASE + "postgres: {version: 15.20}")
    assert made.study.postgres[0].version == "15.20"
    assert plan(made.lock_yaml()).study.postgres[0].version == "15.20"
    with pytest.raises(PagesweepError, match="in quotes"):
        plan(BASE, postgres={"version": 15.2})


def test_later_settings_win_in_the_order_study_workload_storage_grid():
    text = """
        study: s
        settings: {work_mem: 1MB, temp_buffers: 11MB, wal_buffers: 1MB, shared_buffers: 11MB}
        storage: {settings: {work_mem: 3MB, temp_buffers: 13MB}}
        grid: {settings: {work_mem: [4MB]}}
        workloads:
          - {name: w, kind: insert, settings: {work_mem: 2MB, temp_buffers: 12MB, wal_buffers: 2MB}}
    """
    assert plan(text).cells[0].settings == {
        "work_mem": "4MB",
        "temp_buffers": "13MB",
        "wal_buffers": "2MB",
        "shared_buffers": "11MB",
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("grid:", "toolchain: system\ngrid:", "toolchain: unknown key. Move it under postgres."),
        ("grid:", "clients: 4\ngrid:", "clients: unknown key. Move it under workloads."),
        ("grid:", "gird:", "line 2: gird: unknown key. Did you mean grid?"),
        ("clients:", "client:", "line 6: workloads[0].client: unknown key. Did you mean clients?"),
        ("settings:", "study: t\nsettings:", "line 4: study: already given on line 1"),
        ("work_mem", "work_meme", "settings.work_meme: unknown setting. Did you mean work_mem?"),
        ("logical", "logcal", "Did you mean logical?"),
        ("64MB", "1kB", "out of range. Use 64kB to"),
        ("work_mem: 64MB", "shared_buffers: 16384", "Did you mean 128MB?"),
        ("work_mem: 64MB", "listen_addresses: '*'", "keeps this setting to itself"),
        ("work_mem: 64MB", "archive_command: id", "keeps this setting to itself"),
        ("work_mem: 64MB", "wal_segment_size: 1MB", "Use the key grid.wal_segment"),
        ("work_mem: 64MB", 'search_path: "a\\nport=1"', "one value on one line"),
        ("work_mem: 64MB", "max_connections: 5", "clients: more than max_connections"),
        ("4kB", "3kB", "line 3: grid.data_block[0]: 3kB is not a power of two from 1kB to 32kB"),
        ("4kB", "8192", "grid.data_block[1]: repeats an earlier value"),
        ("[4kB, 8kB]", "64kB", "line 3: grid.data_block: 64kB is not"),
        ("90s", "soon", "workloads[0].duration: 'soon' is not a time"),
        ("90s", "1.5s", "Did you mean 2s?"),
        ("90s", "90s, checkpoints: 2", "checkpoints: decides checkpoint_timeout"),
        ("pgbench", "pgbnch", "workloads[0].kind: 'pgbnch' is no kind of workload. Did you mean"),
        ("kind: pgbench, ", "", "workloads[0].kind: is missing"),
        ("study: s", "study: ../s", "line 1: study: '../s' is not possible here"),
        ("study: s\n", "", "study: is missing"),
        ("\n  data", "\n\tdata", "line 3: not valid YAML"),
        ("", "baseline: {data_block: 2kB}", "line 7: baseline.data_block: 2kB is not in the study"),
        ("", "baseline: {build: pg15}", "use one of: pg18"),
        ("", "  - {name: rw, kind: insert}", "workloads[1].name: the name rw is taken"),
        ("", "  - {name: h, kind: tpch, scale: 1.5}", "Did you mean 1 or 2?"),
        ("", "  - {name: h, kind: tpch, scale: 0.012}", "0.012 gives no valid TPC-H data"),
        ("", "  - {name: h, kind: tpch, queries: [1, 23]}", "queries[1]: must be less than"),
        ("", "  - {name: m, kind: sql, queries: none.sql}", "none.sql: No such file"),
        ("", "margin: 2", "Write it like 2%"),
        ("", "margin: 0.5", "line 7: margin: 0.5 may mean 0.5% or 50%."),
        ("90s", "90s, rate: 2.000", "workloads[0].rate: 2.000 may mean 2 or 2000."),
        ("90s", "90s, rate: [10, 1.500]", "rate[1]: 1.500 may mean 1.5 or 1500."),
        ("90s", "90s, rate: [2,050]", "2,050 may mean [2, 50] or 2050."),
        ("90s", "90s, rate: 2,000", "A comma ends a value here"),
        ("90s", "1.200min", "may mean 1.2min or 1200min."),
        ("64MB", "1.024MB", "work_mem: 1.024MB may mean 1.0240MB or 1024MB."),
        ("work_mem: 64MB", "jit_above_cost: 100.000", "may mean 100 or 100000."),
        ("", "  - {name: h, kind: tpch, scale: 1.000}", "scale: 1.000 may mean 1 or 1000."),
        ("", "rounds: 100001", "200,002 trials; the limit is 200,000"),
        ("", "postgres: {version: 14}", "postgres.version: too old"),
        ("", "postgres: {cflags: '-O2; id'}", "postgres.cflags: '-O2; id' is not possible"),
        ("", "postgres: {configure: --with-blocksize=4}", "sets --with-blocksize=4 itself"),
        ("", "postgres: {git: --upload-pack=id}", "postgres.git"),
        ("", "postgres: {version: 15, git: x}", "cannot go with `version`"),
        ("", "storage: {filesystem: xfs}", "needs either `image`"),
        ("", "storage: {recordsize: 8kB}", "is for ZFS"),
        ("", "notes: " + "[" * 5000, "nested deeper than 20"),
        ("", "notes: &a [*a]", "nested deeper than 20"),
        ("", "#" * 2**20, "larger than 1 MB"),
        (
            "",
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)),
            "over 50,000 values",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_message_with_its_place(old, new, message):
    with pytest.raises(PagesweepError, match=re.escape(message)) as caught:
        plan(BASE.replace(old, new) if old else BASE + new)
    assert str(caught.value).startswith("study.yaml")
    assert "\n" not in str(caught.value)


def test_a_setting_is_checked_against_the_version_and_its_patches(tmp_path):
    with pytest.raises(PagesweepError, match="PostgreSQL 15 does not have"):
        plan(BASE.replace("work_mem: 64MB", "io_method: sync") + "postgres: {version: 15}")
    (tmp_path / "p.patch").write_text('+ {"enable_magic", PGC_USERSET')
    text = BASE.replace("work_mem: 64MB", "enable_magic: on") + "postgres: {patches: p.patch}"
    assert plan(text).cells[0].settings["enable_magic"] == "on"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("load.sql", "SELECT 1", "'load' is taken"), ("two.sql", "SELECT 1; SELECT 2", "holds 2")],
)
def test_a_query_file_holds_one_statement_under_a_free_name(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(PagesweepError, match=message):
        plan(BASE + f"  - {{name: m, kind: sql, queries: {name}}}")


def test_editing_a_workloads_file_renames_only_its_trials(tmp_path):
    text = BASE + "  - {name: m, kind: sql, transactions: t.sql@3}"
    (tmp_path / "t.sql").write_text("SELECT 1;")
    before = keys(text)
    (tmp_path / "t.sql").write_text("SELECT 2;")
    assert before & keys(text) == keys(BASE)


def test_config_overrides_one_key_and_keeps_the_rest():
    made = plan(BASE, rounds=2, grid={"wal_block": ["4kB"]})
    assert len(made.trials()) == 4
    assert {cell.variant.sizes for cell in made.cells} == {"d4-w4", "d8-w4"}


_SCALARS = st.sampled_from(["", "0", "-1", "8kB", "1e999", "nan", "x", "on", "2%", "é", "9" * 40])
_VALUES = st.recursive(
    _SCALARS | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_SCALARS, inner, max_size=2),
    max_leaves=4,
)


def _places(data, place=()):
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for key, value in items:
        yield (*place, key)
        if isinstance(value, dict | list):
            yield from _places(value, (*place, key))


def test_any_value_anywhere_is_read_or_refused_with_a_message():
    full = plan(BASE + "  - {name: h, kind: tpch}").lock_yaml()

    @settings(max_examples=250, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(list(_places(yaml.safe_load(full)))), _VALUES)
    def check(place, value):
        data = holder = yaml.safe_load(full)
        for part in place[:-1]:
            holder = holder[part]
        holder[place[-1]] = value
        try:
            made = plan(yaml.safe_dump(data))
        except PagesweepError as error:
            assert str(error).startswith("study.yaml")
        else:
            assert keys(made.lock_yaml()) == {cell.key for cell in made.cells}

    check()


@settings(derandomize=True, database=None)
@given(st.integers(1, 2**50), st.integers(1, 10**7))
def test_sizes_and_times_read_back_as_they_are_spelt(size, seconds):
    assert units.parse_size(units.spell_size(size)) == size
    assert units.parse_time(units.spell_time(seconds)) == seconds
