"""Reading logs, without a server.

tests/data/logs.tar.xz has `logged.shop` as PostgreSQL 18 logged it in all formats at once, with
`log_statement` (start) and `log_min_duration_statement` (end); and as 12 did, with RDS's prefix.
"""

import bz2
import gzip
import lzma
import os
import random
import re
import struct
import tarfile
from pathlib import Path

import lz4.frame
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import logged
from pagesweep.dumps.files import zstd
from pagesweep.dumps.schema import Schema
from pagesweep.errors import PagesweepError
from pagesweep.postgres.sqltext import statements
from pagesweep.replay import account, calls, entries, tape
from pagesweep.replay.recording import LogContents, LogSource, Recording, record
from pagesweep.replay.start import Start
from pagesweep.study.load import plan_of
from project import ROOT, study

with tarfile.open(ROOT / "tests/data/logs.tar.xz") as archive:
    LOGS = {one.name: archive.extractfile(one).read() for one in archive}
SCHEMA = Schema()
for definition in statements(logged.SHOP):
    SCHEMA.learn(definition)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAGESWEEP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(os, "fsync", lambda _: None)


def read(*contents, prefix=None):
    paths = tuple(Path(f"log-{number}") for number in range(len(contents)))
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    found = LogContents(**record(LogSource(paths, SCHEMA, prefix), Path()))
    return Recording(Path(), found, tuple(map(str, paths)))


def played(recording):
    """The transactions that would run, each as its role and its steps' flags, texts and bytes."""
    data, index, found, numbers = recording.tape.read_bytes(), recording.index(), [], []
    texts = ["", *(text for text, _ in index.texts)]
    for at in index.connections:
        steps = []
        while at:
            after, _, number, size, *waits, _, _, _, _, text, role, flags = struct.unpack_from(
                "=2Q10IB", data, at
            )
            assert max(waits) < number
            numbers.append(number)
            payload = re.sub(rb"(?s)\AB.{5}(pagesweep\d+)?", b"", data[at + 64 : at + 64 + size])
            steps.append((flags & (tape.FAILS | tape.SKIPPED), texts[text], payload))
            if flags & tape.ENDS:
                whole = not steps[0][0] & tape.SKIPPED
                found += [(["", *recording.contents.roles][role], *steps)] if whole else []
                steps = []
            at = after
        assert steps == []
    assert sorted(numbers) == list(range(1, recording.contents.steps + 1))
    assert len(found) == recording.contents.transactions
    return sorted(found)


@pytest.mark.parametrize("name", ["18-start", "18-end", "12-rds"])
def test_every_format_of_one_run_has_the_same_transactions(name):
    first, *others = (played(read(LOGS[one])) for one in LOGS if one.startswith(name))
    assert others
    assert all(other == first for other in others)
    assert {one[0] for one in first} == {"clerk", "porter"}
    values = b"".join(step[2] for one in first for step in one[1:])
    for note in filter(None, logged.NOTES):
        assert len(note.encode()).to_bytes(4) + note.encode() in values
    assert sum(bool(step[0] & tape.FAILS) for one in first for step in one[1:]) == 4


@pytest.mark.parametrize(
    "saved",
    [
        *(gzip.compress, bz2.compress, lzma.compress, zstd.compress, lz4.frame.compress),
        lambda log: b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n"),
        lambda log: b"\n" + log + b"\n\n",
    ],
)
@pytest.mark.parametrize("form", logged.FORMS)
def test_how_a_log_was_saved_changes_nothing(form, saved, monkeypatch):
    wanted = played(read(log := LOGS[f"18-start.{form}"]))
    monkeypatch.setattr(entries, "CHUNK", 1009)
    monkeypatch.setattr(tape, "_BUFFER", 100)
    assert played(read(saved(log))) == wanted


