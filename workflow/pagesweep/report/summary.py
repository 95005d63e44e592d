"""The texts of a study: the mail, `details.txt`, `answer.json`, and the words that end a run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pagesweep.files import write_atomically, write_json
from pagesweep.report.deciding import gaps
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.findings import Findings, find
from pagesweep.report.results import Results
from pagesweep.report.text import mail
from pagesweep.report.text.layout import heading, wrap
from pagesweep.report.text.tables import LEGEND, result_tables
from pagesweep.report.wording import environment, method
from pagesweep.version import __version__

MOST_GAP_CELLS = 6
MOST_OPEN = 20
MOST_FACT = 400


def write_summary(folder: Path) -> Path:
    """Write the texts of `results/<study>/`, or of its preview, and return the mail's path."""
    results = Results(folder)
    findings = find(results, cautious=False)
    write_json(folder / "answer.json", decide(results).as_json())
    write_atomically(folder / "details.txt", _joined(_details(findings, folder)))
    path = folder / "summary.txt"
    write_atomically(path, _joined(mail.mail(findings, folder)))
    return path


def findings_text(folder: Path) -> str:
    """The answer, the largest effects and their limits."""
    return _joined(mail.opening(find(Results(folder), cautious=False)))


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(lines).strip("\n") + "\n"


def _paragraphs(texts: Iterable[str], lead: str = "") -> Iterator[str]:
    for text in filter(None, texts):
        yield from ["", *wrap(text, lead)]


def _opening(findings: Findings) -> Iterator[str]:
    results = findings.speaker.results
    answer = decide(results)
    yield from heading(f"pagesweep study {results.context.name}: details", "=")
    yield from wrap(method.outline(results))
    yield from _paragraphs([answer.sentence, answer.outlook])
    yield from _paragraphs(method.notes(results), "Note: ")
    if quoted := mail.published(results):
        yield from ["", *quoted]
    yield from [*heading("Findings"), *wrap(method.reading(results))]
    for finding in findings.first + findings.more:
        yield from ["", *mail.claims(finding)]
    if answer.open:
        yield from heading("Still open")
    for statement in answer.open[:MOST_OPEN]:
        yield from wrap(statement.text, "- ")
    if (rest := len(answer.open) - MOST_OPEN) > 0:
        yield f"- and {rest:,} more in tables/scorecard.csv"


def _details(findings: Findings, folder: Path) -> Iterator[str]:
    results = findings.speaker.results
    yield from _opening(findings)
    if findings.main:
        yield from [*heading("Tables"), *wrap(LEGEND), *result_tables(findings)]
    if found := gaps.find_gaps(results):
        yield from heading("Not measured")
    for gap in found:
        yield from wrap(gap.text, "- ")
        for cell in gap.cells[:MOST_GAP_CELLS]:
            yield from wrap(cell, "    ", "      ")
        if gap.total > MOST_GAP_CELLS:
            yield f"    and {gap.total - MOST_GAP_CELLS:,} more cells"
    if findings.warnings:
        yield from heading("Warnings")
    for warning in findings.warnings:
        yield from wrap(warning.text, "- ")
        for example in warning.examples:
            yield from wrap(example, "    ", "      ")
    yield from _environment(results)
    yield from heading("Method")
    paragraphs = method.method(results)
    if command := method.repeat_command(results, folder):
        paragraphs.append(f"To repeat the study: {command}")
    yield from list(_paragraphs([*paragraphs, f"Written by pagesweep {__version__}."]))[1:]


def _environment(results: Results) -> Iterator[str]:
    yield from heading("Machine, builds and settings")
    cards, settings = environment.cards(results), environment.settings(results)
    if not cards:
        hosts = ", ".join(environment.host_names(results)) or "unknown"
        yield from wrap(f"Hosts: {hosts}. Machine, version and patches were not recorded.")
    for card in cards + settings.cards:
        facts = (f"{name} {_cut(value)}" for name, value in card.facts)
        if card.facts:
            yield from wrap(f"{card.title}: {'; '.join(facts)}.", "- ")
    if disagreements := environment.host_disagreements(results):
        yield from ["", "The hosts disagree on:"]
    for line in disagreements:
        yield from wrap(line, "- ")


def _cut(value: str) -> str:
    """A user's whole script is in inputs/. A list of patches is never cut."""
    return value if len(value) <= MOST_FACT or "\n" not in value else f"{value[:MOST_FACT]}..."
