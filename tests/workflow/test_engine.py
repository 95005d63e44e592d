"""All that run/engine.py reads of Snakemake, seen through the real Snakemake."""

import json
import sys
import tomllib

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.run import engine
from project import ROOT

INNER = """
import json, pathlib
from pagesweep.run.engine import Engine

engine = Engine(workflow, rules, config)

def look(wildcards):
    seen = vars(engine.call()) | {"cores": engine.cores(), "output": engine.first_output("one")}
    seen |= {name: getattr(engine, name) for name in ("overrides", "module_config", "uses_conda")}
    seen["files"] = [path.name for path in engine.config_files]
    pathlib.Path("seen.json").write_text(json.dumps(seen, default=sorted))
    raise SystemExit(0)

rule all:
    input: look
rule one:
    output: "in/file"
"""
OUTER = """
module inner:
    snakefile: "inner.smk"
    config: {"study": "s"}
    prefix: "sub"
use rule * from inner as my_*
rule oltp:
    input: "c.yaml"
"""


def seen(project, snakefile, *words):
    for name, text in {"inner.smk": INNER, "Snakefile": snakefile, "c.yaml": "a: 1"}.items():
        (project.folder / name).write_text(text)
    project.pagesweep(*words, command=[sys.executable, "-m", "snakemake"])
    return json.loads((project.folder / "seen.json").read_text())


def test_a_module_knows_its_own_rules_under_their_new_names(project):
    words = ["my_all", "oltp", "-c3", "--forcerun", "./sub/in/file", "--sdm", "conda"]
    assert seen(project, OUTER, *words) == {
        **{"targets": ["./oltp", "all"], "forced": ["sub/in/file"], "force_all": False},
        **{"on_cluster": False, "in_module": True, "cores": 3, "output": "sub/in/file"},
        **{"overrides": {}, "module_config": {"study": "s"}, "uses_conda": True, "files": []},
    }


def test_the_main_snakefile_knows_its_study_file_and_what_replaces_its_keys(project):
    found = seen(project, INNER, "-n", "--forceall", "--configfile", "c.yaml", "--config", "key=x")
    assert (found["files"], found["overrides"]) == (["c.yaml"], {"key": "x"})
    assert (found["module_config"], found["targets"], found["force_all"]) == (None, [], True)


def test_a_command_line_is_read_as_snakemake_reads_it():
    asked = engine.Arguments(["tables", "-c2", "--until", "x", "--config", "rounds=2"])
    assert vars(asked) == {"config": {"rounds": 2}, "targets": {"tables"}} | dict.fromkeys(
        ["runs_jobs", "stops_early", "has_cores"], True
    )
    plain = engine.Arguments(["--unlock"])
    assert plain.targets == {"all"}
    assert not (plain.runs_jobs or plain.stops_early or plain.has_cores)


def test_a_flag_that_only_shows_something_is_no_run():
    for flag in ("--filegraph", "--d3dag", "--detailed-summary", "--list-untracked", "--report"):
        assert not engine.Arguments([flag]).runs_jobs
    assert engine.Arguments(["--report", "r.html", "--report-after-run"]).runs_jobs


@pytest.mark.parametrize("version", ["9.26.9", "10.0.0"])
def test_another_snakemake_is_refused_with_the_range_that_the_package_asks_for(version):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with pytest.raises(PagesweepError, match=next(n for n in needs if n.startswith("snakemake"))):
        engine.check_version(version)
