"""The builds, loads and trials that have failed in this run.

They fail no job, since Snakemake would then leave out all that waits for it: the other variants'
sittings, and the report. They are noted here, and the run's last job fails for them.
"""

import errno
import re
import traceback
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from pagesweep import progress
from pagesweep.core.grids import grouped
from pagesweep.errors import PagesweepError
from pagesweep.files import read_json, short_hash, write_json
from pagesweep.run.layout import Layout
from pagesweep.run.state import Run
from pagesweep.study.cells import Cell

_NAMED = 5  # of the failures that have one cause


@dataclass(frozen=True)
class Failure:
    what: str
    cause: str
    log: str
    key: str  # of the trial, or else the job's stamp


def explain(error: Exception, log: Path) -> str:
    """Log it all. Returns the cause in the user's words."""
    progress.log("".join(traceback.format_exception(error)), log)
    notes = getattr(error, "__notes__", [])
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "\n".join([f"The disk is full ({error}). Make room, and run again.", *notes])
    if isinstance(error, PagesweepError | OSError):
        return "\n".join([str(error), *notes])
    return f"{type(error).__name__}: {error}. This is a bug in pagesweep; the log says where."


def note(run: Run, what: str, key: str, error: Exception, log: Path) -> None:
    """The console names the log now, and the cause once, at the end."""
    failure = Failure(what, explain(error, log), str(log), key)
    progress.say(f"Error in {what}: {failure.cause}", kind="detail")
    progress.tell("line", text=f"Failed: {what}. Log: {log}")
    write_json(run.folder / f"failures/{short_hash(key)}.json", asdict(failure))


class Failures:
    """As they are noted when this is made."""

    def __init__(self, run: Run) -> None:
        self._plan, self._layout = run.plan, Layout(run.plan)
        found = (Failure(**read_json(path)) for path in run.folder.glob("failures/*.json"))
        self.by_key = {one.key: one for one in sorted(found, key=lambda one: one.what)}
        self._trials = [one for key, one in self.by_key.items() if "/.stamps/" not in key]

    def unprepared(self, cell: Cell) -> Failure | None:
        """What has failed of all that its trials start from."""
        return next(filter(None, map(self.by_key.get, self._layout.needs(cell))), None)

    def holes(self) -> dict[str, str]:
        """Why cells lack trials, by their keys."""
        why = {self._cell(one): one.cause for one in self._trials}
        cells = self._plan.cells if len(self._trials) < len(self.by_key) else ()
        return why | {cell.key: one.cause for cell in cells if (one := self.unprepared(cell))}

    def given_up(self) -> set[str]:
        """The keys of the cells that have failed twice alike."""
        counts = Counter((self._cell(one), _gist(one.cause)) for one in self._trials)
        return {cell for (cell, _), count in counts.items() if count > 1}

    def passed_over(self) -> set[str]:
        """The keys of the trials, and of the cells, that this run does not try again."""
        unprepared = (key for key in self.holes() if self.unprepared(self._plan.by_key[key]))
        return {*(one.key for one in self._trials), *self.given_up(), *unprepared}

    def summary(self) -> str:
        lines = [f"{len(self.by_key)} failed:"]
        for alike in grouped(self.by_key.values(), lambda one: _gist(one.cause)).values():
            lines += [f"- {failure.what}" for failure in alike[:_NAMED]]
            if len(alike) > _NAMED:
                lines.append(f"- and {len(alike) - _NAMED:,} more")
            lines += [f"    {line}" for line in alike[0].cause.splitlines()]
            lines.append(f"    Log: {alike[0].log}")
        return "\n".join(
            [*lines, "Every finished trial is kept; the same command goes on from here."]
        )

    def _cell(self, failure: Failure) -> str:
        return self._plan.trial(failure.key).cell.key


def _gist(cause: str) -> str:
    """Without what differs from one try to the next: numbers, and the paths of scratch and logs."""
    return re.sub(r"\S*/\S*|\d+", "", cause)
