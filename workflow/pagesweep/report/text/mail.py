"""`summary.txt`: what an engineer would post unedited, in at most 100 lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pagesweep.report.deciding import gaps
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.causes import MOST_LINKS
from pagesweep.report.deciding.findings import Finding, Findings
from pagesweep.report.headlines import Headline, headlines
from pagesweep.report.query_findings import hindrances, single_queries
from pagesweep.report.results import Results
from pagesweep.report.text.layout import heading, verbatim, wrap
from pagesweep.report.text.tables import side_by_side
from pagesweep.report.wording import circumstances, labels, method, phrases
from pagesweep.version import __version__

MOST_LINES = 100
MOST_WHY = 3  # lines of explanation for one finding
MOST_STATEMENT = 8
# The lines that a part may take. The effects and the tables share what the others leave.
_ANSWER, _CAUTIONS, _CIRCUMSTANCES, _EFFECTS, _TABLES = 16, 22, 30, 34, 18
_WARNINGS = 7  # of the cautions' lines, so that many warnings leave room for the notes

_Block = list[str]


def mail(findings: Findings, folder: Path) -> list[str]:
    results = findings.speaker.results
    top, cautions = _top(results), _cautions(findings)
    end = ["", *_fitted(_circumstances(results), _CIRCUMSTANCES), "", *_repeat(results, folder)]
    room = MOST_LINES - len(top) - len(cautions) - len(end)
    wanted = min(len(_tables(results, room)), _TABLES, room // 2)
    effects = _effects(findings, min(room - wanted, _EFFECTS))
    return [*top, *effects, *cautions, *_tables(results, room - len(effects)), *end]


def opening(findings: Findings) -> list[str]:
    """The mail as far as its tables."""
    return [*_top(findings.speaker.results), *_effects(findings, _EFFECTS), *_cautions(findings)]


def _fitted(blocks: Iterable[_Block], room: int) -> list[str]:
    """Whole blocks, as many as there is room for, and a line that says if there are more."""
    blocks = [block for block in blocks if block]
    if sum(map(len, blocks)) <= room:
        return [line for block in blocks for line in block]
    lines: list[str] = []
    for block in blocks:
        if len(lines) + len(block) < room:
            lines += block
    return [*lines, "More in details.txt."][:room]


def _top(results: Results) -> list[str]:
    title = heading(f"pagesweep study {results.context.name}", "=")[1:]
    lines = [*title, *wrap(method.outline(results)), "", *wrap(decide(results).sentence)]
    return lines if len(lines) <= _ANSWER else [*lines[: _ANSWER - 1], "[cut; see details.txt]"]


def _effects(findings: Findings, room: int) -> list[str]:
    results = findings.speaker.results
    found = headlines(results)
    blocks = [[*wrap(one.text, "- "), *_why(one)] for one in found]
    others = [*hindrances(findings.speaker), *single_queries(findings.speaker, findings.queries)]
    blocks += map(claims, others)
    if not blocks or room < 4:
        return []
    # Where not all fit: the largest, what could not run, main results, queries, then the rest.
    ranks = [0 if n == 0 else 2 if one.is_main else 4 for n, one in enumerate(found)]
    ranks += [3 if finding.subject.endswith("single queries") else 1 for finding in others]
    if beside := [n for n, one in enumerate(found) if not one.is_main]:
        ranks[beside[0]] = min(ranks[beside[0]], 1)
    kept, left = [], room - 2
    for index in sorted(range(len(blocks)), key=ranks.__getitem__):
        if len(blocks[index]) <= left:
            kept.append(index)
            left -= len(blocks[index])
    title = "Largest firm effects, with 95% intervals:" if found else "Findings:"
    return ["", title, *(line for index in sorted(kept) for line in blocks[index])] * bool(kept)


def claims(finding: Finding) -> list[str]:
    """Each starts a line."""
    first, *rest = (f"{claim.text} {claim.why}" for claim in finding.claims)
    return wrap(f"{finding.subject}. {first}", "- ") + [
        x for text in rest for x in wrap(text, "  ")
    ]


def _why(headline: Headline) -> list[str]:
    explanation = headline.why
    if explanation is None:
        return []
    tellings = (
        wrap(explanation.tell(most, steady=steady, what=headline.what), "  ")
        for most in range(MOST_LINKS, 0, -1)
        for steady in (True, False)
    )
    return next((lines for lines in tellings if len(lines) <= MOST_WHY), [])


def _cautions(findings: Findings) -> list[str]:
    results = findings.speaker.results
    notes = method.notes(results)
    notes.append(gaps.untold_note(results, aborts_told=any("ended early" in n for n in notes)))
    warnings = [wrap(one.text, "- ") for one in method.untold(results, findings.warnings)]
    listing = ["Warnings:", *_fitted(warnings, _WARNINGS)] if warnings else []
    blocks = [wrap(decide(results).outlook), listing, *(wrap(n, "Note: ") for n in notes if n)]
    lines = _fitted([*blocks, published(results)], _CAUTIONS)
    return ["", *lines] if lines else []


def published(results: Results) -> list[str]:
    quoted = [
        line for text in results.context.published.split("\n\n") for line in wrap(text, "> ", "> ")
    ]
    return ["Published by others, measured elsewhere and not by this study:", *quoted] * bool(
        quoted
    )


def _tables(results: Results, room: int) -> list[str]:
    """Of too many grids, those with the largest effects."""
    grids = list(results.scored.values())
    legend = wrap(
        "Main results, by data/WAL block size in kB: mean, change and its interval in %. "
        f"* better, ! worse, = within {phrases.margin(results)}, ? not known."
    )
    ranked = sorted(grids, key=lambda grid: -grid.largest_effect)
    for count in range(min(len(grids), room), 0, -1):
        lines = ["", *legend, *side_by_side(results, sorted(ranked[:count], key=grids.index))]
        if rest := len(grids) - count:
            lines.append(f"Not shown: {labels.count(rest, 'more grid')}; see details.txt.")
        if len(lines) <= room:
            return lines
    return []


def _circumstances(results: Results) -> Iterator[_Block]:
    facts = (circumstances.machines, circumstances.builds, circumstances.settings)
    yield from (wrap(text, "", "  ") for part in facts for text in part(results))
    yield wrap(circumstances.procedure(results), "", "  ")
    for name in results.workloads:
        if text := circumstances.workload(results, name):
            yield wrap(f"Workload {text}", "", "  ")
        lines = verbatim(circumstances.statement(results, name), "    ")
        yield lines if len(lines) <= MOST_STATEMENT else [*lines[: MOST_STATEMENT - 1], "    ..."]


def _repeat(results: Results, folder: Path) -> list[str]:
    lines = wrap(f"Written by pagesweep {__version__}; the rest is in details.txt and tables/.")
    if command := method.repeat_command(results, folder):
        lines += wrap(f"To repeat it: {command}", "", "  ")
    return lines
