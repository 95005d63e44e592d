import pytest

from pagesweep.core.drift import DRIFT, still_drifting
from pagesweep.tables.files import read_table
from synthetic import RW, make_study


@pytest.mark.parametrize(
    ("baseline", "rival", "turns", "codes"),
    [
        ((0, -0.12, 0.01), (0.01, -0.10, 0), True, {"common_drift"}),
        ((0, -0.12, 0.01), (0.01, -0.10, 0), False, {"drift"}),
        ((0, 0, 0), (0, 0.12, 0), True, {"drift"}),
        ((0.1, 0.04, 0.12), (0.1, 0.04, 0.12), True, {"drift"}),
    ],
    ids=["the host", "one after another", "one server", "all servers in every round"],
)
def test_the_host_s_drift_is_told_from_a_server_s(tmp_path, baseline, rival, turns, codes):
    def drifting(record):
        change = (baseline if record["cell"]["data_block_kb"] == "8" else rival)[
            record["round"] - 1
        ]
        record["alternate"], record["details"]["drift"] = turns, change
        if abs(change) > DRIFT:
            record["warnings"].append({"code": "drift", "message": still_drifting(change)})

    made = make_study(tmp_path, workloads=[RW], data=(4, 8), wal=(8,), raw=False, edit=drifting)
    found = read_table(made.tables, "warnings")
    assert set(found.code) == codes
    assert all(("Warm up" in row.message) == (row.code == "drift") for row in found.itertuples())
