"""The package's shape, and its documented API. import-linter holds the layers."""

import ast
import re
from collections import Counter

import pandas as pd
import pytest

import pagesweep
from project import ROOT

MANUAL = (ROOT / "docs/python.md").read_text()


def test_no_class_name_stands_for_two_things():
    names = Counter(
        node.name
        for path in (ROOT / "workflow/pagesweep").rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_manual_describes_exactly_the_promised_names():
    assert sorted(re.findall(r"^\| `(\w+)", MANUAL, re.M)) == sorted(
        set(pagesweep.__all__) - {"LoadedStudy"}
    )


def test_the_example_in_the_manual_runs(released_study, capsys):
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], names)
    assert "baseline" in capsys.readouterr().out
    again = pagesweep.load_results(names["folder"])["summary"]
    assert set(again[again.verdict == "baseline"].data_block_kb) == {"4"}
    assert (released_study / "grid.png").read_bytes().startswith(b"\x89PNG")
    assert len(names["study"].cells) == 10


def test_a_frame_is_checked_as_a_file_is(tmp_path):
    with pytest.raises(pagesweep.PagesweepError, match="header lacks data_block_kb"):
        pagesweep.analyze(pd.DataFrame({"workload": ["w"]}), "s", results=tmp_path)
    with pytest.raises(pagesweep.PagesweepError, match="no tables"):
        pagesweep.load_results(tmp_path)
