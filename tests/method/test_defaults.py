"""What a study gets when it says nothing, and what `check` says where it cannot get that."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from pagesweep.build import layouts
from pagesweep.errors import PagesweepError
from pagesweep.host.cpus import Topology
from pagesweep.schedule.checks import examine_study
from pagesweep.study.load import plan_of
from pagesweep.trial.rehearsal import script_writes
from project import POSTGRES, study
from trials import measured

WRITES = {"name": "w", "kind": "pgbench", "script": "simple-update"}
READS = WRITES | {"script": "select-only"}
MINE = {"name": "w", "kind": "sql", "setup": "setup.sql", "transactions": "t.sql"}
IMAGE = {"name": "x", "filesystem": "ext4", "image": "1GB"}
SETUP = """
CREATE TABLE t AS SELECT n AS id, 0 AS a FROM generate_series(1, 99) n;
CREATE FUNCTION peek(int) RETURNS int LANGUAGE sql AS 'SELECT a FROM t WHERE id = $1';
CREATE FUNCTION poke(int) RETURNS void LANGUAGE sql AS 'UPDATE t SET a = a + 1 WHERE id = $1';
"""
# No key of a study cures these: they are about the machine, or the tests' own build.
NOT_THE_STUDYS = {
    *("stolen_cpu", "foreign_cpu", "foreign_io", "swapping", "cpu_governor", "huge_page_stalls"),
    *("shared_core", "no_device_counters", "unoptimised_build"),
}


@pytest.fixture(autouse=True)
def _elsewhere(open_folder, monkeypatch):
    monkeypatch.chdir(open_folder())
    Path("setup.sql").write_text(SETUP)
    Path("t.sql").write_text("SELECT peek(1);\n")


def plan(workload=WRITES, **keys):
    return plan_of({"study": "s", "grid": {"data_block": [4, 8]}, "workloads": [workload]} | keys)


def remarks(*workload, **keys):
    """What `check` says between its first line and its estimates."""
    lines, _ = examine_study(plan(*workload, **keys))
    return lines[1 : next(n for n, line in enumerate(lines) if line.startswith("Builds to make"))]


def with_cpus(monkeypatch, count):
    topology = Topology([[frozenset([cpu]) for cpu in range(count)]])
    monkeypatch.setattr(Topology, "read", lambda: topology)


def test_a_bare_study_gets_the_whole_method_and_check_only_names_its_baseline(monkeypatch):
    with_cpus(monkeypatch, 2)
    cell = (bare := plan()).cells[0]
    assert (bare.study.rounds, cell.cpus, cell.shuffled) == ("auto", "auto", True)
    assert cell.workload.takes_turns
    assert cell.workload.cycles.timed
    assert remarks() == ["Baseline: 8 kB data / 8 kB WAL."]


@pytest.mark.parametrize(
    ("workload", "conf", "cycles"),
    [
        (WRITES | {"duration": 5}, "", (1, 5)),
        (WRITES | {"duration": 59}, "", (1, 59)),
        (WRITES, "", (2, 30)),
        (WRITES | {"duration": "1h"}, "", (12, 300)),
        (WRITES | {"duration": "1h"}, "checkpoint_timeout = 20min", (3, 1200)),
        (WRITES | {"duration": 45}, "checkpoint_timeout = 30", (1, 45)),
        (WRITES | {"checkpoints": 0}, "", None),
        (WRITES | {"checkpoints": 3}, "", (3, 20)),
        (READS, "", None),
        ({"name": "w", "kind": "sql", "queries": "t.sql"}, "", None),
    ],
)
def test_a_writer_gets_cycles_as_near_to_a_real_servers_as_its_window_allows(
    workload, conf, cycles
):
    Path("p.conf").write_text(conf + "\nwork_mem = 5MB\n")
    found = plan(workload, settings_file="p.conf").cells[0].workload.cycles
    assert (found and (found.count, found.seconds)) == cycles


@pytest.mark.parametrize(
    ("workload", "keys", "said"),
    [
        (WRITES | {"rate": 9}, {}, "w takes no turns: with `rate`"),
        (
            WRITES | {"memory": "1GB", "after": "vacuum"},
            {},
            "w takes no turns: under a `memory` limit",
        ),
        (WRITES | {"scale": 10**6}, {}, "w takes no turns: there is not the memory"),
        (WRITES, {"storage": IMAGE}, "w takes no turns: storage x is made afresh"),
        (WRITES, {"postgres": {"cflags": "-O2 -flto"}}, "Build pg18 keeps one layout"),
        (WRITES, {"settings": {"max_wal_size": "1GB"}}, "the study sets max_wal_size"),
        (WRITES, {"settings": {"checkpoint_timeout": "1h"}}, "the study sets checkpoint_timeout"),
        (WRITES | {"start": "cold"}, {}, "would undo `start: cold`"),
        (WRITES, {"grid": {"data_block": [4, 16]}}, "grid.data_block lacks 8kB"),
        (WRITES, {"grid": {}}, "w has no rival"),
        (READS, {"grid": {"wal_block": [4, 8]}}, "its WAL page sizes are controls"),
    ],
)
def test_check_says_in_one_line_what_a_study_goes_without(workload, keys, said, monkeypatch):
    with_cpus(monkeypatch, 2)
    _, line = remarks(workload, **keys)
    assert said in line
    made = plan(workload, **keys)
    assert plan_of(made.with_defaults()).by_key.keys() == made.by_key.keys()


def test_what_the_study_turns_off_itself_gets_no_line_and_one_cpu_gets_one(monkeypatch):
    with_cpus(monkeypatch, 1)
    off = WRITES | {"rate": 9, "start": "cold", "alternate": False, "checkpoints": 0}
    assert remarks(off, cpus="all", postgres={"cflags": "-O2 -flto", "layouts": "fixed"})[1:] == []
    assert remarks()[1].startswith("No CPUs are pinned")


def test_a_made_storage_costs_another_its_turns_only_if_the_two_are_compared():
    def turns(**keys):
        cells = plan(storage=[{"name": "a"}, IMAGE], **keys).cells
        return {cell.storage.name for cell in cells if cell.workload.takes_turns}

    assert (turns(), turns(baseline={"storage": "a"})) == ({"a"}, set())


def test_too_little_memory_is_a_problem_only_if_turns_are_asked_for_and_changes_no_key(monkeypatch):
    def refused(workload):
        return any("alternate" in problem for problem in examine_study(plan(workload))[1])

    keys = plan().by_key.keys()
    monkeypatch.setattr("pagesweep.trial.space.available_memory", lambda: 2**27)
    assert (refused(WRITES), refused(WRITES | {"alternate": True})) == (False, True)
    assert plan().by_key.keys() == keys


def test_a_writer_on_zfs_goes_without_turns_unless_it_asks_for_them(monkeypatch):
    with_cpus(monkeypatch, 2)
    monkeypatch.setattr("pagesweep.trial.conduct.mount_of", lambda _: SimpleNamespace(is_zfs=True))
    assert remarks(READS)[1:] == []
    assert remarks()[1].startswith("w takes no turns: ZFS")
    assert "w: alternate: ZFS" in " ".join(examine_study(plan(WRITES | {"alternate": True}))[1])


@pytest.mark.parametrize("asked", [{}, {"layouts": "shuffled"}])
def test_a_build_that_cannot_be_linked_anew_fails_only_if_that_is_asked_for(asked, monkeypatch):
    def fail(*_):
        raise PagesweepError("other bytes")

    monkeypatch.setattr(layouts, "ensure_objects", fail)
    pinned = layouts.Pinned(plan(postgres=asked).sources[0].section, "18.6")
    if asked:
        with pytest.raises(PagesweepError, match="other bytes"):
            layouts.can_shuffle(pinned, 8192, 8192)
    else:
        assert not layouts.can_shuffle(pinned, 8192, 8192)


@pytest.mark.real
@pytest.mark.parametrize(
    ("script", "rows", "writes"),
    [
        ("SELECT poke(1);", False, True),
        ("SELECT peek(1), 'update';", False, False),
        ("\\if random(1, 50) = 1\nSELECT poke(1);\n\\endif\nSELECT 1;", True, True),
        pytest.param(
            "\\if false\nSELECT poke(1);\n\\endif\nSELECT 1;",
            True,
            None,
            marks=pytest.mark.campaign,
        ),
    ],
)
def test_the_rehearsal_finds_out_whether_a_script_writes(script, rows, writes, monkeypatch):
    Path("t.sql").write_text(script + "\n")
    if not rows:
        monkeypatch.setattr("pagesweep.workloads.sql._SMALL_BYTES", 0)
    made = plan_of(study(MINE | {"checkpoints": "auto"}))
    assert script_writes(made, made.cells[0], Path.cwd()) is writes


@pytest.mark.real
def test_a_script_that_only_reads_gets_no_cycles_under_the_key_that_it_was_planned_with():
    content = study(MINE | {"checkpoints": "auto", "warmup": 0, "duration": 1})
    (key,) = plan_of(content).by_key
    (result,) = measured(Path.cwd(), content)
    assert (result["checkpoints"], result.record["read_only"]) == (0, True)
    assert list(plan_of(content).by_key) == [key]


@pytest.mark.real
@pytest.mark.alone
@pytest.mark.parametrize(
    "brief",
    [
        WRITES | {"scale": 1, "warmup": 1, "duration": 2},
        pytest.param({}, marks=pytest.mark.campaign),
    ],
    ids=["brief", "as it comes"],
)
def test_a_bare_write_study_gives_no_warning_that_a_key_would_have_cured(brief):
    build = {key: value for key, value in POSTGRES.items() if key != "layouts"}
    workload = {"name": "w", "kind": "pgbench"} | brief
    bare = {"study": "s", "grid": {"data_block": [4, 8]}, "workloads": [workload]}
    results = measured(Path.cwd(), bare | {"postgres": build, "rounds": 1})
    assert len(results) == 2
    for result in results:
        assert {c: m for c, m in result.warnings.items() if c not in NOT_THE_STUDYS} == {}
        assert result["checkpoints"] == (1 if brief else 2)
        assert result.record["alternate"]
        assert result.record["layout"]
        assert bool(result.record["cpus"]) == (len(Topology.read().cpus) > 1)
