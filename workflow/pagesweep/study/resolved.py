"""What a study's requests resolved to: `18` to 18.6, a branch to its commit.

The notes lie in the study's folder, in a file that is no rule's output. A trial's hash takes the
source as first requested, so asking for what that resolved to means the same.
"""

import contextlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from pagesweep.core.grids import grouped
from pagesweep.core.record import DamagedRecord, read_record
from pagesweep.files import short_hash, write_json
from pagesweep.host.locks import locked
from pagesweep.study.cells import Cell, Source
from pagesweep.study.sections import Postgres
from pagesweep.study.upgrade import stored_records


class Note(TypedDict):
    name: str
    origin: str
    requested: str
    resolved: str


_NOTES = TypeAdapter(list[Note])
# In a record's description of its source, and then of each extension.
_RESOLVED = re.compile(r"(?:(?:^|, with )(?:release|commit)|, sha256) ([\w.]+)")


@dataclass(frozen=True)
class Resolutions:
    folder: Path

    def source(self, section: Postgres) -> Source:
        note = self._find(section)
        extensions = [self.source(one).identity for one in section.extension_sources]
        return Source(
            section,
            short_hash(
                {
                    "name": section.label,
                    "origin": _origin(section),
                    "request": note["requested"] if note else request(section),
                    "patches": [patch.sha256 for patch in section.patches],
                    "configure": section.configure,
                    "cflags": section.cflags.split(),
                }
                | ({"extensions": extensions} if extensions else {})
            ),
        )

    def resolved(self, section: Postgres) -> str | None:
        """The version, commit or content hash, once a real run has found it."""
        note = self._find(section)
        return note["resolved"] if note else None

    def note(self, section: Postgres, resolved: str) -> None:
        with locked(self.folder / ".resolved.lock"):
            if self._find(section) is None:
                note = {"name": section.label, "origin": _origin(section)}
                note |= {"requested": request(section), "resolved": resolved}
                write_json(self._path, [*self._notes(), note])

    def restore(self, cells: list[Cell]) -> bool:
        """If the notes are lost, take them from the records of these cells. Says whether it did."""
        if self._notes() or not (self.folder / "trials").exists():
            return False
        found = []
        for source, own in grouped(cells, lambda cell: cell.variant.source.key).items():
            section = own[0].variant.source.section
            # The lock file names the minor release, where the study may have named only the major.
            major = {"version": str(section.major)} if section.release else {}
            for asked in (section, section.model_copy(update=major)):
                if trial := self._measured(own, self.source(asked)):
                    found.append((trial[0], source, asked, trial[1]))
                    break
        if found and self._path.exists():
            self._path.replace(self._path.with_suffix(".damaged"))
        for _, _, section, described in sorted(found, key=lambda one: one[:2]):
            parts = zip(
                (section, *section.extension_sources), _RESOLVED.findall(described), strict=False
            )
            for part, resolved in parts:
                self.note(part, resolved)
        return bool(found)

    def _measured(self, cells: list[Cell], source: Source) -> tuple[float, str] | None:
        """When one of these cells was measured on that source, and what that stood for."""
        for cell in cells:
            key = replace(cell, variant=replace(cell.variant, source=source)).key
            for path in sorted(stored_records(self.folder / "trials" / key)):
                with contextlib.suppress(DamagedRecord, KeyError):
                    record = read_record(path)
                    return record["started"], record["build"]["source"]
        return None

    def driver(self, sources: list[Source]) -> Source:
        """The source whose pgbench drives every variant: of these, the first that the study had."""
        names = [note["name"] for note in self._notes()] + [source.name for source in sources]
        return min(sources, key=lambda source: names.index(source.name))

    @property
    def _path(self) -> Path:
        return self.folder / "resolved.json"

    def _notes(self) -> list[Note]:
        """None of a file that is damaged: `restore` has them from the records."""
        try:
            return _NOTES.validate_json(self._path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return []

    def _find(self, section: Postgres) -> Note | None:
        wanted = request(section)
        own = [
            note
            for note in self._notes()
            if (note["name"], note["origin"]) == (section.label, _origin(section))
        ]
        same = [note for note in own if wanted in (note["requested"], note["resolved"])]
        # A study that began with 18.6 and now says 18 stays with what it has.
        minor = [n for n in own if section.release and n["resolved"].startswith(f"{wanted}.")]
        return same[0] if same else minor[-1] if minor else None


def request(section: Postgres) -> str:
    return section.path.sha256 if section.path else section.release or section.ref or "HEAD"


def _origin(section: Postgres) -> str:
    return "path" if section.path else section.git or "release"
