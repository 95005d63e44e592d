"""Bring `figures/` up to date with `tables/`."""

import hashlib
import multiprocessing
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib

from pagesweep.files import file_sha256, read_json, short_hash, write_atomically, write_json
from pagesweep.report.figures.chart import Chart
from pagesweep.report.figures.index import index_text
from pagesweep.report.figures.kinds import KINDS
from pagesweep.report.figures.names import SAFE, file_names
from pagesweep.report.figures.render import FORMATS, render
from pagesweep.report.figures.scorecard import scorecard_chart
from pagesweep.report.results import Results
from pagesweep.report.wording.sweeps import sweeps

# Our figures' names, each with a digest of what it shows. It is apart from index.json, which
# Snakemake may delete before the job starts.
_LEDGER = ".drawn.json"
_INDEX = "index.md"
_FIGURES_PER_PROCESS = 4
_MOST_PROCESSES = 8


def plan_figures(folder: Path) -> dict[str, Chart]:
    """Every figure of a study's workloads by its file name, in reading order."""
    return _plan(Results(folder))


def _plan(results: Results, *first: Chart | None) -> dict[str, Chart]:
    every = (chart for kind in KINDS for chart in kind.charts(results))
    wanted = (chart for chart in every if not _is_one_of_many(results, chart))
    charts = [*filter(None, first), *sorted(wanted, key=lambda chart: chart.workload)]
    return dict(zip(file_names([chart.name for chart in charts]), charts, strict=True))


def _is_one_of_many(results: Results, chart: Chart) -> bool:
    """Dozens of values of a variable would make hundreds of figures that nobody opens."""
    told, shown = sweeps(results).get(chart.workload), {cell.options for cell in chart.cells}
    return told is not None and len(shown) == 1 and not shown & told


def write_figures(folder: Path) -> list[Path]:
    """Draw what has changed, remove what no longer belongs, and return all the files."""
    results, figures = Results(folder), folder / "figures"
    charts = _plan(results, scorecard_chart(results))
    files = _update(figures, charts)
    write_atomically(figures / _INDEX, index_text(results, charts))
    return [*files, figures / _INDEX]


def _update(figures: Path, charts: Mapping[str, Chart]) -> list[Path]:
    code = _code_version()
    digests = {
        name: hashlib.sha256(f"{code}{chart!r}".encode()).hexdigest()
        for name, chart in charts.items()
    }
    drawn = _read_ledger(figures)
    for name in drawn.keys() - charts.keys():
        for path in _files(figures, name):
            path.unlink(missing_ok=True)
    stale = {
        name: chart
        for name, chart in charts.items()
        if drawn.get(name) != digests[name] or not all(map(Path.exists, _files(figures, name)))
    }
    # Should this run be killed, the next must know these files as ours, and not trust them.
    ledger = {**digests, **dict.fromkeys(stale, "")}
    write_json(figures / _LEDGER, ledger)
    try:
        for name in _draw_all(figures, stale):
            ledger[name] = digests[name]
    finally:
        write_json(figures / _LEDGER, ledger)
    entries = [_index_entry(name, chart) for name, chart in charts.items() if chart.workload]
    write_json(figures / "index.json", entries)
    return [path for name in charts for path in _files(figures, name)]


def remove_figures(folder: Path) -> None:
    """Remove the figures that were drawn here, and none of the user's own files."""
    figures = folder / "figures"
    ours = [path for name in _read_ledger(figures) for path in _files(figures, name)]
    for path in (*ours, figures / "index.json", figures / _INDEX, figures / _LEDGER):
        path.unlink(missing_ok=True)


def _files(figures: Path, name: str) -> list[Path]:
    return [figures / f"{name}.{suffix}" for suffix in FORMATS]


def _index_entry(name: str, chart: Chart) -> dict[str, str]:
    return {
        "name": name,
        "title": chart.title,
        "caption": f"{chart.subtitle}. {chart.caption} {chart.notes}",
        "workload": chart.workload,
    }


def _code_version() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return short_hash([matplotlib.__version__, *map(file_sha256, sources)])


def _read_ledger(figures: Path) -> dict[str, str]:
    try:
        ledger = dict(read_json(figures / _LEDGER))
        # Files get removed by these names, so none may lead out of the folder.
        return {name: digest for name, digest in ledger.items() if SAFE.fullmatch(name)}
    except (OSError, ValueError, TypeError):
        return {}


def _draw(figures: Path, name: str, chart: Chart) -> str:
    for suffix, content in render(chart).items():
        write_atomically(figures / f"{name}.{suffix}", content)
    return name


def _draw_all(figures: Path, charts: Mapping[str, Chart]) -> Iterator[str]:
    """Yields each name once its files are written."""
    jobs = ([figures] * len(charts), charts.keys(), charts.values())
    processes = min(
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1,
        len(charts) // _FIGURES_PER_PROCESS,
        _MOST_PROCESSES,
    )
    if processes < 2:
        yield from map(_draw, *jobs)
        return
    # Any other start method would import the calling Snakemake script again, and so run it.
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        yield from pool.map(_draw, *jobs)
