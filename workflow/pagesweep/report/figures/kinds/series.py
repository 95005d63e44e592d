"""What happened during a run: a line for each variant, with warm-up and checkpoints marked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import cell_key, grouped
from pagesweep.core.main_results import TPS
from pagesweep.report.figures import ticks
from pagesweep.report.figures.chart import Chart, chart_of
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL, key
from pagesweep.report.figures.lines import MOST_LINES, Pen, draw_key, line_keys, pens_for
from pagesweep.report.figures.page import MUTED, Page
from pagesweep.report.results import Results
from pagesweep.report.series import TRACKS, means_over, read_seconds
from pagesweep.report.wording import labels
from pagesweep.tables.rows import TrialRow

_MOST_POINTS = 400
_MOST_CHECKPOINT_LINES = 8  # of one trial; more would hide the data
_LEFT, _WIDTH, _HEIGHT = 0.75, 8.5, 0.85


@dataclass(frozen=True)
class Trace:
    pen: Pen
    seconds: tuple[float, ...]
    tracks: tuple[tuple[float | None, ...], ...]  # in the order of `TRACKS`
    checkpoints: tuple[float, ...]


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    traces: tuple[Trace, ...]

    def draw(self, page: Page) -> None:
        top = draw_key(page, [trace.pen for trace in self.traces], _LEFT, 0, _WIDTH)
        if self.start < 0:
            zero = _LEFT + _WIDTH * -self.start / (self.end - self.start)
            page.text(zero - 0.05, top + 0.08, "warm-up", size=8, align="right", colour=MUTED)
            page.text(zero + 0.05, top + 0.08, "timed window", size=8, colour=MUTED)
            top += 0.15
        top = self._draw_checkpoints(page, top)
        axes = None
        for index, (heading, unit, reach) in enumerate(TRACKS.values()):
            known = [v for trace in self.traces for v in trace.tracks[index] if v is not None]
            if not known:
                continue
            axes = self._axes(page, top, _HEIGHT, heading)
            marks = ticks.from_zero(max(reach, *known), unit, 3)
            ticks.apply(axes.yaxis, marks)
            axes.set_ylim(0, 1.03 * marks[-1][0])
            axes.grid(axis="y")
            for trace in self.traces:
                values = [math.nan if value is None else value for value in trace.tracks[index]]
                pen, every = trace.pen, 1 + len(values) // 40
                axes.plot(
                    trace.seconds,
                    values,
                    f"-{pen.marker}",
                    c=pen.colour,
                    lw=1,
                    ms=3,
                    markevery=every,
                )
                if 0 < len(trace.checkpoints) <= _MOST_CHECKPOINT_LINES:
                    axes.vlines(trace.checkpoints, 0, marks[-1][0], pen.colour, ":", lw=0.7)
            top += _HEIGHT + 0.32
        if axes:
            ticks.apply(axes.xaxis, ticks.between(self.start, self.end))
            axes.set_xlim(self.start, self.end)
            label = "seconds since the start of the timed window"
            page.text(_LEFT + _WIDTH / 2, top + 0.28, label, size=8.5, align="center")

    def _axes(self, page: Page, top: float, height: float, heading: str) -> Axes:
        page.text(_LEFT, top + 0.1, heading)
        axes = page.axes((_LEFT, top + 0.22, _WIDTH, height))
        axes.set_xticks([])
        axes.set_xlim(self.start, self.end)
        if self.start < 0:
            axes.axvspan(self.start, 0, color="#ededed", linewidth=0, zorder=0)
        return axes

    def _draw_checkpoints(self, page: Page, top: float) -> float:
        if not any(trace.checkpoints for trace in self.traces):
            page.text(_LEFT, top + 0.1, "No checkpoint was seen to start")
            return top + 0.25
        height = 0.1 * len(self.traces) + 0.05
        axes = self._axes(page, top, height, "Checkpoint starts")
        axes.set_yticks([])
        axes.set_ylim(len(self.traces) - 0.25, -0.75)
        for lane, trace in enumerate(self.traces):
            lanes, pen = [lane] * len(trace.checkpoints), trace.pen
            axes.plot(trace.checkpoints, lanes, pen.marker, color=pen.colour, ms=4.5, clip_on=False)
        return top + height + 0.32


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
            for part in _parts(results, [firsts[cell] for cell in figure]):
                read = ((trial, read_seconds(Path(trial.raw) / "series.csv")) for trial in part)
                if runs := [(trial, series) for trial, series in read if len(series)]:
                    yield _chart(results, runs)


def _parts(results: Results, trials: list[TrialRow]) -> list[list[TrialRow]]:
    """All variants if one can follow so many lines, else the baseline's row and its column."""
    if len(trials) <= MOST_LINES:
        return [trials]
    parts = []
    for column in (WAL, DATA):
        sizes = [getattr(trial.cell, column) for trial in trials]
        usual = results.context.baseline.get(column)
        size = usual if usual in sizes else sizes[0]
        parts.append([trial for trial in trials if getattr(trial.cell, column) == size])
    return parts


def trace_of(pen: Pen, series: pd.DataFrame, step: int) -> Trace:
    means = means_over(series, step)
    means = means.reindex(range(means.index[0], means.index[-1] + 1))
    return Trace(
        pen=pen,
        seconds=tuple((index + 0.5) * step for index in means.index.tolist()),
        tracks=tuple(
            tuple(None if math.isnan(v) else v for v in means[c].tolist()) for c in TRACKS
        ),
        checkpoints=tuple((series["second"][series["checkpoint"] > 0] + 0.5).tolist()),
    )


def _chart(results: Results, runs: list[tuple[TrialRow, pd.DataFrame]]) -> Chart:
    cells = [trial.cell for trial, _ in runs]
    times = [second for _, series in runs for second in series["second"].tolist()]
    step = math.ceil((max(times) + 1 - min(times)) / _MOST_POINTS)
    rounds = sorted({trial.round for trial, _ in runs})
    pens = pens_for(cells, [results.baseline_of(cell) == cell for cell in cells])
    traces = tuple(
        trace_of(
            replace(pen, label=f"{pen.label}, round {trial.round}") if rounds[1:] else pen,
            seconds,
            step,
        )
        for pen, (trial, seconds) in zip(pens, runs, strict=True)
    )
    absent = [
        heading
        for index, (heading, _, _) in enumerate(TRACKS.values())
        if all(value is None for trace in traces for value in trace.tracks[index])
    ]
    return chart_of(
        results,
        cells,
        topic=("series",),
        metrics=[TPS.metric],
        title="over time",
        caption=(
            f"One trial of each variant{'' if rounds[1:] else f', from round {rounds[0]}'}:",
            "it shows how a run went, not whether variants differ.",
            f"Each point is the mean of {labels.count(step, 'second')}." if step > 1 else "",
            "The warm-up is shaded." if min(times) < 0 else "",
            f"Not measured: {'; '.join(absent)}." if absent else "",
        ),
        body=Timeline(min(times) // step * step, (max(times) // step + 1) * step, traces),
    )
