"""A user's query file: the one statement that is timed, and what its session needs first."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pagesweep.bench.queries import TimedQuery
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
from pagesweep.keys.fields import NAME
from pagesweep.postgres.sqltext import SqlStatement, mentions, split_text, with_values
from pagesweep.workloads.scripts import SETTING, line_at, statement_mistakes

_VIEW = r"create\s+(?:or\s+replace\s+)?(?:temp(?:orary)?\s+)?((?:recursive\s+)?view\b)"
_BEFORE = re.compile(rf"{SETTING}|{_VIEW}", re.IGNORECASE)
# Each query has a session of its own, and each run a transaction, so these have nothing to do.
_BEGIN = re.compile(r"begin(\s+(work|transaction))?$|start\s+transaction$", re.IGNORECASE)
_AFTER = re.compile(rf"{SETTING}|drop\s+view\b|(commit|end|rollback)(\s+\w+)?$", re.IGNORECASE)
# What comes first must last for the session, and no longer.
_FOR_THE_SESSION = (
    (r"^set\s+local\b", "SET"),
    (r"^set\s+transaction\b", "SET SESSION CHARACTERISTICS AS TRANSACTION"),
    (r"(set_config\s*\((?:'[^']*'|[^'])*?,\s*)true(?=\s*\))", r"\1false"),
    (f"^{_VIEW}", r"CREATE OR REPLACE TEMPORARY \1"),
)


def _parts(text: str) -> tuple[list[SqlStatement], list[SqlStatement]]:
    """The statements that prepare the session, and those that do work."""
    before, work = [], split_text(text)
    while work and (_BEFORE.match(work[0].text) or _BEGIN.match(work[0].text)):
        before.append(work.pop(0))
    while before and work and _AFTER.match(work[-1].text):
        work.pop()
    return [one for one in before if not _BEGIN.match(one.text)], work


def timed_statements(text: str) -> list[str]:
    return [one.text for one in _parts(text)[1]]


def read_query(file: str, text: str, variables: dict[str, str]) -> TimedQuery:
    """Of a file that has no mistakes."""
    before, (work,) = _parts(text)
    prepared = []
    for one in before:
        sql = one.text
        for pattern, lasting in _FOR_THE_SESSION:
            sql = re.sub(pattern, lasting, sql, flags=re.IGNORECASE)
        prepared.append(replace(one, text=with_values(sql, variables)))
    # In quotes, a name would be taken for a constant, and withheld.
    written = re.sub(r":'(\w+)'", lambda m: f":{m[1]}" if m[1] in variables else m[0], work.text)
    return TimedQuery(with_values(work.text, variables), file, work.line, tuple(prepared), written)


def name_mistakes(files: Sequence[str]) -> Iterator[str]:
    """A file's stem names its step."""
    taken = dict.fromkeys((*LOAD_STEPS, *SUM_STEPS), "a step of pagesweep's own")
    for file in files:
        if (stem := Path(file).stem) in taken:
            yield f"{file}: the name {stem!r} is taken by {taken[stem]}. Rename the file."
        elif not re.fullmatch(NAME, stem):
            cure = "Rename the file, with up to 64 letters, digits and . _ -."
            yield f"{file}: {stem!r} cannot name a step. {cure}"
        taken.setdefault(stem, file)


def query_mistakes(text: str, variables: Mapping[str, str]) -> Iterator[str]:
    before, work = _parts(text)
    for statement in (*before, *work):
        yield from statement_mistakes(statement)
    if commands := [one for one in work if one.is_command]:
        cure = "Remove it; or, if this is a pgbench script, list it under `transactions`."
        yield f"line {commands[0].line}: a query takes no backslash command. {cure}"
        return
    if not work:
        yield (
            "line 1: holds no query to time. Put a SET or a view into the file of its query, or a "
            "setting for all queries under the workload's `settings`."
        )
    elif work[1:]:
        yield (
            f"line {work[1].line}: the file holds {len(work)} statements to time. Give each a "
            "file; only SET and CREATE VIEW may come before one."
        )
    for statement in (*before, *work):
        where = f"line {statement.line}"
        for one in mentions(statement.text):
            if not (one.quoted or one.in_subscript or one.name in variables):
                cure = f"Give it, like `variables: {{{one.name}: 10}}`."
                yield f"line {line_at(statement, one.offset)}: :{one.name} has no value. {cure}"
        if re.match(r"(?is)copy\b.*\b(from\s+stdin|to\s+stdout)\b", statement.text):
            yield f"{where}: a timed COPY needs a file, like TO '/dev/null'."
        elif re.match(rf'(?i){_VIEW}\s+("[^"]+"|\w+)\.', statement.text):
            yield f"{where}: a query's own view is temporary. Remove the schema from its name."
