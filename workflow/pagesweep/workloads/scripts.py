"""A user's pgbench scripts: their mistakes, and their errors in the user's terms."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pagesweep.core.placeholders import with_placeholders
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
from pagesweep.postgres.cluster import Connection
from pagesweep.postgres.sqltext import SqlStatement, code_of, mentions, split_text, unquoted

_WIDEST, _MOST_LINES = 200, 10
_AUTOMATIC = {"client_id", "default_seed", "random_seed"}
_SETS = re.compile(r"\\set(?:shell|random)?\s+(\S+)", re.IGNORECASE)
STORES = re.compile(r"\\[ga]set\b\s*(\w*)", re.IGNORECASE)
TABLE = r'(?:only\s+)?(?:(?:"[^"]+"|\w+)\.)?("[^"]+"|\w+)'
_READ = re.compile(rf"\b(?:from|join|update|table|on|vacuum|cluster)\s+(?={TABLE})", re.IGNORECASE)
FILLED = re.compile(rf"\b(?:into|copy)\s+{TABLE}", re.IGNORECASE)
SETTING = r"set\s++(?!constraints)|reset\s|select\s+(?:pg_catalog\.)?set_config\b(?![^;]*\sfrom\s)"
_SETRANDOM = re.compile(r"\\setrandom\b", re.IGNORECASE)
# A plain log, a csvlog or a jsonlog.
_LOG = re.compile(r'\b(LOG|STATEMENT):  |\A\s*(\d{4}-\d\d-\d\d \d\d:|\{"timestamp")')
_TABLES = """SELECT relname, reltuples <= 0 FROM pg_class
    WHERE relkind IN ('r', 'm', 'p') AND oid >= 16384 ORDER BY 1"""


def shortened(scripts: Mapping[str, str]) -> str:
    """The SQL of these files, for the reader of the results."""
    lines = []
    for name, text in scripts.items():
        lines += [f"-- {name}"] * (len(scripts) > 1)
        shown = split_text(with_placeholders(text))
        found = (" ".join(one.text.split()) for one in shown if not one.is_command)
        lines += [f"{one[:_WIDEST]} ..." if len(one) > _WIDEST else f"{one};" for one in found]
    more = [f"-- and {len(lines) - _MOST_LINES} lines more"] * (len(lines) > _MOST_LINES)
    return "\n".join([*lines[:_MOST_LINES], *more])


def steps_of(files: Sequence[str], queries: Sequence[str]) -> list[str]:
    """Several scripts are steps, named by their stems. One whose stem is taken gets a number."""
    steps, taken = [], {*LOAD_STEPS, *SUM_STEPS, *(Path(file).stem for file in queries)}
    for file in files if files[1:] else ():
        stem = Path(file).stem
        names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
        steps.append(next(name for name in names if name not in taken))
        taken.add(steps[-1])
    return steps


def line_at(statement: SqlStatement, offset: int) -> int:
    return statement.line + statement.text.count("\n", 0, offset)


def _may_set(script: Sequence[SqlStatement], name: str) -> bool:
    """\\gset stores a query's columns, whose names only the server knows for sure."""
    for index, statement in enumerate(script):
        if (found := _SETS.match(statement.text)) and found[1] == name:
            return True
        if index and (found := STORES.match(statement.text)) and name.startswith(found[1]):
            column = re.escape(name.removeprefix(found[1]))
            unnamed = r"\bselect\s+\*|\.\*|returning\s+\*|^\s*(table|call|execute|values)\b"
            if re.search(rf"(?i)(?<![:\w]){column}\b|{unnamed}", script[index - 1].text):
                return True
    return False


def is_server_log(text: str) -> bool:
    return bool(_LOG.search(code_of(text[:1_000_000])))


def _todays_spelling(setrandom: str) -> str:
    try:
        _, name, low, high, *how = setrandom.split()
    except ValueError:
        return "\\set NAME random(LOW, HIGH)"
    skew = f"_{how[0].lower()}" if how[1:] else ""
    return f"\\set {name} random{skew}({', '.join([low, high, *how[1:2]])})"


