"""Derived files are never believed, and neither is Snakemake's memory of them.

A job that derives files leaves a seal: a hash of what it made them from, and a hash of each. They
stand only while both hold. No time goes into it, so a copy of the results is as good as they are.
"""

import contextlib
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from pagesweep.files import RESOURCES, file_sha256, read_json, short_hash, write_json
from pagesweep.progress import say
from pagesweep.run.layout import Layout
from pagesweep.study.plan import Plan
from pagesweep.trial.stored import Stored

_PRESENTING = ("axes", "core", "tables", "analysis", "report")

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
    plan: Plan
    rule: str

    def basis(self, stored: Stored) -> str:
        """A hash of all that the files are made from, as it is now."""
        plan = self.plan
        sources: Any
        if self.rule == "lock_study":
            sources = yaml.safe_load(plan.lock_yaml())  # the order of keys is no change
        elif self.rule == "list_builds":
            sources = Layout(plan).build_facts(stored)
        elif self.rule == "write_tables":
            checksums = sorted(found.checksum for found in stored.copies.values())
            screenings = [repr(space.screening) for space in plan.spaces.values()]
            sources = [Seal(plan, "lock_study").basis(stored), checksums, screenings]
        else:
            sources = Seal(plan, "write_tables").read()
        return short_hash([plan.with_defaults(), plan.asked_keys, _presentation(), sources])

    def write(self, basis: str, files: Iterable[Path]) -> None:
        hashes = {str(path): file_sha256(path) for path in files if path.is_file()}
        write_json(self._path, {"basis": basis, "files": hashes})

    def read(self) -> tuple[str, dict[str, str]]:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            seal = read_json(self._path)
            return seal["basis"], dict(seal["files"])
        return "", {}

    def changed(self) -> list[Path]:
        """The files that are missing, cut or edited."""
        files = ((Path(name), sha256) for name, sha256 in self.read()[1].items())
        return [path for path, sha256 in files if not path.is_file() or file_sha256(path) != sha256]

    @property
    def _path(self) -> Path:
        return Path(Layout(self.plan).stamp("seal", self.rule))


def stale(stored: Stored) -> Iterator[str]:
    """The rules whose files do not stand."""
    for rule in DERIVED:
        seal = Seal(stored.plan, rule)
        changed = seal.changed()
        if edited := [path for path in changed if path.exists()]:
            say(f"{edited[0]} is not as it was written; it is made again when it is needed.")
        if changed or seal.read()[0] != seal.basis(stored):
            yield rule


@cache
def _presentation() -> str:
    """A hash of the code that makes tables, figures and report, so that an upgrade redraws."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in (*(package / name for name in _PRESENTING), RESOURCES / "report"):
        for path in sorted(folder.rglob("*.*")):
            if path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()
