"""`report.html`: one file that needs nothing else, and may fetch nothing."""

import json
from functools import partial
from pathlib import Path

from pagesweep.core.columns import BLOCK_COLUMNS
from pagesweep.core.units import NO_VALUE, show_size
from pagesweep.files import write_atomically
from pagesweep.report.deciding import limits
from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.deciding.findings import FIRST_FINDINGS
from pagesweep.report.page import addresses
from pagesweep.report.page.html import fill
from pagesweep.report.page.payload import Payload, build_payload
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import answer, cautions, environment, labels, method, names, phrases
from pagesweep.report.wording.causes import goes_with
from pagesweep.report.wording.findings import LinkedText, tell
from pagesweep.report.wording.headline import headline
from pagesweep.report.wording.scoreboard import Score, ScorePanel
from pagesweep.report.wording.sweeps import compact_scoreboard

_SCRIPTS = ("dom", "address", "grids", "cell", "charts", "plans", "statements", "export", "main")


def write_report(folder: Path) -> Path:
    """Write the page of `results/<study>/`, or of its preview, from the tables there."""
    path = folder / "report.html"
    write_atomically(path, render(Results(folder)))
    return path


def render(results: Results) -> str:
    payload, board = build_payload(results), compact_scoreboard(results)
    opening, (governing, rest) = headline(results).claims, cautions.limits(results)
    warned = "; ".join(governing.warnings)
    warned = warned and f"{warned[0].upper()}{warned[1:]}."
    # What the study says of itself, such as that it is only a demonstration, governs all of it.
    first_notes = [note for note in rest.notes if note in results.context.notes]
    return fill(
        "report.html.j2",
        [*_SCRIPTS, "paper"],
        context=results.context,
        outline=method.outline(results),
        headline=[claim for claim in answer.claims(results) if claim in opening],
        claims=[claim for claim in answer.claims(results) if claim not in opening],
        governing=labels.joined(*governing.notes, warned, *first_notes, between=" "),
        caution=partial(_caution, results),
        link=partial(_link, results, payload),
        evidence=partial(_evidence, results),
        sizes_vary=bool({*BLOCK_COLUMNS} & {*results.varying_anywhere}),
        leaves_8_kb=any(cell.value(c) != "8" for cell in results.cells for c in BLOCK_COLUMNS),
        board=board,
        whys=[_whys(results, grid, panel) for grid, panel in board.panels],
        outlook=answer.outlook(results),
        notes=[note for note in rest.notes if note not in first_notes],
        coverage=cautions.coverage(results),
        findings=tell(results)[:FIRST_FINDINGS],
        further=tell(results)[FIRST_FINDINGS:],
        warnings=cautions.warnings(results),
        other_warnings=rest.warnings,
        gaps=list(cautions.gaps(results)),
        published=cautions.PUBLISHED,
        reading=method.reading(results),
        margin=phrases.margin(results),
        main_rows=[_main_row(results, grid) for grid in results.main],
        grids_shown=len(payload.grid_ids),
        grids_total=len(results.grids),
        has_queries=bool(payload.query_ids),
        has_statements=bool(payload.data["statementTables"]),
        statement_tables_left=payload.data["statementTablesLeft"],
        tpch=bool(results.tpch),
        cards=environment.cards(results),
        unrecorded=environment.unrecorded(results),
        disagreements=environment.host_disagreements(results),
        method=method.method(results),
        limits={size: limits.limits(size) for size in limits.DATA_BLOCK_KB},
        show_size=show_size,
        data=_embeddable(payload),
    )


def _embeddable(payload: Payload) -> str:
    """JSON without a `<`, so that no name in it can end its script element."""
    return json.dumps(payload.data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def _link(results: Results, payload: Payload, claim: LinkedText) -> str:
    if row := claim.statement:
        key = addresses.of_statements(results, row.cell)
        shown = any(table["key"] == key for table in payload.data["statementTables"])
        return f"#statements={key}&statement={row.statement}" if shown else ""
    if claim.query in payload.query_ids:
        return f"#query={payload.query_ids[claim.query]}"
    if (grid := claim.query.grid if claim.query else claim.grid) not in payload.grid_ids:
        return ""
    cell = f"&cell={payload.cell_ids[claim.cell]}" if claim.cell in payload.cell_ids else ""
    return f"#grid={payload.grid_ids[grid]}{cell}"


def _caution(results: Results, claim: LinkedText) -> str:
    if not (grid := claim.query.grid if claim.query else claim.grid):
        return ""
    cells = [claim.cell] if claim.cell else grid.outcomes
    codes = doubts(results).codes((grid, cell) for cell in cells)
    return phrases.caution(codes) if codes else ""


def _evidence(results: Results, first: Grid | None, score: Score) -> LinkedText:
    """The rows of a panel need not share the grid of its first."""
    return LinkedText(
        "", first and results.grid(score.cell.at(first.step), first.metric), score.cell
    )


def _whys(results: Results, grid: Grid | None, panel: ScorePanel) -> list[tuple[str, str]]:
    """For each variant that differs, what was measured to go with that."""
    differing = [s for s in panel.scores if s.verdict in ("better", "worse")]
    grids = ((s, _evidence(results, grid, s).grid) for s in differing)
    found = [(s, explain(results, own, s.cell)) for s, own in grids if own]
    return [(f"{s.label}, {s.change}", goes_with(why)) for s, why in found if why.measured]


def _main_row(results: Results, grid: Grid) -> tuple[LinkedText, list[str]]:
    scored, precision = results.scored[grid], grid.precision

    def largest(outcomes: list[Reading]) -> str:
        if not outcomes:
            return "none shown"
        return f"{names.variant(results, outcomes[0].cell)}, {phrases.effect(grid, outcomes[0])}"

    return LinkedText(names.title(results, grid.baseline.at(grid.step), grid.metric), grid), [
        largest(scored.judged("better")),
        largest(scored.judged("worse")),
        f"{len(scored.judged('inconclusive'))} of {len(grid.rivals)}",
        labels.share(precision.noise),
        labels.share(precision.detectable),
        NO_VALUE if precision.rounds_needed is None else f"{precision.rounds_needed:,.0f}",
    ]