def test_a_log_may_be_rotated_amid_a_transaction_but_not_named_twice_or_backwards():
    log = LOGS["18-start.json"]
    at = log.index(b"\n", log.index(b"SAVEPOINT")) + 1
    wanted = played(read(log))
    assert played(read(gzip.compress(log[:at]), b"", log[at:])) == wanted
    for files in ((log[at:], log[:at]), (log, LOGS["18-start.csv"])):
        with pytest.raises(PagesweepError, match="log-1 begins before log-0 ends"):
            read(*files)


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_is_cut_off_loses_only_what_was_under_way(name):
    log, chance, counts = LOGS[name], random.Random(name), []
    whole = played(read(log))
    sent = {(one[0], *(step[1:] for step in one[1:])) for one in whole}
    for at in sorted(chance.sample(range(len(log) // 4, 3 * len(log) // 4), 12)):
        early, late = played(read(log[:at])), played(read(log[at:]))
        # The last statement's error may be lost.
        assert {(one[0], *(step[1:] for step in one[1:])) for one in early} <= sent
        counts.append(len(early))
        assert len(early) + len(late) >= len(whole) - 2
        assert not any(b"SAVEPOINT" in one[1][2] or "INTO line" in one[1][1] for one in late)
    assert counts == sorted(counts)
    packed = gzip.compress(log)
    assert set() < set(played(read(packed[: len(packed) * 3 // 4]))) < set(whole)


NOISE = [b'"', b"'", b"\n", b"\t", b"\0", b"\xff", b"$1", b"$a$", b"/*", b"\\", b"\\ud800", b";"]
NOISE += [b"9" * 5000, b"(" * 3000, b"[" * 3000, b"COMMIT", b"BEGIN", b"\r", "²".encode(), b","]
NOISE += [b"SELECT 'pagesweep dump', '[\"1:2:\", {\"a\": 1}]'", b"SET synchronize_seqscans TO off"]


def fuzz(seed):
    chance = random.Random(seed)
    lines = chance.choice(list(LOGS.values())).split(b"\n")[: chance.randint(1, 150)]
    for _ in range(chance.randint(1, 40)):
        line = lines[number := chance.randrange(len(lines))]
        at, noise = chance.randint(0, len(line)), chance.choice(NOISE)
        lines[number] = chance.choice(
            [
                line[:at] + noise + line[at:],
                line[:at] + line[at + chance.randint(1, 30) :],
                re.sub(rb"(?<=statement: )[^\"]*", noise.replace(b"\\", rb"\\"), line),
                re.sub(rb"\d+", chance.choice([b"0", b"99", b"9" * 30]), line, count=at % 12),
                chance.choice(lines),
            ]
        )
    content = b"\n".join(lines)
    if seed % 10 == 0:
        packed = bytearray(chance.choice([gzip, bz2, lzma, zstd, lz4.frame]).compress(content))
        packed[chance.randrange(len(packed))] ^= 1 << chance.randrange(8)
        content = bytes(packed)
    try:
        recording = read(content)
    except PagesweepError:
        return False
    played(recording)
    "".join([*account.holdings(recording), *dict(account.omissions(recording))]).encode()
    return True


@pytest.mark.parametrize("seeds", [300, pytest.param(20_000, marks=pytest.mark.campaign)])
def test_a_damaged_log_gives_a_sound_tape_or_a_message(seeds):
    assert seeds / 2 < sum(map(fuzz, range(seeds))) < seeds


def plain(*lines):
    """Each is a session's letter and its statement."""
    stamp = "2026-03-02 10:00:00.000 UTC"
    return "".join(
        f"{stamp} [{ord(one[0])}] LOG:  statement: {one[2:]}\n" for one in lines
    ).encode()


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.none()))
def test_parameters_come_back_as_they_were(values):
    spelt = ["NULL" if one is None else "'" + one.replace("'", "''") + "'" for one in values]
    detail = ", ".join(f"${number} = {one}" for number, one in enumerate(spelt, 1))
    assert calls._values(f"Parameters: {detail}") == values


@pytest.mark.parametrize(
    ("prefix", "line"),
    [
        (
            "%t [%p]: [%l-1] user=%u,db=%d,app=%a,client=%h ",
            "{t} [7]: [3-1] user=u,db=d,app=a b,client=::1 ",
        ),
        ("%t:%r:%u@%d:[%p]:", "{t}:2001:db8::1(5432):u@d:[7]:"),
        ("%n %c %-8u|%8d %Q %b %%", "1772445600.000 69a5.7 u       |       d -17 client backend %"),
        ("%t %p %q%u %d %i %s", "{t} 7 u d idle in transaction {t} "),
    ],
)
def test_a_prefix_is_read_with_any_escapes(prefix, line):
    log = line.format(t="2026-03-02 10:00:00 +0530") + "LOG:  00000: statement: SELECT 1\n"
    found = read(log.encode(), prefix=prefix).contents
    assert (found.roles, found.database, found.statements) == (["u"], "d", 1)


def test_sessions_that_follow_one_another_share_a_connection(monkeypatch):
    monkeypatch.setattr(calls, "_OPEN_SESSIONS", 10)
    others = (f"{chr(200 + number)} SELECT {number}" for number in range(100))
    recording = read(plain(*(line for other in others for line in ("a SELECT 0", other))))
    assert (recording.contents.sessions, recording.contents.at_once) == (101, 2)
    assert len(played(recording)) == 200


@pytest.mark.parametrize(
    ("earlier", "later", "waits"),
    [
        (
            "UPDATE stock SET amount = 1 WHERE item = 1",
            "UPDATE stock SET amount = 1 WHERE item = 2",
            False,
        ),
        (
            "UPDATE stock SET amount = 1 WHERE item = 1",
            "/* it's */ delete from public.\"stock\" s where (s.item='1')",
            True,
        ),
        ("UPDATE stock SET amount = 1 WHERE item = 1", "SELECT * FROM stock WHERE item = 2", False),
        (
            "UPDATE stock SET amount = 1 WHERE item = 1",
            "SELECT * FROM stock WHERE item = 2 OR true",
            True,
        ),
        (
            "UPDATE stock SET amount = 1 WHERE item = 1",
            "UPDATE stock SET amount = 1 WHERE item = 2 - 1",
            True,
        ),
        (
            "UPDATE stock SET item = 2 WHERE item = 1",
            "UPDATE stock SET amount = 1 WHERE item = 2",
            True,
        ),
        (
            "UPDATE stock SET amount = 1 WHERE item = 1",
            "INSERT INTO coupon VALUES ('stock')",
            False,
        ),
        ("INSERT INTO coupon VALUES ('a')", "INSERT INTO coupon VALUES ('b')", False),
        (
            "INSERT INTO coupon VALUES ('a')",
            "INSERT INTO coupon VALUES ('a') ON CONFLICT DO NOTHING",
            True,
        ),
        (
            "INSERT INTO coupon SELECT item FROM stock",
            "UPDATE stock SET amount = 1 WHERE item = 1",
            True,
        ),
        ("INSERT INTO purchase DEFAULT VALUES", "INSERT INTO purchase DEFAULT VALUES", True),
        ("INSERT INTO purchase DEFAULT VALUES", "INSERT INTO line VALUES (1)", True),
        ("DELETE FROM line WHERE item = 1", "DELETE FROM purchase WHERE id = 2", True),
        ("INSERT INTO parcel VALUES (1)", "SELECT * FROM shipped", True),
        ("SELECT back.ship()", "SELECT * FROM stock", True),
        ("WITH d AS (DELETE FROM stock) SELECT 1", "SELECT * FROM stock", True),
        ("SELECT * FROM stock", "SELECT now()", False),
        ("SELECT max(oid) FROM pg_catalog.pg_class", "SELECT * FROM stock", False),
        ("SELECT * FROM stock", "DROP TABLE stock", True),
    ],
)
def test_a_statement_waits_only_for_what_may_touch_its_rows(earlier, later, waits):
    data = read(plain(f"a {earlier}", f"b {later}")).tape.read_bytes()
    second = 8 + 64 + struct.unpack_from("=I", data, 8 + 20)[0]
    assert any(struct.unpack_from("=4I", data, second + 24)) == waits


def test_a_snapshot_holds_what_had_committed_also_when_ids_wrap_around():
    start = Start(place=100, marked=True, xmax=2**32 + 5, running=frozenset({2**32 - 2}))
    held = [start.holds(xid, ended=101) for xid in (2**32 - 3, 2**32 - 2, 4, 5, 0)]
    assert held == [True, False, True, False, False]
    assert [start.holds(xid, ended=99) for xid in (5, 0)] == [False, True]


def planned(log, **keys):
    Path("my.log").write_bytes(log)
    return plan_of(study({"name": "w", "kind": "sql", "replay": "my.log"} | keys))


@pytest.mark.parametrize(
    ("log", "keys", "said"),
    [
        (b"", {}, "replay: no statement is logged in my.log"),
        (
            b"7 LOG:  statement: SELECT 1\n",
            {},
            "my.log, line 1 does not begin as `log_line_prefix`",
        ),
        (plain("a BEGIN", "a SELECT 1"), {}, "none of its 2 statements can be replayed"),
        (plain("a SELECT 1"), {"log_line_prefix": "%m "}, "with %p or %c"),
        (plain("a SELECT 1"), {"rate": 5}, "rate: a replay runs once"),
        (plain("a SELECT 1"), {"transactions": "my.log"}, "Make them two workloads"),
        (plain("a SELECT 1"), {"replay": "."}, r"Name its files, like log/\*.csv"),
        (gzip.compress(b"x" * 2**25), {}, "line 1: an entry of over 16 MB"),
    ],
    ids=range(8),
)
def test_a_mistake_is_named_with_its_cure(log, keys, said):
    with pytest.raises(PagesweepError, match=said):
        planned(log, **keys)


def test_a_log_past_the_limit_is_refused_unread():
    with Path("huge.log").open("wb") as file:
        file.truncate(entries.LONGEST_LOG + 1)
    with pytest.raises(PagesweepError, match=r"huge\.log is over 20 GB of text, the limit"):
        planned(b"", replay="huge.log")


def test_the_prefix_is_that_of_the_settings_file_and_the_lock_file_has_the_same_cells():
    Path("my.conf").write_text("log_line_prefix = '<%p> '")
    Path("my.log").write_text("<1> LOG:  statement: SELECT 1\n")
    own = {"name": "w", "kind": "sql", "replay": "my.log"}
    plan = plan_of(study(own, settings_file="my.conf"))
    assert plan.cells[0].workload.read_only
    assert plan_of(yaml.safe_load(plan.lock_yaml())).by_key.keys() == plan.by_key.keys()


def test_a_replay_has_as_many_checkpoints_as_the_log_and_a_model_more():
    log = plain(*["a INSERT INTO t VALUES (1)"] * 99)
    log += plain("a SELECT 1").replace(b"10:00", b"10:15")
    counts = [
        planned(log, **keys).cells[0].workload.parameters().get("checkpoints")
        for keys in (
            {"checkpoints": "auto"},
            {"checkpoints": "auto", "shrink": 4},
            {"checkpoints": 70},
            {"checkpoints": "auto", "settings": {"max_wal_size": "2GB"}},
        )
    ]
    assert counts == [3, 12, 70, None]
