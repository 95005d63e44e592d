"""Each internal of Snakemake that run/engine.py uses, seen through the real Snakemake."""

import json
import sys
import tomllib

import pytest

from pagesweep.errors import PagesweepError
from pagesweep.run import engine
from project import ROOT

INNER = """
import json, pathlib
from pagesweep.run.engine import LOCKS, Engine

engine, seen = Engine(workflow), {}
for name in ("is_remote", "cores", "overrides", "module_config", "uses_conda"):
    seen[name] = getattr(engine, name)
seen |= {"files": [path.name for path in engine.config_files], "moves": engine.moves_paths()}
seen |= {"name": engine.rule_name("all"), "kept": engine.kept is Engine(workflow).kept}

def note(**more):
    seen.update(more)
    pathlib.Path("seen.json").write_text(json.dumps(seen))

def begin():
    note(**vars(engine.call()) | {"targets": sorted(engine.call().targets)})
    engine.remake(["doubted"])
    engine.around_jobs(
        lambda: note(to_make=engine.to_make(), locked=any(LOCKS.iterdir())),
        lambda: note(failed=True),
    )

engine.before_planning(begin)

rule one:
    output: "{name,doubted|forced|sound}"
    shell: "false"
rule all:
    input: "doubted", "forced", "sound"

workflow.default_target = None
engine.default_to("all")
"""
OUTER = """
module inner:
    snakefile: "inner.smk"
    config: {"study": "s"}
    %s
use rule * from inner as my_*
onstart:
    print("its own onstart")
"""


def seen(project, snakefile, *words, **options):
    for name, text in {"inner.smk": INNER, "Snakefile": snakefile, "c.yaml": "a: 1"}.items():
        (project.folder / name).write_text(text)
    for name in ("doubted", "forced", "sound"):
        (project.folder / name).touch()
    output = project.pagesweep(*words, command=[sys.executable, "-m", "snakemake"], **options)
    return json.loads((project.folder / "seen.json").read_text()), output


def test_a_module_learns_of_its_call_and_gets_its_hooks_and_its_forced_files(project):
    found, output = seen(project, OUTER % "", "my_all", "-c3", "--forcerun", "forced", fails=True)
    assert found == {
        **{"is_remote": False, "cores": 3, "uses_conda": False, "moves": False, "kept": True},
        **{"overrides": {}, "files": [], "module_config": {"study": "s"}, "name": "my_all"},
        **{"runs_jobs": True, "on_cluster": False, "forcing": True, "targets": ["my_all"]},
        **{"to_make": {"doubted": False, "forced": True}, "locked": True, "failed": True},
    }
    assert "its own onstart" in output


def test_a_dry_run_of_the_main_snakefile_plans_for_the_default_target_and_starts_nothing(project):
    found, output = seen(project, INNER, "-n", "--configfile", "c.yaml", "--config", "key=x")
    assert (found["files"], found["overrides"]) == (["c.yaml"], {"key": "x"})
    assert found["module_config"] is None
    assert not found["runs_jobs"]
    assert not found["forcing"]
    assert "to_make" not in found
    assert "output: doubted" in output
    assert "output: sound" not in output


def test_another_list_of_inputs_can_be_overlooked(project):
    snakefile = """
from pagesweep.run.engine import Engine
engine = Engine(workflow)
engine.before_planning(lambda: engine.overlook_other_inputs("ours"))
rule all:
    input: "ours/file", "theirs/file"
rule one:
    input: config.get("needs", [])
    output: touch("{folder}/file")
"""
    (project.folder / "Snakefile").write_text(snakefile)
    project.command = [sys.executable, "-m", "snakemake"]
    project.pagesweep("-c1", "--config", "needs=Snakefile")
    output = project.pagesweep("-n")
    assert "output: theirs/file" in output
    assert "output: ours/file" not in output


def test_a_prefix_and_conda_are_seen(project):
    snakefile = OUTER % 'prefix: "sub"' + "inner.note()\nraise SystemExit(0)\n"
    found, _ = seen(project, snakefile, "-n", "--sdm", "conda")
    assert found["moves"]
    assert found["uses_conda"]


def test_a_command_line_is_read_as_snakemake_reads_it():
    asked = engine.Arguments(["tables", "-c2", "--until", "x", "--config", "rounds=2"])
    assert vars(asked) == {"config": {"rounds": 2}, "targets": {"tables"}} | dict.fromkeys(
        ["runs_jobs", "stops_early", "has_cores"], True
    )
    plain = engine.Arguments(["--unlock"])
    assert plain.targets == {"all"}
    assert not (plain.runs_jobs or plain.stops_early or plain.has_cores)


@pytest.mark.parametrize("version", ["9.26.9", "10.0.0"])
def test_another_snakemake_is_refused_with_the_range_that_the_package_asks_for(version):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    with pytest.raises(PagesweepError, match=next(n for n in needs if n.startswith("snakemake"))):
        engine.check_version(version)
