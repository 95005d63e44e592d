"""Where the variants' backends spent their time, in parts few enough to tell apart."""

from collections.abc import Iterable
from dataclasses import dataclass

from pagesweep.core.columns import CellColumns
from pagesweep.report.deciding.waits import FEWEST_SAMPLES, is_sampled, samples, waits_by_cell
from pagesweep.report.results import Results
from pagesweep.report.wording import labels

CPU, OTHER = "CPU", "other waits"
MOST_NAMED = 5
LEAST_NAMED = 0.02
TOO_FEW = f"It takes {FEWEST_SAMPLES} samples of an active backend to draw a bar."
NOTE = (
    "Shares of the active backends' time, sampled from pg_stat_activity, as means of the rounds. "
    "CPU stands for no wait event, which includes waiting for a CPU. A faster variant does more "
    "work in the same time, so equal shares are not equal costs."
)


@dataclass(frozen=True)
class WaitShares:
    names: tuple[str, ...]
    # Each name's place in a palette. CPU always has the first, and the other waits the last.
    colours: tuple[int, ...]
    shares: dict[CellColumns, tuple[float, ...]]


def sampled(results: Results, cell: CellColumns) -> str:
    """What stands beside a cell's bar, or in its place."""
    if not (seen := samples(results).get(cell)):
        return "not sampled"
    text = labels.count(seen.number, "sample")
    if seen.number >= FEWEST_SAMPLES:
        return text if seen.counted else f"at least {text}"
    return f"too few to draw: {text}" if seen.counted else f"not drawn: maybe only {text}"


def wait_shares(results: Results, cells: Iterable[CellColumns]) -> WaitShares | None:
    """Of those cells that were sampled often enough, if any was."""
    means: dict[CellColumns, dict[str, float]] = {}
    for cell in cells:
        if not is_sampled(results, cell):
            continue
        rounds = waits_by_cell(results)[cell]
        for shares in rounds.values():
            # A wait that a round does not list took none of its time.
            for name, share in shares.items():
                own = means.setdefault(cell, {})
                own[name] = own.get(name, 0.0) + share / len(rounds)
    if not means:
        return None
    seen = {name for own in means.values() for name in own}
    peaks = {name: max(own.get(name, 0) for own in means.values()) for name in seen - {CPU}}
    large = sorted((n for n in peaks if peaks[n] >= LEAST_NAMED), key=lambda n: (-peaks[n], n))
    names = [CPU, *large[:MOST_NAMED]]
    rest = seen.difference(names)
    parts = {name: {name} for name in names} | ({OTHER: rest} if rest else {})
    return WaitShares(
        names=tuple(parts),
        colours=tuple(MOST_NAMED + 1 if name == OTHER else n for n, name in enumerate(parts)),
        shares={
            cell: tuple(sum(own.get(name, 0.0) for name in sorted(part)) for part in parts.values())
            for cell, own in means.items()
        },
    )
