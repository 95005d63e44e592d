"""What a member's turn does to the turn after it, estimated from one sitting.

Writes that a member leaves to the kernel or the device slow whoever comes next. Alone it would have
paid for them itself, so its ratio is off by as much as its effect differs from the baseline's. The
order is random, which lets least squares tell the effects apart:

    speed in a turn = member + lap + who went before + whether that was the member itself
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pagesweep.bench.turns import Slot
from pagesweep.core.carry_over import CarryOver

_LEAST_FREEDOM = 8


class Served(NamedTuple):
    """One turn of a timed run."""

    slot: Slot
    seconds: float
    transactions: int


def carry_overs(members: Sequence[Sequence[Served]], baseline: int) -> list[CarryOver | None]:
    """For each member, against the baseline. None for that, and where the turns cannot tell."""
    found: list[CarryOver | None] = [None] * len(members)
    working = [n for n, turns in enumerate(members) if any(turn.transactions for turn in turns)]
    rivals = [n for n in working if n != baseline]
    if baseline not in working or not rivals:
        return found
    rows = []
    for member in working:
        turns = members[member]
        usual = sum(turn.transactions for turn in turns) / sum(turn.seconds for turn in turns)
        rows += [
            (member, *turn.slot, turn.transactions / turn.seconds / usual)
            for turn in turns
            if turn.slot.after in working
        ]
    who, lap, after, speed = np.array(rows).reshape(-1, 4).T
    columns = [*(after == n for n in rivals), *(who == n for n in rivals), who == after, speed]
    table = np.column_stack(columns).astype(float)
    laps, place, sizes = np.unique(lap, return_inverse=True, return_counts=True)
    sums = np.zeros((len(laps), table.shape[1]))
    np.add.at(sums, place, table)
    table -= (sums / sizes[:, None])[place]
    causes, speed = table[:, :-1], table[:, -1]
    freedom = len(speed) - len(laps) - causes.shape[1]
    if freedom < _LEAST_FREEDOM or np.linalg.matrix_rank(causes) < causes.shape[1]:
        return found
    weights = np.linalg.pinv(causes)
    effects = weights @ speed
    # By each turn's own residual, since turns with a checkpoint scatter more.
    variances = weights**2 @ (speed - causes @ effects) ** 2 * len(speed) / freedom
    for index, member in enumerate(rivals):
        found[member] = CarryOver(float(effects[index]), float(np.sqrt(variances[index])))
    return found
