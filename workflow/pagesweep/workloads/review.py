"""What a kind of workload can learn of its inputs without a server."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pagesweep.dumps.parts import Part
from pagesweep.keys.document import Place
from pagesweep.keys.fields import Problem


@dataclass
class Review:
    """What it is told of the study, and then what it finds. Places start at the workload."""

    majors: list[int]  # of the sources that are releases
    settings_anywhere: set[str]
    settings_everywhere: set[str]
    measured: Callable[[], list[dict[str, Any]]]  # the parameters of each cell that has a trial

    problems: list[Problem] = field(default_factory=list)
    parts: list[tuple[Place, Part]] = field(default_factory=list)  # that the build must have
    set_aside: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    included: list[Path] = field(default_factory=list)  # files that its inputs read

    def problem(self, key: str, message: str) -> None:
        self.problems.append(Problem((key,), message))
