"""Finding out whether a user's transactions write."""

import re
from collections.abc import Iterable

from pagesweep.postgres.cluster import Connection
from pagesweep.postgres.reach import definitions
from pagesweep.postgres.sqltext import code_of

# Locking a row writes too, and so does taking a sequence's next value.
_WRITES = re.compile(
    r"\b(insert\s+into|update|delete\s+from|merge\s+into|truncate|create\s+(?!or\s+replace\s)"
    r"|drop\s|alter\s|refresh\s+materialized|for\s+(key\s+)?share|nextval|setval)\b",
    re.IGNORECASE,
)


def names_a_write(scripts: Iterable[str], connection: Connection | None) -> bool:
    """In the scripts; and with a connection to their schema, in the functions that they call."""
    code = "\n".join(map(code_of, scripts))
    called = definitions(connection, code, triggers=False) if connection else ""
    return bool(_WRITES.search(f"{code}\n{called}"))
