"""What a statement is, but for its constants: its place in a transaction, and what it touches.

Two statements keep their order if one marks a topic that the other follows. A table has three:
its new rows, changes by key, and other changes. Whatever is not understood follows every write,
and everything follows it.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from pagesweep.core.units import KB, MB
from pagesweep.dumps.schema import Schema
from pagesweep.postgres.reach import names_in
from pagesweep.postgres.sqltext import unquoted

ANY_WRITE, UNKNOWN = "write", "unknown"
_NEW, _BY_KEY, _OTHER = "new in ", "by key in ", "any in "

NO_ROWS = "the rows of COPY FROM STDIN are not logged"
OUTSIDE = "they act on files, on the server or on another one"

_LONGEST, _REMEMBERED = 64 * KB, 8 * MB
_KEPT_CODE = 2 * MB


def _sql(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# Each branch begins with its own character, which makes the search fast. None can fail late.
_CONSTANT = re.compile(
    r"""('(?<=[eE]')(?<!\w\w')(?:[^'\\]++|\\.|'')*+'?|'(?:[^']++|'')*+'?|\$\d+|\d(?<![\w$]\d)[\w.]*"""
    r"""|--[^\n]*|/\*.*?(?:\*/|\Z)|\$(?<!\w\$)(\w{0,63})\$.*?(?:\$\2\$|\Z))""",
    re.DOTALL,
)
# All that follows reads code: single spaces, no comments, and $n for the constant of that index.
_NAME = r'(?:"[^"]{1,200}"|\w{1,200})'
_TABLE = rf"(?:only )?(?:{_NAME}\.)?({_NAME})"
_ALIAS = rf"(?: (?:as )?(?!set |where ){_NAME})?"
_BEGINS = _sql(r"begin\b|start transaction\b")
_ENDS = _sql(r"(?:commit|end|rollback|abort)\b(?! prepared|.*\bto\b)|prepare transaction\b")
_CHAINS = _sql(r"(commit|end|rollback|abort)\b.* and chain$")
_SETTING = _sql(
    r"set (?!local |transaction |constraints )|reset |discard |create (local )?temp"
    r"|select (pg_catalog\.)?set_config ?\((?!.*\btrue\b)"
)
_ONE_SNAPSHOT = _sql(
    r"(begin|start|set)\b.*\b(repeatable read|serializable|default_transaction_isolation)\b"
)
_NAMES_PREPARED = _sql(rf"(prepare|execute|deallocate|discard)(?: prepare)? ({_NAME})")
_TOUCHES_NOTHING = _sql(
    r"$|(begin|start|commit|end|rollback|abort|savepoint|release|set|reset|show|discard|listen"
    r"|unlisten|notify|prepare|deallocate|fetch|move|close)\b"
)
_QUERY = _sql(r"(select|with|values|table|declare|explain|copy)\b|\(")
_CHANGES = _sql(r"\b(insert|(?<!for )(?<!key )update|delete|merge|into)\b")
_LOCKS_ROWS = _sql(r"\bfor (no key |key )?(update|share)\b")
_INSERT = _sql(rf"insert into {_TABLE}")
_UPDATE = _sql(rf"update {_TABLE}{_ALIAS} set ")
_DELETE = _sql(rf"delete from {_TABLE}{_ALIAS}")
_SELECT = _sql(rf"select\b(?:(?! from ).)*+ from {_TABLE}{_ALIAS}(?= where)")
_READS_MORE = _sql(r"\b(select|from|using|table)\b")
_NO_SINGLE_KEY = _sql(r"\b(or|case|between|not(?! null))\b")
_KEY = _sql(
    rf"\b(?:where|and)[ (]+(?:{_NAME}\.)?({_NAME}) ?= ?\$(\d+)(?:::\w+)?"
    r"(?= ?(?:\)|$|(?:and|returning|order|limit|for)\b))"
)
_CALLED = _sql(rf"(?<!\w)({_NAME}) ?\(")
_MAY_WRITE = _sql(r"setval|lo_\w+|lowrite|pg_(try_)?advisory\w+")
_HARMLESS = _sql(r"pg_\w+|current_\w+|now|version|set_config|nextval|currval|lastval|count|cast")
_OF_CATALOGS = _sql(r"\bfrom (information_schema\.|pg_)")
_NOT_LOGGED = _sql(r"copy\b.*\bfrom stdin\b")
_ACTS_OUTSIDE = _sql(
    r"copy\b.*\b(from|to) (program\b|e?\$)|alter system\b|checkpoint\b|load\b"
    r"|(create|alter|drop) (database|tablespace|subscription|server)\b"
    r"|.*\b(pg_(terminate|cancel)_backend|pg_stat_\w*reset\w*|pg_reload_conf|pg_switch_wal"
    r"|pg_rotate_logfile|pg_promote|pg_(start|stop)_backup|pg_backup_\w+|pg_\w+_slot\w*"
    r"|pg_file_\w+|dblink\w*|lo_(im|ex)port) ?\("
)
_EDITS: dict[re.Pattern[str], Callable[[str], str]] = {
    # The logged text is already converted; and the replay's own log must not repeat it.
    _sql(r"set (session |local )?(client_encoding|names|log_\w+)\b[^;]*$"): lambda _: "",
    _sql(r"prepare transaction\b"): lambda _: "COMMIT",
    _sql(r"(commit|rollback) prepared\b"): lambda _: "",
    # The log's order stands in for a session's lock, whose holder could else be waiting in turn.
    _sql(r".*\bpg_advisory_lock"): lambda text: re.sub(
        r"(?i)\bpg_advisory_lock", "pg_try_advisory_lock", text
    ),
}


@dataclass(frozen=True, slots=True)
class Reach:
    follows: frozenset[str] = frozenset()
    marks: frozenset[str] = frozenset()
    queue: str = ""  # statements of one queue run one after another, not waiting for commits
    draws: bool = False  # it takes values of a sequence
    row: tuple[str, int] | None = None  # a table, and the constant that picks its rows
    looks_up: bool = False  # it asks for rows by their key
    alone: bool = False  # it follows reads too

    @property
    def draws_for(self) -> str:
        """The table whose ids it takes, if that shows."""
        return self.queue.removeprefix(_NEW) if self.draws else ""


@dataclass(frozen=True, slots=True)
class Shape:
    reach: Reach = field(default_factory=Reach)
    begins: bool = False  # of all its statements that begin or end a transaction, the first
    ends: bool = False
    leaves_open: bool | None = None  # and the last; None if it has none
    chains: str = ""  # the verb of an AND CHAIN
    is_setting: bool = False
    one_snapshot: bool = False
    prepared: tuple[str, str] | None = None  # the verb of PREPARE and its like, and the name
    parameters: int = 0
    refused: str = ""
    edit: Callable[[str], str] | None = None


_EVERYTHING = Reach(frozenset({ANY_WRITE}), frozenset({ANY_WRITE, UNKNOWN}), queue=UNKNOWN)


def _topics(tables: Iterable[str], *kinds: str) -> frozenset[str]:
    return frozenset({UNKNOWN, *(kind + table for table in tables for kind in kinds)})


def _marks(tables: Iterable[str], kind: str) -> frozenset[str]:
    return frozenset({ANY_WRITE, *(kind + table for table in tables)})


class Shapes:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._referred = {parent for _, parent in schema.references}
        self._keys: dict[str, str] = {}  # by table, the column by which its first change picks rows
        self._known: dict[tuple[str, bool], Shape] = {}
        self._whole: dict[str, tuple[Shape, list[str]]] = {}
        self._size = self._code_size = 0
        self.code: set[str] = set()  # of the different statements, as far as there is room

    def of(self, text: str, *, by_key: bool = True) -> tuple[Shape, list[str]]:
        """With its constants as they are spelt, its parameters and its comments."""
        if by_key and (whole := self._whole.get(text)):
            return whole
        if len(text) > _LONGEST:
            return self._of_long(text), []
        parts = _CONSTANT.split(text)
        key, constants = ("\0".join(parts[::3]), by_key), parts[1::3]
        if not (shape := self._known.get(key)):
            shape = self._shape(parts[::3], constants, by_key)
            self._remember(len(key[0]))
            self._known[key] = shape
        if by_key and (shape.parameters or not constants):
            self._remember(len(text) + 60 * len(constants))
            self._whole[text] = shape, constants
        return shape, constants

    def _remember(self, size: int) -> None:
        self._size += size + 500
        if self._size > _REMEMBERED:
            self._forget()

    def _forget(self) -> None:
        self._known.clear()
        self._whole.clear()
        self._size = 0

    def _of_long(self, text: str) -> Shape:
        """By its two ends: it is a bulk of values, or a script."""
        head = self.of(text[: _LONGEST // 16])[0]
        last = self.of(text[-100:].rstrip("; \n").rpartition(";")[2])[0]
        leaves_open = False if last.ends and head.begins else head.leaves_open
        reach = replace(_EVERYTHING, queue=head.reach.queue or UNKNOWN, draws=head.reach.draws)
        reach = reach if head.reach.marks or head.begins else Reach(_EVERYTHING.follows)
        return replace(head, reach=reach, leaves_open=leaves_open, parameters=0)

    def _shape(self, between: list[str], constants: list[str], by_key: bool) -> Shape:
        marks = [" " if one[0] in "-/" else f"${n}" for n, one in enumerate(constants)]
        code = " ".join("".join(map("".join, zip(between, [*marks, ""], strict=True))).split())
        each = [one.strip() for one in code.split(";") if one.strip()] or [""]
        reach = _joined([self._reach(one, by_key and not each[1:]) for one in each])
        if reach.follows and self._code_size < _KEPT_CODE and code not in self.code:
            self.code.add(code)
            self._code_size += len(code) + 100
        controls = [bool(_BEGINS.match(one)) for one in each if _is_control(one)]
        chain, named = _CHAINS.match(each[0]), _NAMES_PREPARED.match(each[0])
        numbers = [int(one[1:6]) for one in constants if one[0] == "$" and one[1:].isdecimal()]
        defines = each[0][:7].lower() in ("create ", "prepare")
        refused = OUTSIDE if any(map(_ACTS_OUTSIDE.match, each)) else ""
        return Shape(
            reach=reach,
            begins=controls[:1] == [True],
            ends=controls[:1] == [False],
            leaves_open=controls[-1] if controls else None,
            chains=chain[1] if chain else "",
            is_setting=all(map(_SETTING.match, each)),
            one_snapshot=any(map(_ONE_SNAPSHOT.match, each)),
            prepared=(named[1].lower(), unquoted(named[2])) if named and not controls else None,
            parameters=0 if defines else max(numbers, default=0),
            refused=NO_ROWS if any(map(_NOT_LOGGED.match, each)) else refused,
            edit=next((edit for one, edit in _EDITS.items() if one.match(code)), None),
        )

    def _reach(self, code: str, by_key: bool) -> Reach:
        if _TOUCHES_NOTHING.match(code):
            return Reach()
        schema, called = self._schema, set(map(unquoted, _CALLED.findall(code)))
        found = _INSERT.match(code) or _UPDATE.match(code) or _DELETE.match(code)
        if not found and (not _QUERY.match(code) or _CHANGES.search(code)):
            return replace(_EVERYTHING, alone=not re.match(r"(?i)(call|with|merge|do)\b", code))
        verb, found = code[:6].lower() if found else "", found or _SELECT.match(code)
        table, rest = (unquoted(found[1]), code[found.end() :]) if found else ("", code)
        single = bool(found) and not _READS_MORE.search(rest)
        named = {table} if single else names_in(code) & (schema.tables | schema.entangled)
        keys = _keys_of(rest) if single and by_key and verb != "insert" else {}
        bare = not (named or verb or _OF_CATALOGS.search(code))  # as a call of an unknown function
        unseen = bare and not all(map(_HARMLESS.fullmatch, called))
        if unseen or called & schema.functions or any(map(_MAY_WRITE.fullmatch, called)):
            reach = _EVERYTHING
        elif verb or _LOCKS_ROWS.search(code):
            reach = self._of_change(verb, table, named, keys, rest)
        elif not all(map(schema.is_plain, named)):
            reach = Reach(_EVERYTHING.follows)
        elif (column := self._keys.get(table)) in keys:
            reach = Reach(_topics(named, _NEW, _OTHER), row=(table, keys[column]))
        else:
            reach = Reach(_topics(named, _NEW, _BY_KEY, _OTHER))
        if verb == "insert" and (table in schema.numbered or table not in schema.tables):
            reach = replace(reach, queue=_NEW + table, draws=True)
        elif "nextval" in called:
            reach = replace(reach, queue=_NEW, draws=True)
        return replace(reach, looks_up=bool(keys) and not table.startswith("pg_"))

    def _of_change(
        self, verb: str, table: str, named: set[str], keys: dict[str, int], rest: str
    ) -> Reach:
        schema = self._schema
        plain = all(map(schema.is_plain, named)) and (table in named if verb else bool(named))
        if not plain or (verb == "delete" and table in self._referred):  # which may cascade
            return _EVERYTHING
        referred = _topics((one for own, one in schema.references if own == table), _NEW, _OTHER)
        if (
            verb == "insert"
            and named == {table}
            and not re.search(r"(?i)\bconflict\b|\bfrom\b", rest)
        ):
            return Reach(referred | _topics(named, _BY_KEY, _OTHER), _marks(named, _NEW))
        assigned = names_in(re.split(r"(?i) where\b", rest)[0] if verb == "update" else "")
        kept = [one for one in keys if one not in assigned]
        if kept and table not in self._keys:
            self._keys[table] = kept[0]
            self._forget()  # reads by that key can now be told
        if (column := self._keys.get(table)) in kept:
            follows = referred | _topics(named, _NEW, _OTHER)
            return Reach(follows, _marks(named, _BY_KEY), row=(table, keys[column]))
        follows = referred | _topics(named, _NEW, _BY_KEY, _OTHER)
        return Reach(follows, _marks(named, _OTHER), queue=_OTHER + (table or min(named)))


def _is_control(code: str) -> bool:
    return bool(_BEGINS.match(code) or _ENDS.match(code))


def _keys_of(rest: str) -> dict[str, int]:
    """The columns that every matching row must have equal to a constant, with its index."""
    where = re.search(r"(?i) where\b", rest)
    if not where or _NO_SINGLE_KEY.search(rest, where.start()):
        return {}
    return {unquoted(name): int(index) for name, index in _KEY.findall(rest, where.start())}


def _joined(reaches: list[Reach]) -> Reach:
    """Of statements that were sent as one."""
    if not reaches[1:]:
        return reaches[0]
    first = min(reaches, key=lambda one: (not one.draws, not one.queue))
    follows = frozenset().union(*(one.follows for one in reaches))
    marks = frozenset().union(*(one.marks for one in reaches))
    return Reach(follows, marks, first.queue, first.draws, alone=any(one.alone for one in reaches))
