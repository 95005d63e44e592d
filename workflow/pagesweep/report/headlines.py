"""The largest firm effects, one for each thing that a reader would tell apart."""

from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import describe
from pagesweep.report.deciding import effects
from pagesweep.report.deciding.causes import Explanation, explain
from pagesweep.report.readings import overlap
from pagesweep.report.results import Results
from pagesweep.tables.rows import ScoreRow


@dataclass(frozen=True)
class Headline:
    row: ScoreRow  # the firmer of its effects
    text: str
    is_main: bool
    why: Explanation | None
    what: str  # the effect that `why` is about: `the gain`


def headlines(results: Results) -> list[Headline]:
    """The firmest first. Each gives one metric's largest gain and largest loss."""
    main = {(row.cell, row.metric) for row in results.scorecard}

    def topic(row: ScoreRow) -> tuple[str, ...]:
        cell, family = row.cell, describe(row.metric).family
        if (cell, row.metric) in main:
            return cell.workload, cell.step, row.metric
        if family not in effects.WRITES:
            return cell.workload, family
        # Bytes written are one story at every layer, but the WAL block size has its own.
        base = results.baseline_of(cell)
        return cell.workload, "wal" if cell.data_block_kb == base.data_block_kb else "data"

    found = []
    for rows in grouped(effects.firm_effects(results), topic).values():
        alike = (r for r in rows if (r.cell.step, r.metric) == (rows[0].cell.step, rows[0].metric))
        first, *opposite = (
            _plainest(results, each) for each in grouped(alike, lambda row: row.verdict).values()
        )
        found.append(_headline(results, first, opposite, (first.cell, first.metric) in main))
    # Workloads on the same data have the same sizes.
    same = grouped(found, lambda one: (one.row.metric, one.row.ratio, one.is_main and one.row.cell))
    found = [each[0] for each in same.values()]
    # CPU time is no news of its own where it has been given as a link of a main result.
    linked = {link.grid for one in found if one.is_main and one.why for link in one.why.moved}
    return [
        one
        for one in found
        if one.is_main
        or describe(one.row.metric).family != "cpu"
        or results.grid(one.row.cell, one.row.metric) not in linked
    ]


def _plainest(results: Results, rows: list[ScoreRow]) -> ScoreRow:
    """The first, or its twin at the baseline's WAL block size if the two cannot be told apart."""
    first = rows[0]
    twin = first.cell._replace(wal_block_kb=results.baseline_of(first.cell).wal_block_kb)
    alike = (
        row for row in rows if row.cell == twin and overlap(row, first, results.context.margin)
    )
    return next(alike, first)


def _headline(results: Results, row: ScoreRow, opposite: list[ScoreRow], is_main: bool) -> Headline:
    def told(one: ScoreRow) -> str:
        means = effects.means(results, one)
        text = f"{effects.amount(results, one)} with {_differences(results, one.cell)}"
        if (own := results.condition_words(one.cell)) != results.condition_words(row.cell):
            text += f" ({own})"
        return f"{text}, from {means}" if means and one is row else text

    subject = effects.subject(results, row)
    lead = subject if subject.startswith("pg") else subject[0].upper() + subject[1:]
    text = f"{lead}: {'; '.join(map(told, [row, *opposite]))}."
    grid = results.grid(row.cell, row.metric)
    why = explain(results, grid, row.cell) if grid and row.ratio is not None else None
    telling = why and why.is_worth_telling(main=is_main)
    what = f"the {'gain' if row.verdict == 'better' else 'loss'}" if opposite else "it"
    return Headline(row, text, is_main, why if telling else None, what)


def _differences(results: Results, cell: CellColumns) -> str:
    """`4 kB data`, `4 kB data / 4 kB WAL`, `build new`: only what the baseline has otherwise."""
    base = results.baseline_of(cell)
    sizes = [
        f"{own} kB {name}"
        for name, own, usual in (
            ("data", cell.data_block_kb, base.data_block_kb),
            ("WAL", cell.wal_block_kb, base.wal_block_kb),
        )
        if own != usual
    ]
    panel = results.panel_words(cell)
    parts = (" / ".join(sizes), panel if panel != results.panel_words(base) else "")
    return ", ".join(filter(None, parts))
