"""What a comparison says, the same in its mail and on its page."""

from collections.abc import Iterator

from pagesweep.core.warnings import clause
from pagesweep.report.deciding.answer import decide
from pagesweep.report.deciding.comparison import (
    AGREED,
    ALONE,
    DIFFERENT,
    OPEN,
    OPPOSITE,
    UNEQUAL,
    Match,
    Side,
    SideBySide,
)
from pagesweep.report.deciding.doubts import Doubts
from pagesweep.report.wording import environment, labels, method, phrases
from pagesweep.report.wording.differences import undescribed

_GROUPS = {
    OPPOSITE: "They point in opposite directions",
    DIFFERENT: "They disagree: the intervals do not overlap",
    UNEQUAL: "They agree in direction, but not in size",
    AGREED: "They agree",
}
READING = (
    "Each change is against its own study's baseline, with that study's own 95% interval. "
    "Nothing is pooled. The studies were not measured in turns, so a comparison "
    "cannot tell which of their differences is the cause."
)


def headline(comparison: SideBySide) -> str:
    counts = comparison.counts
    agreed, against = counts[AGREED] + counts[UNEQUAL], counts[OPPOSITE] + counts[DIFFERENT]
    results = labels.count(len(comparison.shared), "main result")
    if not agreed + against:
        return f"The studies have {results} in common, and are too unsure to agree or disagree."
    partly = f" ({counts[UNEQUAL]} of them in direction only)" * bool(counts[UNEQUAL])
    text = (
        f"Of {results} in common, the studies agree on {agreed or 'none'}{partly} and disagree on "
        f"{against or 'none'}."
    )
    if counts[OPEN]:
        text += f" On {counts[OPEN]}, a study is too unsure to tell."
    return text


def introduction(side: Side) -> str:
    results = side.results
    hosts = phrases.listed(environment.host_names(results), 3)
    preview = ", a preview of an unfinished study" * (results.context.origin == "preview")
    where = f" on {hosts}" if hosts else ""
    return f"{results.context.name}{where}{preview} ({side.folder})"


def own_answer(side: Side) -> str:
    return decide(side.results).sentence


def change(match: Match, side: Side) -> str:
    if side not in match.found:
        return "not measured"
    grid, reading = match.found[side]
    if reading.status != "ok" and not reading.timeouts:
        return reading.status
    return phrases.effect(grid, reading)


def findings(comparison: SideBySide, matches: list[Match]) -> dict[str, list[str]]:
    """Under each kind of agreement its results, the largest effect first."""
    ranked = sorted(matches, key=lambda match: -match.effect)
    groups = {
        title: [_sentence(match) for match in ranked if match.agreement == kind]
        for kind, title in _GROUPS.items()
    }
    return {title: sentences for title, sentences in groups.items() if sentences}


def _sentence(match: Match) -> str:
    each = (
        f"{side.letter} {change(match, side)} {reading.verdict}".strip()
        for side, (_, reading) in match.found.items()
    )
    return f"{match.heading.title}, at {match.variant}: {'; '.join(each)}."


def beside(comparison: SideBySide) -> list[Match]:
    """The results that are not main ones, and that two studies or more have."""
    return [match for match in comparison.matches if not match.main and match.agreement != ALONE]


def cautions(comparison: SideBySide) -> list[str]:
    """Each once, with the studies that it is about."""
    letters: dict[str, list[str]] = {}
    for side in comparison.sides:
        for text in _cautions(comparison, side):
            letters.setdefault(text, []).append(side.letter)
    own = [f"{phrases.listed(who)}: {text}" for text, who in letters.items()]
    return [*_other_work(comparison), *own]


def _other_work(comparison: SideBySide) -> Iterator[str]:
    for name in dict.fromkeys(match.cell.workload for match in comparison.shared):
        having = [(s, w) for s in comparison.sides for w, same in s.names.items() if same == name]
        for key in ("kind", "script", "queries", "transactions"):
            if len({tuple(s.results.fact(workload, key)) for s, workload in having} - {()}) > 1:
                yield f"{name} is not the same work in each study: `{key}` differs."
                break


def _cautions(comparison: SideBySide, side: Side) -> Iterator[str]:
    yield from method.notes(side.results)
    found = [match.found[side] for match in comparison.shared if side in match.found]
    if codes := Doubts(side.results).codes([(grid, reading.cell) for grid, reading in found]):
        yield f"In some of these results, {phrases.listed(list(map(clause, codes)))}."
    if side in undescribed(comparison):
        yield "Machine, version and settings were not recorded, so they may differ too."
    own = [m for m in comparison.matches if m.main and m.agreement == ALONE and side in m.found]
    if own:
        names = phrases.listed(list(dict.fromkeys(match.cell.workload for match in own)), 6)
        yield f"No other study has {len(own):,} of its main results, in {names}."
