"""An axis and a kind of workload each take one file, in a copy of the package."""

import shutil

import pytest

from pagesweep.study.load import plan_of
from project import COMMITS, ROOT, study

AXIS = """
from pagesweep.axes.axis import Axis
from pagesweep.axes.values import Count

DELAY = Axis(
    "commit_pause",
    "grid",
    Count,
    "microseconds before a commit is flushed.",
    words="commits {} us late",
    settings=lambda micros: {"commit_delay": str(micros)},
)
"""
KIND = """
from typing import Literal

from pagesweep.core.main_results import Outcome, StepMetric
from pagesweep.workloads.base import Needs, Workload


class Echo(Workload):
    kind: Literal["echo"]
    plus: int = 1

    def measure(self, bench):
        with bench.cluster.connect() as connection:
            (delay,) = connection.execute("SHOW commit_delay").fetchone()
        bench.add("tps", int(delay) + self.plus)

    def outcome(self):
        return Outcome([StepMetric("", "tps")])

    def estimate(self):
        return Needs(1)
"""


@pytest.mark.real
def test_a_new_axis_and_a_new_kind_reach_the_server_the_tables_and_the_report(project, monkeypatch):
    copy = project.folder / "checkout"
    shutil.copytree(ROOT / "workflow", copy / "workflow")
    for name in ("config", "envs", "profiles", "resources"):
        (copy / name).symlink_to(ROOT / name)
    (copy / "workflow/pagesweep/axes/defined/pause.py").write_text(AXIS)
    (copy / "workflow/pagesweep/workloads/echo.py").write_text(KIND)
    project.env["PYTHONPATH"] = str(copy / "workflow")

    echo = {"name": "echo", "kind": "echo", "plus": 3}
    project.write(study(echo, grid={"commit_pause": [20, 100]})).console("report")

    assert len({path.parent for path in project.record_paths()}) == 2
    rows = project.table("summary", metric="tps")
    found = [(row["options"], float(row["mean"])) for row in rows]
    assert found == [("commit_pause=20", 23), ("commit_pause=100", 103)]
    assert "commits 100 us late" in " ".join((project.results / "details.txt").read_text().split())

    # A study that uses neither keeps its cells.
    monkeypatch.chdir(project.folder)
    (usual,) = plan_of(plain := study(COMMITS)).cells
    program = "import pagesweep.study.load as l; print(*l.load_plan(l.Path('study.yaml')).by_key)"
    said = project.write(plain).pagesweep("-c", program, command=project.command[:1])
    assert said.strip() == usual.key
