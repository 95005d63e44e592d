import re
import shutil
from pathlib import Path

import pytest

from browsing import (
    CUT_OFF,
    IN_SIGHT,
    TRAVEL,
    VIEW,
    check_exports,
    downloaded,
    not_on_paper,
    opened,
    rich_report,
)
from counted import HEAVY, shop_study
from pagesweep.analysis.pipeline import write_tables
from pagesweep.importers.external import analyze_csv, import_folder
from pagesweep.report.page import write_report
from synthetic import OLAP, RW, Workload, make_study

pytestmark = pytest.mark.browser

TPCH_XEON = Path(__file__).parents[3] / "shared/reference/pg-block-bench/tpch-xeon"
HOSTILE = "=</script><script>window.ran=1</script><img src=x onerror='window.ran=1'>\"$x$<!--"
FEW = Workload("olap", "tpch", {}, OLAP.queries[:7])
DRAW_EVERYTHING = """() => {
  const seen = [];
  const look = (id) => seen.push(document.getElementById(id).textContent);
  study.grids.forEach((grid, id) => study.situations[grid.situation].cells.forEach((cell) => {
    showGrid(id, cell);
    look("grids");
  }));
  study.queries.forEach((query, id) => [{}, ...query.plans].forEach((plan) => {
    showQuery(id, plan.id);
    look("plans");
  }));
  return seen.filter((text) => /undefined|NaN|null|Infinity|\\[object/.test(text));
}"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return rich_report(tmp_path_factory.mktemp("report"))


def view(page):
    return page.evaluate(VIEW)


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


def test_statements_sort_and_lead_to_their_plans(browser, tmp_path):
    report = write_report(shop_study(tmp_path, rare=2, heavy=0.88, data=(4, 8, 32)).folder)
    with opened(browser, report) as page:
        texts = page.locator("#statement-table tbody code")
        page.get_by_role("button", name="Change").click()
        assert "FROM orders" in texts.first.text_content()
        page.get_by_role("button", name="Change").click()
        assert texts.first.text_content() == HEAVY
        page.get_by_role("button", name="Show all 40").click()
        assert "FROM orders" in texts.last.text_content()
        page.get_by_label("Statements of").select_option(index=1)
        page.locator("#findings li", has_text="slower statements").get_by_role("link").click()
        page.reload()
        shows(page, "#statement-detail", "orders is read by Seq Scan instead of Index Scan")
        assert page.locator("#lost").is_hidden()
        assert not re.search("undefined|NaN|null", page.locator("#statements").text_content())
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate(CUT_OFF.replace("main *", "#statements *")) == []


def test_every_view_survives_back_a_reload_and_another_tab(browser, report):
    with opened(browser, report) as page:
        steps = [
            lambda: page.locator("#grid-panels .worse a").last.click(),
            lambda: page.get_by_label("Metric", exact=True).select_option("wal_bytes_per_tx"),
            lambda: page.get_by_label("Queries of").select_option(index=1),
            lambda: page.locator(".tabs a:not([aria-current])").click(),
        ]
        views = [view(page)]
        for step in steps:
            step()
            views.append(view(page))
        assert len(set(map(tuple, views))) == len(views)
        address = page.evaluate("location.href")
        assert "/wal_bytes_per_tx&cell=32-4&query=olap/q01/seconds/options:" in address

        page.reload()
        assert view(page) == views[-1]
        assert page.evaluate(IN_SIGHT, "plan-detail")
        other = page.context.new_page()
        other.goto(address)
        assert view(other) == views[-1]
        assert other.evaluate(IN_SIGHT, "plan-detail")
        other.close()

        for earlier in reversed(views[:-1]):
            page.evaluate(TRAVEL, -1)
            assert view(page) == earlier
        page.evaluate(TRAVEL, 1)
        assert view(page) == views[1]


def test_a_folded_part_has_an_address_that_keeps_the_grid(browser, report):
    with opened(browser, report) as page:
        page.locator(".score a").last.click()
        chosen = view(page)
        page.locator("nav a", has_text="Method").click()
        page.reload()
        assert view(page) == chosen
        assert page.locator("#method p").first.is_visible()
        assert page.evaluate(IN_SIGHT, "method")


def test_an_address_of_something_that_is_not_there_says_so(browser, report):
    with opened(browser, report) as page:
        for address, lost in [
            ("grid=gone/tps", True),
            ("grid=0&cell=4-8", False),
            ("grid=0&cell=64-8", True),
            ("query=0&plan=1", False),
            ("query=0&plan=9", True),
        ]:
            page.goto(f"{report.as_uri()}#{address}")
            page.locator("#lost").wait_for(state="visible" if lost else "hidden")


def test_a_grid_is_taken_away_as_csv_as_text_and_as_an_image(browser, report, tmp_path):
    with opened(browser, report) as page:
        downloaded(page, "CSV").save_as(tmp_path / "grid.csv")
        downloaded(page, "Image").save_as(tmp_path / "grid.png")
        page.get_by_role("button", name="Text for a mail").click()
        text = page.text_content("#grid-text pre")
    check_exports(report, tmp_path / "grid.csv", tmp_path / "grid.png", text)


def test_nothing_needs_scrolling_sideways_on_a_phone(browser, report):
    with opened(browser, report, width=390) as page:
        assert page.locator("#grid-panels .tile").count() == 12
        assert page.evaluate(CUT_OFF) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_paper_holds_the_last_column_and_what_was_folded(browser, report):
    with opened(browser, report, color_scheme="dark") as page:
        printed = page.pdf(format="A4")
        assert not page.locator("#method p").first.is_visible()  # it is folded again
        paint = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(paint) == "rgb(20, 24, 30)"
        page.set_viewport_size({"width": 700, "height": 800})
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert (page.evaluate(paint), page.evaluate(CUT_OFF)) == ("rgb(255, 255, 255)", [])
        last_tiles = page.locator(":is(#grid-panels, .overview) .worse b").all_inner_texts()
    assert not_on_paper(printed, last_tiles) == []


@pytest.mark.parametrize("width", [1280, 390])
def test_half_the_bytes_look_half_in_every_layer_and_whichever_cell_is_chosen(
    browser, report, width
):
    measure = """() => [...document.querySelectorAll(".layers td:has(.bar)")].map(
      (field) => [field.textContent, field.querySelector(".bar").getBoundingClientRect().width])"""
    scales = []
    with opened(browser, report, width=width) as page:
        for tile in (0, -1):
            page.locator("#grid-panels .tile a").nth(tile).click()
            bars = [(text.split(), pixels) for text, pixels in page.evaluate(measure)]
            scales += [pixels / float(size) for (size, unit), pixels in bars if unit == "kB"]
    assert len(scales) > 20
    assert max(scales) == pytest.approx(min(scales), rel=0.02)


def trial_rows(page):
    return [row.split("\t") for row in page.locator(".trials tbody tr").all_inner_texts()]


def test_each_host_has_its_own_pairs(browser, tmp_path):
    lines = ["workload,data_block_kb,wal_block_kb,round,metric,value,host"] + [
        f"a,{data},8,{number},tps,{speed + number + 100 * (data == 4)},{host}"
        for host, speed in (("slow", 200), ("fast", 700))
        for data in (8, 4)
        for number in (1, 2)
    ]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    with opened(browser, write_report(analyze_csv(tmp_path / "in.csv", "two", tmp_path))) as page:
        assert [row[:4] for row in trial_rows(page)] == [
            ["1", "801 tps", "701 tps", "fast"],
            ["2", "802 tps", "702 tps", "fast"],
            ["1", "301 tps", "201 tps", "slow"],
            ["2", "302 tps", "202 tps", "slow"],
        ]


def test_a_trial_is_not_paired_with_the_baseline_of_another_sitting(browser, tmp_path):
    def sit(record):
        late = (record["round"], record["cell"]["data_block_kb"]) == (2, "4")
        record["sitting"] = f"sitting{record['round']}{'b' * late}"

    make_study(tmp_path, workloads=[RW], data=(4, 8), wal=(8,), raw=False, edit=sit)
    with opened(browser, write_report(tmp_path)) as page:
        assert [(row[2] == "no pair", row[4]) for row in trial_rows(page)] == [
            (False, "sitting1"),
            (True, "sitting2b"),
            (False, "sitting3"),
        ]


def test_a_finding_leads_to_its_grid_and_on_to_the_plan_difference(browser, tmp_path):
    make_study(tmp_path, workloads=[RW, FEW], wal=(8,), noise=0.002)
    with opened(browser, write_report(tmp_path)) as page:
        page.locator(".findings li", has_text="single queries").get_by_role("link").first.click()
        shows(page, "#grid-title", "olap, q01: time")
        assert page.locator("#cell-detail h3").inner_text().startswith("32 kB pages")
        assert page.locator("#cell-detail tbody tr").count() == 3
        page.click("#to-plan")
        shows(page, "#plan-detail h3", "q01")
        assert "by Nested Loop instead of Hash Join" in page.inner_text(".changes")
        added = [text.split("\n")[0] for text in page.locator(".added .node").all_inner_texts()]
        assert added == ["Nested Loop", "Index Scan using lineitem_pkey on lineitem"]

        page.get_by_label("Workload").select_option("rw")
        shows(page, "#grid-title", "rw: throughput")
        assert page.locator("#series svg").first.locator(".line").count() == 6
        assert page.locator("#layers tbody tr").count() == 3
        page.get_by_label("Metric", exact=True).select_option("wal_bytes_per_tx")
        shows(page, "#grid-title", "rw: WAL generated per transaction")


def test_hostile_names_sql_and_errors_stay_text(browser, tmp_path):
    def poison(record):
        record["message"] = record["message"] and HOSTILE
        record["host"]["name"] = record["build"]["source"] = HOSTILE
        record["cell"]["workload"] = HOSTILE
        for entry in (*record["measurements"], *record["queries"]):
            entry["step"] = entry["step"] and HOSTILE.replace("/", "")

    study = make_study(
        tmp_path,
        workloads=[Workload(HOSTILE, "sql", {"clients": [1]}, (HOSTILE.replace("/", ""),))],
        wal=(8,),
        unsupported=[{"data_block_kb": 4}],
        warnings=[({}, HOSTILE, HOSTILE)],
        edit=poison,
        **dict.fromkeys(("name", "published", "lock_yaml"), HOSTILE),
        notes=[HOSTILE],
    )
    tags = HOSTILE.partition('"')[0]
    for path in tmp_path.glob("trials/**/plans/*"):
        name = HOSTILE.replace('"', '\\"')
        text = f'TABLE "{tags}"' if path.suffix == ".sql" else path.read_text()
        path.write_text(text.replace("orders", name))
    write_tables(study.context, study.records, study.tables)
    with opened(browser, write_report(tmp_path)) as page:
        for selector in ("h1", ".findings", "#grid-title", ".tree", "#limits"):
            assert HOSTILE in page.locator(selector).first.text_content()
        assert tags in page.locator("#plan-detail pre").first.text_content()
        page.locator("#grid-panels .hole a").click()
        shows(page, "#cell-detail", "No value: unsupported")
        assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
            None,
            2,
            0,
        ]


def test_every_view_of_a_study_full_of_holes_draws_on_a_phone(browser, tmp_path):
    make_study(
        tmp_path,
        workloads=[Workload("mine", "sql", {"clients": [1], "build": ["a", "b"]}, ("q1", "q2"))],
        baseline={"build": "a", "data_block_kb": "4", "wal_block_kb": "8"},
        origin="preview",
        rounds=2,
        missing=[{"data_block_kb": 8, "wal_block_kb": 4}, {"build": "b", "round": 2}],
        unsupported=[{"data_block_kb": 32, "wal_block_kb": 4}],
        timeouts=[{"step": "q1", "data_block_kb": 32}, {"step": "q2", "data_block_kb": 4}],
        raw=False,
    )
    with opened(browser, write_report(tmp_path), width=390) as page:
        holes = page.locator("#grid-panels .hole").all_inner_texts()
        assert holes == ["not run", "unsupported"] * 2
        assert page.evaluate(DRAW_EVERYTHING) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.skipif(not TPCH_XEON.is_dir(), reason="the published results are not here")
def test_the_full_imported_grid_is_small_and_classes_queries_as_the_talk_did(browser, tmp_path):
    folder = import_folder(TPCH_XEON, "xeon", tmp_path)
    with opened(browser, write_report(folder)) as page:
        assert page.locator("#grid-panels .tile").count() == 42
        page.get_by_label("Queries of").select_option(label="tpch, 16 MB WAL segments")
        rows = page.locator(".overview tbody tr")
        names, classes = (rows.locator(part).all_inner_texts() for part in ("th", ".tag"))
        trend = dict(zip(names, classes, strict=True))
        assert [trend[name] for name in ("q17", "q07", "q09")] == [
            "improves",
            "flaps",
            "the plan decides",
        ]
    assert (folder / "report.html").stat().st_size < 15_000_000
