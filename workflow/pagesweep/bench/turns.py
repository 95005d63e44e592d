"""A sitting's members run one at a time, and hand the machine on between their steps.

Each member is a greenlet, so a workload reads as if it ran alone, nothing runs at the same time,
and a signal unwinds every member's stack.
"""

import contextlib
import math
import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from greenlet import getcurrent, greenlet


class Slot(NamedTuple):
    """Where a turn stands among all members' turns."""

    lap: int  # in each, every member has at most one
    after: int  # the member that had the machine before


class Turns:
    """One member's side. Alone, a trial has this class itself, and is never held up."""

    members = 1
    stretch = 1  # how many times longer than usual the turns are to be
    slot = Slot(0, 0)

    def __init__(self) -> None:
        # Is entered for as long as others have the machine.
        self.aside: Callable[[], AbstractContextManager[None]] = contextlib.nullcontext

    @property
    def shared(self) -> bool:
        return self.members > 1

    def wait(self, laps: int = 1) -> None:
        """Come back once the others have had so many turns, in a new random order each time."""

    def meet(self, wish: float = 0) -> float:
        """Wait until all the others have come this far. Returns the greatest wish."""
        return wish

    def leave(self) -> None:
        """Wait until all the others have ended, or wait here too."""


class _Member(Turns):
    def __init__(self, work: Callable[[Turns], None], wishes: dict[float, float]) -> None:
        super().__init__()
        self.meetings: float = 0
        self.laps_to_wait = 0
        self.failure: Exception | None = None
        self._work, self._wishes, self._scheduler = work, wishes, getcurrent()
        self.fibre = greenlet(self._run)

    def _run(self) -> None:
        try:
            self._work(self)
        except Exception as error:
            self.failure = error

    def unwind(self) -> None:
        while not self.fibre.dead:
            self.fibre.throw()

    def wait(self, laps: int = 1) -> None:
        with self.aside():
            self.laps_to_wait = laps
            self._scheduler.switch()

    def meet(self, wish: float = 0) -> float:
        self.meetings += 1
        self._wishes[self.meetings] = max(wish, self._wishes.get(self.meetings, wish))
        self.wait()
        return self._wishes[self.meetings]

    def leave(self) -> None:
        self.meetings = math.inf
        self._scheduler.switch()


def take_turns(
    works: Sequence[Callable[[Turns], None]], seed: str, stretch: int = 1
) -> list[Exception | None]:
    """Run these to their ends, and say of each why it failed. A failure stops no other."""
    wishes: dict[float, float] = {}
    members, order = [_Member(work, wishes) for work in works], random.Random(seed)
    lap = last = 0
    with contextlib.ExitStack() as stack:
        for member in members:
            member.members, member.stretch = len(members), stretch
            stack.callback(member.unwind)
        while alive := [member for member in members if not member.fibre.dead]:
            behind, lap = min(member.meetings for member in alive), lap + 1
            due = [member for member in alive if member.meetings == behind]
            for member in order.sample(due, len(due)):
                member.laps_to_wait -= 1
                if member.laps_to_wait <= 0:
                    member.slot, last = Slot(lap, last), members.index(member)
                    member.fibre.switch()
    return [member.failure for member in members]
