"""What the tables are made from, whether it came from records, a CSV file or an import."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pagesweep.core.columns import CellColumns
from pagesweep.core.record import TurnFacts
from pagesweep.core.steps import sum_of
from pagesweep.tables.rows import (
    Caveat,
    Fact,
    ProbeRow,
    ProfileRow,
    RelationRow,
    Result,
    Setting,
    StatementRow,
    TrialRow,
    Value,
    WaitRow,
    WalRecordRow,
)

WRITES = "writes:"  # with a step, the name of the fact that its statement writes


class SeenPlan(NamedTuple):
    """A query's plan in one trial, before the plans are numbered."""

    cell: CellColumns
    round: int
    plan_hash: str


@dataclass(frozen=True)
class Setup:
    """What a trial ran with, which should be the same for its baseline."""

    trial: TrialRow
    version: str
    compiler: str
    pgbench: str  # the binary's hash; empty if it drove nothing
    settings: dict[str, str]
    asked: frozenset[str]  # names of the settings that the study or the storage asks for
    storage: dict[str, str]


@dataclass(frozen=True)
class Evidence:
    """All that is known of a study. Other people's data leaves most of it empty."""

    values: list[Value] = field(default_factory=list)
    trials: list[TrialRow] = field(default_factory=list)
    setups: list[Setup] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)  # where there are no setups to give them
    plans: list[SeenPlan] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    warnings: list[Caveat] = field(default_factory=list)
    facts: set[Fact] = field(default_factory=set)
    read_only: set[str] = field(default_factory=set)  # workloads whose transactions write nothing
    waits: list[WaitRow] = field(default_factory=list)
    relations: list[RelationRow] = field(default_factory=list)
    statements: list[StatementRow] = field(default_factory=list)
    wal_records: list[WalRecordRow] = field(default_factory=list)
    profile: list[ProfileRow] = field(default_factory=list)
    probes: list[ProbeRow] = field(default_factory=list)
    drifts: dict[TrialRow, float] = field(default_factory=dict)  # of those that took turns
    turns: dict[CellColumns, dict[int, TurnFacts]] = field(default_factory=dict)  # by round

    def set_apart(self, column: str, labels: Mapping[TrialRow, str]) -> None:
        """Give these trials and their values another `sitting` or `moved_to`, and so a block."""
        changes = {(trial.cell, trial.block): {column: text} for trial, text in labels.items()}

        def labelled(row: Any) -> Any:
            change = changes.get((row.cell.at(""), row.block))
            return row._replace(**change) if change else row

        if changes:
            self.values[:] = map(labelled, self.values)
            self.statements[:] = map(labelled, self.statements)
            self.trials[:] = map(labelled, self.trials)
            self.setups[:] = [replace(one, trial=labelled(one.trial)) for one in self.setups]

    @property
    def writing(self) -> set[tuple[str, str]]:
        """The workload and step of each timed statement that writes, and of its sum."""
        steps = [
            (f.subject, f.name.removeprefix(WRITES))
            for f in self.facts
            if f.name.startswith(WRITES)
        ]
        return {(name, step) for name, own in steps for step in (own, sum_of(own))}


def about_rounds(cell: CellColumns, rounds: Iterable[int], code: str, message: str) -> Caveat:
    """One row for a cell, however many of its rounds are affected."""
    numbers = sorted(set(rounds))
    if len(numbers) == 1:
        return Caveat(cell, numbers[0], code, message)
    return Caveat(cell, None, code, f"{message} (Rounds {', '.join(map(str, numbers))}.)")
