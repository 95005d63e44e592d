"""Puts whole transactions on a tape, and counts what it has to leave out."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from pagesweep.postgres.sqltext import statements, unquoted
from pagesweep.replay import tape as steps
from pagesweep.replay.calls import Event, LateError, LogCall, Session
from pagesweep.replay.order import Footprint, Order, Row, Waits
from pagesweep.replay.shapes import ANY_WRITE, UNKNOWN, Reach, Shape, Shapes
from pagesweep.replay.start import Dumping, Start, StartFinder, rewinding
from pagesweep.replay.tape import Strand, Tape

IN_DUMP, OF_DUMP = "the dump holds them", "they took a dump"
NOT_WHOLE = "the log has only a part of their transaction"
NO_VALUES = "parameters are missing or cut short (set log_parameter_max_length = -1)"
FAST_PATH = "calls through the fast path, as for large objects, are logged without arguments"

_MOST_HELD, _MOST_SETTINGS, _LONGEST_HEAD = 10_000, 100, 100
_BEFORE_START = "before the start"  # a queue
_SETS_SEQUENCES = Shape(Reach(marks=frozenset({ANY_WRITE, UNKNOWN}), queue=_BEFORE_START))
_REWINDS = Shape(Reach(queue=_BEFORE_START))
_PREPARE = re.compile(r'prepare\s+("[^"]+"|\w+).*?\bas\b(.*)', re.IGNORECASE | re.DOTALL)


@dataclass(slots=True)
class _Item:
    call: LogCall
    shape: Shape
    row: Row | None = None
    offset: int = 0  # on the tape
    writers: int = 0  # that had ended by then


@dataclass(slots=True)
class _Transaction:
    place: int
    footprint: Footprint = field(default_factory=Footprint)
    explicit: bool = False
    xid: int = 0
    calls: int = 0
    first: int = 0  # offset
    held: list[_Item] = field(default_factory=list)  # until the log has come to its start
    settings: list[_Item] = field(default_factory=list)
    lost: str = ""  # why it cannot be replayed


@dataclass(slots=True)
class _Track:
    """Of a session."""

    strand: Strand
    dumping: Dumping = field(default_factory=Dumping)
    transaction: _Transaction | None = None
    latest: _Item | None = None
    pending: _Item | None = None  # began, and may be waiting for a lock
    one_snapshot: bool = False
    # Until its first BEGIN or COMMIT, which may show that the log began amid a transaction.
    head: list[tuple[int, int]] | None = field(default_factory=list)
    headless: list[tuple[int, int]] | None = None
    settings: dict[str, _Item] = field(default_factory=dict)  # of transactions that were left out
    prepared: set[str] = field(default_factory=set)


class Recorder:
    def __init__(self, tape: Tape, shapes: Shapes, start: Start | None, one_snapshot: bool) -> None:
        """`one_snapshot`: transactions may be REPEATABLE READ without saying so."""
        self._tape, self._shapes, self._start = tape, shapes, start
        self._one_snapshot, self._waiting_to_start = one_snapshot, start is not None
        self._tracks: dict[Session, _Track] = {}
        self._pending: dict[Row | str, _Track] = {}
        self._rewound: set[str] = set()
        self.order, self.finder = Order(), StartFinder(start)
        self.roles: dict[str | None, int] = {None: 0}  # the first is the superuser
        self.working_roles: set[str] = set()
        self.left_out: Counter[str] = Counter()  # statements, by reason
        self.first_left_out: dict[str, int] = {}
        self.statements = self.transactions = self.writes = self.unknown = self.errors = 0
        self.holes = self.reads = self.explicit = 0
        self.first_time = self.last_time = ""

    def take(self, event: Event) -> None:
        session, what = event
        if not (track := self._tracks.get(session)):
            if not isinstance(what, LogCall):
                return
            role = self.roles.setdefault(session.role, len(self.roles))
            track = self._tracks[session] = _Track(Strand(role), one_snapshot=self._one_snapshot)
        if isinstance(what, LateError):
            self._late_error(track, what.call)
        self._play_pending(track)
        if isinstance(what, LogCall):
            self._call(track, what)
        elif what is None:
            self._lose_open(track, NOT_WHOLE)
            if not session.ever_warned:  # else it commits what it never began, as a habit
                self._skip(track, track.headless, NOT_WHOLE)
            if track.strand.transactions:
                self.working_roles.add(session.role)
            self._tape.close(self._tracks.pop(session).strand)

    def _call(self, track: _Track, call: LogCall) -> None:
        if self._waiting_to_start and self._start and call.place >= self._start.place:
            self._begin(self._start)
        if self.finder.sees_dump(track.dumping, call.text, call.place):
            self._lose_open(track, OF_DUMP)
            self._skip(track, track.head, OF_DUMP)
            self._leave(OF_DUMP, 1, call.place)
            return
        item = self._item(call)
        if item.shape.chains and not call.fails:
            self._add(track, self._item(replace(call, text=item.shape.chains)))
            item = self._item(replace(call, text="BEGIN"))
        self._add(track, item)
        if item.shape.ends and track.head is not None:
            track.headless, track.head = track.head, None

    def _item(self, call: LogCall) -> _Item:
        shape, constants = self._shapes.of(call.text)
        if call.definition and shape.prepared:
            call.definition, body = _definition(call.definition, shape.prepared[1])
            if body:
                shape = replace(shape, reach=self._shapes.of(body, by_key=False)[0].reach)
        if not shape.reach.row:
            return _Item(call, shape)
        table, index = shape.reach.row
        value = constants[index]
        if value[0] == "$" and call.values and value[1:].isdecimal():
            number = int(value[1:6])
            value = call.values[number - 1] or "" if 0 < number <= len(call.values) else ""
        return _Item(call, shape, (table, value[:100].strip("'").lower()))

    def _add(self, track: _Track, item: _Item) -> None:
        call, shape = item.call, item.shape
        if shape.leaves_open is not None and not self._fits(track, call, shape):
            return
        own = track.transaction = track.transaction or _Transaction(call.place)
        track.latest = item
        track.one_snapshot |= shape.one_snapshot
        own.explicit = own.explicit if shape.leaves_open is None else shape.leaves_open
        own.calls, own.xid = own.calls + 1, own.xid or call.xid
        own.lost = own.lost or _cannot_replay(call, shape)
        if len(own.held) >= _MOST_HELD:
            own.lost = NOT_WHOLE
        if shape.is_setting and len(own.settings) < _MOST_SETTINGS:
            own.settings.append(item)
        if not own.explicit:
            self._end(track, own, item)
        elif own.lost:
            pass
        elif self._waiting_to_start:
            own.held.append(item)
        elif call.at_end or shape.reach.draws or not shape.reach.marks:
            self._play(track, own, item)
        else:  # where it ended shows only with the session's next line
            track.pending = item
            self._pending[item.row or shape.reach.queue] = track

    def _fits(self, track: _Track, call: LogCall, shape: Shape) -> bool:
        """Of a BEGIN or a COMMIT. One out of place is the session's own doing if it was warned."""
        hole = call.at_end and not call.warned  # only such lines can be sampled
        if shape.begins:
            self.explicit += 1
            track.head = None
            if track.transaction and hole:
                self.holes += 1
                self._lose_open(track, NOT_WHOLE)
        elif not track.transaction and hole:
            self.holes += track.head is None
            self._leave(IN_DUMP if self._waiting_to_start else NOT_WHOLE, 1, call.place)
            return False
        return True

    def _end(self, track: _Track, own: _Transaction, last: _Item) -> None:
        place = last.call.place
        if self._start and self._start.holds(own.xid, place):
            own.lost = IN_DUMP
        if own.lost:
            self._lose_open(track, own.lost)
            if not re.match(r"(?i)\s*(rollback|abort)", last.call.text):
                self._keep_settings(track, own.settings)
            return
        for item in own.held:
            self._play(track, own, item)
        # It commits at once. An open transaction that has begun on the same rows came first.
        claim = last.row or last.shape.reach.queue
        if claim and not last.call.at_end and (other := self._pending.get(claim)):
            self._play_pending(other)
        writes = bool(own.footprint.marks or last.shape.reach.marks)
        self._play(track, own, last, steps.ENDS)
        track.transaction = None
        if track.head is not None and len(track.head) < _LONGEST_HEAD:
            track.head.append((own.first, place))
        else:
            track.head = None
        track.strand.transactions += 1
        self.statements += own.calls
        self.transactions += 1
        self.first_time, self.last_time = self.first_time or last.call.time, last.call.time
        self.finder.note_transaction(writes=writes)

    def _play_pending(self, track: _Track) -> None:
        if (item := track.pending) and track.transaction:
            track.pending = None
            self._pending.pop(item.row or item.shape.reach.queue, None)
            self._play(track, track.transaction, item)

    def _play(self, track: _Track, own: _Transaction, item: _Item, flags: int = 0) -> None:
        call, shape, reach, order = item.call, item.shape, item.shape.reach, self.order
        if track.settings and not own.first:
            settings, track.settings = track.settings, {}
            for one in (one for one in settings.values() if not one.call.fails):
                self._play_alone(track, one)
        if shape.edit:
            call = replace(call, text=shape.edit(call.text))
        if shape.prepared:
            call = self._with_prepared(track, own, call, *shape.prepared)
        if self._waiting_to_start and reach.draws:
            self._rewind(reach.draws_for)
            reach = replace(reach, queue=_BEFORE_START)
        step = self._tape.steps + 1
        waits = order.place(step, reach, item.row, own.footprint)
        # An error may come of any row, and one snapshot must hold all that went before.
        if call.fails or (track.one_snapshot and reach.follows):
            waits = waits._replace(writers=order.writers)
        item.writers = order.writers
        ends = order.end(step, own.footprint) if flags & steps.ENDS else (0, 0)
        flags |= _outcome(call) | (steps.LOOKS_UP if reach.looks_up else 0)
        item.offset = self._tape.write(track.strand, call, flags, waits, ends)
        own.first = own.first or item.offset
        self.errors += call.fails
        if reach.marks:
            self.writes += 1
            self.unknown += UNKNOWN in reach.marks
        else:
            self.reads += bool(reach.follows)

    def _play_alone(self, track: _Track, item: _Item) -> None:
        self._play(track, _Transaction(item.call.place), item, steps.ENDS)
        self.statements += 1
        self.transactions += 1

    def _with_prepared(
        self, track: _Track, own: _Transaction, call: LogCall, verb: str, name: str
    ) -> LogCall:
        """The replay's session may lack a statement that the logged one had prepared."""
        known = name in track.prepared
        if verb == "execute" and call.definition and not known:
            prepare = LogCall(call.place, call.time, call.definition)
            offset = self._tape.write(track.strand, prepare, 0, Waits(), (0, 0))
            own.first = own.first or offset
        if verb == "prepare" or (verb == "execute" and call.definition):
            track.prepared.add(name)
        elif name == "all":
            track.prepared.clear()
        elif verb == "deallocate":
            track.prepared.discard(name)
            return call if known else replace(call, text="")
        return call

    def _late_error(self, track: _Track, call: LogCall) -> None:
        item = track.latest
        if item and item.call is call and item.offset:
            self._tape.flag(item.offset, _outcome(call))
            self._tape.hold_back(item.offset, item.writers)
            self.errors += 1

    def _begin(self, start: Start) -> None:
        """The log has come to the dump's snapshot. What is open now is not in the dump."""
        held = [
            (item, track, own)
            for track in self._tracks.values()
            if (own := track.transaction) and not own.lost
            for item in own.held
        ]
        for item, track, own in sorted(held, key=lambda one: one[0].call.place):
            own.held = []
            self._play(track, own, item)
        self._waiting_to_start = False
        if start.set_sequences:
            self._play_own(LogCall(start.place, "", start.set_sequences), _SETS_SEQUENCES)

    def _rewind(self, table: str) -> None:
        """Only where the sequences are set right afterwards."""
        if table and table not in self._rewound and self._start and self._start.set_sequences:
            self._rewound.add(table)
            self._play_own(LogCall(self._start.place, "", rewinding(table)), _REWINDS)

    def _play_own(self, call: LogCall, shape: Shape) -> None:
        self._play_alone(track := _Track(Strand(0)), _Item(call, shape))
        self._tape.close(track.strand)

    def _lose_open(self, track: _Track, why: str) -> None:
        if own := track.transaction:
            track.transaction = None
            if own.first:
                self._tape.flag(own.first, steps.SKIPPED)
                self._tape.flag(track.strand.last, steps.ENDS)
            self._leave(own.lost or why, own.calls, own.place)

    def _skip(self, track: _Track, single: list[tuple[int, int]] | None, why: str) -> None:
        """Statements that were taken for transactions of their own."""
        while single:
            offset, place = single.pop()
            self._tape.flag(offset, steps.SKIPPED)
            self.statements, self.transactions = self.statements - 1, self.transactions - 1
            track.strand.transactions -= 1
            self._leave(why, 1, place)

    def _leave(self, why: str, calls: int, place: int) -> None:
        self.left_out[why] += calls
        self.first_left_out[why] = min(place, self.first_left_out.get(why, place))

    def _keep_settings(self, track: _Track, items: list[_Item]) -> None:
        """They outlast their transaction, so the session's next one is to have them."""
        for item in items:
            if not _cannot_replay(item.call, item.shape):
                track.settings.pop(item.call.text, None)
                track.settings[item.call.text] = item
        while len(track.settings) > _MOST_SETTINGS:
            del track.settings[next(iter(track.settings))]


def _cannot_replay(call: LogCall, shape: Shape) -> str:
    if call.unlogged:
        return FAST_PATH
    if call.values is not None and not call.by_chance:
        whole = shape.parameters <= len(call.values) and not call.cut_values
        return shape.refused if whole else NO_VALUES
    return shape.refused


def _outcome(call: LogCall) -> int:
    return (steps.FAILS if call.fails else 0) | (steps.STAND_IN if call.by_chance else 0)


def _definition(source: str, name: str) -> tuple[str, str]:
    """Out of all that was sent with it, a PREPARE and the statement in it."""
    for found in map(_PREPARE.match, statements(source)):
        if found and unquoted(found[1]) == name:
            return found[0], found[2]
    return "", ""
