"""Starting Snakemake from any folder."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

from pagesweep.commands.console import Events, screen
from pagesweep.files import RESULTS, ROOT
from pagesweep.host.locks import is_locked, locked, seconds_waited
from pagesweep.host.process import die_with_parent, tail
from pagesweep.progress import EVENTS, say
from pagesweep.run.engine import LOCKS, TARGETS, Arguments
from pagesweep.run.state import ALIVE, BEGAN, RUNS
from pagesweep.schedule.spending import process_began
from pagesweep.study.load import load_plan

_EVENTS = Path(".snakemake/pagesweep.events")
_POLL_SECONDS = 0.25

_interrupts: list[int] = []


def is_study_file(word: str) -> bool:
    """Whether the first argument names a study, and is no target or flag."""
    if word.endswith((".yaml", ".yml")):
        return True
    return word not in TARGETS and not word.startswith(("-", f"{RESULTS}/"))


def makes_report(arguments: list[str]) -> bool:
    asked = Arguments(arguments)
    return bool(asked.targets & {"all", "report"}) and asked.runs_jobs and not asked.stops_early


def next_command(study: Path, arguments: list[str], folder: Path) -> list[str]:
    """A line that runs the advised rounds. None after flags that may not bear repeating."""
    from pagesweep.report.summary import keys_to_go_on

    flags = {word for word in arguments if word.startswith("-")} - {"--config", "--verbose"}
    if flags or not (keys := keys_to_go_on(folder)):
        return []
    pairs = dict(word.split("=", 1) for word in arguments if "=" in word) | keys
    words = ["run", str(study), "--config", *(f"{key}={value}" for key, value in pairs.items())]
    return [f"To go on: pagesweep {shlex.join(words)}"]


def launch(study: Path, arguments: list[str]) -> int:
    """Run the workflow, after any other run in this folder. Returns Snakemake's exit status.

    With `--verbose`, or if no job is to run, Snakemake writes to the console itself.
    """
    words = list(arguments)
    if verbose := "--verbose" in words:
        words.remove("--verbose")  # a second one is Snakemake's own
    if not Arguments(words).runs_jobs:
        return _wait(_start(study, words))
    with locked(Path(".snakemake/pagesweep.launch"), waiting="the other run in this folder to end"):
        waited = seconds_waited()
        if is_locked(ALIVE):
            say("Waiting for the other run in this folder to end.")
        while is_locked(ALIVE):
            time.sleep(1)
            waited += 1
        # No run of ours is alive here, so what it left is stale. Another workflow's is not ours.
        if any(RUNS.glob("*")):
            for stale in (LOCKS, RUNS):
                shutil.rmtree(stale, ignore_errors=True)
        told = {BEGAN: str(process_began() + waited)}
        return _wait(_start(study, words, told)) if verbose else _watch(study, words, told)


def _watch(study: Path, words: list[str], told: dict[str, str]) -> int:
    """Snakemake writes to a log, and the console shows what the jobs tell."""
    log = load_plan(study, Arguments(words).config).folder / "logs/snakemake.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    _EVENTS.write_bytes(b"")
    _EVENTS.chmod(0o600)  # errors can quote rows
    events = Events(_EVENTS)
    with log.open("a+b") as output, screen() as shown:
        begins = output.tell()
        snakemake = _start(study, words, told | {EVENTS: str(_EVENTS.absolute())}, output)
        while True:
            ended = snakemake.poll() is not None
            for event in events.new():
                shown.take(event)
            if ended:
                break
            shown.refresh()
            time.sleep(_POLL_SECONDS)
        status = _wait(snakemake)
        if _interrupts:  # at a second Ctrl-C, Snakemake ends in a traceback
            shown.write("Interrupted. The same command goes on from here.", error=True)
        elif not shown.explained and (status or not shown.began):  # so only Snakemake can say
            output.seek(begins)
            own = output.read().decode(errors="replace").rstrip()
            shown.write(tail(own) if shown.began else own, error=bool(status))
        if status and shown.began:
            shown.write(f"Snakemake's log: {log}", error=True)
        elif shown.began and not shown.worked:
            shown.write("Nothing to be done.")
    return status


def _start(
    study: Path, words: list[str], told: dict[str, str] | None = None, log: IO[bytes] | None = None
) -> subprocess.Popen[bytes]:
    words = list(words)
    for index, word in enumerate(words[:-1]):
        if word == "--profile" and words[index + 1] == "slurm" and not Path("slurm").exists():
            words[index + 1] = str(ROOT / "profiles/slurm")
    # Targets go first, or --configfile would take them for further files.
    command = [sys.executable, "-m", "snakemake", *words]
    command += ["--snakefile", str(ROOT / "workflow/Snakefile"), "--configfile", str(study)]
    if "--workflow-profile" not in words:
        command += ["--workflow-profile", str(ROOT / "profiles/default")]
    if not Arguments(words).has_cores:
        command += ["--cores", "1"]
    path = f"{os.environ.get('PATH', os.defpath)}:{sysconfig.get_path('scripts')}"
    snakemake = subprocess.Popen(
        command,
        env=os.environ | {"PATH": path} | _without_home() | (told or {}),
        stdout=log,
        stderr=log,
        preexec_fn=lambda: die_with_parent(signal.SIGKILL),
    )
    # Ctrl-C reaches Snakemake by itself. On SIGTERM it lets the running job finish.
    signal.signal(signal.SIGINT, lambda number, _: _interrupts.append(number))
    signal.signal(signal.SIGTERM, lambda number, _: _pass_on(snakemake, number))
    return snakemake


def _pass_on(snakemake: subprocess.Popen[bytes], number: int) -> None:
    """A little later. If the whole group got it, two at once would deadlock Snakemake's handler."""
    timer = threading.Timer(0.2, snakemake.send_signal, [number])
    timer.daemon = True
    timer.start()


def _wait(snakemake: subprocess.Popen[bytes]) -> int:
    status = snakemake.wait()
    return 128 - status if status < 0 else status


def _without_home() -> dict[str, str]:
    """Snakemake and Matplotlib want a folder there, as a service or a container may not have."""
    home, own = os.environ.get("HOME", ""), Path(".snakemake/home").absolute()
    if home:  # for root, permissions do not tell
        with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=home):
            return {}
    places = {"HOME": own, "XDG_CACHE_HOME": own / "cache", "MPLCONFIGDIR": own / "matplotlib"}
    own.mkdir(parents=True, exist_ok=True)
    return {name: str(path) for name, path in places.items() if not os.environ.get(name)}
