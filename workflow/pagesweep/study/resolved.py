"""What a study's requests resolved to: `18` to 18.6, a branch to its commit.

The notes lie in the study's folder, in a file that is no rule's output. A trial's hash takes the
source as first requested, so asking for what that resolved to means the same.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep.errors import PagesweepError
from pagesweep.files import read_json, short_hash, write_json
from pagesweep.host.locks import locked
from pagesweep.study.cells import Source
from pagesweep.study.sections import Postgres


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

    def driver(self, sources: list[Source]) -> Source:
        """The source whose pgbench drives every variant: of these, the first that the study had."""
        names = [note["name"] for note in self._notes()] + [source.name for source in sources]
        return min(sources, key=lambda source: names.index(source.name))

    @property
    def _path(self) -> Path:
        return self.folder / "resolved.json"

    def _notes(self) -> list[dict[str, Any]]:
        try:
            return list(read_json(self._path))
        except FileNotFoundError:
            return []
        except (OSError, ValueError, TypeError):
            raise PagesweepError(
                f"{self._path} cannot be read. Restore it; or delete it, and pin the version "
                "that study.lock.yaml names if a newer one is out."
            ) from None

    def _find(self, section: Postgres) -> dict[str, Any] | None:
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
