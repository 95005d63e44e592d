"""Whether the host and the storage are still those on which the study began."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagesweep.analysis.conditions import changes
from pagesweep.core.record import read_record
from pagesweep.errors import PagesweepError
from pagesweep.host.account import scratch_parent
from pagesweep.host.facts import host_facts
from pagesweep.storage import StorageSpec, facts
from pagesweep.study.cells import Cell
from pagesweep.trial.stored import Stored


def conditions_now(spec: StorageSpec) -> dict[str, Any]:
    """As a record would have them. A file system that is made for each trial has none yet."""
    storage: dict[str, str] = {}
    with contextlib.suppress(PagesweepError, OSError):  # the machine's checks say why
        if spec.kind == "folder":
            storage |= facts.read(Path(spec.path or scratch_parent()))
        if spec.wal_path:
            storage |= {f"wal_{k}": v for k, v in facts.read(Path(spec.wal_path)).items()}
    return {"host": host_facts(), "storage": storage}


def notice(stored: Stored, coming: list[Cell]) -> Iterator[str]:
    """The lines to say before measuring these cells."""
    firsts = {
        stored.plan.trial(key).cell.storage: stored.sound[key] for key in reversed(stored.sound)
    }
    specs = dict.fromkeys(cell.storage for cell in coming if cell.storage in firsts)
    moved = (changes(read_record(firsts[spec]), conditions_now(spec)) for spec in specs)
    if phrases := dict.fromkeys(phrase for own in moved for phrase in own):
        yield "Warning: this is not the machine or the storage on which the study began."
        yield from (f"  {phrase}" for phrase in phrases)
        yield "Each ratio is still taken in one place, but the answer will be of both. To change"
        yield "course, stop now and go back, or add `--forceall`. Earlier attempts are kept."
