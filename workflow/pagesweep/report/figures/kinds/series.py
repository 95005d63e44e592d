"""What happened during a run: a line for each variant, with warm-up and checkpoints marked."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.main_results import TPS
from pagesweep.report.figures import scales
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL, key, usual
from pagesweep.report.figures.lines import MOST_LINES, Line, Lines, Plot, Strip, line_keys, pens_for
from pagesweep.report.figures.page import Pen
from pagesweep.report.results import Results
from pagesweep.report.series import means_over, read_seconds
from pagesweep.report.wording import labels
from pagesweep.report.wording.labels import TRACKS
from pagesweep.tables.rows import TrialRow

_MOST_POINTS = 400


def charts(results: Results) -> Iterator[Chart]:
    # The first round is chosen without looking at the results, and stays as rounds are added.
    firsts: dict[CellColumns, TrialRow] = {}
    for trial in sorted(results.read(TrialRow), key=lambda t: (t.round, cell_key(t.cell))):
        if trial.status == "ok" and trial.raw and (Path(trial.raw) / "series.csv").is_file():
            firsts.setdefault(trial.cell, trial)
    for cells in grouped(sorted(firsts, key=cell_key), lambda cell: cell.workload).values():
        columns = line_keys(results, cells)
        held = [column for column in CONDITIONS if column not in columns]
        for figure in grouped(cells, partial(key, columns=held)).values():
            for part in _parts(results, figure):
                trials = (firsts[cell] for cell in part)
                read = ((trial, read_seconds(Path(trial.raw) / "series.csv")) for trial in trials)
                if runs := [(trial, series) for trial, series in read if len(series)]:
                    yield _chart(results, runs)


def _parts(results: Results, cells: list[CellColumns]) -> list[list[CellColumns]]:
    """All variants if one can follow so many lines, else the baseline's row and its column."""
    if len(cells) <= MOST_LINES:
        return [cells]
    sizes = {column: usual(results, cells, column) for column in (WAL, DATA)}
    return [[cell for cell in cells if getattr(cell, c) == size] for c, size in sizes.items()]


def tracks_of(pen: Pen, series: pd.DataFrame, step: int) -> dict[str, Line]:
    """A line for each of `TRACKS`, with gaps where seconds are missing."""
    means = means_over(series, step)
    means = means.reindex(range(means.index[0], means.index[-1] + 1))
    seconds = tuple((index + 0.5) * step for index in means.index.tolist())
    return {
        name: Line(pen, seconds, tuple(None if math.isnan(v) else v for v in means[name].tolist()))
        for name in TRACKS
    }


def _checkpoints(runs: list[tuple[Pen, pd.DataFrame]]) -> Strip:
    lanes = []
    for lane, (pen, series) in enumerate(runs):
        starts = tuple((series["second"][series["checkpoint"] > 0] + 0.5).tolist())
        lanes += [Line(pen, starts, (-lane,) * len(starts), joined=False)] if starts else []
    heading = "Checkpoint starts" if lanes else "No checkpoint was seen to start"
    plot = Plot(heading, scales.Scale(-len(runs), 1), tuple(lanes))
    return Strip((plot,), 0.1 * (len(runs) + 1), key=tuple(pen for pen, _ in runs))


def _chart(results: Results, trials: list[tuple[TrialRow, pd.DataFrame]]) -> Chart:
    cells, rounds = [trial.cell for trial, _ in trials], {trial.round for trial, _ in trials}
    runs = [
        (pen._replace(label=f"{pen.label}, round {trial.round}") if len(rounds) > 1 else pen, own)
        for pen, (trial, own) in zip(pens_for(results, cells), trials, strict=True)
    ]
    seconds = [second for _, own in runs for second in own["second"].tolist()]
    first, last = min(seconds), max(seconds)
    step = math.ceil((last + 1 - first) / _MOST_POINTS)
    tracks = [tracks_of(pen, own, step) for pen, own in runs]
    strips, absent = [_checkpoints(runs)], []
    for name, (heading, unit, reach) in TRACKS.items():
        lines = tuple(own[name] for own in tracks)
        if known := [value for line in lines for value in line.ys if value is not None]:
            scale = scales.from_zero(0, max(reach, *known), unit)
            strips.append(Strip((Plot(heading, scale, lines),), 0.85))
        else:
            absent.append(heading)
    across = scales.between(first // step * step, (last // step + 1) * step)
    across = replace(across, band=(across.low, 0)) if first < 0 else across
    return chart_of(
        results,
        cells,
        topic=("series",),
        metrics=[TPS.metric],
        title="over time",
        caption=(
            f"One trial of each variant{'' if len(rounds) > 1 else f', from round {min(rounds)}'}:",
            "it shows how a run went, not whether variants differ.",
            f"Each point is the mean of {labels.count(step, 'second')}." if step > 1 else "",
            "The warm-up is shaded." if first < 0 else "",
            f"Not measured: {'; '.join(absent)}." if absent else "",
        ),
        body=Lines(across, "seconds since the start of the timed window", tuple(strips)),
    )
