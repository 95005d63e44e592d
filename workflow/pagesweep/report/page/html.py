"""What the pages share: a style, and templates in which every user's text is escaped."""

import base64
import hashlib
from collections.abc import Iterable
from typing import Any

import jinja2

from pagesweep.files import RESOURCES
from pagesweep.version import __version__

FOLDER = RESOURCES / "report"


def fill(template: str, scripts: Iterable[str], **values: Any) -> str:
    """Only these scripts may run in it: the page's policy names their hash."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = (FOLDER / "report.css").read_text("utf-8")
    script = "\n".join((FOLDER / f"{name}.js").read_text("utf-8") for name in scripts)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template(template).render(
        values, style=style, script=script, script_hash=script_hash, version=__version__
    )
