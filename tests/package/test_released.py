"""What was written against release 0.1.0 keeps working, and what it stored keeps its values."""

import functools
import importlib
import pickle
from pathlib import Path

import pandas as pd
import pytest

from project import ROOT

LINES = (ROOT / "tests/data/released-names.txt").read_text().splitlines()[1:]


def test_every_released_name_is_in_its_old_place():
    gone = []
    for module, *names in map(str.split, LINES):
        for name in names:
            try:
                functools.reduce(getattr, name.split("."), importlib.import_module(module))
            except (AttributeError, ImportError):
                gone.append(f"{module}.{name}")
    assert gone == []


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        from pagesweep.analysis.model import Nothing  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import pagesweep.analysis.nothing  # noqa: F401


def test_old_names_take_their_old_arguments():
    from pagesweep.metrics import Metric, describe
    from pagesweep.storage.sizes import show

    from pagesweep.analysis.model import Cell, Plan, Value, is_query
    from pagesweep.analysis.series import Grid, arrange
    from pagesweep.analysis.summary import summarise
    from pagesweep.study import units

    base = Cell("w", data_block_kb="8", wal_block_kb="8")
    rival = base._replace(data_block_kb="4")
    values = [
        Value(cell, number, "h", "tps", tps + number)
        for cell, tps in ((base, 100), (rival, 150))
        for number in (1, 2, 3)
    ]
    (grid,) = arrange(values, {"data_block_kb": "8", "wal_block_kb": "8"})
    assert isinstance(grid, Grid) and grid.is_headline
    assert [row.verdict for row in summarise(grid, 0.02)] == ["better", "baseline"]
    assert Plan(base, 1, "abc").plan_hash == "abc" and is_query("q07")
    assert describe("wal_bytes_per_tx") == Metric("WAL generated per transaction", "bytes", "lower")
    assert (show(3 << 29), units.rough_size(3 << 29)) == ("1.5GB", "1.5 GB")
    assert (units.parse_size("8 kB"), units.rough_time(7200)) == (8192, "2.0 h")


def test_a_star_import_and_a_pickle_find_the_old_names():
    names = {}
    exec("from pagesweep.record import *", names)
    assert {"LOAD_STEPS", "read_record", "FORMAT"} <= names.keys()
    assert pickle.loads(b"cpagesweep.analysis.model\nCell\n.")("w").workload == "w"


def test_the_tables_of_a_released_study_keep_every_value(released_study):
    from pagesweep.analysis.tables import read_table

    from pagesweep.run import publish
    from pagesweep.study.load import load_plan

    plan = load_plan(Path("study.yaml"))
    tables = plan.folder / "tables"
    stored = {path.stem: read_table(tables, path.stem) for path in tables.glob("*.csv")}
    publish.tables(plan, plan.folder)
    assert len(stored) == 11
    for name, frame in stored.items():
        pd.testing.assert_frame_equal(read_table(tables, name)[frame.columns], frame, obj=name)
