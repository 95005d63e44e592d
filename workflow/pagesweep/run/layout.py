"""The files that the rules ask for. The Snakefile reads the study through this alone."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pagesweep.files import RESOURCES, short_hash, write_json
from pagesweep.study.cells import Cell, Source, Trial, Variant
from pagesweep.study.plan import Plan
from pagesweep.trial import attempts


@dataclass(frozen=True)
class Mode:
    batched: bool = False  # trials go to a cluster's nodes
    forcing: bool = False  # finished trials may be forced


class Layout:
    """Cache entries are no rule's outputs. A stamp in the study's folder stands for each."""

    def __init__(self, plan: Plan, begin: Callable[["Layout"], Mode] = lambda _: Mode()) -> None:
        self.plan, self._begin = plan, begin
        self.folder = str(plan.folder)
        self.stamps = f"{self.folder}/.stamps"
        self.batches = plan.batches()
        self._batch = {t.key: name for name, batch in self.batches.items() for t in batch}
        self._place = {key: place for place, key in enumerate([*self._batch, *self.batches])}

    @cached_property
    def mode(self) -> Mode:
        """Snakemake says how it was called only after the Snakefile has been read."""
        return self._begin(self)

    def ready(self, wildcards: object) -> list[str]:
        """The first input of every target. It names no file, but lets the run begin."""
        assert self.mode
        return []

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {source.key: source for source in self.plan.sources}

    @cached_property
    def datasets(self) -> dict[str, Cell]:
        """A cell for each cached cluster."""
        copies = self.plan.study.datasets == "copy"
        return {cell.dataset_key: cell for cell in self.plan.cells if copies}

    @cached_property
    def shared_files(self) -> dict[str, Cell]:
        """A cell for each set of files that all variants load."""
        return {name: cell for cell in self.plan.cells if (name := self._shared_name(cell))}

    def records(self, analytical: bool | None = None) -> list[str]:
        return [
            f"{self.folder}/trials/{trial.key}.json"
            for batch in self.batches.values()
            for trial in batch
            if analytical in (None, trial.cell.workload.analytical)
        ]

    def record_pattern(self, analytical: bool) -> str:
        names = [w.name for w in self.plan.study.workloads if w.analytical == analytical]
        choices = "|".join(name.replace(".", r"\.") for name in names) or "(?!)"
        return rf"(?:{choices})/[^/]+/round-\d+"

    def stamp(self, stage: str, name: str) -> str:
        return f"{self.stamps}/{stage}/{name}.json"

    def stamps_of(self, stage: str, names: Iterable[str]) -> list[str]:
        return [self.stamp(stage, name) for name in names]

    @cached_property
    def study_stamp(self) -> str:
        """Named by all that the tables show, so that changing the study back remakes them."""
        shown = [self.plan.with_defaults(), sorted(self.plan.by_key), _presentation()]
        return self.stamp("study", short_hash(shown))

    def build_inputs(self, variant: str) -> list[str]:
        source = self.plan.variants[variant].source
        toolchain = self.stamp("toolchain", source.section.toolchain)
        return [self.stamp("source", source.key), toolchain]

    def dataset_inputs(self, dataset: str) -> list[str]:
        return self._build_stamps(self.datasets[dataset].variant)

    def trial_inputs(self, key: str) -> list[str]:
        """None for a finished trial, so that nothing made anew can draw it along."""
        trial = self.trial(key)
        if self._is_settled(trial):
            return []
        return (
            [self.stamp("batch", self._batch[key])]
            if self.mode.batched
            else self._needs(trial.cell)
        )

    def batch_inputs(self, batch: str) -> list[str]:
        cells = (trial.cell for trial in self.batches[batch] if not self._is_settled(trial))
        return sorted({stamp for cell in cells for stamp in self._needs(cell)})

    def batch_minutes(self, batch: str) -> int:
        """A generous time limit. A batch that is cut off keeps the trials that it finished."""
        estimates = [trial.cell.workload.estimate() for trial in self.batches[batch]]
        return 30 + round(3 * sum(one.trial_seconds + one.load_seconds for one in estimates) / 60)

    def priority(self, key: str) -> int:
        """Of a trial or a batch. Builds and datasets, at 0, go first."""
        return -1 - self._place[key]

    def trial(self, key: str) -> Trial:
        if key not in self._batch:
            raise LookupError(f"{key} is no trial of this study as it now stands.")
        return self.plan.trial(key)

    def _is_settled(self, trial: Trial) -> bool:
        return not self.mode.forcing and attempts.is_finished(trial.record(self.plan.folder))

    def _needs(self, cell: Cell) -> list[str]:
        stamps = self._build_stamps(cell.variant)
        if cell.dataset_key in self.datasets:
            stamps.append(self.stamp("dataset", cell.dataset_key))
        if name := self._shared_name(cell):
            stamps.append(self.stamp("files", name))
        return stamps

    def _build_stamps(self, variant: Variant) -> list[str]:
        driver = Variant(self.plan.driver, variant.data_block, variant.wal_block)
        return self.stamps_of("build", dict.fromkeys([variant.key, driver.key]))

    def _shared_name(self, cell: Cell) -> str | None:
        entry = cell.workload.shared_entry()
        return entry.folder.name if entry else None


def renew_study_stamp(stamp: Path) -> None:
    for older in stamp.parent.glob("*.json"):
        older.unlink()
    write_json(stamp, {})


def _presentation() -> str:
    """A hash of the code that makes tables, figures and report, so that an upgrade redraws."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in (package / "analysis", package / "report", RESOURCES / "report"):
        for path in sorted(folder.rglob("*.*")):
            if path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()
