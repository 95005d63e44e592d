"""What each session sent, and what of that failed, however the server was told to log it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from pagesweep.errors import PagesweepError
from pagesweep.replay.entries import LogEntry, LogReader

_OPEN_SESSIONS = 20_000  # with no line on their end, the longest silent are then taken to be over
_NAMES_A_SESSION = 500
_MOST_VALUES = 65_535  # in the protocol

# A fetch from a portal is not among these: the first execution runs it to its end.
_SENT = re.compile(
    r"(?:duration: (\d{1,15}\.\d+) ms  )?"
    r"(?:statement: |(execute|bind) (?!fetch from )([^\n]{0,140}?): |(?=(fastpath) function))"
)
_PARAMETER = re.compile(r"(?:, )?\$\d+ = (NULL|'(?:[^']++|'')*+')")
_LOGIN = re.compile(r"connection authorized: user=(.{1,63}?) database=(.{1,63}?)(?: \w+[= ]|$)")
_CHECKPOINT = re.compile(r"checkpoint starting:.*\b(time|wal|xlog)\b")
_OUT_OF_PLACE = (
    "there is no transaction in progress",
    "there is already a transaction in progress",
)
# Errors that came of the moment, and not of the statement and the data.
_BY_CHANCE = re.compile(
    r"deadlock detected|could not (serialize access|obtain lock|extend|write)|canceling statement"
    r"|out of (shared )?memory|temporary file size|prepared statement |portal \"|cached plan must"
)
_WHILE_BINDING = re.compile(r'(unnamed portal|portal ".*") parameter \$')
_ON_ERROR = re.compile(r'(?:unnamed portal|portal "[^"]*") with parameters: ')
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?) |(\d{1,12}\.\d+)$")

Values = list[str | None]


@dataclass(slots=True)
class LogCall:
    place: int
    time: str
    text: str
    values: Values | None = None  # None in the simple protocol
    prepared: bool = False  # the session has run it before, under the same name
    at_end: bool = False  # it was logged when it ended, and not when it began
    xid: int = 0
    definition: str = ""  # the PREPARE of an EXECUTE
    unlogged: bool = False  # it is a call through the fast path
    cut_values: bool = False
    warned: bool = False  # the server found this BEGIN or COMMIT out of place
    fails: bool = False
    by_chance: bool = False  # it would not fail again by itself


class LateError(NamedTuple):
    """The log tells only now that the session's last call has failed."""

    call: LogCall


@dataclass(slots=True, eq=False)
class Session:
    role: str
    database: str
    heard: int = 0
    latest: LogCall | None = None  # while an error may still be its own
    bound: tuple[str, Values] | None = None
    names: dict[str, int] = field(default_factory=dict)  # of each prepared text, a hash
    virtual: int = 0
    numbered: bool = False  # its last call told its transaction's number
    warned: bool = False
    ever_warned: bool = False


Event = tuple[Session, LogCall | LateError | None]  # None: the session has ended


def seconds_of(stamp: str) -> float | None:
    """As if its zone were UTC."""
    try:
        if not (found := _STAMP.match(stamp)):
            return None
        return float(found[2] or datetime.fromisoformat(found[1]).replace(tzinfo=UTC).timestamp())
    except ValueError:
        return None


