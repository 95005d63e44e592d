"""Finding the UPDATE or DELETE of a pgbench script that never matches a row, and so writes none.

The rehearsal counts each statement's rows. Where it has no rows to do that with, or too few runs,
the trial tells from the counters of the statement's table.
"""

import contextlib
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pagesweep.bench.bench import Bench
from pagesweep.bench.queries import NO_MATCH
from pagesweep.errors import PagesweepError
from pagesweep.postgres.cluster import Cluster, Connection
from pagesweep.postgres.reach import definitions, names_in
from pagesweep.postgres.sqltext import SqlStatement, code_of, split_text, unquoted
from pagesweep.workloads.scripts import FILLED, STORES, TABLE

_ENOUGH_RUNS = 1000  # to say that random keys never match
_PLENTY_RUNS = 20_000  # it tries this many if it can, for a key that seldom does
_SPELLS = ("--transactions=3", "--time=1", *["--time=2"] * 9)
_SCHEMA = "pagesweep_rehearsal"
_CHANGE = re.compile(
    rf"(with\b.*\)\s*)?(update|delete)\s+(?:from\s+)?{TABLE}"
    r".*?(\b(?:where|from|using)\b.*?)?(\breturning\b.*)?",
    re.IGNORECASE | re.DOTALL,
)
_ASSIGNED = re.compile(r'(?:\bset\s|,|\bnew\.)\s*("[^"]+"|\w+)\s*:?=', re.IGNORECASE)
_EMPTIED = re.compile(rf"\bdelete\s+from\s+{TABLE}", re.IGNORECASE)
# A clock, a sequence, or a variable that counts.
_MOVES_ON = re.compile(
    r"\b(now|\w+_timestamp|current_(date|time)|localtime\w*|(next|curr|last)val)\b"
    r"|\\set\s+(?P<counter>\w+)\s[^\n]*:(?P=counter)\b|\\setshell",
    re.IGNORECASE,
)
_VARIES = re.compile(r"(?<!:):\w|\(")  # a variable, or perhaps a function
# Where a rule or a trigger may act in the statement's place, 0 rows do not mean no work.
_REDIRECTED = """
    SELECT relname FROM pg_class c WHERE relkind = 'r' AND relhasrules OR EXISTS (
        SELECT FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
        WHERE tgrelid = c.oid AND tgtype & 66 <> 0 AND prosrc ~* 'return\\s+null|^suppress_')"""
# An update that moves a row to another partition counts as a delete.
_CHANGED_ROWS = """
    SELECT root.relname, verb, sum(count)
    FROM pg_class c JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid),
        pg_stat_get_tuples_updated(c.oid) updated, pg_stat_get_tuples_deleted(c.oid) deleted,
        LATERAL (VALUES ('update', updated + deleted * c.relispartition::int), ('delete', deleted))
            counts (verb, count)
    WHERE c.relkind = 'r' AND NOT c.relhassubclass AND c.oid >= 16384
        AND current_setting('track_counts')::bool
    GROUP BY 1, 2"""


@dataclass(frozen=True)
class _Change:
    script: int
    file: str
    statement: SqlStatement
    verb: str
    table: str
    returns: bool
    varies: bool  # it looks for other rows each time
    may_match_later: bool  # as in a queue

    def refusal(self, runs: float) -> str | None:
        """If it has matched nothing in so many runs."""
        if self.may_match_later or runs < (_ENOUGH_RUNS if self.varies else 1):
            return None
        shown = textwrap.shorten(self.statement.text, 200, placeholder=" ...")
        return f"{self.file}, line {self.statement.line}: 0 rows in {runs:,.0f} runs of: {shown}"


def _split(text: str) -> list[SqlStatement]:
    return split_text(text.replace("\\;", " ;"))  # pgbench's way to send several at once


