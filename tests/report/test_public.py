"""Markers are planted in every kind of a user's text. No public file may hold one."""

import base64
import contextlib
import random
import re
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from pagesweep.analysis.pipeline import write_tables
from pagesweep.core import public
from pagesweep.core.placeholders import with_placeholders
from pagesweep.importers.external import analyze_csv
from pagesweep.postgres.sqltext import with_values
from pagesweep.report.compare import write_comparison
from pagesweep.run import failures, publish
from pagesweep.run.inputs import write_inputs
from pagesweep.run.permissions import keep_private
from pagesweep.study.load import load_plan
from project import study
from synthetic import Workload, make_study
from trials import sit

# Digits that repeat would also be found in a share, such as 7/9.
MARKER = re.compile(rb"marker|738291645|(?:10){9}", re.IGNORECASE)
AWKWARD = ("", " ", ";", "--", "/*", "*/", '"', "$$", "$a$", "é", ", x=", " ...\n", "\n", ":n", "?")


def leaks(folder):
    """The public files that hold a marker, also in what a page embeds or a PNG compresses."""
    found = []
    for name in public.PUBLIC_FILES:
        for path in filter(Path.is_file, (folder / name, *(folder / name).glob("*"))):
            parts = [content := path.read_bytes()]
            parts += map(base64.b64decode, re.findall(rb"base64,([\w+/=]+)", content))
            for chunk in re.finditer(rb"[zi]TXt[^\0]+\0+", content):
                with contextlib.suppress(zlib.error):
                    parts.append(zlib.decompressobj().decompress(content[chunk.end() :]))
            found += [path.name] if any(map(MARKER.search, parts)) else []
    return found


def text(rng, but=()):
    pieces = [one for one in AWKWARD if not any(part in one for part in but)]
    return " ".join(f"MARKER {rng.choice(pieces)} MARKER" for _ in range(2))


def private_sql(rng):
    """A constant or a comment."""
    return rng.choice(
        [
            f"'{text(rng)}''{text(rng)}'",
            f"E'{text(rng)}\\'{text(rng)}\\\\'",
            f"U&'{text(rng)}'",
            f"'{text(rng)}'\n'{text(rng)}'",
            f"$${text(rng, '$')}'$$",
            f"$é1${text(rng)}$é1$",
            f"n /* {text(rng, '*')} /* it's */ {text(rng, '*')} */",
            f"n -- it's {text(rng, chr(10))}\n",
            f"B'{'10' * 9}'",
            rng.choice(["738291645", ".738291645", "1e-738291645", "0x738291645", "1_738291645"]),
        ]
    )


def query(rng):
    return f"SELECT {private_sql(rng)} FROM kept WHERE n = {private_sql(rng)} ORDER BY last"


def script(rng):
    commands = [
        "\\set n random(1, \\\n 738291645)",
        "\\shell echo it's MARKER",
        "\\sleep 738291645 us",
        "SET app.key TO MARKER;",
        'ALTER ROLE a SET app.key = "MARKER;MARKER", MARKER;',
        f"{query(rng)} \\gset",
    ]
    return "\n".join([*rng.sample(commands, 3), f"{query(rng)};\n"])


def test_sql_keeps_its_names_and_loses_its_constants_wherever_it_is_cut():
    rng = random.Random(1)
    for _ in range(300):
        shown = with_placeholders(sql := script(rng))
        assert shown.endswith("ORDER BY last;"), sql
        assert with_placeholders(shown) == shown, sql
        for part in (sql, sql[: rng.randrange(len(sql))]):
            assert not MARKER.search(with_placeholders(part).encode()), part


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ('SELECT "a 1", t2.b::int FROM t2 LIMIT 5', 'SELECT "a 1", t2.b::int FROM t2 LIMIT ?'),
        ("UPDATE t SET a = b WHERE c IN (1, 2, 3, 4)", "UPDATE t SET a = b WHERE c IN (?, ...)"),
        ("SET jit = off; SELECT a = :b, $1", "SET jit = off; SELECT a = :b, $1"),
        (r"SELECT 'it\'s private', 'so'", "SELECT ..."),  # without standard_conforming_strings
        ("COPY t FROM stdin;\nalice\n\\.", "COPY t ..."),
    ],
)
def test_placeholders(sql, shown):
    assert with_placeholders(sql) == shown


