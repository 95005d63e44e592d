"""The baselines of sittings that are no trial's record, but were measured as a partner."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import baseline_of
from pagesweep.core.record import DamagedRecord, Record, checksum_of, read_record


@dataclass
class Partners:
    baseline: Mapping[str, str]
    # By the folder of a cell's records: its columns as they now stand, and its sittings.
    _cells: dict[Path, dict[str, str]] = field(default_factory=dict)
    _sittings: set[tuple[Path, str]] = field(default_factory=set)
    _wanted: dict[Path, tuple[str, dict[str, str], dict[str, str]]] = field(default_factory=dict)

    def note(self, path: Path, record: Record, stored: dict[str, str]) -> None:
        """`stored` is the record's cell as it was when the trial ran."""
        if sitting := record.get("sitting"):
            folder = Path(os.path.normpath(path.parent))
            self._cells[folder] = record["cell"]
            self._sittings.add((folder, sitting))
            if partner := record.get("partner"):
                where = Path(os.path.normpath(folder / partner))
                self._wanted[where] = sitting, stored, record["cell"]

    def extra(self) -> Iterator[tuple[Path, Record]]:
        """One that is lost or changed is left out, and its sitting is then unpaired."""
        for path, (sitting, stored, now) in sorted(self._wanted.items()):
            folder = path.parent.parent.parent
            if (folder, sitting) in self._sittings:
                continue
            try:
                record = read_record(path)
            except DamagedRecord:
                continue
            if record.get("checksum") != checksum_of(record) or record.get("sitting") != sitting:
                continue
            # What it shared with its rival is spelt as the rival now spells it.
            record["cell"] = self._cells.get(folder) or {
                column: now[column] if value == stored[column] else value
                for column, value in record["cell"].items()
            }
            # The study may since have chosen another baseline.
            if CellColumns.of(record["cell"]) == baseline_of(CellColumns.of(now), self.baseline):
                record["raw"] = "."
                yield path, record
