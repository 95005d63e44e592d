"""Logs of a real server, replayed on one."""

import contextlib
import itertools
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import logged
from guides.manual import block_with
from logged import AT_END, AT_START, FORMS, SECRET, contents
from pagesweep.bench.replay import rehearse_replay
from pagesweep.build.helpers import ensure_replayer
from pagesweep.errors import PagesweepError, Unsupported
from pagesweep.host import process
from pagesweep.run.inputs import write_inputs
from pagesweep.study.load import plan_of
from project import own_server, study
from trials import measured

pytestmark = pytest.mark.real

WHO = {"log_line_prefix": "%m [%p] %q%u@%d "}
MODES = pytest.mark.parametrize("mode", [AT_START, AT_END], ids=["at start", "at end"])


class Source(logged.Logging):
    """It also takes the replays, each into a copy of the database as it was dumped."""

    names = (f"db{n}" for n in itertools.count())

    def begin(self, template, sql=None):
        cluster, self.name = self.cluster, next(self.names)
        cluster.database = "postgres"
        cluster.execute(f"CREATE DATABASE {self.name} TEMPLATE {template}")
        cluster.database = self.name
        if sql:
            cluster.execute(sql)
        self.dump = self.here / f"{self.name}.dump"
        cluster.client("pg_dump", "--format=custom", "--compress=0", f"--file={self.dump}")
        cluster.database = "postgres"
        cluster.execute(f"CREATE DATABASE before_{self.name} TEMPLATE {self.name}")
        cluster.database = self.name

    def session(self, role="postgres"):
        return self.cluster.connect(self.name, role)

    def logging(self, settings):
        return self.captured(self.name, WHO | settings)

    def planned(self, log, **keys):
        own = {"name": "w", "kind": "sql", "setup": str(self.dump), "replay": str(log)}
        return plan_of(study(own | keys))

    def replayed(self, log, *, restore=False, **keys):
        """The report, and what the tables then hold."""
        cluster, copy, plan = self.cluster, next(self.names), self.planned(log, **keys)
        cluster.database = "postgres"
        template = "template0" if restore else f"before_{self.name}"
        cluster.execute(f"CREATE DATABASE {copy} TEMPLATE {template}")
        cluster.database = copy
        if restore:
            cluster.client("pg_restore", f"--dbname={copy}", self.dump)
        cluster.replayer = ensure_replayer(plan.driver.section.toolchain)
        rehearse_replay(replayer := plan.cells[0].workload.replayer(cluster, None), rows=True)
        return replayer.report(), contents(cluster, copy)

    def assert_replays(self, log, forms=FORMS):
        wanted = contents(self.cluster, self.name)
        for form in forms:
            report, found = self.replayed(log.with_suffix(f".{form}"))
            assert report.differences == [], form
            for table, rows in wanted.items():
                assert found[table] == rows, (form, table)
        return report


@pytest.fixture(scope="module")
def source(open_folder):
    with contextlib.chdir(folder := open_folder()), own_server(folder) as cluster:
        cluster.execute(logged.ROLES, "CREATE DATABASE shop", "CREATE DATABASE bank")
        cluster.database = "shop"
        cluster.execute(logged.SHOP)
        cluster.database = "bank"
        cluster.client("pgbench", "-i", "--init-steps=dtp")
        cluster.execute(
            "INSERT INTO pgbench_branches VALUES (1, 0)",
            "INSERT INTO pgbench_tellers SELECT generate_series(1, 10), 1, 0",
            "INSERT INTO pgbench_accounts SELECT generate_series(1, 300), 1, 0",
        )
        cluster.stop()
        with Source(cluster).running() as made:
            made.here = folder
            yield made
    shutil.rmtree(folder)


def bank_script(source):
    """pgbench's own, on few accounts, and with an update whose order matters."""
    script = source.cluster.client("pgbench", "--show-script=tpcb-like").partition("\n")[2]
    script = script.replace("100000 *", "300 *").replace("bbalance +", "bbalance / 2 +")
    (path := source.here / "bank.sql").write_text(script)
    return f"--file={path}"


@MODES
@pytest.mark.parametrize("protocol", ["simple", "extended", "prepared"])
def test_pgbench_leaves_the_same_tables_from_every_format(source, protocol, mode):
    source.begin("bank")
    script = bank_script(source)
    with source.logging(mode) as log:
        source.cluster.client("pgbench", "-n", script, "-c4", "-j2", "-t30", f"-M{protocol}")
    assert source.assert_replays(log).alike >= 120


