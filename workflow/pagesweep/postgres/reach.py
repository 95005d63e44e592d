"""What a statement names, itself or through views, functions and triggers."""

import re

from pagesweep.postgres.cluster import Connection
from pagesweep.postgres.sqltext import unquoted

_DEFINITIONS = """
    SELECT pg_get_viewdef(oid) FROM pg_class
    WHERE relkind = 'v' AND oid >= 16384 AND relname = ANY(%(names)s)
    UNION SELECT pg_get_functiondef(oid) FROM pg_proc
    WHERE prokind <> 'a' AND oid >= 16384 AND (proname = ANY(%(names)s) OR %(triggers)s AND oid IN (
        SELECT tgfoid FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
        WHERE relname = ANY(%(names)s)))"""


def names_in(code: str) -> set[str]:
    return {unquoted(word) for word in re.findall(r'"[^"]+"|(?<![:\w])\w+', code)}


def definitions(connection: Connection, code: str, *, triggers: bool) -> str:
    """Of all that it may call on. Names are compared without their schemas, so it may be more."""
    found, seen = "", set[str]()
    while new := names_in(f"{code}\n{found}") - seen:
        seen |= new
        rows = connection.execute(_DEFINITIONS, {"names": list(new), "triggers": triggers})
        found += "".join(f"{text}\n" for (text,) in rows)
    return found
