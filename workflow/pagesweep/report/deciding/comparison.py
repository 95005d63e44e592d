"""Which results of several studies are the same result, and whether they agree. None is pooled."""

import math
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from pagesweep.analysis.scorecard import DECIDED
from pagesweep.axes import words
from pagesweep.core.columns import BLOCK_COLUMNS, CellColumns
from pagesweep.core.grids import cell_key, grouped, ordered
from pagesweep.errors import PagesweepError
from pagesweep.report.deciding.findings import Effect, find
from pagesweep.report.deciding.measures import shown_measures
from pagesweep.report.readings import Grid, Reading, firmness
from pagesweep.report.results import Results

OPPOSITE, DIFFERENT, UNEQUAL = "opposite", "different", "same direction"
AGREED, OPEN, ALONE = "agree", "open", "one study"


@dataclass(frozen=True, eq=False)
class Side:
    letter: str
    folder: str
    results: Results
    names: dict[str, str]  # for each of its workloads, the name in the comparison


class Heading(NamedTuple):
    """A grid in any study: its baseline, in those columns that some study varies."""

    baseline: CellColumns
    step: str
    metric: str


@dataclass(frozen=True, eq=False)
class Match:
    """One variant's result, as each study that has it found it."""

    heading: Heading
    cell: CellColumns
    main: bool  # in any of them
    notable: bool  # any of them has it among its findings
    found: dict[Side, tuple[Grid, Reading]]

    @cached_property
    def agreement(self) -> str:
        margin = max(side.results.context.margin for side in self.found)
        return agreement([reading for _, reading in self.found.values()], margin)

    @property
    def effect(self) -> float:
        return max(reading.effect for _, reading in self.found.values())


def agreement(readings: Sequence[Reading], margin: float) -> str:
    """Two verdicts that differ are no disagreement while their intervals overlap."""
    if len(readings) < 2:
        return ALONE
    verdicts = {reading.verdict for reading in readings}
    if {"better", "worse"} <= verdicts:
        return OPPOSITE
    low = max(reading.ratio_low or 0 for reading in readings)
    high = min(math.inf if r.ratio_high is None else r.ratio_high for r in readings)
    if len(verdicts) == 1 and verdicts <= {*DECIDED}:
        apart = low > high * (1 + margin) and verdicts != {"equivalent"}
        return UNEQUAL if apart else AGREED
    return DIFFERENT if low > high else OPEN


@dataclass(frozen=True)
class SideBySide:
    name: str
    sides: list[Side]
    matches: list[Match]

    @cached_property
    def shared(self) -> list[Match]:
        """The main results that two studies or more have."""
        return [match for match in self.matches if match.main and match.agreement != ALONE]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(match.agreement for match in self.shared)

    def largest(self, most: int) -> list[Match]:
        """Of the shared ones, those with the largest effects, in their own order."""
        kept = set(sorted(self.shared, key=lambda match: -match.effect)[:most])
        return [match for match in self.shared if match in kept]

    @property
    def findings(self) -> list[Match]:
        """The main results, then what any study's own report tells of; each the firmest first."""
        told = (m for m in self.matches if (m.main or m.notable) and m.agreement != ALONE)
        return sorted(
            told, key=lambda m: (not m.main, -max(firmness(one) for _, one in m.found.values()))
        )

    @property
    def beside(self) -> list[Match]:
        """The results that are not main ones, and that two studies or more have."""
        return [match for match in self.matches if not match.main and match.agreement != ALONE]

    def by_heading(self, matches: Sequence[Match]) -> dict[Heading, list[Match]]:
        return grouped(matches, lambda match: match.heading)


def compare(name: str, studies: dict[str, Results]) -> SideBySide:
    """`studies` are by their folders."""
    _check_baselines(studies)
    names = _workload_names(list(studies.values()))
    sides = [
        Side(letter, folder, results, own)
        for letter, (folder, results), own in zip(
            string.ascii_uppercase, studies.items(), names, strict=False
        )
    ]
    comparison = SideBySide(name, sides, _matches(sides))
    if not comparison.shared:
        have = "; ".join(f"{side.folder} has {', '.join(side.names)}" for side in sides)
        raise PagesweepError(
            f"These studies have no main result in common: {have}. They need a workload of the "
            "same name or script, and in it a variant besides the baseline, under like conditions."
        )
    return comparison


