"""Whether the host and the storage are still those on which the study began."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pagesweep.analysis.conditions import changes
from pagesweep.core.record import read_record
from pagesweep.errors import PagesweepError
from pagesweep.files import write_atomically
from pagesweep.host.account import scratch_parent
from pagesweep.host.facts import host_facts
from pagesweep.run.layout import Layout
from pagesweep.storage import StorageSpec, facts
from pagesweep.study.cells import Trial


def conditions_now(spec: StorageSpec) -> dict[str, Any]:
    """As a record would have them. A file system that is made for each trial has none yet."""
    storage: dict[str, str] = {}
    with contextlib.suppress(PagesweepError, OSError):  # the machine's checks say why
        if spec.kind == "folder":
            storage |= facts.read(Path(spec.path or scratch_parent()))
        if spec.wal_path:
            storage |= {f"wal_{k}": v for k, v in facts.read(Path(spec.wal_path)).items()}
    return {"host": host_facts(), "storage": storage}


def moved(layout: Layout, coming: list[Trial]) -> tuple[list[str], list[Trial]]:
    """What has changed, and the finished trials that would lose their partners by it."""
    keys, partners = {trial.key for trial in coming}, []
    firsts: dict[StorageSpec, Trial] = {}
    for batch in layout.batches.values():
        finished = [one for one in batch if layout.is_finished(one.key) and one.key not in keys]
        for trial in finished:
            firsts.setdefault(trial.cell.storage, trial)
        # A sitting measures its baseline once more, so it needs no partner from earlier.
        if any(one.key in keys and not one.cell.workload.alternate for one in batch):
            partners += finished
    now = {spec: conditions_now(spec) for spec in {trial.cell.storage for trial in coming}}

    def since(trial: Trial) -> list[str]:
        sound, spec = layout.copies[trial.key].sound, trial.cell.storage
        return changes(read_record(sound), now[spec]) if sound and spec in now else []

    found = {trial.key: since(trial) for trial in (*firsts.values(), *partners)}
    phrases = dict.fromkeys(phrase for own in found.values() for phrase in own)
    return list(phrases), [trial for trial in partners if found[trial.key]]


def notice(layout: Layout, coming: list[Trial]) -> Iterator[str]:
    """The lines to say before measuring. The records to measure again are listed in a file."""
    phrases, split = moved(layout, coming)
    if not phrases:
        return
    yield "Warning: this is not the machine or the storage on which the study began."
    yield from (f"  {phrase}" for phrase in phrases)
    yield "Trials are paired only on the same host and storage. To change course, stop now, and"
    yield "- go back to what it was; or"
    if split:
        listing = layout.plan.folder / "affected.txt"
        write_atomically(listing, "".join(f"{layout.record(one.key)}\n" for one in split))
        yield (
            f"- measure the rounds that are now split again ({len(split)} finished trials): add "
            f"`--forcerun $(cat {listing})`; or"
        )
    yield "- measure all rounds again: add `--forceall`."
    yield "Nothing is deleted: earlier attempts are kept."
