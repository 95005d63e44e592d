"""The worst and the best point of a workload's variables, and how far a search has seen."""

from collections.abc import Iterator
from typing import Any

from pagesweep.report.deciding.answer import Answer
from pagesweep.report.deciding.variables import coverage, extremes, measured_points
from pagesweep.report.results import Results
from pagesweep.report.wording import labels, names, phrases
from pagesweep.report.wording.findings import LinkedText, linked
from pagesweep.tables.rows import ScoreRow

_TOLD = ("metric", "ratio", "ratio_low", "ratio_high", "verdict")


def extreme_points(results: Results, answer: Answer, said: list[ScoreRow]) -> Iterator[LinkedText]:
    """`said` are the results whose numbers have been given."""
    if not (found := extremes(results)):
        return
    ends = {"only": found.worst} if found.worst == found.best else found._asdict()
    for which, row in ends.items():
        if row in said:
            text = f"The {which} point is {names.place(results, row.cell)}."
        else:
            who = f"with {names.difference(results, row.cell)}, " if answer.contenders[1:] else ""
            verdict = phrases.verdicts(results).get(row.verdict, "not known")
            opposite = (which, row.verdict) in (("best", "worse"), ("worst", "better"))
            where = f"{'Even at' if opposite else 'At'} the {which} point"
            text = f"{where}, {who}{phrases.in_full(results, row)} ({verdict})."
        yield linked(results, text, row)


def searched(results: Results) -> Iterator[LinkedText]:
    for workload, (points, seen, missable) in coverage(results).items():
        if not seen:
            yield LinkedText(f"None of the {points:,} points of {workload} has been screened.")
            continue
        share = f"all {points:,}" if seen == points else f"{seen:,} of the {points:,}"
        fresh = measured_points(results, workload)
        text = f"The search screened {share} points of {workload}, and measured {fresh} afresh."
        if seen > fresh and missable is None:
            text += " It cannot tell how much longer the rest of those may take."
        elif seen > fresh and missable is not None:
            most = labels.share(missable)
            text += f" A point that it only screened may still take up to {most} longer."
        if seen < points:
            text += f" Nothing is known of the {points - seen:,} that it did not screen."
        yield LinkedText(text)


def extremes_as_json(results: Results) -> dict[str, Any]:
    def fields(row: ScoreRow) -> dict[str, Any]:
        return row.cell._asdict() | {name: getattr(row, name) for name in _TOLD}

    found = extremes(results)
    return {"best": found and fields(found.best), "worst": found and fields(found.worst)}
