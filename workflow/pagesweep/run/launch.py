"""Starting Snakemake from any folder."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import Any, cast

from snakemake.cli import get_argument_parser, parse_config

from pagesweep.files import RESULTS, ROOT
from pagesweep.host.locks import is_locked, locked
from pagesweep.host.process import die_with_parent
from pagesweep.progress import say
from pagesweep.run.hooks import ALIVE, RUNS

_TARGETS = ("all", "builds", "datasets", "oltp", "olap", "tables", "figures", "report")
_LOOKS_ONLY = ("dryrun", "report", "lint", "dag", "rulegraph", "summary", "list_rules", "unlock")


def is_study_file(word: str) -> bool:
    """Whether the first argument names a study, and is no target or flag."""
    if word.endswith((".yaml", ".yml")):
        return True
    return word not in _TARGETS and not word.startswith(("-", f"{RESULTS}/"))


def _parsed(arguments: list[str]) -> argparse.Namespace:
    return cast(argparse.Namespace, get_argument_parser().parse_args(arguments))


def overrides(arguments: list[str]) -> dict[str, Any]:
    return dict(parse_config(_parsed(arguments).config))


def runs_jobs(arguments: list[str]) -> bool:
    parsed = _parsed(arguments)
    return not any(getattr(parsed, flag) for flag in _LOOKS_ONLY)


def makes_report(arguments: list[str]) -> bool:
    parsed = _parsed(arguments)
    whole = not {"all", "report"}.isdisjoint(parsed.targets or ["all"])
    return whole and runs_jobs(arguments) and not (parsed.until or parsed.omit_from)


def launch(study: Path, arguments: list[str]) -> int:
    """Run the workflow, after any other run in this folder. Returns Snakemake's exit status."""
    if not runs_jobs(arguments):
        return _snakemake(study, arguments)
    with locked(Path(".snakemake/pagesweep.launch"), waiting="the other run in this folder to end"):
        if is_locked(ALIVE):
            say("Waiting for the other run in this folder to end.")
        while is_locked(ALIVE):
            time.sleep(1)
        # No run of ours is alive here, so what it left is stale. Another workflow's is not ours.
        if any(RUNS.glob("*")):
            for stale in (Path(".snakemake/locks"), RUNS):
                shutil.rmtree(stale, ignore_errors=True)
        return _snakemake(study, arguments)


def _snakemake(study: Path, arguments: list[str]) -> int:
    arguments = list(arguments)
    for index, word in enumerate(arguments[:-1]):
        if word == "--profile" and arguments[index + 1] == "slurm" and not Path("slurm").exists():
            arguments[index + 1] = str(ROOT / "profiles/slurm")
    # Targets go first, or --configfile would take them for further files.
    command = [sys.executable, "-m", "snakemake", *arguments]
    command += ["--snakefile", str(ROOT / "workflow/Snakefile"), "--configfile", str(study)]
    if "--workflow-profile" not in arguments:
        command += ["--workflow-profile", str(ROOT / "profiles/default")]
    if not any(getattr(_parsed(arguments), flag) for flag in ("cores", "jobs", "profile")):
        command += ["--cores", "1"]
    path = f"{os.environ.get('PATH', os.defpath)}:{sysconfig.get_path('scripts')}"
    with subprocess.Popen(
        command, env=os.environ | {"PATH": path}, preexec_fn=lambda: die_with_parent(signal.SIGKILL)
    ) as snakemake:
        # Ctrl-C reaches Snakemake by itself. On SIGTERM it lets the running job finish.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda number, _: snakemake.send_signal(number))
        status = snakemake.wait()
    return 128 - status if status < 0 else status
