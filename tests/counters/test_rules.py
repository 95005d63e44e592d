from collections import Counter

import pytest

from pagesweep.bench.after import parse_redo
from pagesweep.bench.relations import OTHER_RELATIONS, relation_parts
from pagesweep.bench.waits import CPU, IDLE, shares, wait_notices
from pagesweep.errors import PagesweepError
from pagesweep.study.identity import of_workload
from pagesweep.study.load import plan_of
from pagesweep.workloads.insert import Insert
from project import COMMITS, study


def many_tables(page):
    sizes = {(f"t{n:04}", part): page * (1 + n % 7) for n in range(5000) for part in ("heap", "i")}
    return sizes | {("zoo", "heap"): 2**30}


def test_thousands_of_tables_are_folded_alike_at_every_page_size():
    small, large = (relation_parts({}, many_tables(page)) for page in (1024, 32768))
    names = {part["relation"] for part in small}
    assert names == {part["relation"] for part in large}
    assert len(names) == 101
    assert {"zoo", OTHER_RELATIONS} < names
    assert sum(part["bytes_after"] for part in small) == sum(many_tables(1024).values())


def test_idle_sessions_are_in_no_share():
    seen = Counter({IDLE: 60, CPU: 10, "IO:WalSync": 30})
    assert shares(seen) == [
        {"wait": "IO:WalSync", "share": 0.75, "samples": 30},
        {"wait": CPU, "share": 0.25, "samples": 10},
    ]
    assert shares(Counter({IDLE: 5})) == []


@pytest.mark.parametrize(
    ("seen", "paced", "busy", "codes"),
    [
        ({"Lock:tuple": 40, "Lock:transactionid": 40, CPU: 20}, False, False, ["lock_waits"]),
        ({"Lock:tuple": 3, CPU: 1}, False, False, []),
        ({"Lock:extend": 80, CPU: 20}, False, False, []),
        ({IDLE: 80, CPU: 20}, False, False, ["client_waits"]),
        ({IDLE: 80, CPU: 20}, True, False, []),
        ({IDLE: 80, CPU: 20}, False, True, []),
        ({IDLE: 900, "Client:ClientRead": 80, CPU: 20}, True, False, ["client_waits"]),
        ({}, False, False, []),
    ],
)
def test_a_wait_is_warned_of_only_where_it_firmly_set_the_pace(seen, paced, busy, codes):
    found = wait_notices(Counter(seen), paced=paced, server_busy=busy)
    assert [notice["code"] for notice in found] == codes


@pytest.mark.parametrize("verbose", [b"", b"00000: "])
def test_a_replay_is_timed_without_start_up_and_checkpoint(verbose):
    log = (
        b"100.000 00000 LOG:  database system was not properly shut down\n"
        b"101.250 00000 LOG:  %bredo starts at 0/FFFFFF00\n"
        b"101.750 00000 LOG:  %bredo done at 1/00000100 system usage: CPU: user: 0.40 s\n"
        b"109.000 00000 LOG:  checkpoint complete: wrote 9 buffers; redo lsn=1/200\n"
    ) % (verbose, verbose)
    assert parse_redo(log) == (0.5, 2**32 - 256, 2**32 + 256)
    with pytest.raises(PagesweepError, match="no replay"):
        parse_redo(b"100.000 00000 LOG:  redo is not required\n")


def test_after_is_hashed_only_when_given_and_in_any_order():
    plain, one, other = (
        of_workload(Insert(**COMMITS, after=steps))
        for steps in (None, ["vacuum", "recovery"], ["Recovery", "vacuum"])
    )
    assert one == other == plain | {"after": ["recovery", "vacuum"]}
    assert not {"after", "after_transactions", "statement"} & plain.keys()


@pytest.mark.parametrize(
    ("workload", "cure"),
    [
        (COMMITS | {"after": "recover"}, "recovery"),
        (COMMITS | {"after_transactions": 5}, "Add `after`"),
        (
            {"name": "r", "kind": "pgbench", "script": "select-only", "after": "vacuum"},
            "that write",
        ),
    ],
)
def test_an_after_that_can_measure_nothing_is_refused(workload, cure):
    with pytest.raises(PagesweepError, match=cure):
        plan_of(study(workload))
