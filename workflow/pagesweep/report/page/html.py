"""What the pages share: a style, and templates in which every user's text is escaped."""

from typing import Any

import jinja2

from pagesweep.files import RESOURCES
from pagesweep.version import __version__

FOLDER = RESOURCES / "report"


def fill(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = (FOLDER / "report.css").read_text("utf-8")
    return templates.get_template(template).render(values, style=style, version=__version__)
