"""`summary.txt`, to paste into a mail, and the findings that end a run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pagesweep.files import write_atomically, write_json
from pagesweep.report import environment, gaps, method
from pagesweep.report.answer import decide
from pagesweep.report.findings import Finding, Findings, find
from pagesweep.report.plain_text import heading, wrap
from pagesweep.report.results import Results
from pagesweep.report.text_tables import LEGEND, result_tables
from pagesweep.version import __version__

MOST_GAP_CELLS = 6
MOST_FACT = 400


def write_summary(folder: Path) -> Path:
    """Write the summary of `results/<study>/`, or of its preview, from the tables there."""
    path = folder / "summary.txt"
    write_json(folder / "answer.json", decide(Results(folder)).as_json())
    write_atomically(folder / "details.txt", _joined(_summary(find(Results(folder)))))
    write_atomically(path, _joined(_summary(find(Results(folder)))))
    return path


def findings_text(folder: Path) -> str:
    """The first screen of the report: the answer, its notes, the findings and their limits."""
    findings = find(Results(folder))
    lines = list(_first_screen(findings, findings.first))
    if findings.more:
        lines += ["", f"Further findings in summary.txt and the report: {len(findings.more)}."]
    return _joined(lines)


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(lines).strip("\n") + "\n"


def _paragraphs(texts: Iterable[str], lead: str = "") -> Iterator[str]:
    for text in filter(None, texts):
        yield from ["", *wrap(text, lead)]


def _first_screen(findings: Findings, shown: list[Finding]) -> Iterator[str]:
    results = findings.speaker.results
    yield from heading(f"pagesweep study {results.context.name}", "=")
    yield from wrap(method.outline(results))
    yield from _paragraphs([findings.answer])
    gaps_note = gaps.gaps_note(gaps.find_gaps(results), results)
    yield from _paragraphs([*method.notes(results), gaps_note], "Note: ")
    yield from _paragraphs(map(str, shown), "- ")
    yield from _paragraphs([method.reading(results)])
    if findings.warnings:
        yield from ["", "Warnings:"]
        for warning in findings.warnings:
            yield from wrap(warning.text, "- ")
    if results.context.published:
        yield from ["", "Published by others, measured elsewhere and not by this study:"]
        for paragraph in results.context.published.split("\n\n"):
            yield from wrap(paragraph, "> ", "> ")


def _summary(findings: Findings) -> Iterator[str]:
    results = findings.speaker.results
    yield from _first_screen(findings, findings.first + findings.more)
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
        yield from heading("Warnings in detail")
    for warning in findings.warnings:
        yield from wrap(warning.text, "- ")
        for example in warning.examples:
            yield from wrap(example, "    ", "      ")
    yield from _environment(results)
    yield from heading("Method")
    paragraphs = method.method(results)
    if results.context.lock_yaml:
        paragraphs.append("To repeat the study: pagesweep run study.lock.yaml")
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
    """A user's whole script is too much for a mail. A list of patches is never cut."""
    return value if len(value) <= MOST_FACT or "\n" not in value else f"{value[:MOST_FACT]}..."
