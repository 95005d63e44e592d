"""Cells as mappings of axes, their order and their words."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.axes import AXES, words
from pagesweep.axes.axis import Axis
from pagesweep.core.columns import CELL_COLUMNS, CellColumns
from pagesweep.core.grids import ordered

CELL = CellColumns("w", clients="1", build="new", data_block_kb="4", wal_block_kb="8")


def test_every_column_that_is_a_condition_has_its_axis():
    assert {axis.column for axis in AXES.values()} == {*CELL_COLUMNS} - {"workload", "step"}


@settings(derandomize=True, database=None, max_examples=50)
@given(st.dictionaries(st.sampled_from(list(AXES)), st.text("0123456789GB", max_size=3)))
def test_a_cell_has_the_values_that_it_is_given_wherever_a_table_keeps_them(values):
    before = CELL.having(memory="2GB", rate="5")
    cell = before.having(**values)
    assert {n: cell.value(n) for n in AXES} == {n: before.value(n) for n in AXES} | values


def test_another_tools_options_stay_as_they_are():
    cell = CELL._replace(options="fast;x=1").having(rate="5")
    assert words.condition("options", cell.options) == "fast, rate=5, x=1"


def test_values_go_by_their_numbers_unless_the_axis_has_an_order(monkeypatch):
    sizes = ["", "memory=512MB", "memory=2GB;rate=20", "memory=2GB;rate=100"]
    assert ordered(reversed(sizes), "options") == sizes
    monkeypatch.setitem(AXES, "heat", Axis("heat", "grid", order=("low", "high")))
    assert ordered(["heat=high", "heat=low"], "options") == ["heat=low", "heat=high"]


def test_a_variant_is_named_by_the_columns_that_are_asked_for():
    assert words.variant(CELL) == "4 kB data / 8 kB WAL"
    some = ["build", "wal_block_kb", "clients"]
    assert words.variant(CELL, some) == "8 kB WAL pages, 1 client, build new"
    assert words.short_variant(CELL, words.VARIANT) == "4/8 build new"
