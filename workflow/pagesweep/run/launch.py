"""Starting Snakemake from any folder."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from pagesweep.files import RESULTS, ROOT
from pagesweep.host.locks import is_locked, locked
from pagesweep.host.process import die_with_parent
from pagesweep.progress import say
from pagesweep.run.engine import LOCKS, Arguments
from pagesweep.run.hooks import ALIVE, RUNS

_TARGETS = ("all", "builds", "datasets", "oltp", "olap", "tables", "figures", "report")


def is_study_file(word: str) -> bool:
    """Whether the first argument names a study, and is no target or flag."""
    if word.endswith((".yaml", ".yml")):
        return True
    return word not in _TARGETS and not word.startswith(("-", f"{RESULTS}/"))


def makes_report(arguments: list[str]) -> bool:
    asked = Arguments(arguments)
    return bool(asked.targets & {"all", "report"}) and asked.runs_jobs and not asked.stops_early


def launch(study: Path, arguments: list[str]) -> int:
    """Run the workflow, after any other run in this folder. Returns Snakemake's exit status."""
    if not Arguments(arguments).runs_jobs:
        return _snakemake(study, arguments)
    with locked(Path(".snakemake/pagesweep.launch"), waiting="the other run in this folder to end"):
        if is_locked(ALIVE):
            say("Waiting for the other run in this folder to end.")
        while is_locked(ALIVE):
            time.sleep(1)
        # No run of ours is alive here, so what it left is stale. Another workflow's is not ours.
        if any(RUNS.glob("*")):
            for stale in (LOCKS, RUNS):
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
    if not Arguments(arguments).has_cores:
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
