"""Derived files are never believed, and neither is Snakemake's memory of them.

A job that derives files leaves a seal: a hash of what it made them from, and a hash of each. They
stand only while both hold. No time goes into it, so a copy of the results is as good as they are.
"""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from pagesweep.files import file_sha256, read_json, short_hash, write_json
from pagesweep.run.layout import Layout

# The rules that derive files, each with one of its outputs.
DERIVED = {
    "lock_study": "study.lock.yaml",
    "list_builds": "tables/builds.csv",
    "write_tables": "tables/study.json",
    "check_results": ".stamps/results-agree.json",
    "draw_figures": "figures/index.json",
    "write_report": "report.html",
}


@dataclass(frozen=True)
class Seal:
    layout: Layout
    rule: str

    def basis(self) -> str:
        """A hash of all that the files are made from, as it is now."""
        layout = self.layout
        sources: Any
        if self.rule == "lock_study":
            sources = yaml.safe_load(layout.plan.lock_yaml())  # the order of keys is no change
        elif self.rule == "list_builds":
            sources = layout.build_facts()
        elif self.rule == "write_tables":
            checksums = sorted(found.checksum for found in layout.copies.values())
            sources = [Seal(layout, "lock_study").basis(), checksums]
        else:
            sources = Seal(layout, "write_tables").read()
        return short_hash([layout.study_stamp, sources])

    def write(self, basis: str, files: Iterable[Path]) -> None:
        hashes = {str(path): file_sha256(path) for path in files if path.is_file()}
        write_json(self._path, {"basis": basis, "files": hashes})

    def read(self) -> tuple[str, dict[str, str]]:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            seal = read_json(self._path)
            return seal["basis"], dict(seal["files"])
        return "", {}

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def changed(self) -> list[Path]:
        """The files that are missing, cut or edited."""
        files = ((Path(name), sha256) for name, sha256 in self.read()[1].items())
        return [path for path, sha256 in files if not path.is_file() or file_sha256(path) != sha256]

    @property
    def _path(self) -> Path:
        return Path(self.layout.stamp("seal", self.rule))


def stale(layout: Layout) -> Iterator[tuple[str, list[Path]]]:
    """An output of each rule whose files do not stand, with those of them that were changed."""
    for rule, output in DERIVED.items():
        seal = Seal(layout, rule)
        if (changed := seal.changed()) or seal.read()[0] != seal.basis():
            yield f"{layout.folder}/{output}", changed
