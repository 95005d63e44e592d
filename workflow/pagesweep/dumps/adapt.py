"""Fitting a statement that was written for another installation to a new, empty cluster.

Texts are bytes, read as Latin-1. A hand-written script keeps all that could run as it stands.
"""

import re
from collections import defaultdict

from pagesweep.core.installation import foreign_because
from pagesweep.keys.conf import in_bytes
from pagesweep.keys.settings import catalogue
from pagesweep.postgres.cluster import DATABASE, SUPERUSER
from pagesweep.postgres.sqltext import unquoted

NAME = r'(?:"(?:[^"]|"")+"|[\w$\x80-\xff]+)'
_NAMES = rf"(?:group )?{NAME}(?:\s*,\s*(?:group )?{NAME})*"
_NO_ROLES = {"public", "group", "current_user", "current_role", "session_user", "default", "all"}
# These watch or maintain a server, and no table depends on them.
_TOOLS = (
    "adminpack|hypopg|pg_qualstats|pg_repack|pg_stat_kcache|pg_stat_monitor|pg_wait_sampling"
    "|pgaudit"
)


def pattern(text: str) -> re.Pattern[str]:
    """A space stands for any white space."""
    return re.compile(text.replace(" ", r"\s+"), re.IGNORECASE | re.DOTALL | re.ASCII)


def name_of(word: str) -> str:
    return unquoted(word).encode("latin-1").decode(errors="replace")


_NEVER = {
    "tablespaces, since all data lies on the study's storage": pattern(
        r"(create|alter|drop|comment on) tablespace\b"
        r"|(grant|revoke) [\w\s,]+ on tablespace\b"
    ),
    "subscriptions, which lead to another server": pattern(
        r"(create|alter|drop|comment on) subscription\b"
    ),
    "security labels, whose provider is not loaded": pattern(r"security label\b"),
    f"changes to the role {SUPERUSER}, as which pagesweep connects": pattern(
        rf'(create|alter|drop) (role|user) (if exists )?"?{SUPERUSER}"?(\s|$)'
        r"(?!\s*(set|reset|in)\b)"
    ),
}
_TOOL = pattern(rf'(?:create|comment on) extension (?:if not exists )?"?({_TOOLS})\b')
_TABLESPACE = pattern(
    rf"^(set (?:default_tablespace|temp_tablespaces)\s*(?:=|to\b)\s*)(?!'')\S.*"
    rf"|(?: using index| set)? tablespace (?!pg_default\b){NAME}(?=\s*$| where\b| as\b)"
)
_TAKES_TABLESPACE = pattern(r"set\b|(create|alter) (\w+ )?(table|index|materialized view)\b")
_CLEANS = pattern(
    r"drop |alter (foreign )?table\b.* drop (constraint|default)\b|select pg_catalog.lo_unlink"
    r"|create or replace view\b[^(]* as select null::"
)
_DATABASE = pattern(rf"(create|drop) database (if exists )?({NAME})(.*)")
_ROLE = pattern(rf"(create|drop) (?:role|user|group) (?!mapping\b)(?:if exists )?({NAME})")
_SETTING = pattern(
    rf"alter (?:database {NAME}|(?:role|user) ({NAME})(?: in database {NAME})?) "
    rf"set (?!tablespace\b)((?:{NAME}\.)?{NAME})\s*(?:=|to\b)\s*(.*)"
)
_OWNER = pattern(rf"alter\b.* owner to ({NAME})\s*$|set session authorization ({NAME}|'[^']+')")
_GRANTOR = pattern(rf" granted by {NAME}\s*$")
_ROLE_LISTS = [
    pattern(rf"(?:alter default privileges\b.* )?grant\b.* to ({_NAMES})"),
    pattern(rf"(?:alter default privileges\b.* )?revoke\b.* from ({_NAMES})"),
    pattern(rf"grant ({_NAMES}) to\b"),
    pattern(
        rf"(?:alter default privileges for|alter|comment on) (?:role|user) (?!mapping\b)({_NAMES})"
    ),
    pattern(rf"create policy {NAME} on [^(]*? to ({_NAMES})"),
    pattern(rf"create user mapping (?:if not exists )?for ({NAME})"),
    pattern(rf"create schema\b[^(]* authorization ({NAME})"),
    pattern(rf"alter\b.* owner to ({NAME})\s*$"),
]
_EXTENSION = pattern(
    rf"(?:create|alter|drop|comment on) extension (?:if (?:not )?exists )?({NAME})"
)
# A dump also holds the grants on an extension's objects, and the values of its sequences.
_MAY_BE_OF_EXTENSION = pattern(r"(grant|revoke)\b.* on |select pg_catalog\.setval\(")
_IF_THERE = (
    "DO $if$BEGIN EXECUTE $it${}$it$; EXCEPTION WHEN undefined_function OR undefined_table "
    "OR undefined_object OR invalid_schema_name THEN NULL; END$if$"
)
_STAND_IN = "DO $role$BEGIN CREATE ROLE {}; EXCEPTION WHEN duplicate_object THEN NULL; END$role$; "


