import pytest

from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.effects import firm_effects
from pagesweep.report.results import Results
from pagesweep.report.wording.causes import goes_with
from synthetic import RO, Workload, make_study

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
