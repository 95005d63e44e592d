"""What a release stored keeps its values."""

from pathlib import Path

import pandas as pd

from pagesweep.run import publish
from pagesweep.study.load import load_plan
from pagesweep.tables.files import read_table


def test_the_tables_of_a_released_study_keep_every_value(released_study):
    plan = load_plan(Path("study.yaml"))
    tables = plan.folder / "tables"
    stored = {path.stem: read_table(tables, path.stem) for path in tables.glob("*.csv")}
    publish.tables(plan, plan.folder)
    assert len(stored) == 11
    for name, frame in stored.items():
        pd.testing.assert_frame_equal(read_table(tables, name)[frame.columns], frame, obj=name)
