import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.errors import PagesweepError
from pagesweep.host.cpus import CpuSets, Topology, confined, parse_cpus, spell_cpus
from pagesweep.host.facts import tuning, tuning_notices


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def machine(root, nodes, cores, threads, allowed=None):
    """Numbered as Linux does on x86: every core's first thread, and then every second one."""
    count = nodes * cores
    for cpu in range(count * threads):
        siblings = ",".join(str(cpu % count + n * count) for n in range(threads))
        write(root, {f"cpu/cpu{cpu}/topology/thread_siblings_list": siblings})
        (root / f"cpu/cpu{cpu}/node{cpu % count // cores}").mkdir()
    return Topology.read(parse_cpus(allowed) if allowed else range(count * threads), root)


@pytest.mark.parametrize(
    ("shape", "sessions", "server", "client"),
    [
        ((1, 2, 1), 4, "1", "0"),
        ((1, 1, 2), 4, "1", "0"),
        ((1, 8, 2), 32, "2-7,10-15", "0-1,8-9"),
        ((1, 8, 2), 1, "1-7,9-15", "0,8"),
        ((2, 8, 2), 8, "2-7,18-23", "0-1,16-17"),  # fits one node
        ((2, 8, 2), 64, "4-15,20-31", "0-3,16-19"),
        ((2, 8, 2), None, "1-15,17-31", "0,16"),  # parallel query
        ((2, 8, 2, "8-11,24-27"), 4, "9-11,25-27", "8,24"),  # a job's share of a node
    ],
)
def test_auto_keeps_cores_whole_and_one_node_where_it_fits(
    tmp_path, shape, sessions, server, client
):
    assert machine(tmp_path, *shape).divide(sessions).spelt() == {
        "server": server,
        "client": client,
    }


def test_one_cpu_cannot_be_divided(tmp_path):
    assert machine(tmp_path, 1, 4, 2, "3").divide(4) is None


def test_cpus_outside_the_job_are_refused(tmp_path):
    with pytest.raises(PagesweepError, match=r"cannot use 4-5\. Choose from 0-3"):
        machine(tmp_path, 1, 4, 1).check(CpuSets(parse_cpus("2-5"), parse_cpus("0")))


@settings(derandomize=True, max_examples=50)
@given(st.frozensets(st.integers(0, 40), min_size=1))
def test_a_spelt_list_reads_back(cpus):
    assert parse_cpus(spell_cpus(cpus)) == cpus


@pytest.mark.parametrize("text", ["", "3-1", "a", "1,,2", "0-99999999", "-1"])
def test_what_is_no_list_is_refused(text):
    with pytest.raises(ValueError, match="not a list of CPUs"):
        parse_cpus(text)


def test_a_child_stays_where_it_was_started():
    before = os.sched_getaffinity(0)
    with confined(frozenset([last := max(before)])):
        asked = [sys.executable, "-c", "import os; print(*os.sched_getaffinity(0))"]
        assert subprocess.check_output(asked, text=True).split() == [str(last)]
    assert os.sched_getaffinity(0) == before


def test_the_hosts_tuning_is_read_and_warned_of(tmp_path):
    cpu, system = "devices/system/cpu", tmp_path / "devices/system"
    topology = machine(system, 2, 4, 2)
    files = {
        f"{cpu}/cpu0/cpufreq/scaling_governor": "powersave",
        f"{cpu}/intel_pstate/no_turbo": 0,
        f"{cpu}/smt/active": 1,
        "kernel/mm/transparent_hugepage/enabled": "[always] madvise never",
    }
    write(tmp_path, files)
    facts = tuning(tmp_path)
    assert facts.items() >= {"governor": "powersave", "turbo": "on", "smt": "on"}.items()

    def codes(facts, sets):
        return {notice["code"] for notice in tuning_notices(facts, topology, sets, 4)}

    assert codes(facts, None) == {"cpu_governor", "huge_page_stalls", "numa"}
    assert codes({"governor": "performance"}, topology.divide(4)) == set()
    assert codes({}, CpuSets(parse_cpus("1"), parse_cpus("9"))) == {"shared_core"}