def planted(seed):
    """The results of a study of the user's own, with records as any release wrote them."""
    rng = random.Random(seed)
    line = text(rng, "\n")
    variables = {"token": line, "column": "MARKER_column", "n": "5"}
    settings = {"app.url": line, "application_name": "MARKER", "work_mem": "7MB"}
    Path("q.sql").write_text(sql := f"{query(rng)}, :'token', :column, :\"token\", t_:column")
    Path("t.sql").write_text(script(rng))
    own = {"name": "mine", "kind": "sql", "transactions": "t.sql", "queries": "q.sql"}
    own |= {"variables": variables, "settings": settings, "protocol": "simple"}
    url = "ssh://me:MARKER@example.org/pg.git?token=MARKER"
    keys = {"postgres": {"git": url}, "settings": settings, "storage": {"settings": settings}}
    Path("study.yaml").write_text(yaml.safe_dump(study(own, **keys)))
    plan = load_plan(Path("study.yaml"))
    error = f'invalid input: "{text(rng)}"\nMARKER, line 3: SQLSTATE MARKE\nSQLSTATE 22P02'

    def plant(record):
        record["parameters"] = plan.cells[0].workload.parameters()
        if record["round"] == 1:
            lines = (" ".join(f"SELECT {private_sql(rng)}".split()) for _ in range(9))
            record["parameters"]["statement"] = "\n".join(f"{one[:30]} ..." for one in lines)
        record["settings"] |= settings | {"primary_conninfo": f"{line} {record['round']}"}
        record["storage_settings"] = settings
        record["build"]["source"] = f"commit 1a of {url}, with commit 2b of {url}"
        if record["status"] == "unsupported":
            record["message"] = record["warnings"][0]["message"] = f"word too long: {line}"

    made = make_study(
        Path(f"results/s{seed}"),
        workloads=[Workload("mine", "sql", {"clients": [1]}, ("q",))],
        wal=(8,),
        rounds=2,
        unsupported=[{"data_block_kb": 32}],
        warnings=[({}, "after_failed", f"`after: vacuum` has no result: {error}")],
        edit=plant,
        tables=False,
    )
    condition = "(n = 738291645 AND a = 'MARKER''s'::text)"
    for path in made.folder.glob("trials/**/plans/*"):
        plan_text = path.read_text().replace('"Alias"', f'"Filter": "{condition}", "Alias"')
        path.write_text(with_values(sql, variables) if path.suffix == ".sql" else plan_text)
    context = replace(
        made.context,
        lock_yaml=plan.lock_yaml(),
        failed=[made.context.cells[0] | {"cause": f"q.sql, line 1: {error}"}],
        set_aside=[f"Not refused, since trials have finished with it: {line}"],
    )
    write_tables(context, made.records, made.tables)
    return made.folder


