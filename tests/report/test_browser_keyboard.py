"""The keyboard's focus follows what the reader does."""

import pytest

from browsing import opened
from counted import shop_study
from pagesweep.report.page import write_report
from synthetic import RO, RW, Workload, make_study

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keyboard")
    make_study(folder, workloads=[RO, RW, Workload("olap", "tpch", {}, ("q01", "q02"))], raw=False)
    return write_report(folder)


@pytest.mark.parametrize(
    ("link", "reached"),
    [
        ("nav a:has-text('Grids')", "#grid-choosers select"),
        (".score a", "#grid-choosers select"),
        ("nav a:has-text('Method')", "#method summary"),
        (".overview tbody th a >> nth=1", "#plan-detail a"),
    ],
)
def test_one_tab_after_a_link_is_where_it_led(browser, report, link, reached):
    with opened(browser, report) as page:
        page.locator(link).first.press("Enter")
        page.keyboard.press("Tab")
        assert page.locator(reached).first.evaluate("(node) => node === document.activeElement")


def test_showing_all_statements_leaves_the_focus_on_the_first_new_one(browser, tmp_path):
    with opened(browser, write_report(shop_study(tmp_path).folder)) as page:
        before = page.locator("#statement-table tbody a").evaluate_all("(a) => a.map(String)")
        page.get_by_role("button", name="Show all").press("Enter")
        assert page.evaluate("document.activeElement.href") not in [None, *before]
