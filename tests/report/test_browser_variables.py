"""Dozens of grids of two builds, which differ only in the values of variables."""

import pytest

from browsing import CUT_OFF, opened
from pagesweep.report.page import write_report
from sampled import swept_study
from synthetic import Workload, make_study

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report(swept_study(tmp_path_factory.mktemp("swept"), raw=False).folder)


def test_the_scorecard_has_a_row_for_every_value_and_each_leads_to_its_grid(browser, report):
    with opened(browser, report, width=390) as page:
        assert (page.locator(".score").count(), page.locator(".score .line").count()) == (1, 24)
        page.get_by_role("link", name="n=100, width=16", exact=True).click()
        assert page.inner_text("#grid-title").startswith("mine, n=100, width=16: throughput")
        assert page.evaluate("location.hash").startswith("#grid=mine/tps/options:n=100;width=16&")
        assert page.locator("#grid-panels tbody th").all_inner_texts() == [
            "build stock",
            "build patched",
        ]
        assert page.evaluate(CUT_OFF) == []


def test_each_variable_has_a_chooser_that_changes_nothing_else(browser, report):
    with opened(browser, report) as page:
        page.locator("#grid-panels .baseline a").click()
        page.get_by_label("Metric", exact=True).select_option("wal_bytes_per_tx")
        page.get_by_label("width", exact=True).select_option("width=16")
        page.get_by_label("n", exact=True).select_option("n=1000")
        assert page.evaluate("document.activeElement.ariaLabel") == "n"
        page.reload()
        assert page.inner_text("#grid-title").startswith("mine, n=1000, width=16: WAL generated")
        assert "build stock" in page.inner_text("#cell-detail h3")


def test_the_page_opens_on_the_worst_point(browser, tmp_path):
    def edit(record):
        if (record["cell"]["data_block_kb"], record["cell"]["options"]) == ("4", "n=3"):
            record["measurements"][0]["value"] /= 2

    points = Workload("w", "sql", {"clients": [4], "options": [f"n={n}" for n in range(1, 6)]})
    make_study(tmp_path, workloads=[points], data=(4, 8), wal=(8,), edit=edit, raw=False)
    with opened(browser, write_report(tmp_path)) as page:
        assert page.inner_text("#grid-title").startswith("w, n=3: throughput")
