"""Read-only results along the WAL axis take no rounds, and decide no answer."""

from dataclasses import replace

from pagesweep.analysis.stopping import standings
from pagesweep.report.deciding.answer import decide
from pagesweep.report.results import Results
from pagesweep.report.wording.answer import sentence
from synthetic import OLAP, RO, RW, make_study

NOISY = {"data": (4, 8), "effect": 0, "noise": 0.2, "raw": False, "wal_controls": True}


def settled(folder, workload, **more):
    """After two rounds, in which noise decides nothing."""
    made = make_study(folder, workloads=[workload], rounds=2, tables=False, **NOISY | more)
    found = standings(replace(made.context, sequential=True, rounds=10), made.records)
    return {f"{c.data_block_kb}/{c.wal_block_kb}" for c, one in found.items() if one.settled}


def test_only_a_reader_with_a_twin_stops_after_the_first_rounds(tmp_path):
    assert settled(tmp_path / "reads", RO) == {"4/4", "8/4"}
    assert settled(tmp_path / "writes", RW) == set()
    assert settled(tmp_path / "earlier", RO, wal_controls=False) == set()


def test_queries_are_controls_but_their_load_is_not(tmp_path):
    olap = replace(OLAP, queries=("q01",))
    assert settled(tmp_path / "both", olap) == set()
    queries = {"main": {"olap": [["queries", "seconds"]]}}
    assert settled(tmp_path / "queries", olap, **queries) == {"4/4", "8/4"}


def test_a_script_that_wrote_in_spite_of_its_rehearsal_is_no_control(tmp_path):
    def mistaken(record):
        record |= {"kind": "sql", "read_only": True}

    assert settled(tmp_path, RW, edit=mistaken) == set()


def answer(folder, factors, **more):
    """`factors` multiply the throughput of a workload with these block sizes."""

    def edit(record):
        cell = record["cell"]
        where = cell["workload"], f"{cell['data_block_kb']}/{cell['wal_block_kb']}"
        for one in record["measurements"]:
            if one["metric"] == "tps":
                one["value"] *= factors.get(where, 1)

    options = NOISY | {"workloads": [RO, RW], "noise": 0.001, "rounds": 5, "edit": edit} | more
    return decide(Results(make_study(folder, **options).folder))


def test_a_control_is_neither_a_gain_nor_a_loss(tmp_path):
    found = answer(tmp_path, {("ro", "8/4"): 1.3, ("ro", "4/4"): 0.7})
    assert (found.kind, found.gains, found.losses, found.comparisons) == ("stay", [], [], 4)


def test_a_variant_answers_for_the_reads_of_its_twin(tmp_path):
    found = answer(tmp_path, {("rw", "4/4"): 1.3, ("ro", "4/8"): 0.8})
    assert (found.kind, found.variant) == ("trade", {"data_block_kb": "4", "wal_block_kb": "4"})
    assert [(row.cell.workload, row.cell.wal_block_kb) for row in found.losses] == [("ro", "8")]


def test_a_study_of_controls_alone_claims_nothing(tmp_path):
    assert answer(tmp_path, {}, workloads=[RO], data=(8,)).kind == "undecided"
    assert "only a control" in sentence(Results(tmp_path))
