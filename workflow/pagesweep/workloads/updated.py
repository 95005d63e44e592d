"""The tables that a user's SQL updates: ageing them, and telling where that was not enough."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from pagesweep.bench.ageing import age_table
from pagesweep.bench.bench import Bench
from pagesweep.files import read_json, write_json
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.sqltext import code_of, split_text, unquoted
from pagesweep.workloads.scripts import TABLE

_AGED = "pagesweep-aged.json"  # in the data directory, so that every copy has it
_NEARLY_ALL = 0.99
_ENOUGH_UPDATES = 20  # to say that most are not HOT

_UPDATED = re.compile(
    rf'\bupdate\s+{TABLE}(?:\s*\*)?(?:\s+as)?(?:\s+(?:"[^"]+"|\w+))?\s+set\b'
    rf"|\binto\s+{TABLE}(?:(?!\binto\b)[^;])*?\b(?:do|then)\s+update\b",
    re.IGNORECASE,
)
_WRITTEN = re.compile(rf"\b(?:(?:insert|merge)\s+into|delete\s+from)\s+{TABLE}", re.IGNORECASE)
_CALLED = re.compile(r'("[^"]+"|\b\w+)\s*\(')

_WITH_CHILDREN = """
    WITH RECURSIVE named (oid) AS (
        SELECT oid FROM pg_class WHERE oid >= 16384 AND relname = ANY(%(tables)s)
        UNION SELECT inhrelid FROM pg_inherits JOIN named ON inhparent = named.oid)"""
_TABLES = f"{_WITH_CHILDREN} SELECT oid FROM named JOIN pg_class USING (oid) WHERE relkind = 'r'"
# In a trigger's type, 4 stands for INSERT, 8 for DELETE and 16 for UPDATE.
_SET_OFF = f"""{_WITH_CHILDREN}
    SELECT pg_get_functiondef(oid) FROM pg_proc
    WHERE prokind <> 'a' AND oid >= 16384 AND (proname = ANY(%(called)s) OR oid IN (
        SELECT tgfoid FROM pg_trigger
        WHERE tgrelid IN (TABLE named) AND tgenabled IN ('O', 'A') AND tgtype & 28 <> 0))
    UNION SELECT pg_get_ruledef(oid) FROM pg_rewrite
    WHERE ev_class IN (TABLE named) AND ev_type <> '1'"""
_UNDER_VIEWS = """
    SELECT t.relname FROM pg_class v JOIN pg_rewrite r ON ev_class = v.oid AND ev_type = '1'
        JOIN pg_depend ON (classid, objid, refclassid)
            = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass)
        JOIN pg_class t ON t.oid = refobjid
    WHERE v.relkind = 'v' AND v.relname = ANY(%s) AND pg_relation_is_updatable(v.oid, false) > 0"""
_COUNTS = """
    SELECT oid, oid::regclass::text, relpages,
        pg_stat_get_tuples_updated(oid), pg_stat_get_tuples_hot_updated(oid)
    FROM pg_class WHERE relkind = 'r' AND oid >= 16384"""


@dataclass(frozen=True)
class Writes:
    """The names by which SQL may come to update a table. They are without their schemas."""

    updated: frozenset[str] = frozenset()
    written: frozenset[str] = frozenset()  # in other ways, which may fire a trigger or a rule
    called: frozenset[str] = frozenset()

    @classmethod
    def of_code(cls, code: str) -> Self:
        updated = (one or other for one, other in _UPDATED.findall(code))
        found = updated, _WRITTEN.findall(code), _CALLED.findall(code)
        return cls(*(frozenset(map(unquoted, names)) for names in found))

    @classmethod
    def of_files(cls, texts: Iterable[str]) -> Self:
        found = (one.text for text in texts for one in split_text(text) if not one.is_command)
        return cls.of_code(
            ";".join(one if re.match(r"(?i)do\b", one) else code_of(one) for one in found)
        )

    def __or__(self, other: "Writes") -> "Writes":
        return Writes(
            self.updated | other.updated, self.written | other.written, self.called | other.called
        )

    def names(self) -> list[list[str]]:
        return [sorted(names) for names in (self.updated, self.written, self.called)]


def updated_tables(connection: Connection, writes: Writes) -> list[int]:
    """Their oids: also through functions, triggers, rules and views, and with their partitions."""
    while True:
        given = {"tables": list(writes.updated | writes.written), "called": list(writes.called)}
        code = ";".join(text for (text,) in connection.execute(_SET_OFF, given))
        under = connection.execute(_UNDER_VIEWS, [list(writes.updated)])
        more = writes | Writes.of_code(code) | Writes(frozenset(name for (name,) in under))
        if more == writes:
            found = connection.execute(_TABLES, {"tables": list(writes.updated)})
            return sorted(oid for (oid,) in found)
        writes = more


def age_updated(cluster: Cluster, writes: Writes) -> None:
    with cluster.connect() as connection:
        tables = updated_tables(connection, writes)
    write_json(cluster.data / _AGED, [table for table in tables if age_table(cluster, table)])


class _Counts(NamedTuple):
    name: str
    pages: int
    updates: int
    hot: int


@contextlib.contextmanager
def watching_updates(bench: Bench) -> Iterator[None]:
    """Around the transactions of a trial that was to start steady."""
    file = bench.cluster.data / _AGED
    aged, before = read_json(file) if file.exists() else [], _counts(bench.cluster)
    yield
    shares = (one["value"] for one in bench.measurements if one["metric"] == "hot_update_ratio")
    if all(share is None or share >= _NEARLY_ALL for share in shares):
        return  # whatever the warm-up met, it was over in the timed window
    fresh, moving = [], []
    for table, now in _counts(bench.cluster).items():
        old = before.get(table, now)
        updates, hot = now.updates - old.updates, now.hot - old.hot
        if table not in aged and old.pages > 1 and hot < _NEARLY_ALL * updates:
            fresh.append(now.name)
        elif updates >= _ENOUGH_UPDATES and hot < updates / 2:
            moving.append(now.name)
    if fresh:
        message = (
            "These were updated as freshly loaded, with full pages, which is biased against small "
            f"pages: {_some(fresh)}. pagesweep did not foresee their updates, or could not age "
            "them. Lengthen `warmup` until most of their rows are updated in it."
        )
        bench.warn({"code": "not_aged", "message": message})
    if moving:
        message = (
            f"Most updates of {_some(moving)} were not HOT, as when they change an indexed column "
            "or lengthen the row. Such tables and indexes level off only over several vacuums."
        )
        bench.warn({"code": "not_hot", "message": message})


def _some(names: list[str]) -> str:
    return ", ".join(sorted(names)[:8])


def _counts(cluster: Cluster) -> dict[int, _Counts]:
    with cluster.connect() as connection:
        return {oid: _Counts(*rest) for oid, *rest in connection.execute(_COUNTS)}
