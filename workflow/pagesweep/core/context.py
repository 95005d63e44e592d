"""What analysis and report need to know of a study. It is kept as `tables/study.json`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pagesweep.core.public import public
from pagesweep.files import read_json, write_json

NEWEST_METHOD = 3
MAX_TRIALS = 200_000
MAX_POINTS = 100_000  # of one workload's variables
MAX_ROUNDS = 10  # unless the study says otherwise
FIRST_ROUNDS = 2  # before the first look, since one pair has no interval


@dataclass(frozen=True)
class StudyContext:
    name: str
    origin: Literal["live", "preview", "analyze", "import"] = "live"
    # Cell columns and the baseline's value in each, as the tables spell it. A grid is the cells
    # that agree in all other cell columns; its baseline is the cell that has these values.
    baseline: dict[str, str] = field(
        default_factory=lambda: {"data_block_kb": "8", "wal_block_kb": "8"}
    )
    margin: float = 0.02
    rounds: int = 0
    seed: int = 1
    pin_settings: bool = True
    # Every planned cell (all cell columns but `step`), so that holes can be shown.
    cells: list[dict[str, str]] = field(default_factory=list)
    # Cells that PostgreSQL cannot run: the same columns, and `reason`.
    left_out: list[dict[str, str]] = field(default_factory=list)
    # Sentences that limit every finding, such as that the runs are too short.
    notes: list[str] = field(default_factory=list)
    # For a preset: who published what. It was measured elsewhere, and must be marked so.
    published: str = ""
    lock_yaml: str = ""  # the text of study.lock.yaml; in the file, without its private values
    # Each workload's main results, as step and metric. One that is not here has the usual ones.
    main: dict[str, list[list[str]]] = field(default_factory=dict)
    # `rounds: auto`: cells stop once they are settled, and `rounds` is the most that they get.
    sequential: bool = False
    settles_sides: bool = True  # it waits for tails and failures too, unlike methods 1 and 2
    wal_controls: bool = False  # read-only results along the WAL axis are no comparisons
    budget: float | None = None  # seconds of machine time
    spent: float | None = None  # of it, so far
    # By workload, the seconds that one more trial takes.
    round_seconds: dict[str, float] = field(default_factory=dict)
    shuffled: bool = False  # each round's servers were linked in another order
    set_aside: list[str] = field(default_factory=list)  # sentences on settings that were not used
    # Cells whose trials failed: the columns of `cells`, and `cause`.
    failed: list[dict[str, str]] = field(default_factory=list)
    # By workload that is searched, the fields of its `Coverage`.
    searches: dict[str, dict[str, Any]] = field(default_factory=dict)

    def write(self, tables: Path) -> None:
        write_json(tables / "study.json", *public("study", [asdict(self)]))

    @classmethod
    def read(cls, tables: Path) -> "StudyContext":
        stored = cls(**{"settles_sides": False} | read_json(tables / "study.json"))
        (fields,) = public("study", [asdict(stored)])
        return cls(**fields)
