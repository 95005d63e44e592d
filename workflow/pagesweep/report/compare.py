"""`pagesweep compare`: finished studies side by side, as text, tables, a figure and a page."""

import base64
import re
from pathlib import Path

from pagesweep.core.columns import CELL
from pagesweep.errors import PagesweepError
from pagesweep.files import write_atomically, write_json
from pagesweep.report.deciding.comparison import SideBySide, compare
from pagesweep.report.deciding.findings import find
from pagesweep.report.figures.comparison import draw
from pagesweep.report.page.html import fill
from pagesweep.report.results import Results
from pagesweep.report.text.comparison import mail
from pagesweep.report.text.layout import document
from pagesweep.report.wording import comparison as said
from pagesweep.report.wording.differences import Difference, differences
from pagesweep.report.wording.headline import headline
from pagesweep.tables.files import write_rows

MOST_STUDIES = 7  # as many as the figure has colours
_MARK = "comparison.json"
_OWN = {_MARK, "summary.txt", "report.html", "tables", "figures"}
_FROM_SUMMARY = ("metric", "mean", "ratio", "ratio_low", "ratio_high", "verdict", "status", "pairs")


def write_comparison(
    folders: list[Path], name: str, results: Path, *, figures: bool = True
) -> Path:
    """Write `results/<name>/`, and return it. The studies are only read."""
    target = _own_folder(results, name)
    if not 2 <= len(folders) <= MOST_STUDIES:
        raise PagesweepError(f"compare takes 2 to {MOST_STUDIES} folders, each results/<study>.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise PagesweepError("compare: a folder is given twice. Name each study once.")
    comparison = compare(name, {str(folder): _read(folder) for folder in folders})
    differing = differences(comparison)
    # First, so that the folder is known as ours even if this is cut short.
    write_json(target / _MARK, {side.letter: side.folder for side in comparison.sides})
    _write_tables(comparison, differing, target / "tables")
    images = draw(comparison) if figures else {}
    for suffix in ("png", "svg"):
        (path := target / f"figures/comparison.{suffix}").unlink(missing_ok=True)
        if images:
            write_atomically(path, images[suffix])
    write_atomically(target / "summary.txt", document(mail(comparison, differing)))
    write_atomically(target / "report.html", _page(comparison, differing, images.get("svg")))
    return target


def _own_folder(results: Path, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise PagesweepError(
            f"--study {name!r} cannot name a folder. Use letters, digits and _ . -"
        )
    folder = results / name
    held = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if held and (_MARK not in held or held - _OWN):
        raise PagesweepError(
            f"{folder} holds a study, or files that compare did not write. Choose another name "
            "with --study."
        )
    return folder


def _read(folder: Path) -> Results:
    try:
        results = Results(folder)
        _ = find(results), results.facts
    except (ValueError, KeyError, TypeError) as error:
        raise PagesweepError(
            f"{folder}/tables: not as pagesweep wrote them ({str(error)[:200]}). Run that study "
            "again: it measures nothing twice."
        ) from None
    return results


def _write_tables(comparison: SideBySide, differing: list[Difference], tables: Path) -> None:
    rows = [
        (
            *(number, side.letter, side.results.context.name, reading.cell.at(grid.step)),
            *(getattr(reading, column) for column in _FROM_SUMMARY),
            *("yes" if match.main else "no", match.agreement),
        )
        for number, match in enumerate(comparison.matches, 1)
        for side, (grid, reading) in match.found.items()
    ]
    columns = ["result", "letter", "study", *CELL, *_FROM_SUMMARY, "main", "agreement"]
    write_rows(tables, "comparison", rows, columns)
    values = [
        (one.topic, one.name, side.letter, side.results.context.name, value)
        for one in differing
        for side, value in one.values.items()
    ]
    write_rows(tables, "differences", values, ["topic", "name", "letter", "study", "value"])


def _page(comparison: SideBySide, differing: list[Difference], svg: bytes | None) -> str:
    return fill(
        "comparison.html.j2",
        ["paper"],
        comparison=comparison,
        words=said,
        headline=headline,
        differences=differing,
        figure=base64.b64encode(svg).decode() if svg else "",
    )
