"""The role as which a user's queries and transactions run."""

import re
from collections.abc import Sequence

from pagesweep.errors import PagesweepError, suggest
from pagesweep.postgres.cluster import SUPERUSER, Cluster, Connection
from pagesweep.postgres.reach import definitions, names_in
from pagesweep.postgres.sqltext import code_of, quoted, statements

_ROLES = "SELECT rolname FROM pg_roles WHERE rolname !~ '^pg_' ORDER BY 1"
_SECURED = """
    SELECT relname, (SELECT min(rolname::text) FROM pg_policy, pg_roles r
        WHERE polrelid = c.oid AND r.oid = ANY(polroles))
    FROM pg_class c WHERE relrowsecurity ORDER BY 1"""
_TAKES_ROLE = re.compile(
    r"set\s+((local|session)\s+)?(role|session\s+authorization)\b|select\b.*set_config\(\s*'role'",
    re.IGNORECASE | re.DOTALL,
)


def known_roles(cluster: Cluster) -> list[str]:
    with cluster.connect() as connection:
        return [name for (name,) in connection.execute(_ROLES)]


def admit(cluster: Cluster, role: str) -> None:
    """The workload logs in as it, since SET ROLE would not bring the role's settings."""
    if role not in (known := known_roles(cluster)):
        raise PagesweepError(
            f"role: the setup creates no role {role}. {suggest(role, known)} Or put the file of "
            "`pg_dumpall --globals-only` first in `setup`."
        )
    cluster.execute(
        f"ALTER ROLE {quoted(role)} LOGIN CONNECTION LIMIT -1",
        f"GRANT CONNECT, TEMPORARY ON DATABASE {quoted(cluster.database)} TO {quoted(role)}",
    )


def refuse_bypass(cluster: Cluster, texts: Sequence[tuple[str, str]]) -> None:
    """For a workload with no `role`: the superuser would see the rows that policies hide."""
    said, example = [], None
    with cluster.connect() as connection:
        secured: dict[str, str] = dict(connection.execute(_SECURED).fetchall())
        for file, text in texts if secured else ():
            if tables := sorted(secured.keys() & _names_as_superuser(connection, text)):
                said.append(f"{file}: row security is enabled on {', '.join(tables)}.")
                example = example or secured[tables[0]]
    if said:
        cure = (
            f"Say who runs this: `role: {example or 'NAME'}` for your application's role, or "
            f"`role: {SUPERUSER}` to bypass the policies."
        )
        raise PagesweepError("\n".join([*said, cure]))


def _names_as_superuser(connection: Connection, text: str) -> set[str]:
    found = statements(text)
    if any(map(_TAKES_ROLE.match, found)):
        return set()
    code = "\n".join(one if re.match(r"(?i)do\b", one) else code_of(one) for one in found)
    return names_in(f"{code}\n{definitions(connection, code, triggers=True)}")