@pytest.mark.parametrize("seed", range(4))
def test_no_marker_reaches_a_public_file(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    folder = planted(seed)
    if not seed:
        assert publish.figures(folder)
    publish.report(folder)
    assert leaks(folder) == []
    told = " ".join((folder / "details.txt").read_text().split())
    for kept in ("q.sql, line 1: invalid_text_representation", "work_mem=7MB", "n=5", "t_:column"):
        assert kept in told
    assert "Filter: (n = ? AND a = ?::text)" in (folder / "report.html").read_text()


def test_nor_does_one_from_the_tables_of_an_earlier_release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(public, "_TABLES", {})
        for module in ("gather.public_values", "settings.public_value"):
            patch.setattr(f"pagesweep.analysis.{module}", lambda a, b: b if a == str(a) else a)
        old = planted(1)
    tables = {"study.json", "facts.csv", "settings.csv", "trials.csv", "warnings.csv"}
    assert set(leaks(old)) == tables
    assert leaks(write_comparison([old, planted(2)], "both", Path("results"))) == []
    again = analyze_csv(old / "tables/measurements.csv", "again", Path("results"))
    publish.report(again)
    assert leaks(again) == []


def test_check_says_that_the_text_on_an_axis_is_public():
    assert public.text_axes({"my.n": ("1", "2kB"), "wal_level": ("logical",)}) == []
    assert "my.mode" in public.text_axes({"my.mode": ("a", "b")})[0]


SHOP = {
    "shop.sql": "--\n-- PostgreSQL database dump\n--\nCREATE TABLE customer (email text);\n"
    "ALTER DATABASE postgres SET \"app.key\" TO 'MARKER';\n"
    "COPY customer FROM stdin;\nMARKER_row\n\\.\n",
    "more.sql": "\\copy customer FROM 'more.csv' csv\n",
    "more.csv": "MARKER_row_too\n",
    "postgresql.conf": "primary_conninfo = 'password=MARKER'\napp.password = 'MARKER'\n",
    "order.sql": "SELECT length('MARKER'), current_setting('app.password') FROM customer;\n",
    "count.sql": "SELECT count(*) FROM customer WHERE email NOT IN ('MARKER', :'token')\n",
    "cast.sql": "\nSELECT email::int FROM customer WHERE current_setting('block_size') = '4096'",
}


def shop(folder, *queries):
    for name, content in SHOP.items():
        (folder / name).write_text(content)
    own = {"kind": "sql", "setup": ["shop.sql", "more.sql"], "data": "more.csv", "runs": 1}
    own |= {"variables": {"token": "MARKER"}}
    mixed = {"name": "shop", "transactions": "order.sql", "queries": "count.sql", "clients": 1}
    workloads = [own | mixed | {"warmup": 0, "duration": 1}]
    workloads += [own | {"name": Path(one).stem, "queries": one} for one in queries]
    content = study(*workloads, grid={"data_block": [4, 8]}, settings_file="postgresql.conf")
    (folder / "study.yaml").write_text(yaml.safe_dump(content))


def assert_private(folder):
    assert leaks(folder) == []
    for path in folder.iterdir():
        is_public = path.name in (*public.PUBLIC_FILES, "preview")
        assert bool(path.stat().st_mode & 0o044) == is_public, path
    copies = (path for path in folder.rglob("*") if path.is_file())
    quoting = {path.suffix or path.name for path in copies if b"MARKER_row" in path.read_bytes()}
    assert quoting <= {".log", ".txt"}  # the whole message of a failure


@pytest.mark.real
def test_a_real_study_with_a_row_in_an_error(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    shop(project.folder, "cast.sql")
    plan = load_plan(Path("study.yaml"))
    ((key, error),) = sit(plan, project.folder).items()
    cause = failures.explain(error, plan.folder / "logs/failed.log")
    assert "MARKER_row" in cause
    write_inputs(plan, plan.folder)
    publish.tables(plan, plan.folder, {plan.trial(key).cell.key: cause})
    publish.report(plan.folder)
    keep_private(plan.folder)
    assert_private(plan.folder)
    assert Path("results/s/inputs/more.sql").exists()
    mail = " ".join((plan.folder / "summary.txt").read_text().split())
    assert "cast.sql, line 2: invalid_text_representation (SQLSTATE 22P02)" in mail
    conditions = mail.partition("Workload cast:")[2]
    assert "SELECT email::int FROM customer WHERE current_setting(?) = ?;" in conditions
    assert not re.search("runs of|warm-up", conditions)


@pytest.mark.real
@pytest.mark.campaign
def test_a_whole_run_and_its_preview(project):
    shop(project.folder)
    project.console()
    project.pagesweep("preview")
    assert_private(project.results)
    assert leaks(project.results / "preview") == []
    shutil.rmtree(project.results / "inputs")
    project.console("study.yaml", "results/s/inputs/study.yaml")
    assert_private(project.results)