def _check_baselines(studies: dict[str, Results]) -> None:
    (first, wanted), *others = (
        (folder, CellColumns.of(one.context.baseline)) for folder, one in studies.items()
    )
    for folder, own in others:
        if any(own.value(column) != wanted.value(column) for column in BLOCK_COLUMNS):
            flags = (f"--baseline {column}={wanted.value(column)}" for column in BLOCK_COLUMNS)
            raise PagesweepError(
                f"The ratios of {first} are to {words.variant(wanted)}, and those of {folder} "
                f"to {words.variant(own)}. Compare with the result of `pagesweep analyze "
                f"{folder}/tables/measurements.csv --study NAME {' '.join(flags)}`."
            )


def _workload_names(studies: list[Results]) -> list[dict[str, str]]:
    """Workloads are matched by name, or else by a script or kind that each study has once."""
    uses = Counter(workload for results in studies for workload in results.workloads)
    first: dict[str, str] = {}
    names = []
    for results in studies:
        own = {workload: workload for workload in results.workloads}
        by_nature = grouped(results.workloads, partial(_nature, results))
        for nature, (workload, *twins) in by_nature.items():
            common = workload if twins else first.setdefault(nature, workload)
            if uses[workload] == 1 and common not in own:
                own[workload] = common
        names.append(own)
    return names


def _nature(results: Results, workload: str) -> str:
    """An imported study names its workloads after pgbench's scripts."""
    kinds = ["tpch"] if workload in results.tpch else results.fact(workload, "kind")
    known = results.fact(workload, "script") or [kind for kind in kinds if kind != "sql"]
    return known[0] if known else workload


def _ranked_scales(sides: list[Side]) -> dict[tuple[Side, str, str], str]:
    """Scales are chosen for a machine's memory, so equally many are matched in their order."""
    axes: dict[str, dict[Side, list[str]]] = {}
    for side in sides:
        for workload, cells in grouped(side.results.cells, lambda cell: cell.workload).items():
            axes.setdefault(side.names[workload], {})[side] = ordered(c.scale for c in cells)
    names: dict[tuple[Side, str, str], str] = {}
    for name, own in axes.items():
        if len(set(map(len, own.values()))) == 1 < len(set(map(tuple, own.values()))):
            for rank in zip(*own.values(), strict=True):
                pairs = list(zip(own, rank, strict=True))
                both = " / ".join(f"{scale} in {side.letter}" for side, scale in pairs)
                names |= {(side, name, scale): both for side, scale in pairs}
    return names


def _matches(sides: list[Side]) -> list[Match]:
    # A column with one value in each study, such as the scale that suits its machine, is a
    # difference between the studies. One that a study varies tells results apart.
    telling: dict[str, set[str]] = {}
    for side in sides:
        for workload, name in side.names.items():
            telling.setdefault(name, {*BLOCK_COLUMNS}).update(side.results.varying[workload])

    scales = _ranked_scales(sides)

    def common(side: Side, cell: CellColumns) -> CellColumns:
        name = side.names[cell.workload]
        cell = cell._replace(workload=name, scale=scales.get((side, name, cell.scale), cell.scale))
        return CellColumns.of({c: getattr(cell, c) for c in ("workload", *telling[name])})

    found: dict[tuple[Heading, CellColumns], dict[Side, tuple[Grid, Reading]]] = {}
    main, shown, notable = set(), set(), set()
    for side in sides:
        own_main, own_shown = set(side.results.main), set(shown_measures(side.results))
        effects = (one for one in find(side.results) if isinstance(one, Effect))
        notable |= {(common(side, r.cell), r.cell.step, r.metric) for e in effects for r in e.rows}
        for grid in side.results.grids:
            heading = Heading(common(side, grid.baseline), grid.step, grid.metric)
            if grid in own_main:
                main.add(heading)
            if grid.measure in own_shown:
                shown.add(heading)
            grid = side.results.scored.get(grid, grid)  # as in the study's own answer
            for reading in grid.rivals:
                found.setdefault((heading, common(side, reading.cell)), {})[side] = grid, reading
    order = {heading: n for n, heading in enumerate(dict.fromkeys(h for h, _ in found))}
    matches = []
    for heading, cell in sorted(found, key=lambda key: (order[key[0]], cell_key(key[1]))):
        is_notable = (cell, heading.step, heading.metric) in notable
        if heading in main or heading in shown or is_notable:
            matches.append(Match(heading, cell, heading in main, is_notable, found[heading, cell]))
    return matches