@pytest.mark.parametrize(
    "mode", [AT_START, AT_END, AT_START | AT_END], ids=["start", "end", "both"]
)
def test_an_application_leaves_the_same_tables_from_every_format(source, mode):
    source.begin("shop")
    with source.logging(mode) as log:
        logged.shop(source.session, 40)
    source.assert_replays(log)
    assert "of clerk, porter." in (said := "".join(source.planned(log).remarks))
    assert "22 failed" in said


def test_the_manuals_recipe_takes_a_dump_and_a_log_while_the_application_runs(source):
    recipe = block_with("own-database.md", "pg_dump --snapshot")
    source.begin("shop")
    source.dump = source.here / "shop.dump"
    env = source.cluster.client_environment() | {"PATH": f"{source.cluster.clients}/bin:/bin"}
    command = re.sub(r" shop\b(?!\.)", f" {source.name}", recipe)
    command = command.replace("\\! pg_dump", "\\! touch taken; sleep 0.3; pg_dump --compress=0")
    with source.logging(AT_START) as log, source.session("clerk") as early:
        early.execute("SET timezone = 'JST-9'")
        for _ in range(3):
            early.execute("INSERT INTO purchase (note) VALUES ('in the dump')")
        with ThreadPoolExecutor() as pool, early.transaction():
            early.execute("INSERT INTO purchase (note) VALUES (to_timestamp(0))")
            dumping = pool.submit(process.run, ["sh", "-c", command], env=env)
            logged.until((source.here / "taken").exists, 30)
            logged.shop(source.session, 12)  # the dump's sequence gets ahead of its rows
        dumping.result()
    report, found = source.replayed(log.with_suffix(".csv"), restore=True)
    assert (report.differences, found) == ([], contents(source.cluster, source.name))
    assert "starts where the dump took its snapshot" in "".join(source.planned(log).remarks)


def test_a_log_starts_at_a_pg_dump_in_it_unless_nothing_follows_that(source):
    source.begin("shop")
    dump = ("pg_dump", "--format=custom", "--compress=0")
    with source.logging(AT_START) as log:
        source.cluster.execute("INSERT INTO coupon VALUES ('before')")
        source.cluster.client(*dump, f"--file={source.dump}")
        source.cluster.execute("INSERT INTO coupon VALUES ('after')")
        source.cluster.client(*dump, f"--file={source.here}/later.dump")
    report, found = source.replayed(log, restore=True)
    assert (report.alike, found) == (1, contents(source.cluster, source.name))
    assert source.replayed(log, replay_from="start")[0].alike == 2


def test_a_dump_of_another_time_or_of_other_rows_is_refused(source):
    source.begin("shop")
    with source.logging(AT_START) as log, source.session() as session:
        for number in range(30):
            session.execute("UPDATE stock SET amount = 1 WHERE item = %s", [100 + number])
    with pytest.raises(PagesweepError, match=r"do not belong together\. 30 of 30 statements"):
        source.replayed(log)
    source.begin("shop")
    source.cluster.execute("INSERT INTO purchase DEFAULT VALUES")
    with source.logging(AT_START) as log:
        source.cluster.execute(*["INSERT INTO line VALUES (1)"] * 3, "SELECT 1")
    with pytest.raises(PagesweepError, match=r"(?s)not belong together.*\.log, line \d+.*23503"):
        source.replayed(log)
    assert source.replayed(log, replay_tolerance="80%")[0].different == 3


@MODES
def test_errors_of_the_moment_end_their_transactions_as_they_did(source, mode):
    source.begin("shop")
    with source.logging(mode) as log, source.session() as one, source.session() as other:
        one.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        one.execute("INSERT INTO coupon VALUES ('lost')")
        other.execute("UPDATE stock SET amount = 7 WHERE item = 1")
        with pytest.raises(psycopg.errors.SerializationFailure):
            one.execute("UPDATE stock SET amount = %s WHERE item = 1", [8])
        one.execute("COMMIT")
        one.execute("BEGIN")
        one.execute("UPDATE stock SET amount = 9 WHERE item = 2")
        other.execute("SET lock_timeout = 10")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            other.execute("UPDATE stock SET amount = 10 WHERE item = 2")
        one.execute("COMMIT AND CHAIN")
        one.execute("DELETE FROM stock")
        one.execute("ROLLBACK")
    source.assert_replays(log, ["log", "csv"])


def test_a_statement_that_waited_for_a_lock_comes_after_its_holder(source):
    source.begin("shop")
    with source.logging(AT_START) as log, source.session() as one, source.session() as other:
        one.execute("BEGIN")
        one.execute("UPDATE stock SET amount = 1 WHERE item = 1")
        late = threading.Thread(
            target=other.execute, args=["UPDATE stock SET amount = 2 WHERE item = 1"]
        )
        late.start()
        logged.until(lambda: b"amount = 2" in log.read_bytes(), 30)
        time.sleep(0.05)
        one.execute("SELECT sum(amount) FROM stock")  # follows that UPDATE, which waits for it
        one.execute("COMMIT")
        late.join()
    assert source.assert_replays(log, ["log"]).freed == 1


