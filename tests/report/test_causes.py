import pytest

from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.effects import firm_effects
from pagesweep.report.figures.index import worth_posting
from pagesweep.report.figures.kinds import profile
from pagesweep.report.results import Results
from pagesweep.report.wording.causes import goes_with
from synthetic import RO, RW, Workload, make_study

MB = 2**20


def study(folder, edit=None, workload=RO, data=(8, 32)):
    make_study(folder, workloads=[workload], data=data, wal=(8,), noise=0.002, raw=False, edit=edit)
    return Results(folder)


def why(results, metric="tps", step=""):
    cell = next(cell for cell in results.cells if cell.data_block_kb != "8")
    return explain(results, results.grid(cell.at(step), metric), cell)


def links(explanation):
    return [(link.kind, link.name) for link in explanation.moved]


def measure(record, **values):
    kept = [m for m in record["measurements"] if m["metric"] not in values]
    wobble = 1 + 0.001 * (record["round"] + int(record["cell"]["data_block_kb"]) % 3) % 0.003
    record["measurements"] = kept + [
        {"step": "", "metric": name, "value": value * wobble, "status": "ok"}
        for name, value in values.items()
    ]


def reading(record, waiting=(0.55, 0.70), per_kb=1000):
    size = int(record["cell"]["data_block_kb"])
    measure(record, device_read_bytes_per_tx=per_kb * size, server_cpu_us_per_tx=40)
    share = waiting[size == 32] + record["round"] * size / 10_000
    waits = {"IO:DataFileRead": share, "CPU": 1 - share}
    record["details"] = {"waits": [{"wait": name, "share": s} for name, s in waits.items()]}


def test_a_loss_goes_with_the_counters_and_the_wait_that_grew(tmp_path, golden):
    found = why(study(tmp_path, reading))
    assert links(found) == [("counter", "device_read_bytes_per_tx"), ("wait", "IO:DataFileRead")]
    assert found.steady == ("server_cpu_us_per_tx",)
    golden("explanation", goes_with(found) + "\n")


def test_what_moved_the_wrong_way_or_is_only_background_explains_nothing(tmp_path):
    results = study(tmp_path, lambda record: reading(record, waiting=(0.7, 0.55), per_kb=1))
    assert (why(results).measured, why(results).moved) == (True, ())


def test_a_wait_that_only_scatters_is_not_told(tmp_path):
    def scatter(record):
        reading(record, waiting=(0.5, (0.4, 0.9, 0.6)[record["round"] - 1]))

    assert links(why(study(tmp_path, scatter))) == [("counter", "device_read_bytes_per_tx")]


def documents(record):
    small = record["cell"]["data_block_kb"] == "4"
    sizes = {
        ("docs", "heap"): MB if small else 20 * MB,
        ("docs", "toast"): 30 * MB if small else 0,
        ("docs", "docs_pkey"): 5 * MB if small else MB,
        ("tags", "heap"): 9 * MB + 4096 * small,
    }
    parts = [
        {"relation": relation, "part": part, "bytes_before": size, "bytes_after": size}
        for (relation, part), size in sizes.items()
    ]
    record["details"] = {"relations": parts}
    measure(record, database_bytes=sum(sizes.values()))
    record["measurements"] = [
        m for m in record["measurements"] if m["metric"] not in ("table_bytes", "index_bytes")
    ]


def test_a_size_is_accounted_for_by_its_few_relations_and_toast_is_named(tmp_path):
    results = study(tmp_path, documents, data=(4, 8))
    parts = why(results, "database_bytes").moved
    assert [link[:4] for link in parts] == [
        ("rows", "docs", 0, 30 * MB),
        ("index", "docs_pkey", MB, 5 * MB),
    ]
    assert parts[0] in why(results).moved


def test_a_sum_is_accounted_for_by_its_queries_and_their_plans(tmp_path):
    results = study(tmp_path, workload=Workload("olap", "tpch", {}, ("q01", "q02", "q04", "q08")))
    steps = {link.name: link.other_plan for link in why(results, "seconds", "queries").moved}
    assert next(iter(steps.items())) == ("q01", True)
    assert "q08" not in steps


