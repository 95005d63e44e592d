"""A report with much in it, and what the tests of both browsers ask of it."""

import csv
import re
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest
from matplotlib.image import imread

from explained import add_details
from pagesweep.report.page import write_report
from synthetic import ALL_DATA, OLAP, Workload, make_study

FORMULA = '=1+1;@"é",x'
CUT_OFF = """() => [...document.querySelectorAll("main *")].filter((node) => {
  const box = node.getBoundingClientRect();
  const scrolls = node.matches(".scroll, .tree ol, pre") && node.scrollWidth > node.clientWidth + 1;
  const juts = box.right > document.documentElement.clientWidth + 1;
  return node.checkVisibility() && (scrolls || juts);
}).map((node) => node.outerHTML.slice(0, 80))"""
IN_SIGHT = "(id) => Math.abs(document.getElementById(id).getBoundingClientRect().top) < innerHeight"
VIEW = """() => [
  ...["#grid-title", "#cell-detail h3", "#plan-detail h3", "#plan-detail p > b"].map(
    (part) => document.querySelector(part).textContent),
  document.querySelector("#plan-choosers select").selectedOptions[0].text,
]"""
TRAVEL = "(step) => new Promise((done) => { onpopstate = () => done(); history.go(step); })"


@contextmanager
def opened(browser, report, width=1280, height=800, **options):
    """The report, offline. On the way out, it must have logged nothing and asked for nothing."""
    address = report.as_uri()
    noise, requests = [], set()
    with browser.new_context(
        offline=True, viewport={"width": width, "height": height}, **options
    ) as context:
        page = context.new_page()
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(str(error)))
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.goto(address)
        yield page
    assert noise == []
    assert requests <= {address}


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value


def rich_report(folder):
    """Six sizes and two sets of queries, with cells that settled early."""
    costs = {"options": ["page_costs=stock", "page_costs=scaled"]}
    queries = replace(OLAP, axes=costs, queries=("q01", "q02"))
    make_study(
        folder,
        workloads=[Workload(FORMULA, "pgbench", {"clients": [4]}), queries],
        data=ALL_DATA,
        noise=0.004,
        sequential=True,
        edit=add_details,
        lock_yaml=f"study: {'long' * 60}\nlast_key: 1",
    )
    return write_report(folder)


def check_exports(report, table, image, text):
    """Those of its first grid, against `summary.csv`."""

    def rows(path):
        every = csv.DictReader(path.read_text("utf-8").splitlines())
        return [row for row in every if row["metric"] == "tps"]

    taken, stored = rows(table), rows(report.with_name("tables") / "summary.csv")
    assert {row["workload"] for row in taken} == {f"'{FORMULA}"}
    for ours, theirs in zip(taken, stored, strict=True):
        for column, field in ours.items():
            if not column.startswith("answer_") and field != theirs[column]:
                assert float(field) == pytest.approx(float(theirs[column]), rel=1e-5)

    assert max(map(len, text.splitlines())) <= 72
    change = 100 * (float(stored[-1]["ratio"]) - 1)
    assert re.search(rf"^32/8 +3e +[\d,]+ tps +{change:.1f}% .* worse$", text, re.M)

    # Small pages, on the left, are blue, and large ones orange.
    pixels = imread(image)
    left, right = pixels[:, 240:500], pixels[:, -320:-60]
    assert left[..., 2].mean() - left[..., 0].mean() > 0.1
    assert right[..., 0].mean() - right[..., 2].mean() > 0.1


def on_paper(pdf):
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
    return text.stdout.decode()


def not_on_paper(pdf, tiles):
    """Of these tiles' changes, and of some words that are folded away or far to the right."""
    text = on_paper(pdf)
    changes = [re.search(r"[\d.]+%", tile)[0] for tile in tiles]
    wanted = (*changes, "last_key", "128 TB", "o_orderpriority")
    return [word for word in wanted if word not in text]
