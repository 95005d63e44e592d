"""What a kind of workload can learn of its inputs without a server."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pagesweep.dumps.parts import Part
from pagesweep.keys.document import Place
from pagesweep.keys.fields import Problem


@dataclass
class Review:
    """What is known of a study, and then what is found in it."""

    majors: list[int]  # of the sources that are releases
    settings_anywhere: set[str]
    settings_everywhere: set[str]
    measured: Callable[[], list[dict[str, Any]]]  # the parameters of each cell that has a trial
    file_settings: dict[str, str] = field(default_factory=dict)  # as `settings_file` has them
    place: Place = ()  # of what is being reviewed

    problems: list[Problem] = field(default_factory=list)
    parts: list[tuple[Place, Part]] = field(default_factory=list)  # that the build must have
    remarks: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    included: list[Path] = field(default_factory=list)  # files that its inputs read

    def at(self, *place: str | int) -> "Review":
        """For a part of the study. What it finds goes into the same lists."""
        return replace(self, place=(*self.place, *place))

    def problem(self, message: str) -> None:
        self.problems.append(Problem(self.place, message))

    def needs(self, parts: Iterable[Part]) -> None:
        self.parts += [(self.place, part) for part in parts]