def test_a_database_that_differs_in_its_catalogs_is_no_headline(tmp_path):
    def catalogs(record):
        size = 38 + 9 * (record["cell"]["data_block_kb"] == "32")
        measure(record, table_bytes=27 * MB, index_bytes=4 * MB, database_bytes=size * MB)

    results = study(tmp_path, catalogs)
    (link,) = why(results, "database_bytes").moved
    assert (link.kind, link.before) == ("catalogs", pytest.approx(7 * MB, rel=0.01))
    assert "database_bytes" not in [row.metric for row in firm_effects(results)]


def pruning(record):
    """The images that `make_study` gives the WAL, in the records of two purposes."""
    wal = next(m["value"] for m in record["measurements"] if m["metric"] == "wal_bytes_per_tx")
    kinds = {"Heap2/PRUNE_ON_ACCESS": 0.9, "Btree/INSERT_LEAF": 0.1, "Transaction/COMMIT": 0}
    record["details"]["wal_records"] = [
        {"record": name, "count": 1, "record_bytes": 100, "image_bytes": share * (wal - 300)}
        for name, share in kinds.items()
    ]


def test_parts_that_make_more_than_the_whole_say_why(tmp_path):
    def shifted(record):
        wal = next(m["value"] for m in record["measurements"] if m["metric"] == "wal_bytes_per_tx")
        kinds = {"Heap2/PRUNE_ON_ACCESS": 0.7 * wal, "XLOG/FPI_FOR_HINT": 0.5 * wal}
        record["details"]["wal_records"] = [
            {"record": name, "count": 1, "record_bytes": 0, "image_bytes": size}
            for name, size in (kinds | {"Heap/HOT_UPDATE": 10**4 - 0.2 * wal}).items()
        ]

    said = goes_with(why(study(tmp_path, shifted, RW)))
    assert "50% is full-page images in setting hint bits; the rest goes the other way." in said


def test_more_wal_is_told_by_its_records_and_only_once(tmp_path):
    results = study(tmp_path, pruning, RW)
    assert "Of the WAL added, 90% is full-page images in heap pruning." in goes_with(why(results))
    assert goes_with(why(results, "latency_p99_ms")) == ""


def profiled(record, burning=0):
    own = burning * (record["cell"]["data_block_kb"] == "32")
    times = {f"f{n}": 2 + record["round"] / 50 for n in range(20)} | {"burn": 1 + own}
    record["details"]["profile"] = [
        {"step": step, "symbol": name, "samples": round(200 * time), "us_per_tx": time}
        for step in [query["step"] for query in record["queries"]] or [""]
        for name, time in times.items()
    ]


def test_a_function_is_named_only_if_it_stands_out(tmp_path):
    slower = study(tmp_path / "slower", lambda record: profiled(record, 9))
    assert links(why(slower)) == [("function", "burn")]
    assert "(1.00 to 10.0 µs)" in goes_with(why(slower))
    even = why(study(tmp_path / "even", profiled))
    assert (even.moved, even.even_profile) == ((), True)


def test_the_profile_of_a_loss_is_worth_posting(tmp_path):
    def slower(record):
        profiled(record, 9)
        measure(record, tps=500 if record["cell"]["data_block_kb"] == "32" else 1000)

    results = study(tmp_path, slower)
    charts = dict(enumerate(profile.charts(results)))
    assert [charts[name].name[2] for name in worth_posting(results, charts)] == ["profile"]


def test_the_profiles_of_queries_add_up_and_are_drawn(tmp_path):
    olap = Workload("olap", "tpch", {}, ("q01", "q02"))
    results = study(tmp_path, lambda record: profiled(record, 9), olap)
    assert why(results, "seconds", "queries").moved[-1][:4] == ("function", "burn", 2, 20)
    drawn = {chart.name[1]: chart.body.panels[0].rows[0] for chart in profile.charts(results)}
    assert list(drawn) == ["queries", "q01", "q02"]
    assert {(row.label, row.bold) for row in drawn.values()} == {("burn", True)}


def test_it_is_not_said_that_nothing_explains_queries_whose_plans_changed(tmp_path):
    many = Workload("olap", "tpch", {}, tuple(f"q{n:02}" for n in range(1, 61)))
    found = why(study(tmp_path, workload=many), "seconds", "queries")
    assert (found.moved, found.replanned) == ((), 15)
    assert "Nothing measured" not in goes_with(found)