class Adapter:
    """Follows a setup's statements in order, and knows the roles and databases made so far."""

    def __init__(self, database: str, skipped: tuple[str, ...] = ()) -> None:
        self.skipped = skipped  # extensions
        self.roles, self._stand_ins = {SUPERUSER}, set[str]()
        self._ours = {DATABASE, "template1", database}
        # By what was set aside and why: the names that it concerns.
        self.aside: dict[str, set[str]] = defaultdict(set)

    def adapt(self, text: str, *, dump: bool, empty: bool = False) -> str:
        """What runs in its place, which may be nothing. `empty`: there is nothing to drop yet."""
        for why, found in _NEVER.items():
            if found.match(text):
                return self._leave(why)
        if tool := _TOOL.match(text) if dump else None:
            return self._leave("extensions that only watch or maintain a server", tool[1])
        if (extension := _EXTENSION.match(text)) and name_of(extension[1]) in self.skipped:
            return self._leave("the extensions in skip_extensions", name_of(extension[1]))
        if dump and self.skipped and _MAY_BE_OF_EXTENSION.match(text):
            return self.stand_ins(text) + _IF_THERE.format(text)
        if database := _DATABASE.match(text):
            return self._database(database)
        if dump and empty and _CLEANS.match(text):
            return self._leave("the DROP statements of --clean")
        if role := _ROLE.match(text):
            self.learn(text)
            return (
                "" if name_of(role[2]) in self._stand_ins and role[1].lower() == "create" else text
            )
        if dump and (setting := _SETTING.match(text)):
            return self._setting(setting)
        if dump and (owner := _OWNER.match(text)) and self.lacks(word := owner[1] or owner[2]):
            return self.leave_owner(word)
        if dump and text == "CREATE SCHEMA public":
            return "CREATE SCHEMA IF NOT EXISTS public"
        if dump and text == "CREATE PROCEDURAL LANGUAGE plpgsql":  # from 8.4 and before
            return ""
        if _TAKES_TABLESPACE.match(text) and (place := _TABLESPACE.search(text)):
            self._leave(next(iter(_NEVER)))
            moves = place[1] or place[0].split()[0].lower() == "set"
            return "" if moves else _TABLESPACE.sub("", text)
        if dump and text.startswith("GRANT") and " ON " not in text:
            text = _GRANTOR.sub("", text)  # only the first superuser may grant any role
        return self.stand_ins(text) + text

    def learn(self, text: str) -> None:
        if role := _ROLE.match(text):
            (self.roles.add if role[1].lower() == "create" else self.roles.discard)(
                name_of(role[2])
            )

    def lacks(self, word: str) -> bool:
        name = name_of(word)
        return name not in self.roles | _NO_ROLES and not name.startswith("pg_")

    def leave_owner(self, word: str) -> str:
        return self._leave(
            f"owners that no file creates, so {SUPERUSER} owns theirs", name_of(word)
        )

    def stand_ins(self, text: str) -> str:
        """SQL that makes the roles that a statement names and no file has made."""
        lists = [found[1] for one in _ROLE_LISTS if (found := one.match(text))]
        made = ""
        for word in re.findall(NAME, " ".join(lists), re.ASCII):
            if self.lacks(word) and name_of(word) not in self._stand_ins:
                self._stand_ins.add(name_of(word))
                self._leave(
                    "roles that no file creates, which are made without rights", name_of(word)
                )
                made += _STAND_IN.format(word)
        return made

    def _database(self, found: re.Match[str]) -> str:
        """Every database has the cluster's locale, and the workload's is there from the start."""
        verb, _, word, options = found.groups()
        copied = pattern(r"""\btemplate\b(\s*=)?\s*+['"]?+(?!template[01]\b)\w""").search(options)
        if name_of(word) in self._ours:
            return f"\\connect {DATABASE}\nDROP DATABASE {word}; {found[0]}" if copied else ""
        if verb.lower() == "drop":
            return f"DROP DATABASE IF EXISTS {word}"
        return found[0] if copied else f"CREATE DATABASE {word}"

    def _setting(self, found: re.Match[str]) -> str:
        name, value = name_of(found[2]).lower(), unquoted(found[3])
        if foreign_because(name) or ("." not in name and name not in catalogue()):
            return self._leave("settings that belong to that installation", name)
        text = found[0]
        if (size := in_bytes(name, value)) != value:
            text = f"{text[: found.start(3)]}'{size}'"
        return self.stand_ins(text) + text

    def _leave(self, why: str, *names: str) -> str:
        self.aside[why].update(names)
        return ""


def own_setting(text: str) -> str | None:
    """The name of a setting that this adapted statement gives to a database or a role."""
    found = _SETTING.match(text.rpartition("END$role$; ")[2])
    return name_of(found[2]).lower() if found else None
