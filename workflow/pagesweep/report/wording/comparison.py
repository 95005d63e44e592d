"""What a comparison says, the same in its mail and on its page."""

from collections.abc import Iterator

from pagesweep.analysis.stored import is_outdated
from pagesweep.axes import words
from pagesweep.core.columns import BLOCK_COLUMNS, CONDITIONS, CellColumns
from pagesweep.core.grids import grouped
from pagesweep.core.metrics import describe
from pagesweep.core.steps import step_label
from pagesweep.core.warnings import clause
from pagesweep.report.deciding.comparison import (
    AGREED,
    ALONE,
    DIFFERENT,
    OPEN,
    OPPOSITE,
    UNEQUAL,
    Heading,
    Match,
    Side,
    SideBySide,
)
from pagesweep.report.deciding.doubts import doubts
from pagesweep.report.wording import environment, labels, method, phrases
from pagesweep.report.wording.cautions import notes
from pagesweep.report.wording.labels import joined, listed

_GROUPS = {
    OPPOSITE: "They point in opposite directions",
    DIFFERENT: "They disagree: the intervals do not overlap",
    UNEQUAL: "They agree in direction, but not in size",
    AGREED: "They agree",
}
READING = (
    "Each change is against its own study's baseline, with that study's own 95% interval. "
    "Nothing is pooled. The studies were not measured side by side, so a comparison "
    "cannot tell which of their differences is the cause."
)


def baseline(comparison: SideBySide) -> str:
    return words.variant(CellColumns.of(comparison.sides[0].results.context.baseline))


def title(heading: Heading) -> str:
    cell, step, metric = heading
    conditions = words.in_words(cell._replace(workload=""), CONDITIONS)
    return f"{joined(cell.workload, step_label(step), conditions)}: {describe(metric, step).label}"


def directed_title(heading: Heading) -> str:
    good = describe(heading.metric, heading.step).good
    return title(heading) + (f" ({labels.direction(good)})" if good else "")


def variant(match: Match) -> str:
    others = words.differing([match.cell, match.heading.baseline])
    return words.variant(match.cell, [*BLOCK_COLUMNS, *others])


def headline(comparison: SideBySide) -> str:
    counts = comparison.counts
    agreed, against = counts[AGREED] + counts[UNEQUAL], counts[OPPOSITE] + counts[DIFFERENT]
    results = labels.count(len(comparison.shared), "main result")
    if not agreed + against:
        return f"The studies have {results} in common, and are too unsure to agree or disagree."
    partly = f" ({counts[UNEQUAL]} of them in direction only)" if counts[UNEQUAL] else ""
    text = (
        f"Of {results} in common, the studies agree on {agreed or 'none'}{partly} and disagree on "
        f"{against or 'none'}."
    )
    if counts[OPEN]:
        text += f" On {counts[OPEN]}, a study is too unsure to tell."
    return text


def introduction(side: Side) -> str:
    results = side.results
    hosts = listed(environment.host_names(results), 3)
    preview = ", a preview of an unfinished study" if results.context.origin == "preview" else ""
    where = f" on {hosts}" if hosts else ""
    text = f"{results.context.name}{where}{preview} ({side.folder})"
    return joined(text, method.models(results), between=": ")


def change(match: Match, side: Side) -> str:
    if side not in match.found:
        return "not measured"
    grid, reading = match.found[side]
    if reading.status != "ok" and not reading.timeouts:
        return reading.status
    return phrases.effect(grid, reading)


def verdict(match: Match, side: Side) -> str:
    reading = match.found[side][1] if side in match.found else None
    return phrases.verdicts(side.results).get(reading.verdict, "") if reading else ""


def together(match: Match) -> str:
    return "not known" if match.agreement == OPEN else match.agreement


def findings(comparison: SideBySide) -> dict[str, list[str]]:
    """By kind of agreement."""
    found = grouped(comparison.findings, lambda match: match.agreement)
    return {t: list(map(_sentence, found[kind])) for kind, t in _GROUPS.items() if kind in found}


def _sentence(match: Match) -> str:
    each = (
        f"{side.letter} {change(match, side)} {verdict(match, side)}".strip()
        for side in match.found
    )
    aside = "" if match.main else " (no main result)"
    return f"{title(match.heading)}{aside}, at {variant(match)}: {'; '.join(each)}."


def cautions(comparison: SideBySide) -> list[str]:
    """Each once, with the studies that it is about."""
    letters: dict[str, list[str]] = {}
    for side in comparison.sides:
        for text in _cautions(comparison, side):
            letters.setdefault(text, []).append(side.letter)
    own = [f"{listed(who)}: {text}" for text, who in letters.items()]
    return [*_other_work(comparison), *own]


def _other_work(comparison: SideBySide) -> Iterator[str]:
    for name in dict.fromkeys(match.cell.workload for match in comparison.shared):
        having = [(s, w) for s in comparison.sides for w, same in s.names.items() if same == name]
        for key in ("kind", "script", "queries", "transactions"):
            if len({tuple(s.results.fact(workload, key)) for s, workload in having} - {()}) > 1:
                yield f"{name} is not the same work in each study: `{key}` differs."
                break


def _cautions(comparison: SideBySide, side: Side) -> Iterator[str]:
    if is_outdated(side.results.tables):
        yield (
            "An earlier release wrote its tables, so a ratio or verdict may be wrong where a trial "
            "ran late or a query timed out. Compare with the result of `pagesweep analyze "
            f"{side.folder}/tables/measurements.csv --study NAME`, which makes them anew."
        )
    yield from notes(side.results)
    found = [match.found[side] for match in comparison.findings if side in match.found]
    if codes := doubts(side.results).codes([(grid, reading.cell) for grid, reading in found]):
        yield f"In some of these results, {listed(list(map(clause, codes)))}."
    if "host" not in side.results.facts:
        yield "Machine, version and settings were not recorded, so they may differ too."
    own = [m for m in comparison.matches if m.main and m.agreement == ALONE and side in m.found]
    if own:
        names = listed(list(dict.fromkeys(match.cell.workload for match in own)), 6)
        yield f"No other study has {len(own):,} of its main results, in {names}."
