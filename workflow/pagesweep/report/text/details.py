"""`details.txt`: every finding, table, warning and hole, and all that is known of the setting."""

from collections.abc import Iterable, Iterator

from pagesweep.core.public import QUERY
from pagesweep.report.results import Results
from pagesweep.report.text import mail, tables
from pagesweep.report.text.layout import apart, each, heading, wrap
from pagesweep.report.wording import answer, cautions, environment, method, phrases
from pagesweep.report.wording.findings import tell
from pagesweep.report.wording.labels import cut, first
from pagesweep.version import __version__


def details(results: Results) -> Iterator[str]:
    yield from heading(f"pagesweep study {results.context.name}: details", "=")
    yield from wrap(method.outline(results))
    yield from _paragraphs([answer.sentence(results), answer.outlook(results)])
    yield from _paragraphs(cautions.notes(results), "Note: ")
    yield from apart(mail.published(results))
    findings = [line for told in tell(results) for line in apart(mail.finding(told))]
    still_open = first(answer.still_open(results), 20, "answer.json")
    grids = list(tables.in_full(results))
    closing = [method.repetition(results), f"Written by pagesweep {__version__}."]
    sections = {
        "Findings": [*wrap(method.reading(results)), *findings] if findings else [],
        "Not known yet": each(still_open),
        "Tables": [*wrap(tables.legend(phrases.margin(results))), *grids] if grids else [],
        "Not measured": _cautions(cautions.gaps(results)),
        "Warnings": _cautions(cautions.warnings(results)),
        "Machine, builds and settings": list(_environment(results)),
        "Method": _paragraphs([*method.method(results), *closing])[1:],
    }
    for title, lines in sections.items():
        yield from [*heading(title), *lines] if lines else []


def _paragraphs(texts: Iterable[str], lead: str = "") -> list[str]:
    return [line for text in texts for line in apart(wrap(text, lead))]


def _cautions(found: Iterable[cautions.Caution]) -> list[str]:
    blocks = ([*wrap(one.text, "- "), *each(one.examples, "    ", "      ")] for one in found)
    return [line for block in blocks for line in block]


def _environment(results: Results) -> Iterator[str]:
    yield from wrap(environment.unrecorded(results))
    for card in environment.cards(results):
        # A list of patches is never cut.
        values = (
            (n, cut(v, 400) if "\n" in v or n.startswith(QUERY) else v) for n, v in card.facts
        )
        facts = (f"{name} {value}" for name, value in values)
        yield from wrap(f"{card.title}: {'; '.join(facts)}.", "- ")
    if disagreements := environment.host_disagreements(results):
        yield from ["", "The hosts disagree on:", *each(disagreements)]
