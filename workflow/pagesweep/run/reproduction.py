"""`inputs/worst.sql`: a psql script for the worst point. It is as private as the user's files."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from pagesweep.axes.words import condition
from pagesweep.bench.queries import has_plan
from pagesweep.core.columns import CellColumns, pairs
from pagesweep.dumps.files import form_of, is_compressed
from pagesweep.files import read_json, write_atomically
from pagesweep.keys.fields import Input
from pagesweep.postgres.sqltext import quoted
from pagesweep.run.inputs import may_hold_rows
from pagesweep.study.cells import Cell
from pagesweep.study.plan import Plan
from pagesweep.workloads.sql import Sql

_RUNS = 3
# So that a program which psql starts reaches the same database.
_CONNECTION = {"PGHOST": "HOST", "PGPORT": "PORT", "PGUSER": "USER", "PGDATABASE": "DBNAME"}


def script_path(folder: Path) -> Path:
    return folder / "inputs/worst.sql"


def write_reproduction(plan: Plan) -> list[Path]:
    """By `answer.json`. Returns the file, if there is a worst point."""
    path, worst = script_path(plan.folder), read_json(plan.folder / "answer.json")["worst"]
    columns = CellColumns.of(worst or {}).at("")
    cell = next((one for one in plan.cells if CellColumns.of(one.columns) == columns), None)
    if not (cell and isinstance(cell.workload, Sql)):
        path.unlink(missing_ok=True)
        return []
    write_atomically(path, "\n".join(_lines(plan, cell, cell.workload)) + "\n")
    return [path]


def _lines(plan: Plan, cell: Cell, sql: Sql) -> Iterator[str]:
    base = plan.baseline_of(cell) or cell
    point = condition("options", pairs(cell.point))
    yield f"-- The worst point of {plan.study.study}: {sql.name} at {point}."
    yield f"-- Compare {cell.variant}"
    yield f"--    with {base.variant},"
    yield "-- each in an empty database, from the study's working directory:"
    yield f"--   psql -X -f {script_path(plan.folder)}"
    for who, one in (("The first", cell), ("The second", base)):
        if one.asked_settings:
            yield f"-- {who} server was started with:"
            yield from (f"--   {n} = {_argument(v)}" for n, v in one.asked_settings.items())
    yield from ("\\set ON_ERROR_STOP on", "\\set QUIET on")
    yield from (f"\\set {name} {_argument(value)}" for name, value in sql.values().items())
    yield from (f"\\setenv {name} :{variable}" for name, variable in _CONNECTION.items())
    if sql.pgbench_scale:
        yield f"\\! pgbench --initialize --quiet --scale={sql.pgbench_scale}"
    for given in sql.setup:
        yield from ("", _setup(given))
    yield from ("", "VACUUM (FREEZE, ANALYZE);")
    if sql.role:
        yield f"SET ROLE {quoted(sql.role)};"
    yield "\\o /dev/null"
    for step, query in sql.timed_queries().items():
        yield from ("", f"\\echo {step}: the first run only warms up")
        yield from (f"{one.text}\n;" for one in query.before)
        yield f"\\set query {_argument(query.text)}"
        timed = "\\timing on \\\\ :query \\g \\timing off"
        yield from (
            [f"BEGIN; {timed} \\\\ ROLLBACK;"] * (1 + _RUNS) if has_plan(query.text) else [timed]
        )
    if sql.transactions:
        files = (f"--file={one.file.path}@{one.weight}" for one in sql.transactions)
        load = [
            f"--client={sql.clients[0]}",
            f"--protocol={sql.protocol}",
            f"--time={sql.duration}",
        ]
        yield from ("", f"\\! {shlex.join(['pgbench', '-n', *load, *sql.options(), *files])}")


def _argument(text: str) -> str:
    return quoted(text.replace("\\", "\\\\").replace("\n", "\\n"), "'")


def _setup(given: Input) -> str:
    """A script is spelt out, so that the file can go into a mail; but not one with rows."""
    path, word = Path(given.path), shlex.quote(given.path)
    if form_of(path) != "script":
        return f'\\! pg_restore --no-owner --dbname="$PGDATABASE" -- {word}'
    if is_compressed(path):
        return f"-- Unpack {path} first.\n\\i {_argument(str(path.with_suffix('')))}"
    if may_hold_rows(given) or b"\\i" in (text := path.read_bytes()):
        return f"\\i {_argument(given.path)}"
    script = text.decode("utf-8-sig", errors="replace").rstrip()
    return script if script.endswith(";") else f"{script}\n;"
