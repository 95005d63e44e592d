"""Reading a log into a folder, from which every trial replays it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pagesweep.dumps.schema import Schema
from pagesweep.errors import PagesweepError
from pagesweep.files import read_json, write_json
from pagesweep.replay.calls import Calls, Values, seconds_of
from pagesweep.replay.entries import LogReader, place_in
from pagesweep.replay.recorder import IN_DUMP, OF_DUMP, Recorder
from pagesweep.replay.shapes import Shapes
from pagesweep.replay.start import Start
from pagesweep.replay.tape import Tape

REVISION = 1  # of what is made of the same log
_TAPE, _INDEX = "tape", "index.json"
_EARLY_RESTARTS = 3
_ENOUGH_TO_CHOOSE, _ENOUGH_TO_TELL = 10_000, 20  # statements


@dataclass(frozen=True)
class LogSource:
    paths: tuple[Path, ...]
    schema: Schema
    prefix: str | None = None
    database: str | None = None  # that the setup names
    from_dump: bool = True
    one_snapshot: bool = False


@dataclass(frozen=True)
class LogContents:
    """Counts and names, and none of its constants. Places are those of `place_in`."""

    database: str
    other_databases: dict[str, int]  # with their statements
    roles: list[str]  # on the tape; empty for sessions whose role it does not tell
    working_roles: list[str]  # but for those whose sessions are skipped
    statements: int
    transactions: int
    numbered: int  # the transactions on the tape, with some that are skipped
    steps: int
    writes: int
    unknown: int  # writes whose reach does not show
    errors: int
    sessions: int
    at_once: int
    connections: int  # at once, with sessions that are skipped
    seconds: float
    checkpoints: int  # that the logged server began by time or by volume
    start: int  # the place of the dump's snapshot, if it has one
    marked: bool
    in_dump: int
    left_out: dict[str, list[int]]  # by reason, the statements and the place of the first
    unreadable: list[int]  # likewise
    partial: str  # how it shows that it is not of all statements
    only_writes: bool


@dataclass(frozen=True)
class TapeIndex:
    connections: list[int]  # the first step of each
    texts: list[tuple[str, Values]]  # those of the extended protocol, with a sample of values
    code: list[str]  # the different statements, without constants


@dataclass(frozen=True)
class Recording:
    folder: Path
    contents: LogContents
    files: tuple[str, ...]

    @property
    def tape(self) -> Path:
        return self.folder / _TAPE

    def index(self) -> TapeIndex:
        return read_index(self.folder)

    def at(self, place: int) -> str:
        return place_in(self.files, place)


def read_index(folder: Path) -> TapeIndex:
    return TapeIndex(**read_json(folder / _INDEX))


@dataclass(frozen=True)
class _Known:
    """What one reading finds out, and the next must know from its first line on."""

    database: str | None
    start: Start | None = None
    values_cut_at: int = 0


def record(source: LogSource, folder: Path) -> dict[str, Any]:
    """Returns the LogContents. What calls for a new reading mostly shows in the first lines."""
    known, readings = _Known(source.database), 0
    while True:
        with (folder / _TAPE).open("w+b") as file:
            reading = _Reading(source, known, Tape(file))
            found = reading.run(early=readings < _EARLY_RESTARTS)
            if found == known:
                return asdict(reading.finish(folder))
        known, readings = found, readings + 1


class _Reading:
    def __init__(self, source: LogSource, known: _Known, tape: Tape) -> None:
        self._source, self._known, self._tape = source, known, tape
        self._reader, self._shapes = LogReader(source.paths, source.prefix), Shapes(source.schema)
        self._calls = Calls(self._reader, known.database, known.values_cut_at)
        self._recorder = Recorder(tape, self._shapes, known.start, source.one_snapshot)
        self._checkpoints = [0, 0]  # before the first transaction, and before the last

    def run(self, *, early: bool) -> _Known:
        known, calls, recorder = self._known, self._calls, self._recorder
        finder, seen = recorder.finder, 0
        choosing = early and known.database == self._source.database
        for event in calls:
            recorder.take(event)
            if recorder.transactions != seen:
                if not seen:
                    self._checkpoints[0] = calls.checkpoints
                seen, self._checkpoints[1] = recorder.transactions, calls.checkpoints
            if early and finder.found is not known.start and self._source.from_dump:
                return replace(known, start=finder.found)
            if choosing and calls.count >= _ENOUGH_TO_CHOOSE:
                choosing = False
                if (database := self._database()) != calls.database:
                    return _Known(database)
        if (database := self._database()) != calls.database:
            return _Known(database)
        start = finder.found if self._source.from_dump else None
        return _Known(known.database, start, calls.values_cut_at())

    def _database(self) -> str | None:
        """The one that the setup names, or else the busiest."""
        counts = {name: count for name, count in self._calls.by_database.items() if name}
        if self._source.database in counts or not counts:
            return self._source.database if counts else self._calls.database
        return max(counts, key=counts.__getitem__)

    def finish(self, folder: Path) -> LogContents:
        tape, calls, recorder, start = self._tape, self._calls, self._recorder, self._known.start
        if not recorder.transactions:
            raise PagesweepError(self._why_empty())
        connections, (sessions, at_once) = tape.finish(), tape.sessions()
        texts = [(text, parsed.samples) for text, parsed in tape.texts.items()]
        write_json(folder / _INDEX, vars(TapeIndex(connections, texts, sorted(self._shapes.code))))
        began, ended = seconds_of(recorder.first_time), seconds_of(recorder.last_time)
        others = {
            name: n for name, n in calls.by_database.items() if name not in ("", calls.database)
        }
        return LogContents(
            database=name if (name := calls.database or "") in calls.by_database else "",
            other_databases=dict(sorted(others.items(), key=lambda one: -one[1])),
            roles=[role for role in recorder.roles if role is not None],
            working_roles=sorted(recorder.working_roles),
            statements=recorder.statements,
            transactions=recorder.transactions,
            numbered=recorder.order.transactions,
            steps=tape.steps,
            writes=recorder.writes,
            unknown=recorder.unknown,
            errors=recorder.errors,
            sessions=sessions,
            at_once=at_once,
            connections=len(connections),
            seconds=max(0, ended - began) if began and ended else 0,
            checkpoints=self._checkpoints[1] - self._checkpoints[0],
            start=start.place if start else 0,
            marked=bool(start and start.marked),
            in_dump=recorder.left_out[IN_DUMP],
            left_out={
                why: [count, recorder.first_left_out[why]]
                for why, count in recorder.left_out.most_common()
                if why not in (IN_DUMP, OF_DUMP)
            },
            unreadable=[self._reader.unreadable, self._reader.first_unreadable],
            partial=self._partial(),
            only_writes=not (recorder.reads or recorder.explicit or calls.timed),
        )

    def _partial(self) -> str:
        calls, recorder = self._calls, self._recorder
        if calls.timed >= _ENOUGH_TO_TELL // 4 and calls.shortest_ms >= 1:
            least = f"{int(calls.shortest_ms):,} ms"
            return f"is of slow statements only: none that it times took under {least}"
        if recorder.holes >= max(3, recorder.explicit / 20):
            return (
                f"is a sample of statements: {recorder.holes:,} transactions lack an end of theirs"
            )
        if calls.seen >= _ENOUGH_TO_TELL and calls.seen < 0.4 * calls.spanned:
            share = f"{calls.seen / calls.spanned:.0%}"
            return f"is a sample: it has about {share} of its sessions' transactions"
        return ""

    def _why_empty(self) -> str:
        paths, left_out = self._source.paths, self._recorder.left_out
        if left_out:
            why = left_out.most_common(1)[0][0]
            return f"none of its {left_out.total():,} statements can be replayed, since {why}."
        if place := self._reader.unmatched:
            return (
                f"{place_in(paths, place)} does not begin as `log_line_prefix` says. Give this "
                "workload that key, in quotes, with the value that the server had."
            )
        return (
            f"no statement is logged in {paths[0]}{' or the other files' if paths[1:] else ''}. "
            "Name a log as its server wrote it, with `log_statement = all` and in English."
        )
