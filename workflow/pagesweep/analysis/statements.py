"""Each statement's time against the baseline's, with intervals that hold for all of them at once.

A few rounds say little of one statement's noise. Where there are many, each borrows a variance:
the scatter of its own calls, plus what the statements usually vary beyond that. What moves all
statements of a trial alike is taken out first, and added back with the rounds' own degrees of
freedom. A statement with too few calls has the paired t interval.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean, median

from scipy.special import fdtri

from pagesweep.analysis.intervals import Estimate, critical, exp, fewest, variance
from pagesweep.analysis.looks import Looks
from pagesweep.analysis.spending import level
from pagesweep.analysis.summary import judge
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.statements import OTHERS
from pagesweep.tables.rows import Block, StatementRow, StatementSummary

Timings = Mapping[str, Mapping[Block, StatementRow]]  # of one cell, by statement

_MANY = 10  # statements, from which on one can learn its noise from the others
_FEW_CALLS = 5  # in a trial; the scatter of fewer says nothing
_BORROWED = 4  # degrees of freedom


@dataclass(frozen=True)
class _Variance:
    """Of one pair's log ratio, or of a part of that."""

    own: float
    expected: float | None = None  # by its calls and by the other statements

    def half_width(self, pairs: int, alpha: float) -> float:
        """Smyth's moderated t (2004), or else Student's."""
        borrowed = 0 if self.expected is None else _BORROWED
        freedom = borrowed + pairs - 1
        pooled = (borrowed * (self.expected or 0) + (pairs - 1) * self.own) / freedom
        return critical(freedom, alpha) * math.sqrt(pooled / pairs)


@dataclass(frozen=True)
class Contrast:
    """One statement of a rival, against its baseline."""

    logs: list[float]  # of the ratio in each pair
    rounds: int
    specific: _Variance
    common: float = 0  # the variance of what moves all statements of a trial alike
    among: int = 1  # statements

    @property
    def pairs(self) -> int:
        return len(self.logs)

    @property
    def slower(self) -> int:
        return sum(log > 0 for log in self.logs)

    def half_width(self, alpha: float, looks: Looks | None, more: int = 0) -> float:
        """`alpha` is shared by all statements and looks. `more` are rounds still to come."""
        whole, each = (
            level(one, self.rounds + more, looks.most) if looks else one
            for one in (alpha, alpha / self.among)
        )
        pairs = self.pairs + more
        common = _Variance(self.common).half_width(pairs, whole)
        return math.hypot(common, self.specific.half_width(pairs, each))

    def estimate(self, alpha: float, looks: Looks | None) -> Estimate:
        centre = fmean(self.logs)
        if self.pairs < 2:
            return Estimate(exp(centre))
        width = self.half_width(alpha, looks)
        return Estimate(exp(centre), exp(centre - width), exp(centre + width))

    def rounds_needed(self, room: float, alpha: float, looks: Looks | None) -> int | None:
        if room < 1e-9:
            return None
        return fewest(lambda more: self.half_width(alpha, looks, more) < room)


def timings(rows: Iterable[StatementRow]) -> dict[CellColumns, Timings]:
    return {
        cell: {
            name: {row.block: row for row in each}
            for name, each in grouped(own, lambda row: row.statement).items()
        }
        for cell, own in grouped(rows, lambda row: row.cell).items()
    }


def contrasts(own: Timings, base: Timings, last: float = math.inf) -> dict[str, Contrast]:
    """By statement, from the rounds up to `last`."""
    logs: dict[str, dict[Block, float]] = {}
    chance: dict[str, float] = {}  # the variance that the scatter of its calls alone gives
    for name in sorted(own.keys() & base.keys()):
        pairs = {
            block: (row, other)
            for block, row in own[name].items()
            if block[0] <= last and (other := base[name].get(block))
            if row.text != OTHERS and row.mean_ms > 0 < other.mean_ms
        }
        if pairs:
            logs[name] = {block: math.log(a.mean_ms / b.mean_ms) for block, (a, b) in pairs.items()}
        rows = [row for pair in pairs.values() for row in pair]
        if len(pairs) > 1 and min(row.calls for row in rows) >= _FEW_CALLS:
            chance[name] = 2 * fmean(((r.stdev_ms or 0) / r.mean_ms) ** 2 / r.calls for r in rows)
    parted = _parted({name: logs[name] for name in chance}, chance) if len(chance) >= _MANY else {}
    return {
        name: Contrast(
            list(each.values()),
            len({block[0] for block in each}),
            *parted.get(name) or (_Variance(variance(list(each.values()))), 0.0),
            among=len(logs),
        )
        for name, each in logs.items()
    }


def _parted(
    logs: Mapping[str, Mapping[Block, float]], chance: Mapping[str, float]
) -> dict[str, tuple[_Variance, float]]:
    """Each statement's own variance, and the common one, which their number does not make surer."""
    centres = {name: fmean(each.values()) for name, each in logs.items()}
    offsets = ((b, log - centres[name]) for name, each in logs.items() for b, log in each.items())
    by_block = grouped(offsets, lambda offset: offset[0])
    shifts = {block: median(size for _, size in each) for block, each in by_block.items()}
    own = {n: variance([log - shifts[b] for b, log in each.items()]) for n, each in logs.items()}
    # With this much beyond chance, half of the statements vary more than the model's median.
    usual = {n: float(fdtri(n - 1, _BORROWED, 0.5)) for n in set(map(len, logs.values()))}
    beyond = max(0, median(own[name] / usual[len(logs[name])] - chance[name] for name in logs))
    return {
        name: (_Variance(own[name], chance[name] + beyond), variance([shifts[b] for b in each]))
        for name, each in logs.items()
    }


def summarise_statements(
    cells: Mapping[CellColumns, Timings],
    baseline: CellColumns,
    margin: float,
    alpha: float,
    looks: Looks | None,
) -> Iterator[StatementSummary]:
    """Of one grid. In each cell, those with the most time come first."""
    base = cells.get(baseline, {})
    for cell, own in cells.items():
        last = looks.stops.get(cell, math.inf) if looks else math.inf
        compared = {} if cell == baseline else contrasts(own, base, last)
        times = {n: sum(r.calls * r.mean_ms for r in each.values()) for n, each in own.items()}
        whole, trials = sum(times.values()) or 1, len({b for each in own.values() for b in each})
        for name in sorted(own, key=lambda name: (-times[name], name)):
            rows = list(own[name].values())
            row = StatementSummary(
                cell,
                name,
                rows[0].text,
                sum(row.calls for row in rows) / trials,
                times[name] / whole,
                fmean(row.mean_ms for row in rows),
                fmean(row.buffer_misses for row in rows),
                fmean(row.wal_bytes for row in rows),
                verdict="baseline" if cell == baseline else "",
            )
            if contrast := compared.get(name):
                found = contrast.estimate(alpha, looks)
                plans, usual = ({r.plan_hash for r in t[name].values()} - {""} for t in (own, base))
                row = row._replace(
                    ratio=found.ratio,
                    ratio_low=found.low,
                    ratio_high=found.high,
                    verdict=judge(found, "lower", margin),
                    pairs=contrast.pairs,
                    slower=contrast.slower,
                    other_plan=int(bool(plans and usual) and plans.isdisjoint(usual)),
                )
            yield row
