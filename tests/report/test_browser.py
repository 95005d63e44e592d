import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from pagesweep.importers.external import import_folder
from pagesweep.report.page import write_report
from synthetic import OLAP, RW, Workload, make_study

pytestmark = pytest.mark.browser

TPCH_XEON = Path(__file__).parents[3] / "shared/reference/pg-block-bench/tpch-xeon"
QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic "
    "--no-first-run"
)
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
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET.split())
        yield launched
        launched.close()


@contextmanager
def opened(browser, folder, width=1280):
    """The report, offline. On the way out, it must have logged nothing and asked for nothing."""
    address = write_report(folder).as_uri()
    noise, requests = [], []
    with browser.new_context(offline=True, viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
    assert noise == []
    assert requests == [address]


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


def test_a_finding_leads_to_its_grid_and_on_to_the_plan_difference(browser, tmp_path):
    make_study(tmp_path, workloads=[RW, FEW], wal=(8,), noise=0.002)
    with opened(browser, tmp_path) as page:
        page.locator(".findings li", has_text="single queries").get_by_role("link").click()
        shows(page, "#grid-title", "olap, Q7: time")
        assert page.locator("#cell-detail h3").inner_text().startswith("4 kB data / 8 kB WAL")
        assert page.locator("#cell-detail tbody tr").count() == 3
        page.click("#to-plan")
        shows(page, "#plan-detail h3", "Q7")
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

    make_study(
        tmp_path,
        workloads=[Workload(HOSTILE, "sql", {"clients": [1]}, (HOSTILE.replace("/", ""),))],
        wal=(8,),
        unsupported=[{"data_block_kb": 4}],
        warnings=[({}, HOSTILE, HOSTILE)],
        edit=poison,
        **dict.fromkeys(("name", "published", "lock_yaml"), HOSTILE),
        notes=[HOSTILE],
    )
    for path in tmp_path.glob("trials/**/plans/*"):
        name = HOSTILE.replace('"', '\\"')
        text = HOSTILE if path.suffix == ".sql" else path.read_text().replace("orders", name)
        path.write_text(text)
    with opened(browser, tmp_path) as page:
        for selector in ("h1", ".findings", "#grid-title", ".tree", "#plan-detail pre", "#limits"):
            assert HOSTILE in page.locator(selector).first.text_content()
        page.locator("#grid-panels .hole a").click()
        shows(page, "#cell-detail", "No value: unsupported")
        assert HOSTILE in page.inner_text("#cell-detail .caution")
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
    with opened(browser, tmp_path, width=390) as page:
        holes = page.locator("#grid-panels .hole").all_inner_texts()
        assert holes == ["not run", "unsupported"] * 2
        assert page.evaluate(DRAW_EVERYTHING) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.skipif(not TPCH_XEON.is_dir(), reason="the published results are not here")
def test_the_full_imported_grid_is_small_and_classes_queries_as_the_talk_did(browser, tmp_path):
    folder = import_folder(TPCH_XEON, "xeon", tmp_path)
    with opened(browser, folder) as page:
        assert page.locator("#grid-panels .tile").count() == 42
        page.get_by_label("Queries of").select_option(label="tpch, 16 MB WAL segments")
        rows = page.locator(".overview tbody tr")
        names, classes = (rows.locator(part).all_inner_texts() for part in ("th", ".tag"))
        trend = dict(zip(names, classes, strict=True))
        assert [trend[name] for name in ("Q17", "Q7", "Q9")] == ["improves", "flaps", "flaps"]
    assert (folder / "report.html").stat().st_size < 15_000_000
