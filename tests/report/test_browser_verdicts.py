"""What the page says of a cell or a query agrees with its grid and with the answer."""

import csv
import re

import pytest

from browsing import downloaded, opened
from pagesweep.report.page import write_report
from pagesweep.report.results import Results
from sampled import opposed_study
from synthetic import RO, RW, Workload, make_study

pytestmark = pytest.mark.browser

ONE_QUERY = Workload("olap", "tpch", {}, ("q01",))
RECORD_LETTERING = """() => {
  const fillText = CanvasRenderingContext2D.prototype.fillText;
  window.lettering = [];
  CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
    lettering.push(text);
    fillText.call(this, text, ...rest);
  };
}"""
ALL_WORDS = """() => study.grids.map((grid, id) => {
  showGrid(id);
  return gridText(grid) + document.getElementById("grids").textContent;
}).join(" ") + document.getElementById("plans").textContent"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    make_study(folder, workloads=[RO, RW, ONE_QUERY], noise=0.025, raw=False)
    return write_report(folder)


def test_every_export_says_where_the_answer_judges_a_cell_otherwise(browser, report):
    results = Results(report.parent)
    row, own = next(
        (row, own.verdict)
        for row in results.scorecard
        if (own := results.grid(row.cell, row.metric).outcomes[row.cell.at("")]).verdict
        in {"better", "worse"} - {row.verdict}
    )
    cell, note = row.cell, "as the answer is, it is not known"
    with opened(browser, report) as page:
        grid = "/".join(filter(None, (cell.workload, cell.step, row.metric)))
        page.goto(f"{report.as_uri()}#grid={grid}&cell={cell.data_block_kb}-{cell.wal_block_kb}")
        page.get_by_role("button", name="Text for a mail").click()
        text = page.text_content("#grid-text pre")
        assert re.search(rf"^{cell.data_block_kb}/{cell.wal_block_kb} .* {own}\*$", text, re.M)
        assert note in " ".join(text.split())

        rows = csv.DictReader(downloaded(page, "CSV").path().read_text().splitlines())
        sizes = {(one["data_block_kb"], one["wal_block_kb"]): one for one in rows}
        taken = sizes[cell.data_block_kb, cell.wal_block_kb]
        assert (taken["verdict"], taken["answer_verdict"]) == (own, "inconclusive")
        assert float(taken["answer_ratio_low"]) == row.ratio_low

        page.evaluate(RECORD_LETTERING)
        downloaded(page, "Image")
        painted = page.evaluate("lettering")
        assert any(line.endswith("%‡") for line in painted)
        assert note in " ".join(painted)

        assert "‡" in page.inner_text("#grid-panels [aria-current]")
        assert note in page.inner_text("#cell-detail")


def test_a_query_names_its_wal_row_and_a_larger_loss_beside_that(browser, tmp_path):
    def slower(record):
        if (record["cell"]["data_block_kb"], record["cell"]["wal_block_kb"]) == ("32", "4"):
            record["measurements"][-2]["value"] *= 1.25

    make_study(tmp_path, workloads=[ONE_QUERY], noise=0, raw=False, edit=slower)
    with opened(browser, write_report(tmp_path)) as page:
        story = page.locator("#plan-detail p").first.inner_text()
    assert story.startswith("With 8 kB WAL pages: ")
    assert re.search(r"loss there is \+60.0%.* loss is \+100%.* 32 kB with 4 kB WAL pages", story)


def test_a_mean_and_its_change_that_point_apart_come_with_the_reason(browser, tmp_path):
    why = "point in opposite directions"
    with opened(browser, write_report(opposed_study(tmp_path))) as page:
        assert "§" in page.inner_text("#grid-panels [aria-current]")
        page.get_by_role("button", name="Text for a mail").click()
        for part in ("#grid-notes", "#cell-detail", "#grid-text pre"):
            assert why in " ".join(page.inner_text(part).split())


def test_each_verdict_has_one_word(browser, report):
    with opened(browser, report) as page:
        text = page.evaluate(ALL_WORDS)
    assert "not known" in text
    assert re.findall(r"(?i)inconclusive|equivalent|unresolved|sitting|data block", text) == []
