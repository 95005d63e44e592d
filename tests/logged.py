"""An application, and a real server that logs it in every format at once."""

import contextlib
import itertools
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
from psycopg.types.json import Jsonb

from pagesweep.host import process
from project import until

FORMS = ("log", "csv", "json")
AT_START, AT_END = {"log_statement": "all"}, {"log_min_duration_statement": 0}
ROLES = (
    "CREATE ROLE clerk LOGIN; CREATE ROLE porter LOGIN; ALTER ROLE porter SET search_path = back"
)
SHOP = """
    CREATE SCHEMA back;
    CREATE TABLE purchase (id serial PRIMARY KEY, doc jsonb, note text, by_whom text DEFAULT user);
    CREATE TABLE line (purchase int REFERENCES purchase, item int, price numeric, photo bytea);
    CREATE TABLE stock (item int PRIMARY KEY, amount int CHECK (amount >= 0));
    CREATE TABLE coupon (code text PRIMARY KEY, lasts interval);
    CREATE TABLE back.parcel (purchase int REFERENCES purchase, state text);
    CREATE TABLE back.shipped (total bigint);
    CREATE FUNCTION back.ship() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN UPDATE back.shipped SET total = (total * 3 + NEW.purchase) % 997;
        RETURN NEW; END';
    CREATE TRIGGER ship AFTER INSERT ON back.parcel FOR EACH ROW EXECUTE FUNCTION back.ship();
    INSERT INTO back.shipped VALUES (0);
    INSERT INTO stock SELECT generate_series(1, 5), 50;
    INSERT INTO coupon VALUES ('taken', NULL);
    GRANT USAGE ON SCHEMA back TO PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA public, back TO clerk, porter;
    GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO clerk"""
SECRET = "Zq7secret"
NOTES = [None, "", "NULL", f"it's {SECRET}, $2 = 'x'", 'two\n\tlines, "é€" \\', "wait..."]
_TABLES = "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid >= 16384"


def shop(connect, purchases, sessions=3):
    """No result is independent of the order between its sessions. `connect` takes a role."""
    drawing, numbers = threading.Lock(), itertools.count()

    def work(seed):
        chance = random.Random(seed)
        with connect("clerk") as clerk, connect("porter") as porter:
            clerk.prepare_threshold = 2
            clerk.execute("SET timezone = 'JST-9'")
            porter.execute("PREPARE send (int) AS INSERT INTO parcel VALUES ($1, 'sent')")
            while (number := next(numbers)) < purchases:
                with clerk.transaction():
                    made = _buy(clerk, chance, number, drawing)
                with porter.transaction():  # another session builds on that commit at once
                    porter.execute(f"EXECUTE send ({made})")
                if number % 7 == 3:
                    with contextlib.suppress(psycopg.errors.CheckViolation):
                        clerk.execute("UPDATE stock SET amount = %s WHERE item = %s", [-1, 1])
                    with contextlib.suppress(psycopg.errors.SyntaxError):
                        clerk.execute("SELEC 1")
                    with clerk.transaction(force_rollback=True):
                        clerk.execute("DELETE FROM line")

    with ThreadPoolExecutor(sessions) as pool:
        list(pool.map(work, range(sessions)))


def _buy(clerk, chance, number, drawing):
    item, note = chance.randint(1, 5), NOTES[number % len(NOTES)]
    with drawing:  # no log can tell the order of two draws that overlap
        insert = "INSERT INTO purchase (doc, note)\nVALUES (%s, %s) RETURNING id"
        (made,) = clerk.execute(insert, [Jsonb({"n": number, "note": note}), note]).fetchone()
    clerk.execute(
        "INSERT INTO line VALUES (%s, %s, 2 * %s, %s)", [made, item, item + 0.25, b"\0\xff'"]
    )
    with contextlib.suppress(psycopg.errors.UniqueViolation), clerk.transaction():
        code = "taken" if number % 4 == 1 else f"{SECRET}-{number}"
        clerk.execute("INSERT INTO coupon VALUES (%s, %s)", [code, timedelta(days=item)])
    clerk.execute(
        "UPDATE purchase SET doc = doc || jsonb_build_object('item', %s, 'at', to_timestamp(0))"
        " WHERE id = %s",
        [item, made],
    )
    clerk.execute("UPDATE stock SET amount = (amount * 2 + %s) %% 97 WHERE item = %s", [made, item])
    clerk.execute("SELECT amount FROM stock WHERE item = %s", [item])
    return made


def contents(cluster, database):
    """Of every table, but for pgbench's times."""
    with cluster.connect(database) as connection:
        rows = "SELECT to_jsonb(t) - 'mtime' FROM {} t ORDER BY 1"
        tables = [name for (name,) in connection.execute(_TABLES)]
        return {name: connection.execute(rows.format(name)).fetchall() for name in tables}


class Logging:
    """`cluster` is stopped. Its own `start` would impose a prefix."""

    def __init__(self, cluster):
        self.cluster, self.folder = cluster, cluster.data / "log"

    @contextlib.contextmanager
    def running(self):
        cluster = self.cluster
        settings = {
            "listen_addresses": "",
            "unix_socket_directories": cluster.socket.parent,
            "logging_collector": "on",
            "fsync": "off",
        }
        with (cluster.data / "postgresql.conf").open("a") as file:
            file.write("log_destination = 'stderr,csvlog,jsonlog'\nlog_filename = 'first.log'\n")
        flags = [f"--{name}={value}" for name, value in settings.items()]
        command = [cluster.home / "bin/postgres", "-D", cluster.data, *flags]
        with process.spawn(command, death=signal.SIGQUIT, **cluster._as_server()) as server:
            cluster._server = server
            until(self._answers, 30)
            yield self

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError):
            self.cluster.connect().close()
            return True

    def set(self, settings):
        """Returns when new sessions have them. None resets one."""
        with self.cluster.connect("postgres") as connection:
            connection.execute("SET log_statement = none; SET log_min_duration_statement = -1")
            loaded = "SELECT pg_conf_load_time()"
            before = connection.execute(loaded).fetchone()
            for name, value in settings.items():
                value = "DEFAULT" if value is None else f"'{value}'"
                connection.execute(f"ALTER SYSTEM SET {name} = {value}")
            connection.execute("SELECT pg_reload_conf()")
            until(lambda: connection.execute(loaded).fetchone() != before, 30)

    def _switch(self, name):
        self.set({"log_filename": f"{name}.log"})
        until((self.folder / f"{name}.csv").exists, 30)

    @contextlib.contextmanager
    def captured(self, name, settings):
        """Gives the path of the plain log. The others lie beside it."""
        self._switch(name)
        self.set(settings)
        yield (log := self.folder / f"{name}.log")
        self.set(dict.fromkeys(settings))
        self.cluster.execute("DO $$ BEGIN RAISE LOG 'the end'; END $$")
        until(lambda: b"the end" in log.read_bytes()[-2000:], 30)
        self._switch(f"after-{name}")