def _changes(connection: Connection, scripts: Sequence[tuple[str, str]]) -> Iterator[_Change]:
    split = [_split(text) for _, text in scripts]
    redirected = {name for (name,) in connection.execute(_REDIRECTED)}
    for number, script in enumerate(split):
        commands = "\n".join(one.text for one in script if one.is_command)
        stored = "\n".join(code_of(a.text) for a, b in pairwise(script) if STORES.match(b.text))
        for one in script:
            if not (found := _CHANGE.fullmatch(code_of(one.text))):
                continue
            if (table := unquoted(found[3])) in redirected:
                continue
            condition = f"{found[1] or ''} {found[3]} {found[4] or ''}\n"
            condition += definitions(connection, condition + stored, triggers=False)
            rest = "\n".join(code_of(other.text) for s in split for other in s if other is not one)
            rest += "\n" + definitions(connection, rest, triggers=True)
            written = {unquoted(n) for p in (FILLED, _EMPTIED, _ASSIGNED) for n in p.findall(rest)}
            read = f"{condition}\n{stored}\n"
            yield _Change(
                number,
                scripts[number][0],
                one,
                found[2].lower(),
                table,
                returns=bool(found[5]),
                varies=bool(_VARIES.search(condition)),
                may_match_later=bool(_MOVES_ON.search(read + commands) or written & names_in(read)),
            )


def _refuse(refusals: Sequence[str | None]) -> None:
    if said := list(filter(None, refusals)):
        raise PagesweepError("\n".join([*said, NO_MATCH]))


def rehearse_changes(
    cluster: Cluster,
    scripts: Sequence[tuple[str, str]],
    pgbench: Callable[[Sequence[str], str], None],
) -> None:
    """`pgbench` runs these scripts together, up to this option for a limit."""
    with cluster.connect() as connection:
        changes = [one for one in _changes(connection, scripts) if not one.may_match_later]
        if not changes:
            return
        # A sequence keeps its count through a rollback, and setval leaves lastval() alone.
        counters = [(f"{_SCHEMA}.runs{n}", f"{_SCHEMA}.matched{n}") for n in range(len(changes))]
        cluster.execute(
            f"CREATE SCHEMA {_SCHEMA}; GRANT USAGE ON SCHEMA {_SCHEMA} TO PUBLIC",
            *(f"CREATE SEQUENCE {name} MINVALUE 0" for pair in counters for name in pair),
            f"GRANT ALL ON ALL SEQUENCES IN SCHEMA {_SCHEMA} TO PUBLIC",
        )
        texts = [[one.text + ";" * (not one.is_command) for one in _split(t)] for _, t in scripts]
        for one, (runs, matched) in zip(changes, counters, strict=True):
            texts[one.script][_split(scripts[one.script][1]).index(one.statement)] = (
                f"SELECT setval('{runs}', last_value + 1) FROM {runs};\n{one.statement.text}"
                f"{',' if one.returns else ' RETURNING'} setval('{matched}', 1);"
            )
        for limit in _SPELLS:
            try:
                with cluster.time_limit(10):
                    pgbench(["\n".join(lines) + "\n" for lines in texts], limit)
            except PagesweepError:
                return  # the counting or the even weights may be the cause, so the trial decides
            idle = {
                one: count
                for one, (runs, matched) in zip(changes, counters, strict=True)
                for (count,) in connection.execute(
                    f"SELECT r.last_value FROM {runs} r, {matched} m "
                    "WHERE m.last_value = 0".encode()
                )
            }
            if all(count >= (_PLENTY_RUNS if one.varies else 1) for one, count in idle.items()):
                break
    _refuse([one.refusal(count) for one, count in idle.items()])


@contextlib.contextmanager
def watching_changes(
    bench: Bench, scripts: Sequence[tuple[str, str]], weights: Sequence[int]
) -> Iterator[None]:
    """Around a trial's transactions."""
    with bench.cluster.connect() as connection:
        changes = list(_changes(connection, scripts))
    before = _changed_rows(bench.cluster) if changes else {}
    yield
    after = _changed_rows(bench.cluster) if changes else {}
    still = {key for key, _ in before.items() & after.items()}
    if not (idle := [one for one in changes if (one.table, one.verb) in still]):
        return
    total = next(one["value"] or 0 for one in bench.measurements if one["metric"] == "transactions")
    # A statement under \if may never have run.
    certain = [one for one in idle if "\\if" not in scripts[one.script][1].lower()]
    _refuse([one.refusal(total * weights[one.script] / sum(weights)) for one in certain])
    places = "; ".join(f"{one.file}, line {one.statement.line}" for one in idle)
    message = f"These changed no row in the whole trial: {places}. Check their keys, or run longer."
    bench.warn({"code": "no_rows", "message": message})


def _changed_rows(cluster: Cluster) -> dict[tuple[str, str], int]:
    with cluster.connect() as connection:
        return {(table, verb): count for table, verb, count in connection.execute(_CHANGED_ROWS)}
