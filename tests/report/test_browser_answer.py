"""The first screen: the answer, the way to its evidence, and what governs it."""

import re

import pytest

from browsing import IN_SIGHT, opened
from pagesweep.report.page import payload, write_report
from synthetic import RO, RW, Workload, make_study

pytestmark = pytest.mark.browser

UNLINKED = """() => [...document.querySelectorAll("#answer > p.answer, #answer > .claims")]
  .flatMap((part) => [...part.childNodes]).filter((node) => !node.href)
  .map((node) => node.textContent).join("")"""


@pytest.fixture(scope="module")
def trade(tmp_path_factory):
    """4 kB gains in throughput, and loads more slowly. The page has room for few grids."""
    folder = tmp_path_factory.mktemp("trade")
    make_study(
        folder,
        workloads=[RO, RW, Workload("olap", "tpch", {}, ("q03", "q04"))],
        data=(4, 8),
        wal=(8,),
        noise=0.002,
        raw=False,
        warnings=[({}, "stolen_cpu", "Steal was 9%.")],
        notes=["Runs this short are a demonstration."],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(payload, "GRID_BUDGET", 30_000)
        return write_report(folder)


def test_every_number_of_the_answer_leads_to_the_cell_that_has_it(browser, trade):
    with opened(browser, trade) as page:
        assert "%" not in page.evaluate(UNLINKED)
        links = page.locator("#answer .claims a", has_text=re.compile(r"[+-][\d.]+%")).all()
        assert len(links) >= 2
        for link in links:
            change = re.search(r"[+-]([\d.]+%)", link.text_content())[1]
            link.click()
            assert change in page.inner_text("#grid-panels [aria-current]")
            assert page.evaluate(IN_SIGHT, "grids")


@pytest.mark.parametrize("screen", [(1280, 640), (360, 560)], ids=["desktop", "phone"])
def test_what_governs_the_answer_is_on_the_first_screen(browser, trade, screen):
    with opened(browser, trade, *screen) as page:
        for words in ("hypervisor", "demonstration"):
            box = page.locator("#answer p", has_text=words).first.bounding_box()
            assert box["y"] + box["height"] < screen[1]
            assert box["y"] < page.locator(".scorecard").bounding_box()["y"]
