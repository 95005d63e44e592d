"""A sitting's members run one at a time, and hand the machine on between their steps.

Each member is a greenlet, so a workload reads as if it ran alone, nothing runs at the same time,
and a signal unwinds every member's stack.
"""

import contextlib
import random
from collections.abc import Callable, Sequence

from greenlet import getcurrent, greenlet


class Turns:
    """One member's side. Alone, a trial has this class itself, and is never held up."""

    shared = False

    def wait(self) -> None:
        """Come back once the others have had a turn, in a new random order."""

    def meet(self, wish: float = 0) -> float:
        """Wait until all the others have come this far. Returns the greatest wish."""
        return wish


class _Member(Turns):
    shared = True

    def __init__(self, work: Callable[[Turns], None], wishes: dict[int, float]) -> None:
        self.meetings = 0
        self.failure: Exception | None = None
        self._work, self._wishes, self._scheduler = work, wishes, getcurrent()
        self.fibre = greenlet(self._run)

    def _run(self) -> None:
        try:
            self._work(self)
        except Exception as error:
            self.failure = error

    def wait(self) -> None:
        self._scheduler.switch()

    def meet(self, wish: float = 0) -> float:
        self.meetings += 1
        self._wishes[self.meetings] = max(wish, self._wishes.get(self.meetings, wish))
        self.wait()
        return self._wishes[self.meetings]


def take_turns(works: Sequence[Callable[[Turns], None]], seed: str) -> list[Exception | None]:
    """Run these to their ends, and say of each why it failed. A failure stops no other."""
    wishes: dict[int, float] = {}
    members, order = [_Member(work, wishes) for work in works], random.Random(seed)
    with contextlib.ExitStack() as stack:
        for member in members:
            stack.callback(member.fibre.throw)  # of no effect once it has ended
        while alive := [member for member in members if not member.fibre.dead]:
            behind = min(member.meetings for member in alive)
            due = [member for member in alive if member.meetings == behind]
            for member in order.sample(due, len(due)):
                member.fibre.switch()
    return [member.failure for member in members]
