"""The workload derived from TPC-C."""

import contextlib
import math

import pytest

from pagesweep.bench.turns import Turns
from pagesweep.errors import PagesweepError
from pagesweep.host.cpus import Topology
from pagesweep.report.results import Results
from pagesweep.report.wording import method
from pagesweep.study.cells import Trial
from pagesweep.study.load import plan_of
from pagesweep.trial.member import Member
from pagesweep.workloads import tpcc
from project import study
from trials import measured

ORDERS = {"name": "orders", "kind": "tpcc", "scale": 1, "clients": 4, "warmup": 0, "duration": 2}
ORDERS |= {"checkpoints": 0}
STANDARD = {"new_order": 45, "payment": 43, "order_status": 4, "delivery": 4, "stock_level": 4}
ROWS = {"warehouse": 1, "district": 10, "customer": 30_000, "history": 30_000, "orders": 30_000}
ROWS |= {"new_order": 9000, "item": 100_000, "stock": 100_000}
# Together these break all twelve conditions, in ways that no transaction mends.
DAMAGE = """
    UPDATE warehouse SET w_ytd = w_ytd + 1;
    UPDATE district SET d_ytd = d_ytd + 1 WHERE d_id < 3;
    INSERT INTO orders VALUES (1, 5, 1000000, 1, NULL, 1, 5, 1);
    DELETE FROM new_order WHERE (no_w_id, no_d_id, no_o_id) = (1, 1, 2999);
    DELETE FROM order_line WHERE (ol_w_id, ol_d_id, ol_o_id, ol_number) = (1, 2, 1, 1);
    UPDATE order_line SET ol_delivery_d = NULL WHERE (ol_w_id, ol_d_id, ol_o_id) = (1, 3, 1);
    UPDATE customer SET c_balance = c_balance + 1 WHERE (c_w_id, c_d_id, c_id) = (1, 4, 1)"""


def percentages(result):
    counts = {
        one["step"]: one["value"]
        for one in result.record["measurements"]
        if one["metric"] == "transactions" and one["step"] in STANDARD
    }
    assert sum(counts.values()) == result["transactions"]
    return {step: 100 * count / result["transactions"] for step, count in counts.items()}


@contextlib.contextmanager
def as_loaded(folder, content):
    with contextlib.chdir(folder):
        plan = plan_of(content)
        member = Member(plan, Trial(plan.cells[0], 1), folder)
        with member.bench(folder, Turns(), Topology.read()) as bench:
            yield bench.cluster


def test_a_model_divides_the_warehouses_but_keeps_one_for_each_client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = ORDERS | {"scale": 400, "clients": 8, "duration": "30min"}
    settings = {"shared_buffers": "8GB", "max_wal_size": "96GB"}
    (cell,) = plan_of(study(real | {"shrink": 50}, settings=settings)).cells
    assert (cell.workload.scale, cell.columns["scale"]) == ((8,), "400")
    with pytest.raises(PagesweepError, match="fewer warehouses than clients"):
        plan_of(study(real | {"shrink": 100}, settings=settings))


@pytest.mark.real
def test_a_trial_runs_the_mix_and_damaged_data_fails_one(open_folder, monkeypatch):
    (result,) = measured(folder := open_folder(), study(ORDERS), tables=True)
    deviation = 50 / math.sqrt(result["transactions"])
    assert percentages(result) == pytest.approx(STANDARD, abs=5 * deviation)
    assert "failed_transactions" not in result.warnings
    assert "TPC-C is not comparable" in method.in_brief(Results(folder / "results/s"))

    def damage(self, cluster):
        with cluster.connect() as connection:
            count = "SELECT count(*) FROM {}"
            assert {t: connection.execute(count.format(t)).fetchone()[0] for t in ROWS} == ROWS
            connection.execute(DAMAGE)

    monkeypatch.setattr(tpcc.Tpcc, "after_start", damage)
    with pytest.raises(
        PagesweepError, match=r"conditions: 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12\."
    ):
        measured(open_folder(), study(ORDERS | {"duration": 1}))


@pytest.mark.real
@pytest.mark.campaign
@pytest.mark.parametrize("size", [1, 8, 32])
def test_sixteen_clients_on_four_warehouses_keep_the_mix_and_the_conditions(open_folder, size):
    busy = ORDERS | {"scale": 4, "clients": 16, "duration": 40}
    grid = {"data_block": size, "wal_block": 8}
    content = study(busy, grid=grid, baseline=grid, settings={"shared_buffers": "512MB"})
    (result,) = measured(open_folder(), content)
    print(size, result["transactions"], percentages(result), sorted(result.warnings))
    assert percentages(result) == pytest.approx(STANDARD, abs=1)
    assert "failed_transactions" not in result.warnings  # as after a deadlock


@pytest.mark.real
@pytest.mark.campaign
def test_the_smallest_and_the_largest_pages_get_the_same_rows_and_toast_none(open_folder):
    digest = "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {} t"
    toasted = (
        "SELECT sum(pg_relation_size(reltoastrelid)) FROM pg_class "
        "WHERE oid >= 16384 AND reltoastrelid > 0"
    )
    found = []
    for size in (1, 32):
        grid = {"data_block": size, "wal_block": 8}
        content = study(ORDERS, grid=grid, baseline=grid)
        with as_loaded(open_folder(), content) as cluster, cluster.connect() as connection:
            tables = (*ROWS, "order_line")
            found.append([connection.execute(digest.format(t)).fetchone() for t in tables])
            assert not connection.execute(toasted).fetchone()[0]
    assert found[0] == found[1]


@pytest.mark.real
@pytest.mark.campaign
def test_one_order_in_a_hundred_is_invalid_and_a_few_items_get_most_lines(open_folder):
    enter = "SELECT count(*) FILTER (WHERE new_order(1, n % 10 + 1, n, 1, n) < 0) "
    enter += "FROM generate_series(1, 3000) n"
    favoured = "SELECT sum(s_order_cnt) FILTER (WHERE place <= 10000)::float / sum(s_order_cnt) "
    favoured += "FROM (SELECT s_order_cnt, row_number() OVER (ORDER BY s_order_cnt DESC) AS place "
    favoured += "FROM stock) ranked"
    with as_loaded(open_folder(), study(ORDERS)) as cluster, cluster.connect() as connection:
        (invalid,), (share,) = (connection.execute(one).fetchone() for one in (enter, favoured))
    print(invalid, share)
    assert 15 <= invalid <= 45
    assert share > 0.8  # with no skew, these 30,000 lines would give the busiest tenth under half