class Calls:
    """Those to one database; without a name, to the first. It notes what shows a sample."""

    def __init__(self, reader: LogReader, database: str | None, cut_at: int) -> None:
        self.reader, self.database, self._cut_at = reader, database, cut_at
        self.by_database: Counter[str] = Counter()
        self.count = self.checkpoints = 0
        self.timed, self.shortest_ms = 0, math.inf  # of those that were logged with their time
        self.seen = self.spanned = 0  # transactions, by the numbers that sessions give them
        self._sessions: dict[str, Session] = {}
        self._longest_value, self._dotted = 0, list[int]()
        self._times: dict[int, list[str]] = {}  # by file, its first and its last

    def __iter__(self) -> Iterator[Event]:
        sessions = self._sessions
        for entry in self.reader:
            session, message = sessions.get(entry.session), entry.message
            if entry.severity == "LOG" and (found := _SENT.match(message)):
                if not session:
                    yield from self._make_room()
                    session = sessions[entry.session] = Session(entry.role, entry.database)
                if call := self._sent(session, entry, found):
                    yield session, call
            elif entry.severity == "LOG" and (found := _LOGIN.match(message)):
                if session:  # another with the same process id
                    yield sessions.pop(entry.session), None
                yield from self._make_room()
                role, database = entry.role or found[1], entry.database or found[2]
                sessions[entry.session] = Session(role, database, entry.place)
            elif not session:
                self.checkpoints += bool(_CHECKPOINT.match(message))
            elif entry.severity == "FATAL" or message.startswith("disconnection: "):
                yield sessions.pop(entry.session), None
            elif entry.severity == "ERROR" and session.database in ("", self.database):
                if event := self._failed(session, entry):
                    yield session, event
            elif message in _OUT_OF_PLACE:
                session.warned = session.ever_warned = True
        while sessions:
            yield sessions.popitem()[1], None
        self._check_order()

    def _make_room(self) -> Iterator[Event]:
        if len(sessions := self._sessions) >= _OPEN_SESSIONS:
            for name in sorted(sessions, key=lambda one: sessions[one].heard)[: len(sessions) // 2]:
                yield sessions.pop(name), None

    def _sent(self, session: Session, entry: LogEntry, found: re.Match[str]) -> LogCall | None:
        duration, verb, name, fastpath = found.groups()
        session.heard = entry.place
        if verb != "bind":
            self.count += 1
            self.by_database[session.database] += 1
            self._times.setdefault(entry.place >> 40, [entry.time, ""])[1] = entry.time
        if session.database and session.database != self.database:
            if self.database:
                return None
            self.database = session.database
        text = entry.message[found.end() :]
        if verb == "bind":  # the only line with the values, if the execution fails
            session.bound, session.latest = (text, _values(entry.detail)), None
            return None
        call = LogCall(entry.place, entry.time, text, at_end=bool(duration), xid=_number(entry.xid))
        if verb:
            call.values = _values(entry.detail)
            call.cut_values = self._any_cut(call.values, entry.detail)
            call.prepared = not name.startswith("<unnamed>") and _again(session, name, text)
        elif entry.detail.startswith("prepare: "):
            call.definition = entry.detail.removeprefix("prepare: ")
        if duration:
            self.timed, self.shortest_ms = self.timed + 1, min(self.shortest_ms, float(duration))
        if entry.virtual:
            self._count_transactions(session, _number(entry.virtual.partition("/")[2]))
        call.unlogged, call.warned = bool(fastpath), session.warned
        session.latest, session.bound, session.warned = call, None, False
        return call

    def _failed(self, session: Session, entry: LogEntry) -> LogCall | LateError | None:
        latest, bound, text = session.latest, session.bound, entry.query
        session.latest = session.bound = None
        by_chance = bool(_BY_CHANCE.match(entry.message))
        early = entry.tag in ("PARSE", "BIND") or _WHILE_BINDING.search(entry.context[-500:])
        # With no text, it came with the commit after an execution.
        if latest and not early and ((text == latest.text and not latest.at_end) or not text):
            latest.fails, latest.by_chance = True, by_chance
            return LateError(latest)
        if not text:
            return None
        call = LogCall(
            entry.place, entry.time, text, at_end=True, xid=_number(entry.xid), fails=True
        )
        if bound and bound[0] == text:
            call.values = bound[1]
        elif found := _ON_ERROR.search(entry.context):
            call.values = _values(entry.context, found.end())
        call.by_chance = by_chance or (call.values is None and "$1" in text)
        return call

    def _count_transactions(self, session: Session, virtual: int) -> None:
        """A line that comes after its transaction's end has no number."""
        if virtual > session.virtual > 0:
            self.seen += 1
            self.spanned += min(virtual - session.virtual, 1000)
        self.seen += not virtual and not session.numbered
        session.virtual, session.numbered = virtual or session.virtual, bool(virtual)

    def _any_cut(self, values: Values, detail: str) -> bool:
        if len(detail) > self._longest_value:
            sizes = (_size(one) for one in values if one and not one.endswith("..."))
            self._longest_value = max(self._longest_value, *sizes, 0)
        if "...'" not in detail:
            return False
        dotted = [_size(one) - 3 for one in values if one and one.endswith("...")]
        self._dotted = sorted([*self._dotted, *dotted])[-3:]
        return any(0 < self._cut_at <= size + 3 for size in dotted)

    def values_cut_at(self) -> int:
        """The log_parameter_max_length, if one shows: the longest values all end in three dots."""
        dotted = self._dotted  # a cut spares whole characters, of up to four bytes
        alike = len(dotted) == 3 and dotted[2] - dotted[0] <= 3
        return dotted[2] if alike and dotted[2] + 3 >= self._longest_value else 0

    def _check_order(self) -> None:
        """Else statements would run out of order; or twice, as from two formats of one log."""
        for (one, earlier), (other, later) in itertools.pairwise(self._times.items()):
            began, ended, next_began = map(seconds_of, (*earlier, later[0]))
            one_zone = earlier[1].split(" ")[2:] == later[0].split(" ")[2:]
            if began is None or ended is None or next_began is None or not one_zone:
                continue
            if next_began < ended - 1 or next_began <= began < ended:
                paths = self.reader.paths
                raise PagesweepError(
                    f"{paths[other]} begins before {paths[one]} ends. Name the files of one "
                    "server in one format, the oldest first."
                )


def _values(detail: str, start: int = 0) -> Values:
    if not start and detail[1:12] != "arameters: ":  # with a capital from PostgreSQL 16 on
        return []
    found: Values = []
    at = start or 12
    while len(found) < _MOST_VALUES and (one := _PARAMETER.match(detail, at)):
        found.append(None if one[1] == "NULL" else one[1][1:-1].replace("''", "'"))
        at = one.end()
    return found


def _again(session: Session, name: str, text: str) -> bool:
    name, digest = name.partition("/")[0], hash(text)
    if session.names.get(name) == digest:
        return True
    if len(session.names) >= _NAMES_A_SESSION:  # some drivers never use a name twice
        session.names.clear()
    session.names[name] = digest
    return False


def _number(text: str) -> int:
    return int(text) if len(text) < 20 and text.isdecimal() else 0


def _size(value: str) -> int:
    return len(value.encode(errors="replace"))
