"""The machine time that a study has taken. It is noted as it passes, so a kill loses none.

Work that overlaps on one host counts once, and neither a pause nor waiting for another run counts.
"""

import contextlib
import json
import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from pagesweep.core.record import DamagedRecord, read_record
from pagesweep.core.units import show_time
from pagesweep.files import read_json
from pagesweep.host.locks import locked, seconds_waited
from pagesweep.schedule.costs import shares
from pagesweep.study.plan import Plan

_BEAT_SECONDS = 2
_GAP_SECONDS = 10  # of Snakemake's own work between two jobs; more is a pause
_REPORT_SECONDS = 11
_FIGURES_SECONDS = {False: 3, True: 13}


@dataclass
class _Ledger:
    seconds: float
    at_last_trial: float
    counted_until: dict[str, float] = field(default_factory=dict)  # by host


def _path(plan: Plan) -> Path:
    return plan.folder / "spent.json"


def _read(plan: Plan) -> _Ledger:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        found = read_json(_path(plan))
        totals = float(found["seconds"]), float(found["at_last_trial"])
        return _Ledger(*totals, dict(found["counted_until"]))
    # With no note, at least the finished trials have taken their time.
    records = []
    for path in plan.folder.glob("trials/*/*/round-*.json"):
        with contextlib.suppress(DamagedRecord):
            records.append(read_record(path))
    return _Ledger(seconds := sum(shares(records)), seconds)


def spent(plan: Plan) -> float:
    """In seconds, over all runs and hosts."""
    lock = plan.folder / ".spent.lock"
    with locked(lock, shared=True) if lock.exists() else contextlib.nullcontext():
        return _read(plan).seconds


def spent_lines(plan: Plan) -> list[str]:
    seconds, budget = spent(plan), plan.study.budget
    of = f" of {show_time(budget)}" if budget else ""
    return [f"Time spent: {show_time(seconds)}{of}."] if seconds else []


def spent_until_last_trial(plan: Plan) -> float:
    """What the tables say. Making them again does not change it."""
    return _read(plan).at_last_trial


def report_seconds(plan: Plan) -> float:
    """What a budget holds back for tables, figures and report. Queries have many figures."""
    kinds = {
        (c.workload.name, c.workload.analytical, c.columns["scale"], c.storage) for c in plan.cells
    }
    return _REPORT_SECONDS + sum(_FIGURES_SECONDS[analytical] for _, analytical, *_ in kinds)


def charge(plan: Plan, since: float, *, trial_ended: bool = False) -> None:
    """Note that this host has worked from then until now."""
    host = os.environ.get("SLURMD_NODENAME") or socket.gethostname()
    with contextlib.suppress(OSError), locked(plan.folder / ".spent.lock"):
        ledger, now = _read(plan), time.time()
        ledger.seconds += max(0, now - max(since, ledger.counted_until.get(host, 0)))
        ledger.counted_until[host] = now
        if trial_ended:
            ledger.at_last_trial = ledger.seconds
        # One write in place: a rename or a sync would reach the device that is being measured.
        with os.fdopen(os.open(_path(plan), os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            size = os.fstat(file.fileno()).st_size
            file.write(json.dumps(asdict(ledger)).encode().ljust(size))


def charge_trial(plan: Plan) -> None:
    """A trial has ended between two beats of the meter. The time since the last one counts."""
    charge(plan, time.time() - 2 * _BEAT_SECONDS, trial_ended=True)


def process_began() -> float:
    """On the wall clock. psutil's own figure is off by up to a second."""
    since_boot = psutil.Process().create_time() - psutil.boot_time()
    return time.time() - (time.clock_gettime(time.CLOCK_BOOTTIME) - since_boot)


@contextlib.contextmanager
def metered(plan: Plan, run_began: float | None) -> Iterator[None]:
    """Charge the study with this process, and within a run with the gap since the job before."""
    ended, began = threading.Event(), process_began()
    if run_began:
        began = max(run_began, began - _GAP_SECONDS)

    def beat() -> None:
        since, waited, longest, last = began, 0.0, math.inf, False
        while True:
            now, waited_now = time.time(), seconds_waited()
            charge(plan, max(since + waited_now - waited, now - longest))
            if last:
                return
            # A beat that comes much later than that was held up by a pause.
            since, waited, longest = now, waited_now, 2 * _BEAT_SECONDS
            last = ended.wait(_BEAT_SECONDS)

    (meter := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        meter.join()
