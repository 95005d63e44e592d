"""What browsers do differently: history, downloads and paper. Playwright cannot drive Debian's."""

import base64
import shutil

import pytest

from browsing import CUT_OFF, IN_SIGHT, TRAVEL, VIEW, check_exports, not_on_paper, rich_report

pytestmark = pytest.mark.browser
webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")

CSS = "css selector"
QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    binary, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not binary or not driver:
        pytest.skip("Firefox or geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    for name, value in (QUIET | saving).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as launched:
        yield launched


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    return rich_report(tmp_path_factory.mktemp("report"))


@pytest.fixture
def firefox(browser, report):
    browser.get(report.as_uri())
    return browser


def call(firefox, function, *arguments):
    return firefox.execute_script(f"return ({function})(...arguments)", *arguments)


def test_every_view_survives_back_a_reload_and_another_tab(firefox):
    views = [call(firefox, VIEW)]
    for part in (
        "#grid-panels .worse a",
        "option[value=wal_bytes_per_tx]",
        "#plan-choosers option:last-child",
        ".tabs a:not([aria-current])",
    ):
        firefox.find_elements(CSS, part)[-1].click()
        views.append(call(firefox, VIEW))
    assert len(set(map(tuple, views))) == len(views)

    firefox.refresh()
    assert (call(firefox, VIEW), call(firefox, IN_SIGHT, "plan-detail")) == (views[-1], True)
    address, first = firefox.current_url, firefox.current_window_handle
    firefox.switch_to.new_window("tab")
    firefox.get(address)
    assert (call(firefox, VIEW), call(firefox, IN_SIGHT, "plan-detail")) == (views[-1], True)
    firefox.close()
    firefox.switch_to.window(first)

    for earlier in reversed(views[:-1]):
        call(firefox, TRAVEL, -1)
        assert call(firefox, VIEW) == earlier


def test_a_grid_is_taken_away_as_csv_as_text_and_as_an_image(firefox, report, downloads):
    from selenium.webdriver.support.wait import WebDriverWait

    def saved(_):
        files = sorted(path for path in downloads.iterdir() if path.stat().st_size)
        return [path.suffix for path in files] == [".csv", ".png"] and files

    for button in firefox.find_elements(CSS, "#grid-exports button"):
        button.click()
    table, image = WebDriverWait(firefox, 60, 0.1, [FileNotFoundError]).until(saved)
    check_exports(report, table, image, firefox.find_element(CSS, "#grid-text pre").text)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_neither_a_narrow_window_nor_paper_cuts_anything_off(firefox):
    firefox.set_window_size(500, 800)
    assert call(firefox, CUT_OFF) == []
    tiles = firefox.find_elements(CSS, ":is(#grid-panels, .overview) .worse b")
    assert not_on_paper(base64.b64decode(firefox.print_page()), [t.text for t in tiles]) == []
