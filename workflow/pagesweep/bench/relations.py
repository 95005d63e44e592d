"""The size of each table's heap, TOAST and indexes, with partitions counted under their root."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pagesweep.core.record import RelationPart
from pagesweep.core.units import MB
from pagesweep.postgres.cluster import Connection

Sizes = Mapping[tuple[str, str], int]  # by relation and part

OTHER_RELATIONS, OTHER_INDEXES = "(other relations)", "(other indexes)"
_MOST_RELATIONS = 100

# An empty TOAST table still has an index of one page, which is no row pushed into it.
_RELATIONS = """
    SELECT c.oid, c.oid::regclass::text, i.indrelid,
        (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND inhseqno = 1),
        coalesce(pg_table_size(c.oid), 0),
        CASE WHEN pg_relation_size(nullif(c.reltoastrelid, 0)) > 0
            THEN pg_total_relation_size(c.reltoastrelid) ELSE 0 END
    FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
    WHERE c.relkind IN ('r', 'm', 'p', 'i', 'I') AND c.oid >= 16384 AND c.relpersistence <> 't'
        AND c.relnamespace <> 'pg_toast'::regnamespace"""


def read_sizes(connection: Connection) -> Sizes:
    rows = connection.execute(_RELATIONS).fetchall()
    names = {oid: name for oid, name, *_ in rows}
    tables = {oid: table for oid, _, table, *_ in rows}
    parents = {oid: parent for oid, _, _, parent, *_ in rows if parent in names}

    def root(oid: int) -> int:
        while oid in parents:
            oid = parents[oid]
        return oid

    sizes: Counter[tuple[str, str]] = Counter()
    for oid, _, table, _, size, toast in rows:
        if table is None:
            sizes[names[root(oid)], "heap"] += size - toast
            sizes[names[root(oid)], "toast"] += toast
        elif table in names:
            # An index that only a partition has would give each partition a row again.
            name = names[root(oid)] if tables[root(oid)] == root(table) else OTHER_INDEXES
            sizes[names[root(table)], f'"{name}"' if name in ("heap", "toast") else name] += size
    return sizes


def relation_parts(
    before: Sizes, after: Sizes, loaded: Sequence[RelationPart] = ()
) -> list[RelationPart]:
    """The largest relations by name, and the rest as one. `loaded` are those of an earlier time."""
    totals: Counter[str] = Counter()
    for key in before.keys() | after.keys():
        totals[key[0]] += max(before.get(key, 0), after.get(key, 0))
    # By rough size and then by name, so that every page size names the same ones if it can.
    ranked = sorted(totals, key=lambda name: (-(totals[name] // MB).bit_length(), name))
    named = set(ranked[:_MOST_RELATIONS])

    def folded(sizes: Sizes) -> Counter[tuple[str, str]]:
        kept: Counter[tuple[str, str]] = Counter()
        for (relation, part), size in sizes.items():
            other = OTHER_RELATIONS, part if part in ("heap", "toast") else OTHER_INDEXES
            kept[(relation, part) if relation in named else other] += size
        return kept

    old, new = folded(before), folded(after)
    parts: list[RelationPart] = [
        {"relation": key[0], "part": key[1], "bytes_before": old[key], "bytes_after": new[key]}
        for key in sorted(old.keys() | new.keys())
    ]
    first = {(part["relation"], part["part"]): part["bytes_before"] for part in loaded}
    for part in parts:
        if (key := (part["relation"], part["part"])) in first:
            part["bytes_loaded"] = first[key]
    return parts
