"""The manual's pages, and the fenced blocks in them."""

import re
import textwrap

from project import ROOT

PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "config/README.md")]
PAGES += sorted(ROOT.glob("docs/*.md"))
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```\n", re.MULTILINE | re.DOTALL)


def blocks(page):
    """The language and the text of each, in order."""
    found = FENCED.findall((ROOT / "docs" / page).read_text())
    return [(language, textwrap.dedent(text)) for language, text in found]


def block_with(page, words):
    (found,) = (text for _, text in blocks(page) if words in text)
    return found
