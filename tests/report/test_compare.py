"""`pagesweep compare`."""

import csv
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

from pagesweep.core.columns import CellColumns
from pagesweep.errors import PagesweepError
from pagesweep.importers.external import analyze_csv
from pagesweep.report.compare import write_comparison
from pagesweep.report.deciding.comparison import agreement, compare
from pagesweep.report.deciding.findings import find
from pagesweep.report.readings import Reading
from pagesweep.report.results import Results
from synthetic import RO, RW, make_study


def table(folder, name):
    with (folder / f"tables/{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def stored(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """On the second, which has a scale and names of its own, 4 kB does the opposite."""
    folder, like = tmp_path_factory.mktemp("machines"), {"wal": (8,), "rounds": 5, "raw": False}
    writes = replace(RW, name="updates", axes={"scale": [50], "clients": [4]})
    make_study(folder / "a", name="xeon", workloads=(RO, RW), **like)
    hostile = {"name": "<b>i5", "hosts": ("=beta",), "data": (4, 8), "effect": -1}
    make_study(folder / "b", workloads=(writes,), **hostile, **like)
    return [folder / "a", folder / "b"]


@pytest.fixture(scope="module")
def compared(machines):
    with chdir(machines[0].parent):
        return write_comparison([Path("a"), Path("b")], "both", Path()).resolve()


@pytest.mark.parametrize(
    ("one", "other", "together"),
    [
        ((1.1, 1.2, "better"), (0.8, 0.9, "worse"), "opposite"),
        ((1.1, 1.2, "better"), (1.15, 1.3, "better"), "agree"),
        ((1.1, 1.2, "better"), (1.4, 1.5, "better"), "same direction"),
        ((1.1, 1.2, "better"), (0.99, 1.01, "equivalent"), "different"),
        ((1.1, 1.2, "better"), (0.9, 1.05, "inconclusive"), "different"),
        ((1.1, 1.2, "better"), (0.9, 1.15, "inconclusive"), "open"),
        ((0.9, 1.2, "inconclusive"), (0.9, 1.2, "inconclusive"), "open"),
        ((1.1, 1.2, "better"), (None, None, ""), "open"),
    ],
)
def test_studies_disagree_only_where_their_intervals_do(one, other, together):
    readings = [
        Reading(CellColumns(), "tps", ratio_low=low, ratio_high=high, verdict=verdict)
        for low, high, verdict in (one, other)
    ]
    assert agreement(readings, 0.02) == agreement(readings[::-1], 0.02) == together


def test_each_ratio_is_its_own_studys(machines, compared):
    rows = [row for row in table(compared, "comparison") if row["metric"] == "tps"]
    for letter, folder in zip("AB", machines, strict=True):
        keys = ("workload", "data_block_kb", "ratio", "ratio_low", "ratio_high")
        own = [r for r in table(folder, "scorecard") if r["metric"] == "tps"]
        assert {tuple(r[k] for k in keys) for r in rows if r["letter"] == letter} == {
            tuple(r[k] for k in keys) for r in own
        }
    assert [(r["workload"], r["agreement"]) for r in rows if r["agreement"] != "one study"] == [
        ("rw", "opposite"),
        ("updates", "opposite"),
    ]


def test_the_mail_leads_with_the_disagreement_and_says_what_differed(compared, golden):
    golden("comparison", (compared / "summary.txt").read_text())
    assert not any(row["name"] == "clients" for row in table(compared, "differences"))


def test_scales_that_suit_each_machine_are_matched_in_their_order(tmp_path):
    for name, scales in (("a", [100, 1000]), ("b", [50, 100])):
        writes = replace(RW, axes={"scale": scales, "clients": [4]})
        make_study(tmp_path / name, workloads=(writes,), data=(4, 8), wal=(8,), raw=False)
    folder = write_comparison([tmp_path / "a", tmp_path / "b"], "c", tmp_path, figures=False)
    rows = [row for row in table(folder, "comparison") if row["main"] == "yes"]
    assert [row["scale"] for row in rows] == ["100", "50", "1000", "100"]
    assert "scale 1000 in A / 100 in B" in (folder / "summary.txt").read_text()


def test_what_a_study_finds_outside_its_main_results_is_compared_too(tmp_path):
    for name in "ab":
        make_study(tmp_path / name, workloads=(RW,), data=(8,), effect=0, noise=0.002, raw=False)
    studies = {name: Results(tmp_path / name) for name in "ab"}
    (found,) = (match for match in compare("c", studies).findings if not match.main)
    assert (found.heading.metric, found.agreement) == (
        find(studies["a"])[0].rows[0].metric,
        "agree",
    )


def test_names_stay_text(compared):
    assert "<b>i5" not in (compared / "report.html").read_text()
    assert "&lt;b&gt;i5" in (compared / "figures/comparison.svg").read_text()
    assert "'=beta" in [row["value"] for row in table(compared, "differences")]


def test_a_study_is_never_overwritten(machines, compared):
    before = stored(machines[0])
    with pytest.raises(PagesweepError, match="holds a study"):
        write_comparison(machines, "a", compared.parent)
    assert stored(machines[0]) == before
    again = write_comparison(machines, "again", compared.parent, figures=False)
    write_comparison(machines, "again", compared.parent, figures=False)
    (again / "trials").mkdir()
    with pytest.raises(PagesweepError, match="holds a study"):
        write_comparison(machines, "again", compared.parent)


def test_what_cannot_be_compared_is_refused_and_leaves_nothing(machines, tmp_path):
    values = machines[0] / "tables/measurements.csv"
    other = analyze_csv(values, "other", tmp_path, baseline={"data_block_kb": "4"})
    reads = make_study(tmp_path / "reads", workloads=(RO,), wal=(8,), raw=False).folder
    for folders, cause in (
        ([machines[0], other], "--baseline data_block_kb=8"),
        ([machines[1], reads], "no main result in common"),
        ([machines[0], machines[0]], "given twice"),
        ([machines[0], tmp_path], "no tables"),
        (machines[:1], "takes 2 to"),
    ):
        with pytest.raises(PagesweepError, match=cause):
            write_comparison(folders, "new", tmp_path)
    assert not (tmp_path / "new").exists()


def test_a_released_study_is_compared_with_its_own_measurements(released_study):
    folder = Path("results/s")
    again = analyze_csv(folder / "tables/measurements.csv", "again", Path("results"))
    rows = table(
        write_comparison([folder, again], "c", Path("results"), figures=False), "comparison"
    )
    ratios = [[float(r["ratio"] or 0) for r in rows if r["letter"] == letter] for letter in "AB"]
    assert any(ratios[0])
    assert ratios[0] == pytest.approx(ratios[1])


def test_tables_of_an_earlier_release_are_named_with_a_command_that_remakes_them(
    machines, tmp_path
):
    def cautioned(*folders):
        mail = write_comparison(list(folders), "both", tmp_path, figures=False) / "summary.txt"
        return "An earlier release wrote" in " ".join(mail.read_text().split())

    old = shutil.copytree(machines[0], tmp_path / "old")
    (old / "tables/side_results.csv").unlink()
    assert cautioned(old, machines[1])
    assert not cautioned(analyze_csv(old / "tables/measurements.csv", "new", tmp_path), machines[1])
