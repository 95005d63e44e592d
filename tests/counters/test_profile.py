"""Real profiles: of a patch that burns CPU time, and of every kind of workload."""

import contextlib
import shutil

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.host import perf
from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.functions import changes
from pagesweep.report.results import Results
from pagesweep.report.wording.causes import goes_with
from pagesweep.schedule.checks import examine_study
from pagesweep.study.load import plan_of
from project import COMMITS, POSTGRES, ROOT, Project, study
from trials import measured

BURNING = POSTGRES | {"patches": [*POSTGRES["patches"], str(ROOT / "tests/data/burn.patch")]}
READS = {"name": "reads", "kind": "pgbench", "script": "select-only", "scale": 1, "clients": 2}
READS |= {"warmup": 0, "duration": 1, "start": "cold", "profile": True}


@pytest.fixture
def _perf():
    try:
        perf.trial_samples()
    except PagesweepError:
        pytest.skip("needs linux-perf, and the right to use it")


def profile(result, step=""):
    rows = result.record["details"]["profile"]
    return {row["symbol"]: row["us_per_tx"] for row in rows if row["step"] == step}


@pytest.mark.real
@pytest.mark.alone  # a tree in which another worker compiles is no relative
@pytest.mark.usefixtures("_perf")
@pytest.mark.campaign
def test_the_function_that_a_patch_burns_time_in_comes_first(open_folder):
    postgres = [POSTGRES | {"name": "stock"}, BURNING | {"name": "burning"}]
    project = Project(open_folder())
    content = study(READS | {"alternate": True}, postgres=postgres, rounds=2)
    for result in measured(project.folder, content, tables=True):
        assert 1 / 3 < sum(profile(result).values()) / result["server_cpu_us_per_tx"] < 3
    results = Results(project.results)
    burning = next(cell for cell in results.cells if cell.build == "burning")
    first = changes(results, burning)[0]
    assert (first.symbol, first.before, first.is_clear) == ("pagesweep_burn", 0, True)
    assert len(project.table("profile", build="burning", symbol="pagesweep_burn")) == 2
    told = goes_with(explain(results, results.grid(burning, "tps"), burning))
    assert "more time in pagesweep_burn (0 to" in told


@pytest.mark.real
@pytest.mark.usefixtures("_perf")
def test_queries_are_profiled_with_their_workers_on_the_data_that_was_timed(open_folder):
    folder = open_folder()
    files = {
        "setup.sql": "CREATE TABLE t AS SELECT generate_series(1, 50000) n;",
        "hashes.sql": "SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;\n"
        "SET parallel_leader_participation = off;\nSELECT max(md5(n::text)) FROM t;",
        "empty.sql": "TRUNCATE t;",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    workload = {"name": "w", "kind": "sql", "setup": "setup.sql", "queries": "hashes.sql"}
    workload |= {"transactions": "empty.sql", "clients": 1, "warmup": 0, "duration": 1, "runs": 1}
    (result,) = measured(folder, study(workload | {"profile": True, "start": "cold"}))
    times = profile(result, "hashes")
    assert max(times, key=times.get) == "md5_calc"
    assert "md5_calc" not in profile(result) != {}


@pytest.mark.real
@pytest.mark.campaign
@pytest.mark.usefixtures("_perf")
def test_a_copy_is_profiled_for_one_file(open_folder):
    workload = {"name": "w", "kind": "copy", "files": 20, "clients": 1, "profile": True}
    (result,) = measured(open_folder(), study(workload))
    assert "CopyReadLineText" in profile(result)


@pytest.mark.real
@pytest.mark.campaign
@pytest.mark.usefixtures("_perf")
def test_a_replay_is_profiled_on_the_data_that_it_began_with(open_folder):
    folder, line = open_folder(), "2026-01-01 00:00:00.000 UTC [7] LOG:  statement: INSERT INTO t"
    (folder / "setup.sql").write_text("CREATE TABLE t (id int PRIMARY KEY);")
    (folder / "server.log").write_text("".join(f"{line} VALUES ({n});\n" for n in range(1000)))
    workload = {"name": "w", "kind": "sql", "setup": "setup.sql", "replay": "server.log"}
    (result,) = measured(folder, study(workload | {"profile": True}))
    assert "base_yyparse" in profile(result)


@pytest.mark.real
def test_a_profile_that_fails_or_comes_late_costs_no_timed_number(open_folder, monkeypatch):
    @contextlib.contextmanager
    def failing(*_):
        yield
        raise PagesweepError("perf cannot record")

    monkeypatch.setattr(perf, "sampling", failing)
    folder, profiled = open_folder(), study(COMMITS | {"profile": True}, rounds=2)
    (before,) = measured(folder, study(COMMITS))
    with contextlib.chdir(folder):
        assert "1 of the finished trials ran without it" in " ".join(
            examine_study(plan_of(profiled))[0]
        )
    kept, later = measured(folder, profiled)
    assert kept.record == before.record
    assert later["tps"] > 0
    assert "no_profile" in later.warnings


@pytest.mark.parametrize(
    ("script", "cure"),
    [
        (None, "apt install linux-perf"),
        ("exit 2", "does not run on this kernel"),
        ('[ "$1" = --version ] || { echo Access is limited. >&2; exit 255; }', "paranoid=1"),
    ],
)
def test_check_says_how_to_get_perf(tmp_path, monkeypatch, script, cure):
    monkeypatch.chdir(tmp_path)
    if script:
        (tmp_path / "perf").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "perf").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    else:
        which = shutil.which
        monkeypatch.setattr(shutil, "which", lambda n, **k: None if n == "perf" else which(n, **k))
    monkeypatch.setattr(perf, "trial_samples", perf.trial_samples.__wrapped__)
    assert any(cure in one for one in examine_study(plan_of(study(READS)))[1])
    assert not any(cure in one for one in examine_study(plan_of(study()))[1])


@pytest.mark.parametrize(
    ("line", "symbol"),
    [
        (
            "  55b2e78a81e6 heap_page_prune.isra.0.cold (/var/tmp/a (b)/bin/postgres)",
            "heap_page_prune",
        ),
        ("  55b2e78a81e6 hash_bytes.constprop.0 (/x/postgres (deleted))", "hash_bytes"),
        ("  7f01 memcpy@plt (/x/bin/postgres)", "memcpy"),
        ("  7f01 _int_malloc (/usr/lib/libc.so.6)", "_int_malloc [libc]"),
        ("  7f01 [unknown] (/usr/lib/libc.so.6)", "(unnamed) [libc]"),
        ("  7f01 [unknown] (/tmp/perf-4711.map)", "(generated code)"),
        (" ffffffff81717e35 ext4_sync.part.0 ([kernel.kallsyms])", "ext4_sync [kernel]"),
        (" ffffffff81717e35 [unknown] ([unknown])", "(unnamed) [kernel]"),
        ("Warning: lost 1 chunk", None),
    ],
)
def test_a_function_has_one_name_in_every_build_and_no_path(line, symbol):
    assert perf.symbol_of(line) == symbol
