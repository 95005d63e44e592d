"""Where a study's jobs leave their files.

Cache entries are no rule's outputs, or one study would delete a build under another. A stamp in the
study's folder stands for each.
"""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pagesweep.core.record import read_record
from pagesweep.files import read_json
from pagesweep.study.cells import Cell, Variant
from pagesweep.study.plan import Plan
from pagesweep.trial.stored import Stored

BUILD_FACTS = ("version", "compiler", "seconds", "sha256")


@dataclass(frozen=True)
class Layout:
    plan: Plan

    def stamp(self, stage: str, name: str) -> str:
        return f"{self.plan.folder}/.stamps/{stage}/{name}.json"

    @cached_property
    def datasets(self) -> dict[str, Cell]:
        """A cell for each cached cluster."""
        copies = self.plan.study.datasets == "copy"
        return {cell.dataset_key: cell for cell in self.plan.cells if copies}

    @cached_property
    def shared_files(self) -> dict[str, Cell]:
        """A cell for each set of files that all variants load."""
        return {name: cell for cell in self.plan.cells if (name := _shared_name(cell))}

    def builds_for(self, variant: Variant) -> list[str]:
        """Its own stamp, and that of the build whose pgbench drives it."""
        driver = Variant(self.plan.driver, variant.data_block, variant.wal_block)
        return [self.stamp("build", key) for key in dict.fromkeys([variant.key, driver.key])]

    def needs(self, cell: Cell) -> list[str]:
        """The stamps of all that its trials start from."""
        stamps = self.builds_for(cell.variant)
        if cell.dataset_key in self.datasets:
            stamps.append(self.stamp("dataset", cell.dataset_key))
        if name := _shared_name(cell):
            stamps.append(self.stamp("files", name))
        return stamps

    def stamped_build(self, variant: str) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            facts = read_json(Path(self.stamp("build", variant)))
            return {name: facts[name] for name in BUILD_FACTS}
        return None

    def build_facts(self, stored: Stored) -> dict[str, dict[str, Any]]:
        """From each stamp, or else from a record: no variant is built only to be listed."""
        records = {self.plan.trial(key).cell.variant.key: one for key, one in stored.sound.items()}
        facts = {}
        for name in self.plan.variants:
            if stamped := self.stamped_build(name):
                facts[name] = stamped
            elif name in records:
                build = dict(read_record(records[name])["build"])
                facts[name] = {fact: build[fact] for fact in BUILD_FACTS}
        return facts


def _shared_name(cell: Cell) -> str | None:
    entry = cell.workload.shared_entry()
    return entry.folder.name if entry else None
