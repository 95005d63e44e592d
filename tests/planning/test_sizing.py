"""`init --quick` and `--budget`, on machines of several sizes and from an empty cache."""

import re

import pytest

from pagesweep.core.units import GB
from pagesweep.errors import PagesweepError
from pagesweep.sizing.capacity import FEWEST_ROUNDS, TRIAL_SIZES, Price, Room
from pagesweep.sizing.smaller import Ceiling, smaller
from pagesweep.sizing.studies import quick_study, sized_study
from pagesweep.study.load import load_plan, plan_of
from pagesweep.study.presets import preset_names, preset_text, untyped_keys

HOUR = 3600
SMALL, LAPTOP = Room(1, GB, 8 * GB), Room(8, 16 * GB, 200 * GB)
SERVER = Room(64, 256 * GB, 30_000 * GB)
DESKTOP = Room(4, 8 * GB, 500 * GB)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAGESWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("pagesweep.schedule.costs.core_count", lambda: 2)


def named(keys):
    return {workload["name"]: workload for workload in keys["workloads"]}


def fitting_plan(text, budget, room, tmp_path):
    (tmp_path / "study.yaml").write_text(text)
    price = Price.of(plan := load_plan(tmp_path / "study.yaml"))
    assert (plan.study.rounds, plan.study.budget, plan.study.cpus) == ("auto", budget, "auto")
    assert price.seconds(FEWEST_ROUNDS) <= budget
    assert price.disk < room.disk
    return plan


@pytest.mark.parametrize("room", [SMALL, LAPTOP, DESKTOP, SERVER], ids=str)
@pytest.mark.parametrize("budget", [HOUR // 2, 8 * HOUR, 2000 * HOUR])
def test_a_sized_study_fits_its_time_memory_and_disk(room, budget, tmp_path):
    plan = fitting_plan(sized_study(None, budget, room)[0], budget, room, tmp_path)
    assert plan.study.most_rounds >= 12
    for cell in plan.cells:
        workload = cell.workload
        data = workload.estimate().data_bytes
        if workload.name.startswith("large"):
            assert data > 1.8 * workload.memory[0]
            assert workload.memory[0] < room.memory
        elif workload.name.startswith("cached"):
            assert cell.buffer_bytes < data < room.memory / 2
        elif workload.name != "olap":
            assert data < cell.buffer_bytes
            assert workload.clients[0] >= room.cpus


def test_more_time_buys_the_third_regime_larger_models_and_then_the_full_grid():
    short, night, weeks = (
        untyped_keys(sized_study(None, hours * HOUR, SERVER)[0]) for hours in (1, 16, 2000)
    )
    assert [len(one["workloads"]) for one in (short, night, weeks)] == [5, 8, 8]
    assert [one["grid"]["design"] for one in (short, night, weeks)] == ["cross", "cross", "full"]
    factors = [int(named(one)["large-reads"].get("shrink", 1)) for one in (short, night, weeks)]
    assert factors[0] > factors[1] > factors[2]


def test_time_to_spare_goes_to_a_second_factor_for_the_large_writes():
    studies = (untyped_keys(sized_study(None, hours * HOUR, LAPTOP)[0]) for hours in (6, 8, 12))
    pairs = [f for one in studies if isinstance(f := named(one)["large-writes"]["shrink"], list)]
    assert pairs
    assert all(int(larger) == int(smaller) // 2 for larger, smaller in pairs)


def test_order_entry_is_included_when_there_is_time():
    (short, _), (long, said) = (sized_study(None, t, LAPTOP) for t in (HOUR // 2, 2000 * HOUR))
    assert "large-orders" not in short
    assert named(untyped_keys(long))["large-orders"]["kind"] == "tpcc"
    assert "large-orders" in " ".join(said)


@pytest.mark.parametrize("preset", [None, "ssd-writes"])
def test_too_small_a_budget_is_refused_with_one_that_fits(preset):
    with pytest.raises(PagesweepError, match="too short") as refusal:
        sized_study(preset, 60, LAPTOP)
    minutes = int(re.search(r"--budget (\d+)m", str(refusal.value))[1])
    assert "variants to build" in " ".join(sized_study(preset, 60 * minutes, LAPTOP)[1])
    with pytest.raises(PagesweepError, match="too short"):
        sized_study(preset, 60 * (minutes - 1), LAPTOP)


def test_a_full_disk_is_refused():
    with pytest.raises(PagesweepError, match="of disk"):
        sized_study(None, HOUR, Room(2, 8 * GB, GB))


@pytest.mark.parametrize("name", preset_names())
def test_a_shrunk_preset_fits_keeps_its_comments_and_says_what_it_gave_up(name, tmp_path):
    text, said = sized_study(name, HOUR // 2, LAPTOP)
    plan = fitting_plan(text, HOUR // 2, LAPTOP, tmp_path)
    comments = [line for line in preset_text(name).splitlines() if line[:1] == "#"]
    assert set(comments) <= set(text.splitlines())
    shrunk = [sentence for sentence in said if "That gives up" in sentence]
    assert shrunk
    assert set(shrunk) <= set(plan.context().notes)
    assert {"4", "8"} <= {size for cell in plan.cells for size in cell.columns.values()}


def test_a_preset_that_fits_is_not_shrunk():
    text, said = sized_study("wal-writes", 8 * HOUR, LAPTOP)
    original = untyped_keys(preset_text("wal-writes"))
    assert untyped_keys(text)["workloads"] == original["workloads"]
    assert not any("Shrunk" in sentence for sentence in said)


def test_a_new_study_does_not_take_over_the_time_that_an_earlier_one_spent(tmp_path):
    (tmp_path / "results/sweep").mkdir(parents=True)
    assert untyped_keys(sized_study(None, HOUR, LAPTOP)[0])["study"] == "sweep-2"


@pytest.mark.parametrize("obstacle", [None, "needs root"])
@pytest.mark.parametrize("name", preset_names())
def test_a_quick_preset_keeps_the_shape_and_says_what_it_left_out(name, obstacle):
    full = plan_of(untyped_keys(preset_text(name))).study
    text, said = quick_study(name, obstacle=lambda _: obstacle)
    quick = plan_of(untyped_keys(text))
    assert [w.kind for w in quick.study.workloads] == [w.kind for w in full.workloads]
    assert quick.study.published == full.published != ""
    assert quick.study.postgres[0].release == "18"
    assert len(quick.variants) > 1
    assert not any(one.device or one.zfs or one.path for one in quick.study.storage)
    assert sum(trial.cell.workload.estimate().trial_seconds for trial in quick.trials()) < 300
    assert {*said, *full.notes} <= set(quick.context().notes)
    assert ("Left out: needs root" in said) == bool(obstacle and full.storage[1:])


def test_a_smaller_study_keeps_its_real_sizes_and_leaves_the_original_alone():
    full = untyped_keys(preset_text("filesystems"))
    (workload,) = smaller(full, Ceiling(LAPTOP, TRIAL_SIZES[3]))["workloads"]
    assert workload == full["workloads"][0] | {"shrink": "10"}
    assert full == untyped_keys(preset_text("filesystems"))


def test_a_quick_preset_loses_only_the_storage_that_cannot_be_made():
    text, _ = quick_study("filesystems", lambda one: "no" if one["name"] == "nilfs2" else None)
    assert [one.name for one in plan_of(untyped_keys(text)).study.storage] == ["ext4", "xfs"]
