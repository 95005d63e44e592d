"""`report.html`: one file that needs nothing else, and may fetch nothing."""

import base64
import hashlib
import json
from dataclasses import replace
from pathlib import Path

import jinja2

from pagesweep.core.units import NO_VALUE, show_size
from pagesweep.files import RESOURCES, write_atomically
from pagesweep.report.deciding import gaps, limits
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.causes import explain
from pagesweep.report.deciding.findings import Findings, Statement, cautioned, find
from pagesweep.report.page.payload import Payload, build_payload
from pagesweep.report.readings import Grid, Reading
from pagesweep.report.results import Results
from pagesweep.report.wording import environment, method, phrases
from pagesweep.report.wording.scoreboard import ScorePanel, scoreboard
from pagesweep.version import __version__

MOST_MAIN_ROWS = 500

_FOLDER = RESOURCES / "report"
_SCRIPTS = ("dom", "address", "grids", "cell", "charts", "plans", "export", "main")


def write_report(folder: Path) -> Path:
    """Write the page of `results/<study>/`, or of its preview, from the tables there."""
    path = folder / "report.html"
    write_atomically(path, render(Results(folder)))
    return path


def render(results: Results) -> str:
    # The answer spells its cautions out. A finding is marked, and the warnings stand once.
    findings = find(results, cautious=False)
    payload = build_payload(findings)
    answer = decide(results)
    board = scoreboard(results, answer)
    script = "\n".join((_FOLDER / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    found_gaps = gaps.find_gaps(results)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "size": show_size,
        "link": lambda claim: _link(claim, payload),
        "caution": lambda claim: _caution(findings, claim),
    }
    return templates.get_template("report.html.j2").render(
        context=results.context,
        version=__version__,
        outline=method.outline(results),
        reading=method.reading(results),
        notes=method.notes(results),
        findings=findings,
        answer=answer,
        sentence=cautioned(replace(findings.speaker, cautious=True)),
        board=board,
        whys=[_whys(results, grid, panel) for grid, panel in board.panels],
        Statement=Statement,
        gaps=found_gaps,
        gaps_note=gaps.gaps_note(found_gaps, results),
        margin=phrases.margin(results),
        main_rows=[_main_row(findings, grid) for grid in findings.main[:MOST_MAIN_ROWS]],
        grids_shown=len(payload.grid_ids),
        grids_total=len(results.grids),
        has_queries=bool(payload.query_ids),
        tpch=bool(results.tpch),
        cards=environment.cards(results),
        hosts=environment.host_names(results),
        disagreements=environment.host_disagreements(results),
        settings=environment.settings(results),
        method=method.method(results),
        limits={size: limits.limits(size) for size in limits.DATA_BLOCK_KB},
        style=(_FOLDER / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_embeddable(payload),
    )


def _embeddable(payload: Payload) -> str:
    """JSON without a `<`, so that no name in it can end its script element."""
    return json.dumps(payload.data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c")


def _link(claim: Statement, payload: Payload) -> str:
    if claim.query in payload.query_ids:
        return f"#query={payload.query_ids[claim.query]}"
    if claim.grid not in payload.grid_ids:
        return ""
    cell = f"&cell={payload.cell_ids[claim.cell]}" if claim.cell in payload.cell_ids else ""
    return f"#grid={payload.grid_ids[claim.grid]}{cell}"


def _caution(findings: Findings, claim: Statement) -> str:
    if not (grid := claim.query.grid if claim.query else claim.grid):
        return ""
    cells = [claim.cell] if claim.cell else grid.outcomes
    codes = findings.speaker.doubts.codes((grid, cell) for cell in cells)
    return phrases.caution(codes) if codes else ""


def _whys(results: Results, grid: Grid | None, panel: ScorePanel) -> list[tuple[str, str]]:
    """For each variant that differs, what was measured to go with that."""
    differing = [s for s in panel.scores if s.verdict in ("better", "worse")]
    found = [(s, explain(results, grid, s.cell)) for s in differing] if grid else []
    return [(f"{s.label}, {s.change}", why.text) for s, why in found if why.measured]


def _main_row(findings: Findings, grid: Grid) -> tuple[Statement, list[str]]:
    speaker = findings.speaker
    scored = speaker.results.scored[grid]

    def largest(outcomes: list[Reading]) -> str:
        if not outcomes:
            return "none shown"
        cell = outcomes[0].cell
        text = f"{speaker.results.variant_words(cell)}, {phrases.effect(grid, outcomes[0])}"
        return speaker.sentence(text, [(grid, cell)]).removesuffix(".")

    needed = grid.precision.rounds_needed
    return Statement(speaker.title(grid), grid), [
        largest(scored.judged("better")),
        largest(scored.judged("worse")),
        f"{len(scored.judged('inconclusive'))} of {len(grid.rivals)}",
        phrases.share(grid.precision.noise),
        phrases.share(grid.precision.detectable),
        NO_VALUE if needed is None else f"{needed:,.0f}",
    ]
