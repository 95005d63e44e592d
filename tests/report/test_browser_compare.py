"""The page of `pagesweep compare`."""

import base64
import re
import shutil

import pytest

from browsing import CUT_OFF, on_paper, opened
from pagesweep.report.compare import write_comparison
from synthetic import COPY, RW, make_study

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("four")
    studies = [
        make_study(
            folder / name,
            name=f"on_the_{name}_of_our_machines",
            hosts=(f"{name}.databases.example",),
            workloads=[RW, COPY],
            wal=(8,),
            raw=False,
            seed=seed,
            effect=seed % 3,
        ).folder
        for seed, name in enumerate(("first", "second", "third", "fourth"))
    ]
    return write_comparison(studies, "four", folder) / "report.html"


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_paper_holds_the_last_study_and_what_was_folded(browser, report):
    with opened(browser, report) as page:
        printed = on_paper(page.pdf(format="A4"))
        fields = page.locator(".side-by-side td:nth-last-child(2)").all_text_contents()
        assert [end for one in fields if (end := one.split()[0]) not in printed] == []
        assert printed.count("Together") >= page.locator(".side-by-side").count()
        page.set_viewport_size({"width": 700, "height": 800})
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("#others table").first.is_visible()
        assert page.evaluate(CUT_OFF) == []


def test_it_fits_a_phone(browser, report):
    with opened(browser, report, width=390) as page:
        assert page.evaluate(CUT_OFF) == []


def test_verdicts_have_the_words_of_the_report(browser, report):
    with opened(browser, report) as page:
        words = set(page.locator(".side-by-side small").all_text_contents())
        assert words - {""} == {"better", "worse", "within 2%", "not known"}
        assert "open" not in page.locator(".side-by-side td:last-child").all_text_contents()


def test_better_is_to_the_right_also_for_a_time(browser, report):
    with opened(browser, report) as page:
        svg = base64.b64decode(page.get_attribute("img", "src").partition(",")[2]).decode()
    dots = re.findall(r'<use [^>]* x="([\d.]+)"[^>]*fill: (#2166ac|#c85a00)', svg)
    better, worse = (
        [float(x) for x, fill in dots if fill == own] for own in ("#2166ac", "#c85a00")
    )
    assert "lower is better" in svg
    assert min(better) > max(worse)