def test_what_cannot_be_replayed_is_counted_and_loses_only_its_transaction(source):
    source.begin("shop")
    cut = AT_START | {"log_parameter_max_length": 20}
    with source.logging(cut) as log, source.session() as session:
        with session.transaction(), session.cursor() as cursor:
            cursor.execute("INSERT INTO coupon VALUES ('with the copy')")
            with cursor.copy("COPY coupon (code) FROM STDIN") as copy:
                copy.write_row(["copied"])
        for letter in "abc":
            session.execute("INSERT INTO coupon VALUES (%s)", [letter * 30])
        session.execute(f"COPY coupon TO PROGRAM 'cat > {source.cluster.data}/ran'")
        session.execute("INSERT INTO coupon VALUES (%s)", ["kept..."])
        source.cluster.database = "bank"
        source.cluster.execute("SELECT 1", "SELECT 2")
    (ran := source.cluster.data / "ran").unlink()
    said = "\n".join(source.planned(log).set_aside)
    assert "4 statements (44.4%) cannot be replayed, since the rows of COPY" in said
    assert "3 statements (33.3%) cannot be replayed, since parameters" in said
    assert "went to other databases: bank" in said
    coupons = source.replayed(log)[1]["coupon"]
    assert [row["code"] for (row,) in coupons] == ["kept...", "taken"]
    assert not ran.exists()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"log_min_duration_statement": 2}, "is of slow statements only"),
        ({"log_min_duration_sample": 0, "log_statement_sample_rate": 0.5}, "a sample of statem"),
        ({"log_transaction_sample_rate": 0.15}, "is a sample: it has about"),
    ],
    ids=["slow", "statements", "transactions"],
)
def test_a_log_of_only_some_statements_is_named_as_such(source, settings, named):
    source.begin("bank")
    with source.logging(settings) as log:
        source.cluster.client("pgbench", "-n", bank_script(source), "-t400")
        source.cluster.execute(*["SELECT pg_sleep(0.003)"] * 5)
    assert named in "".join(source.planned(log.with_suffix(".csv")).set_aside)


def test_a_session_for_each_transaction_takes_few_connections(source):
    source.begin("bank")
    with source.logging(AT_START) as log:
        source.cluster.client("pgbench", "-n", bank_script(source), "--connect", "-c2", "-t40")
    source.assert_replays(log, ["log"])
    assert source.planned(log).cells[0].workload.clients <= (2,)


def test_a_row_that_does_not_fit_makes_the_cell_unsupported_however_rare(source):
    source.begin("shop")
    with source.logging(AT_START) as log, source.session() as session:
        session.execute("INSERT INTO coupon VALUES ('fits')")
    wide = "".join(f"{hash(str(number)):x}" for number in range(500))
    (edited := source.here / "wide.log").write_text(log.read_text().replace("fits", wide))
    with pytest.raises(Unsupported, match="index row"):
        source.replayed(edited, replay_tolerance="99%")


def test_a_study_times_equal_work_in_turns_and_keeps_the_log_to_itself(source, open_folder):
    source.begin("shop")
    with source.logging(AT_START) as log:
        logged.shop(source.session, 150)
    (folder := open_folder()).joinpath("roles.sql").write_text(logged.ROLES)
    shutil.copy(log.with_suffix(".csv"), folder / "monday.csv")
    setup = ["roles.sql", str(source.dump)]
    own = {"name": "w", "kind": "sql", "setup": setup, "replay": "monday.csv"}
    content = study(
        own | {"alternate": True, "checkpoints": 3}, grid={"data_block": ["4kB", "8kB"]}
    )
    small, usual = measured(folder, content, tables=True)
    for result in (small, usual):
        assert result.record["alternate"]
        assert (result["transactions"], result["checkpoints"]) == (usual["transactions"], 3)
        assert result["seconds"] * result["tps"] == pytest.approx(result["transactions"])
        assert result["failed_ratio"] == 0 < result["client_share"] < 1
        assert result["wal_bytes_per_tx"] > 100
    assert usual["transactions"] > 300
    calls = {one["text"]: one["calls"] for one in usual.record["details"]["statements"]}
    assert calls["SELECT amount FROM stock WHERE item = ?"] == 150
    with contextlib.chdir(folder):
        plan = plan_of(content)
        assert plan.context().main == {"w": [["", "seconds"]]}
        write_inputs(plan, plan.folder)
    files = [path for path in (folder / "results/s").rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []
