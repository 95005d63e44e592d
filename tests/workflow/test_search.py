"""A search, from the study file to the script that reproduces its worst point."""

import json
import re

import pytest

from project import study

pytestmark = pytest.mark.real

# The rival is the same build, with a setting under which one point sleeps.
QUERY = """
SELECT count(*), :'word', pg_sleep(0.01 + (:n = 7)::int * current_setting('my.slow')::int * 0.15)
FROM t -- the first's
"""


def test_the_worst_point_is_found_measured_afresh_and_reproduced(project):
    (project.folder / "setup.sql").write_text("CREATE TABLE t AS SELECT 1 AS a")
    (project.folder / "q.sql").write_text(QUERY)
    workload = {"name": "w", "kind": "sql", "setup": "setup.sql", "queries": "q.sql"}
    workload |= {"variables": {"n": {"from": 1, "to": 12}, "word": "it's \\ hunter2"}}
    project.write(
        study(
            workload | {"alternate": True, "explain_analyze": False},
            grid={"settings": {"my.slow": [0, 1]}, "design": "search"},
            baseline={"settings": {"my.slow": 0}},
            rounds="auto",
            max_rounds=3,
        )
    )
    checked = project.pagesweep("check")
    assert "Points to screen: 12 of w" in checked
    said = project.console()
    worst = json.loads((project.results / "answer.json").read_text())["worst"]
    assert (worst["options"], worst["settings"], worst["verdict"]) == ("n=7", "my.slow=1", "worse")
    assert len(project.table("screening")) == 12
    assert len({row["options"] for row in project.table("trials")}) <= 5
    assert (project.results / "figures/w-queries-seconds-by-n.png").exists()
    for path in (*project.results.glob("tables/*"), *project.results.glob("*.txt")):
        assert "hunter2" not in path.read_text()
    assert "count(*), :word, pg_sleep(? + (:n = ?)" in (project.results / "summary.txt").read_text()

    (command,) = re.findall(r"To reproduce the worst point: (.*)", said)
    assert (project.results / "inputs").stat().st_mode & 0o077 == 0
    again = f"createdb empty && PGOPTIONS='-c my.slow=1' {command} -d empty"
    times = re.findall(r"Time: ([\d.]+) ms", project.pagesweep("shell", "--", "sh", "-c", again))
    assert len(times) == 4
    assert min(map(float, times)) > 150

    assert "Nothing to be done" in project.run("--dry-run")
