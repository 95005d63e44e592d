"""Waits and series are drawn only from enough, and say why where they are not."""

import shutil

import pytest

from browsing import opened
from pagesweep.importers.external import analyze_csv
from pagesweep.report.page import series, write_report
from sampled import cut_series, seen_waiting
from synthetic import RW, Workload, make_study

pytestmark = pytest.mark.browser

SMALL = {"workloads": [RW], "wal": (8,), "rounds": 2}
SHADED = """() => {
  const chart = document.querySelector("#series svg");
  const [warmup, line] = [".warmup", ".line.own"].map((one) => chart.querySelector(one).getBBox());
  return [warmup.width / line.width, line.x + line.width - warmup.x - warmup.width];
}"""


def wait_rows(page):
    rows = page.locator("#waits tbody tr").all()
    return [(row.locator("small").inner_text(), row.locator(".stack").count()) for row in rows]


def test_waits_show_their_count_and_too_few_draw_no_bar(browser, tmp_path):
    make_study(tmp_path, **SMALL, raw=False, edit=seen_waiting({4: (1, 1), 8: (70, 30)}))
    with opened(browser, write_report(tmp_path)) as page:
        assert wait_rows(page) == [
            ("too few to draw: 4 samples", 0),
            ("200 samples", 1),
            ("not sampled", 0),
        ]


def test_waits_that_were_stored_without_a_count_are_judged_by_their_shares(browser, tmp_path):
    edit = seen_waiting({4: (1, 1), 8: (71, 30), 32: (3, 0)}, counted=False)
    make_study(tmp_path, **SMALL, raw=False, edit=edit)
    with opened(browser, write_report(tmp_path)) as page:
        assert wait_rows(page) == [
            ("not drawn: maybe only 4 samples", 0),
            ("at least 202 samples", 1),
            ("not drawn: maybe only 2 samples", 0),
        ]


def test_the_warm_up_never_hides_a_short_run(browser, tmp_path):
    make_study(tmp_path, **SMALL)
    cut_series(tmp_path, seconds=2)
    with opened(browser, write_report(tmp_path)) as page:
        shaded, beyond = page.evaluate(SHADED)
        assert shaded < 0.7
        assert beyond > 90


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda folder: cut_series(folder, seconds=1), "fewer than 2 whole seconds"),
        (lambda folder: shutil.rmtree(folder / "trials"), "moved or deleted"),
        (lambda folder: [p.write_text("?") for p in folder.rglob("series.csv")], "damaged"),
    ],
    ids=["short", "gone", "damaged"],
)
def test_a_missing_series_says_why(browser, tmp_path, spoil, why):
    make_study(tmp_path, **SMALL)
    spoil(tmp_path)
    with opened(browser, write_report(tmp_path)) as page:
        assert why in page.inner_text("#series")
        assert page.locator("#series svg").count() == 0


def test_imported_results_and_queries_say_why_they_have_no_series(browser, tmp_path):
    olap = Workload("olap", "tpch", {}, ("q01",))
    study = make_study(tmp_path / "s", **SMALL | {"workloads": [RW, olap]}, raw=False)
    values = shutil.copy(study.tables / "measurements.csv", tmp_path)
    with opened(browser, write_report(analyze_csv(tmp_path / values, "again", tmp_path))) as page:
        for workload, why in (("rw", "without the trials' raw output"), ("olap", "only trans")):
            page.get_by_label("Workload").select_option(workload)
            assert why in page.inner_text("#series")


def test_a_series_says_that_its_baseline_has_none(browser, tmp_path):
    make_study(tmp_path, **SMALL)
    for path in tmp_path.glob("trials/*/d8-*/*.raw"):
        shutil.rmtree(path)
    with opened(browser, write_report(tmp_path)) as page:
        assert "The baseline has no line" in page.inner_text("#series")
        assert page.locator("#series .key.base").count() == 0


def test_a_series_that_does_not_fit_the_page_says_so(browser, tmp_path, monkeypatch):
    make_study(tmp_path, **SMALL)
    monkeypatch.setattr(series, "FEWEST_POINTS", series.POINT_BUDGET)
    with opened(browser, write_report(tmp_path)) as page:
        page.locator("#grid-panels .tile a").last.click()
        assert "no room" in page.inner_text("#series")
