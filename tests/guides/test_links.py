"""No link into the manual, or out of it to a file, leads nowhere."""

import re

import pytest

from guides.manual import FENCED, PAGES
from project import ROOT


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def is_dead(path, anchor):
    return not path.exists() or (anchor and anchor not in anchors(path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_lead_somewhere(page):
    assert [link for link in links(page) if is_dead(*link)] == []


def test_the_readme_links_every_page():
    readme, *others = PAGES
    assert set(others) - {path for path, _ in links(readme)} == set()


def test_the_pages_that_the_code_names_exist():
    named = {
        (ROOT / page, anchor)
        for folder in ("workflow", "resources", "config", "benchmarks", "tests")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".smk", ".yaml", ".j2", ".c", ".js", ".sql")
        for page, anchor in re.findall(r"\b(docs/[\w-]+\.md)#?([\w-]*)", path.read_text())
    }
    assert named
    assert [link for link in named if is_dead(*link)] == []
