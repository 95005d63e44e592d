"""What happened during a run: a line for each variant, with warm-up and checkpoints marked."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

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
from pagesweep.report.series import Lack, means_over, read_run
from pagesweep.report.wording import labels, names
from pagesweep.report.wording.labels import TRACKS
from pagesweep.report.wording.series import WARM_UP, why_no_series
from pagesweep.tables.rows import TrialRow

_MOST_POINTS = 400


def charts(results: Results) -> Iterator[Chart]:
    ran = (cell for cell, own in results.trials.items() if any(t.status == "ok" for t in own))
    for cells in grouped(sorted(ran, key=cell_key), lambda cell: cell.workload).values():
        columns = line_keys(results, cells)
        held = [column for column in CONDITIONS if column not in columns]
        for figure in grouped(cells, partial(key, columns=held)).values():
            for part in _parts(results, figure):
                firsts = {cell: _first_run(results.trials[cell]) for cell in part}
                if runs := [run for run in firsts.values() if run]:
                    yield _chart(results, runs, [cell for cell in part if not firsts[cell]])


def _first_run(trials: list[TrialRow]) -> tuple[TrialRow, pd.DataFrame] | None:
    """It is chosen without looking at the results, and stays as rounds are added."""
    read = ((trial, read_run(trial)) for trial in trials if trial.status == "ok")
    return next(((trial, run) for trial, run in read if not isinstance(run, Lack)), None)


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


def _chart(
    results: Results, trials: list[tuple[TrialRow, pd.DataFrame]], lacking: list[CellColumns]
) -> Chart:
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
            WARM_UP if first < 0 else "",
            *(
                f"No line for {labels.listed([names.variant(results, c) for c in own])}: {why}."
                for why, own in grouped(lacking, lambda c: why_no_series(results.trials[c])).items()
            ),
            f"Not measured: {'; '.join(absent)}." if absent else "",
        ),
        body=Lines(across, "seconds since the start of the timed window", tuple(strips)),
    )