def statement_mistakes(statement: SqlStatement) -> Iterator[str]:
    """Those that are the same in a script and in a query."""
    text, where = statement.text, f"line {statement.line}"
    if _SETRANDOM.match(text):
        yield f"{where}: pgbench dropped \\setrandom in 9.6. Write `{_todays_spelling(text)}`."
    elif re.match(r"(?i)explain\b", text):
        yield f"{where}: remove EXPLAIN: pagesweep times the query and keeps a query file's plan."
    elif not re.match(r"(?i)prepare\b|create\b[\w\s]*\b(function|procedure)\b|\\", text) and (
        found := re.search(r'(?<![\w$"])\$(\d+)', code_of(text))
    ):
        name = f"p{found[1]}"
        yield (
            f"line {line_at(statement, found.start())}: {found[0]} is a parameter that nothing "
            f"fills. Write :{name}, and give it a value, like `variables: {{{name}: 10}}` or in a "
            f"script `\\set {name} random(1, 1000)`."
        )


def script_mistakes(
    text: str, others: Sequence[str], variables: Mapping[str, str], protocol: str
) -> Iterator[str]:
    """A client keeps its variables from one script to the next, so `others` may set one too."""
    script, elsewhere = split_text(text), [split_text(other) for other in others]
    if not script:
        yield "line 1: holds no statement. Write one, or remove the file from the list."
    elif all(re.match(rf"(?i){SETTING}|\\set\s", one.text) for one in script):
        yield (
            "line 1: only sets, which is no work to time. Put that into the script that needs it, "
            "or a setting under the workload's `settings`."
        )
    for index, statement in enumerate(script):
        yield from statement_mistakes(statement)
        for one in mentions(statement.text):
            where, name = f"line {line_at(statement, one.offset)}", one.name
            if one.quoted and protocol != "simple" and not statement.is_command:
                yield (
                    f"{where}: pgbench takes :{name} for a parameter even inside quotes, where it "
                    "cannot be one. Set `protocol: simple`."
                )
            elif name in variables or name in _AUTOMATIC or _may_set(script[:index], name):
                continue
            elif name == "scale":
                yield (
                    f"{where}: pgbench would take :scale for 1. Give it, like `variables: "
                    "{scale: 10}`; or set `pgbench_scale` for pgbench's own tables."
                )
            elif (one.quoted or one.in_subscript) and (protocol == "simple" or one.quoted):
                continue  # it stays as it is written
            elif not any(_may_set(other, name) for other in (script[index + 1 :], *elsewhere)):
                yield f"{where}: :{name} has no value. Give it, like `variables: {{{name}: 10}}`."


def read_by_script(text: str) -> set[str]:
    """The variables that it names before it sets them."""
    named, own = set[str](), set[str]()
    for statement in split_text(text):
        named |= {one.name for one in mentions(statement.text)} - own
        own |= {found[1]} if (found := _SETS.match(statement.text)) else set()
    return named


def in_users_terms(said: str, scripts: Sequence[tuple[str, str]]) -> str:
    """pgbench counts scripts and their commands, and knows only copies of the files."""

    def place(script: str, command: str) -> str:
        file, text = scripts[int(script)]
        commands = [one for one in split_text(text) if not STORES.match(one.text)]
        return f"{file}, line {commands[min(int(command), len(commands) - 1)].line}"

    for pattern, words in (
        (
            r"client \d+ script (\d+) (?:aborted in )?command (\d+) query \d+",
            lambda m: place(m[1], m[2]),
        ),
        (
            r"client \d+ aborted in command (\d+) \(\w+\) of script (\d+)",
            lambda m: place(m[2], m[1]),
        ),
        (r"\S*/script-(\d+)\.sql:(\d+)", lambda m: f"{scripts[int(m[1])][0]}, line {m[2]}"),
    ):
        said = re.sub(pattern, words, said)
    # pgbench tells why it could not prepare a statement, and only then where it missed it.
    unprepared = r'(?s)ERROR: (.*?)\n([^\n]*: ERROR:) +prepared statement "P\w+" does not exist'
    said = re.sub(unprepared, r"\2\1", said)
    return "\n".join(dict.fromkeys(said.split("\n")))


def empty_tables(connection: Connection, text: str) -> list[str]:
    """Those that the statements read and never fill. If they name none, all if all are empty."""
    tables = connection.execute(_TABLES).fetchall()
    empty = {name for name, _ in tables} - {name for name, is_empty in tables if not is_empty}
    read, filled = ({unquoted(word) for word in one.findall(text)} for one in (_READ, FILLED))
    unnamed = not filled and not read & empty and all(is_empty for _, is_empty in tables)
    return sorted(empty if unnamed else empty & read - filled)
