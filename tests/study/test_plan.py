"""Cells, their order, their baseline, and the presets."""

import itertools
import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from pagesweep.axes.defined.grid import DATA_BLOCKS, WAL_BLOCKS
from pagesweep.core.units import parse_size
from pagesweep.errors import PagesweepError
from pagesweep.keys.settings import refused_because
from pagesweep.postgres.settings import pinned, scaled_page_costs
from pagesweep.study import reference
from pagesweep.study.load import load_plan
from pagesweep.study.presets import preset_names, preset_text
from pagesweep.study.resolved import Resolutions
from project import ROOT, study

ALL = {"data_block": list(DATA_BLOCKS), "wal_block": list(WAL_BLOCKS)}
ZFS = {"name": "z", "zfs": "tank", "recordsize": ["match", "128kB"]}
EXT4, XFS = ({"name": n, "filesystem": n, "image": "1GB", "block": [1, 4]} for n in ("ext4", "xfs"))


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(content):
    path = Path("study.yaml")
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return load_plan(path)


def test_a_cross_has_the_baselines_row_and_column():
    made = plan(study(grid=ALL | {"design": "cross"}, baseline={"data_block": 4}))
    assert len(made.cells) == 12
    assert all(c.variant.data_block == 4096 or c.variant.wal_block == 8192 for c in made.cells)


def test_trials_run_round_by_round_with_compared_cells_together_in_a_changing_order():
    content = study({"name": "w", "kind": "insert", "clients": [1, 2, 4]}, grid=ALL, rounds=3)
    trials = plan(content).trials()
    assert [trial.round for trial in trials] == [1] * 126 + [2] * 126 + [3] * 126
    runs = itertools.groupby(trials, lambda trial: (trial.round, trial.cell.columns["clients"]))
    orders = [tuple(trial.cell.variant.sizes for trial in run) for _, run in runs]
    assert [len(order) for order in orders] == [42] * 9
    assert len(set(orders)) == 9
    order = [trial.key for trial in trials]
    assert [trial.key for trial in plan(content).trials()] == order
    reseeded = [trial.key for trial in plan(content | {"seed": 2}).trials()]
    assert reseeded != order
    assert set(reseeded) == set(order)


def test_a_cell_that_cannot_run_is_left_out_with_its_reason():
    grid = {"data_block": [1, 4], "settings": {"debug_io_direct": ["", "data"]}}
    made = plan(study(grid=grid))
    assert len(made.cells) == 3
    (left,) = made.context().left_out
    assert (left["data_block_kb"], left["settings"]) == ("1", "debug_io_direct=data")
    assert "4 kB or more" in left["reason"]


@pytest.mark.parametrize("major", [15, 17, 18])
@pytest.mark.parametrize("shared", ["1MB", "128MB", "1000MB", "64GB"])
def test_all_42_variants_accept_the_pinned_sizes_without_rounding(major, shared):
    pins = pinned({"shared_buffers": shared}, major)
    for data, wal in itertools.product(DATA_BLOCKS, WAL_BLOCKS):
        assert refused_because(pins, data, wal) is None
        for name, size in pins.items():
            block = wal if name == "wal_buffers" else data
            assert name == "io_max_concurrency" or parse_size(size) % block == 0


def test_pins_are_the_stock_8_kb_values_where_possible():
    pins = pinned({}, 18)
    assert (pins["effective_cache_size"], pins["wal_buffers"]) == ("4GB", "4MB")
    assert refused_because({"bgwriter_flush_after": "512kB"}, 1024, 8192)


def test_scaled_page_costs_multiply_the_studys_own():
    costs = scaled_page_costs({"random_page_cost": "1.5"}, 32768)
    assert costs == {"seq_page_cost": "4", "random_page_cost": "6"}


@pytest.mark.parametrize(
    ("storage", "baseline", "fixed"),
    [
        ([ZFS], {"recordsize": "128k"}, {"recordsize": "128kB"}),
        (
            [EXT4, XFS],
            {"storage": "xfs"},
            {"storage": "xfs", "filesystem": "xfs", "recordsize": ""},
        ),
        (
            [ZFS, {"name": "plain"}],
            {"storage": "plain"},
            {"storage": "plain", "filesystem": "", "fs_block_kb": "", "recordsize": ""},
        ),
    ],
)
def test_every_cell_has_its_baseline_among_the_cells(storage, baseline, fixed):
    made = plan(study(storage=storage, baseline=baseline))
    assert made.baseline == {"data_block_kb": "8", "wal_block_kb": "8"} | fixed
    columns = [cell.columns for cell in made.cells]
    assert all(one | made.baseline in columns for one in columns)


def test_a_baseline_storage_with_several_record_sizes_must_name_one():
    with pytest.raises(PagesweepError, match="Add the baseline's: recordsize: match"):
        plan(study(storage=[ZFS, {"name": "plain"}], baseline={"storage": "z"}))


@pytest.mark.parametrize(("first", "later"), [("18", "18.6"), ("18.6", "18")])
def test_a_version_and_what_it_resolved_to_mean_the_same(first, later):
    before = plan(study(postgres={"version": first}))
    Resolutions(before.folder).note(before.study.postgres[0], "18.6")
    assert plan(study(postgres={"version": later})).cells[0].key == before.cells[0].key
    assert plan(study(postgres={"version": "18.7"})).cells[0].key != before.cells[0].key
    assert yaml.safe_load(before.lock_yaml())["postgres"][0]["version"] == "18.6"


def test_the_first_source_keeps_driving_when_another_is_put_before_it():
    before = plan(study(postgres={"name": "b"}))
    Resolutions(before.folder).note(before.study.postgres[0], "18.6")
    assert plan(study(postgres=[{"name": "a"}, {"name": "b"}])).driver.name == "b"


def test_the_schema_and_the_key_reference_have_not_drifted():
    assert reference.SCHEMA.read_text() == reference.schema_text(), "run `make reference`"
    assert reference.MANUAL.read_text() == reference.manual_text(), "run `make reference`"


@pytest.mark.parametrize("name", [None, *preset_names()])
def test_the_schema_takes_every_preset_and_no_misspelt_key(name):
    schema = json.loads((ROOT / "config/study.schema.json").read_text())
    content = yaml.safe_load(preset_text(name))
    jsonschema.validate(content, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(content | {"round": 1}, schema)
