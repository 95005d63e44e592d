"""Which of a setup's tables a statement can change without naming them, as its DDL tells."""

import re
from dataclasses import dataclass, field

from pagesweep.dumps.adapt import NAME, name_of, pattern

_NAMED = rf"(?:only )?(?:{NAME}\.)?({NAME})"
_TABLE = pattern(rf"(create (?:unlogged )?|alter )table (?:if (?:not )?exists )?{_NAMED}")
_FUNCTION = pattern(rf"create (?:or replace )?(?:function|procedure) {_NAMED}")
# Each of these finds a relation whose use reaches others.
_ENTANGLES = (
    pattern(rf"create (?:or replace )?(?:constraint )?trigger {NAME} .*?\bon {_NAMED}"),
    pattern(rf"create (?:or replace )?rule {NAME} .*?\bto {_NAMED}"),
    pattern(rf"create (?:or replace )?(?:recursive )?view {_NAMED}"),
    pattern(rf"create policy {NAME} on {_NAMED}(?=.*\bselect\b)"),
    pattern(rf"alter table .*?\b(?:attach partition|rename to) {_NAMED}"),
    pattern(rf"(?:create|alter) table {_NAMED}(?=.*\b(?:partition of|inherits?|like)\b)"),
)
_MADE_UP = pattern(r"(?:do|select)\b.*\b(?:create (?:constraint )?trigger|references)\b")
_REFERENCES = pattern(rf"\breferences {_NAMED}")
_NUMBERED = pattern(r"\b(?:(?:small|big)?serial[248]?|nextval|as identity)\b")
_CALLED = re.compile(rf"(?<![\w$])({NAME})\s*\(")


@dataclass
class Schema:
    """Names are without their schemas, so two of one name count as one."""

    tables: set[str] = field(default_factory=set)
    entangled: set[str] = field(default_factory=set)  # by a trigger, a rule, a view or a parent
    numbered: set[str] = field(default_factory=set)  # a new row takes a value of a sequence
    references: set[tuple[str, str]] = field(default_factory=set)  # a table, and one it refers to
    functions: set[str] = field(default_factory=set)
    sure: bool = True  # no script puts such DDL together

    def learn(self, text: str) -> None:
        """`text` is bytes, read as Latin-1."""
        self.sure &= not _MADE_UP.match(text)
        self.entangled |= {name_of(found[1]) for one in _ENTANGLES if (found := one.match(text))}
        if found := _FUNCTION.match(text):
            self.functions.add(name_of(found[1]))
        elif found := _TABLE.match(text):
            table, rest = name_of(found[2]), text[found.end() :]
            if found[1].lower().startswith("create"):
                self.tables.add(table)
            if _NUMBERED.search(rest):
                self.numbered.add(table)
            if not self.functions.isdisjoint(map(name_of, _CALLED.findall(rest))):  # a default
                self.entangled.add(table)
            self.references |= {(table, name_of(one)) for one in _REFERENCES.findall(rest)}

    def is_plain(self, table: str) -> bool:
        return self.sure and table in self.tables and table not in self.entangled

    def key(self) -> list[object]:
        return [one if isinstance(one, bool) else sorted(one) for one in vars(self).values()]
