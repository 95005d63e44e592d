import pytest

from pagesweep.errors import PagesweepError
from pagesweep.study.load import plan_of

READS = {"name": "r", "kind": "pgbench", "script": "select-only"}
OLAP = {"name": "h", "kind": "tpch"}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(workload=READS, **keys):
    return plan_of({"study": "s", "workloads": [workload], **keys})


def key(*workload, **keys):
    return plan(*workload, **keys).cells[0].key


def test_each_way_of_measuring_has_records_of_its_own():
    keys = [
        key(),
        key(cpus="all"),
        key(cpus={"server": 1, "client": 0}),
        key(postgres={"layouts": "fixed"}),
        key(READS | {"alternate": False}),
        key(READS | {"script": "tpcb-like"}),
        key(READS | {"script": "tpcb-like", "checkpoints": 0}),
        key(READS | {"start": "cold"}),
    ]
    assert len(set(keys)) == len(keys)


def test_a_spelt_default_and_the_keys_of_the_analysis_change_no_hash():
    spelt = READS | {
        "alternate": True,
        "checkpoints": 0,
        "start": "steady",
        "main": ["latency_p99_ms"],
    }
    analysis = {"rounds": "auto", "max_rounds": 4, "budget": "1h"}
    assert key(spelt, method=3, cpus="auto", postgres={"layouts": "shuffled"}, **analysis) == key()
    assert key(cpus={"server": [3, 2], "client": "0"}) == key(cpus={"server": "2-3", "client": 0})


@pytest.mark.parametrize(
    ("workload", "keys", "words"),
    [
        (READS | {"alternate": "often"}, {}, "alternate: 'often' is not possible here. Use auto"),
        (READS | {"checkpoints": -1}, {}, "checkpoints: '-1' is not possible here. Use auto"),
        (READS | {"checkpoints": 2}, {}, "checkpoints: a server that only reads has none"),
        (READS, {"postgres": {"layouts": "shuffled", "cflags": "-flto"}}, "layouts: under -flto"),
        (READS | {"alternate": True, "memory": "1GB"}, {}, "alternate: under a `memory` limit"),
        (READS | {"alternate": True, "rate": 10}, {}, "alternate: with `rate`"),
        (
            OLAP | {"alternate": True},
            {"storage": {"filesystem": "xfs", "image": "1GB"}},
            "one server at a time",
        ),
        (READS, {"method": 4}, "method: must be less than or equal to 3"),
        (READS, {"cpus": "some"}, "cpus: 'some' is not possible here. Use auto"),
        (READS, {"cpus": {"server": "0-3", "client": 3}}, "client: the server has 3 too"),
        (READS, {"cpus": {"server": "x", "client": 3}}, "cpus.server: 'x' is not a list"),
        (READS, {"budget": "8h", "rounds": 3}, "budget: needs `rounds: auto`"),
        (READS, {"rounds": "many"}, "rounds: must be a whole number from 1, or auto"),
        (READS | {"main": "latency_p98_ms"}, {}, "Did you mean latency_p9"),
        (OLAP | {"main": "tps"}, {}, "'tps' is no result that it can be judged by"),
    ],
)
def test_what_cannot_be_measured_so_is_refused_with_the_reason(workload, keys, words):
    with pytest.raises(PagesweepError) as raised:
        plan(workload, **keys)
    assert words in str(raised.value)


def test_main_names_metrics_and_steps():
    def main(workload, *words):
        return plan(workload | {"main": list(words)}).context().main[workload["name"]]

    assert main(READS, "tps", "latency_p99_ms") == [["", "tps"], ["", "latency_p99_ms"]]
    assert main(OLAP, "q09", "load:wal_bytes", "table_bytes") == [
        ["q09", "seconds"],
        ["load", "wal_bytes"],
        ["", "table_bytes"],
    ]
    assert plan(READS | {"rate": 100}).context().main == {"r": [["", "latency_mean_ms"]]}


def test_builds_of_one_variant_are_compared_with_the_first():
    builds = [{"name": "stock"}, {"name": "patched"}]
    assert plan(postgres=builds).baseline["build"] == "stock"
    assert "build" not in plan(postgres=builds, grid={"data_block": [4, 8]}).baseline
