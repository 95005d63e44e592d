"""Studies that an earlier release measured. Only this module knows how those differ.

`method` names the procedure of stored trials. A study stays with the method of its trials, and is
read under the defaults of that time, so that its cells keep their keys. Only the newest measures.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pagesweep.core.context import NEWEST_METHOD
from pagesweep.files import RESULTS
from pagesweep.keys.fields import NAME

# What a key meant where a study did not give it. Before any other default changes, add it here.
_DEFAULTS_2 = {
    "rounds": "5",
    "cpus": "all",
    "layouts": "fixed",
    "alternate": "false",
    "checkpoints": "0",
    "start": "steady",
}
_DEFAULTS = {1: _DEFAULTS_2 | {"start": "cold"}, 2: _DEFAULTS_2}
# Methods 1 and 2 set these aside from a `settings_file`, so they are in none of their cells' keys.
_UNREAD_2 = re.compile(r"password|passphrase|secret|token|conninfo|[._]key\b")


@dataclass(frozen=True)
class Method:
    number: int = NEWEST_METHOD

    @classmethod
    def of(cls, keys: dict[str, Any]) -> "Method":
        """For the keys of a study file, which are not checked yet."""
        name, asked = str(keys.get("study")), str(keys.get("method"))
        if not re.fullmatch(NAME, name):
            return cls()
        for number in range(1, NEWEST_METHOD):
            wanted = keys.get("method") is None or re.fullmatch(rf"\+?0*{number}(\.0*)?", asked)
            if wanted and any(cls(number).measured_cells(RESULTS / name)):
                return cls(number)
        return cls()

    @property
    def defaults(self) -> dict[str, str]:
        """By key, those that hold in place of today's."""
        return _DEFAULTS.get(self.number, {})

    @property
    def mark(self) -> str:
        """In the name of a cell's folder, so that its method shows without reading a record."""
        return f"-m{self.number}" if self.number > 1 else ""

    @property
    def compares_builds(self) -> bool:
        """Whether the first of several builds can be the baseline without being named."""
        return self.number > 1

    def hashed(self, measured: dict[str, Any]) -> dict[str, Any]:
        """What went into a cell's hash, given what does today."""
        if self.number > 1:
            return measured | {"method": self.number}
        workload = {key: value for key, value in measured["workload"].items() if key != "start"}
        return measured | {"workload": workload}

    def read_from_file(self, settings: dict[str, str]) -> dict[str, str]:
        """Of those that are kept of a `settings_file` today."""
        return {n: v for n, v in settings.items() if self.number > 2 or not _UNREAD_2.search(n)}

    def remarks(self, asked: int | None) -> list[str]:
        if asked in (None, self.number):
            return []
        return [
            f"`method: {asked}` names an earlier release's procedure, by which this study has no "
            f"trials. It is measured as under `method: {self.number}`. Remove that key."
        ]

    def measured_cells(self, folder: Path) -> Iterator[Path]:
        """The folders of a study's cells that hold a record by this method."""
        return (
            cell
            for cell in folder.glob("trials/*/*")
            if _number(cell) == self.number and any(stored_records(cell))
        )

    def precedents(self, folder: Path) -> Iterator[Path]:
        """The cells whose locale, encoding and database a workload of that name stays with."""
        # Methods 1 and 2 took these from each other.
        for number in _DEFAULTS if self.number in _DEFAULTS else [self.number]:
            yield from Method(number).measured_cells(folder)


def _number(cell: Path) -> int:
    return int(mark[1]) if (mark := re.search(r"-m(\d+)-", cell.name)) else 1


def stored_records(cell: Path) -> Iterator[Path]:
    """The records in a cell's folder and in its attempts, sound or not."""
    for pattern in ("round-*.json", "*.attempts/[0-9]*/record.json"):
        yield from cell.glob(pattern)
