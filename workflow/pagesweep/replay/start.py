"""Where in a log its dump was taken, and which transactions that dump already holds."""

import json
import re
from dataclasses import dataclass, replace

from pagesweep.postgres.sqltext import quoted

# As the manual has it sent, just after the statement that took the snapshot.
_MARK = re.compile(r"SELECT 'pagesweep dump', +(E?)'(.*)';?\s*", re.DOTALL)
_SNAPSHOT = re.compile(r"\d{1,19}:(\d{1,19}):((?:\d{1,19},?)*+)")
_OF_PG_DUMP = "SET synchronize_seqscans TO off"
_ISOLATES = "SET TRANSACTION ISOLATION LEVEL"
_DUMPS_ROWS = re.compile(r"COPY |DECLARE _pg_dump_cursor ")
_SET_SEQUENCES = """SELECT setval(seqrelid, coalesce(value::bigint, seqstart), value IS NOT NULL)
    FROM json_each_text({}) JOIN pg_sequence ON seqrelid = to_regclass(key)"""
_REWIND = """DECLARE one record; BEGIN FOR one IN
    SELECT seqrelid, seqmin, attname, attrelid::regclass FROM pg_sequence
        JOIN pg_depend ON (classid, objid, refclassid) = (1259, seqrelid, 1259)
        JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE attrelid IN (SELECT oid FROM pg_class WHERE relname = {}) AND seqincrement > 0
        AND atttypid::regtype IN ('int2', 'int4', 'int8')
    LOOP EXECUTE format('SELECT setval(%s, max(%I)) FROM %s HAVING max(%2$I) >= %4$s',
        one.seqrelid, one.attname, one.attrelid, one.seqmin); END LOOP; END"""
_GOES_ON = 100  # transactions that only read


@dataclass(frozen=True)
class Start:
    place: int
    marked: bool = False  # else it is pg_dump's own session that shows
    xmax: int = 0
    running: frozenset[int] = frozenset()
    # A dump has each sequence as it stood some time after the snapshot.
    set_sequences: str = ""

    def holds(self, xid: int, ended: int) -> bool:
        """Of a transaction whose end was logged at that place. The log has 32 bits of an id."""
        if not (xid and self.marked):
            return ended < self.place
        return (xid - self.xmax) % 2**32 >= 2**31 and xid not in self.running


def rewinding(table: str) -> str:
    """For inserts that were under way at the snapshot. They mostly had the ids after the dump's."""
    return "DO " + quoted(_REWIND.format(quoted(table, "'")), "'")


@dataclass(slots=True)
class Dumping:
    """What is known of whether a session is one of those that take a dump."""

    is_dump: bool = False
    before: int = 0  # the place of its last statement
    isolated: bool = False
    snapshot: int = 0


class StartFinder:
    """Takes the last mark; or else the first pg_dump. The application must go on after it."""

    def __init__(self, known: Start | None) -> None:
        self.found = known
        self._candidate: Start | None = None
        self._since = 0

    def sees_dump(self, session: Dumping, text: str, place: int) -> bool:
        """Given every statement of a session."""
        before, session.before = session.before, place
        if text == _OF_PG_DUMP:
            session.is_dump = True
        elif mark := _MARK.fullmatch(text):
            session.is_dump, found = True, self.found
            start = _marked(before or place, mark)
            if start and not (found and found.marked and found.place >= start.place):
                self._candidate, self._since = start, 0
        elif session.is_dump:
            session.snapshot = session.snapshot or (place if session.isolated else 0)
            session.isolated = text.startswith(_ISOLATES)
            if session.snapshot and _DUMPS_ROWS.match(text) and not (self.found or self._candidate):
                self._candidate, self._since = Start(session.snapshot), 0
        return session.is_dump

    def note_transaction(self, *, writes: bool) -> None:
        if self._candidate:
            self._since += 1
            if writes or self._since >= _GOES_ON or self._candidate.marked:
                self.found, self._candidate = self._candidate, None


def _marked(place: int, mark: re.Match[str]) -> Start | None:
    text = mark[2].replace("''", "'")
    try:
        snapshot, sequences = json.loads(text.replace("\\\\", "\\") if mark[1] else text)
        found = _SNAPSHOT.fullmatch(snapshot)
    except (ValueError, TypeError, RecursionError):
        return None
    if not found:
        return None
    running = frozenset(int(one[:19]) % 2**32 for one in found[2].split(",") if one)
    start = Start(place, True, int(found[1]), running)
    if not sequences:
        return start
    return replace(start, set_sequences=_SET_SEQUENCES.format(quoted(json.dumps(sequences), "'")))
