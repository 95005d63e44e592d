"""`summary.txt`: what an engineer would post unedited. What is left out is in `details.txt`."""

from collections.abc import Iterator

from pagesweep.report.deciding.findings import FIRST_FINDINGS
from pagesweep.report.readings import Grid
from pagesweep.report.results import Results
from pagesweep.report.text import tables
from pagesweep.report.text.layout import apart, each, heading, verbatim, wrap
from pagesweep.report.wording import answer, cautions, circumstances, labels, method, phrases
from pagesweep.report.wording.findings import Told, tell, tell_beside
from pagesweep.report.wording.labels import first, joined
from pagesweep.report.wording.replanned import PAGE_COSTS
from pagesweep.version import __version__

TABLE_LINES = 28  # only the first table may pass it
STATEMENT_LINES = 8


def mail(results: Results) -> Iterator[str]:
    yield from opening(results)
    yield from apart(each(circumstances.setting(results), "", "  "))
    for name in results.workloads:
        yield from wrap(circumstances.workload(results, name), "", "  ")
        yield from verbatim(first(circumstances.statement(results, name), STATEMENT_LINES), "    ")
    written = f"Written by pagesweep {__version__}; the rest is in details.txt and tables/."
    yield from apart(each([written, method.repetition(results)], "", "  "))


def opening(results: Results) -> Iterator[str]:
    """What to do, the table, why, and the limits. A run ends in these words too."""
    governing, rest = cautions.limits(results)
    shown = _tables(results)
    yield from heading(f"pagesweep study {results.context.name}", "=")
    yield from wrap(answer.sentence(results))
    warned = f"{'; '.join(governing.warnings)}." if governing.warnings else ""
    yield from apart(each([*governing.notes, warned], "Caution: ", "  "))
    yield from apart(wrap(f"{method.outline(results)} {_legend(results, list(shown))}"))
    for grid in results.main:
        yield from shown.get(grid, [])
    if left := len(results.main) - len(shown):
        yield f"And {labels.count(left, 'more table')} in details.txt."
    yield from _why(results, [grid for grid in shown if not tables.is_matrix(results, grid)])
    limits = [
        *wrap(answer.outlook(results)),
        *(["Warnings:", *each(rest.warnings)] if rest.warnings else []),
        *each([*rest.notes, cautions.coverage(results)], "Note: ", "  "),
        *published(results),
    ]
    yield from apart(limits)


def _why(results: Results, tabled: list[Grid]) -> Iterator[str]:
    told, said = tell_beside(results, tabled), {claim.text for claim in answer.claims(results)}
    yield from ["", "Why, and what else differs:"] if told else []
    for one in told[:FIRST_FINDINGS]:
        lead, *rest = one.claims
        yield from finding(one._replace(claims=[lead, *(c for c in rest if c.text not in said)]))
        said |= {claim.text for claim in rest} & {PAGE_COSTS}
    if len(tell(results)) > len(told[:FIRST_FINDINGS]) > 0:
        yield "- and more in details.txt"


def finding(told: Told) -> list[str]:
    lead, *rest = (claim.text for claim in told.claims)
    return [*wrap(f"{told.subject}: {lead}", "- "), *each(rest, "  ")]


def published(results: Results) -> list[str]:
    quoted = each(results.context.published.split("\n\n"), "> ", "> ")
    return [cautions.PUBLISHED, *quoted] if quoted else []


def _tables(results: Results) -> dict[Grid, list[str]]:
    """Of too many main grids, those of the answer and then those with the largest effects."""
    cited = list(dict.fromkeys(claim.grid for claim in answer.claims(results)))

    def rank(grid: Grid) -> tuple[int, float]:
        place = cited.index(grid) if grid in cited else len(cited)
        return place, -results.scored[grid].largest_effect

    shown: dict[Grid, list[str]] = {}
    for grid in sorted(results.main, key=rank):
        lines = apart(tables.brief(results, results.scored[grid]))
        if shown and sum(map(len, [*shown.values(), lines])) > TABLE_LINES:
            break
        shown[grid] = lines
    return shown


def _legend(results: Results, shown: list[Grid]) -> str:
    kinds = {tables.is_matrix(results, grid) for grid in shown}
    rows = (
        "Rows: baseline -> variant (geometric means of the same rounds), change, 95% interval in %."
    )
    matrices = f"Changes by page size in kB: {tables.marks(phrases.margin(results))}"
    return joined(rows if False in kinds else "", matrices if True in kinds else "", between=" ")
