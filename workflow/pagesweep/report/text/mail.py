"""`summary.txt`: what an engineer would post unedited. What is left out is in `details.txt`."""

from collections.abc import Iterator

from pagesweep.report.deciding.findings import FIRST_FINDINGS
from pagesweep.report.results import Results
from pagesweep.report.text import tables
from pagesweep.report.text.layout import apart, each, heading, verbatim, wrap
from pagesweep.report.wording import answer, cautions, circumstances, method, phrases
from pagesweep.report.wording.findings import Told, tell
from pagesweep.report.wording.labels import first
from pagesweep.version import __version__

TABLE_LINES = 32  # once the tables have as many, no further one is begun
STATEMENT_LINES = 8


def mail(results: Results) -> Iterator[str]:
    yield from opening(results)
    yield from _tables(results)
    yield from apart(each(circumstances.setting(results), "", "  "))
    for name in results.workloads:
        yield from wrap(circumstances.workload(results, name), "", "  ")
        yield from verbatim(first(circumstances.statement(results, name), STATEMENT_LINES), "    ")
    written = f"Written by pagesweep {__version__}; the rest is in details.txt and tables/."
    yield from apart(each([written, method.repetition(results)], "", "  "))


def opening(results: Results) -> Iterator[str]:
    """The mail as far as its tables."""
    yield from heading(f"pagesweep study {results.context.name}", "=")
    yield from wrap(method.outline(results))
    yield from apart(wrap(answer.sentence(results)))
    if told := tell(results):
        yield from ["", "Findings, with 95% intervals:"]
    for one in told[:FIRST_FINDINGS]:
        yield from finding(one)
    if rest := told[FIRST_FINDINGS:]:
        yield f"- and {len(rest):,} more in details.txt"
    warnings = each(cautions.untold_warnings(results))
    limits = [
        *wrap(answer.outlook(results)),
        *(["Warnings:", *warnings] if warnings else []),
        *each([*cautions.notes(results), cautions.coverage(results)], "Note: "),
        *published(results),
    ]
    yield from apart(limits)


def finding(told: Told) -> list[str]:
    lead, *rest = (claim.text for claim in told.claims)
    return [*wrap(f"{told.subject}: {lead}", "- "), *each(rest, "  ")]


def published(results: Results) -> list[str]:
    quoted = each(results.context.published.split("\n\n"), "> ", "> ")
    return [cautions.PUBLISHED, *quoted] if quoted else []


def _tables(results: Results) -> Iterator[str]:
    """Of too many grids, those with the largest effects."""
    grids, shown = list(results.scored.values()), {}
    for grid in sorted(grids, key=lambda grid: -grid.largest_effect):
        shown[grid] = apart(tables.brief(results, grid))
        if sum(map(len, shown.values())) >= TABLE_LINES:
            break
    if shown:
        legend = tables.legend(phrases.margin(results))
        yield from apart(wrap(f"Main results: mean, change and interval. {legend}"))
    for grid in grids:
        yield from shown.get(grid, [])
    if rest := len(grids) - len(shown):
        yield f"And {rest:,} more in details.txt."
