"""What happened during a run: a line for each variant, with warm-up and checkpoints marked."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from matplotlib.axes import Axes

from pagesweep.core.grids import is_baseline
from pagesweep.report import labels
from pagesweep.report.figures import facets, ticks
from pagesweep.report.figures.chart import Chart, make_chart
from pagesweep.report.figures.facets import CONDITIONS, DATA, WAL
from pagesweep.report.figures.lines import MOST_LINES, Pen, draw_key, line_columns, make_pens
from pagesweep.report.figures.page import MUTED, Page
from pagesweep.report.figures.results import Key, Results, Trial, key

# For each column of series.csv: heading, unit, and the least that its axis reaches, so that an
# idle resource looks idle.
_TRACKS = {
    "tps": ("Throughput, tps", "", 0),
    "latency_ms": ("Mean latency", "ms", 0),
    "cpu_percent": ("CPU", "%", 100),
    "iowait_percent": ("iowait", "%", 10),
    "disk_util_percent": ("Disk utilisation", "%", 100),
    "device_read_bytes": ("Read from the device, a second", "bytes", 2**20),
    "device_write_bytes": ("Written to the device, a second", "bytes", 2**20),
}
_MOST_POINTS = 400
_MOST_CHECKPOINT_LINES = 8  # of one trial; more would hide the data
_LEFT, _WIDTH, _HEIGHT = 0.75, 8.5, 0.85

Second = dict[str, float]


@dataclass(frozen=True)
class Trace:
    pen: Pen
    seconds: tuple[float, ...]
    tracks: tuple[tuple[float | None, ...], ...]  # in the order of `_TRACKS`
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
        for index, (heading, unit, reach) in enumerate(_TRACKS.values()):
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
    firsts: dict[Key, Trial] = {}
    for trial in sorted(results.trials, key=lambda trial: trial.round):
        if key(trial.cell) not in firsts and (trial.raw / "series.csv").is_file():
            firsts[key(trial.cell)] = trial
    for workload in results.varying:
        own = [firsts[cell] for cell in sorted(firsts, key=facets.order) if cell[0] == workload]
        columns = line_columns(results, [trial.cell for trial in own])
        figures: dict[Key, list[Trial]] = defaultdict(list)
        for trial in own:
            figures[key(trial.cell, [c for c in CONDITIONS if c not in columns])].append(trial)
        for trials in figures.values():
            for part in _parts(results, trials):
                runs = [(trial, read_series(trial.raw / "series.csv")) for trial in part]
                runs = [(trial, seconds) for trial, seconds in runs if seconds]
                if runs:
                    yield _chart(results, runs)


def _parts(results: Results, trials: list[Trial]) -> list[list[Trial]]:
    """All variants if one can follow so many lines, else the baseline's row and its column."""
    if len(trials) <= MOST_LINES:
        return [trials]
    parts = []
    for column in (WAL, DATA):
        sizes = [trial.cell[column] for trial in trials]
        usual = results.context.baseline.get(column)
        size = usual if usual in sizes else sizes[0]
        parts.append([trial for trial in trials if trial.cell[column] == size])
    return parts


def read_series(path: Path) -> list[Second]:
    """The measured fields of each second. A damaged file must not stop the other figures."""
    try:
        with path.open(newline="", errors="replace") as file:
            rows = [
                {name: value for name, text in row.items() if (value := _number(text)) is not None}
                for row in csv.DictReader(file)
            ]
    except (OSError, csv.Error):
        return []
    return [row for row in rows if "second" in row]


def _number(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except (ValueError, TypeError):
        return None
    return value if math.isfinite(value) else None


def _mean(seconds: Sequence[Second], column: str) -> float | None:
    known = [second for second in seconds if column in second]
    if not known:
        return None
    # Latency is a mean over transactions, so a busy second counts for more.
    weights = [second.get("tps", 0) for second in known]
    weighted = column == "latency_ms" and sum(weights) > 0
    return fmean([second[column] for second in known], weights if weighted else None)


def make_trace(pen: Pen, seconds: Sequence[Second], step: int) -> Trace:
    """Means over `step` seconds, none of which straddles the end of the warm-up."""
    bins: dict[int, list[Second]] = defaultdict(list)
    for second in seconds:
        bins[int(second["second"] // step)].append(second)
    span = range(min(bins), max(bins) + 1)
    return Trace(
        pen=pen,
        seconds=tuple((index + 0.5) * step for index in span),
        tracks=tuple(tuple(_mean(bins[index], column) for index in span) for column in _TRACKS),
        checkpoints=tuple(second["second"] + 0.5 for second in seconds if second.get("checkpoint")),
    )


def _chart(results: Results, runs: list[tuple[Trial, list[Second]]]) -> Chart:
    cells = [trial.cell for trial, _ in runs]
    times = [second["second"] for _, seconds in runs for second in seconds]
    step = math.ceil((max(times) + 1 - min(times)) / _MOST_POINTS)
    rounds = sorted({trial.round for trial, _ in runs})
    pens = make_pens(cells, [is_baseline(cell, results.context.baseline) for cell in cells])
    traces = tuple(
        make_trace(
            replace(pen, label=f"{pen.label}, round {trial.round}") if rounds[1:] else pen,
            seconds,
            step,
        )
        for pen, (trial, seconds) in zip(pens, runs, strict=True)
    )
    absent = [
        heading
        for index, (heading, _, _) in enumerate(_TRACKS.values())
        if all(value is None for trace in traces for value in trace.tracks[index])
    ]
    return make_chart(
        results,
        cells,
        topic=("series",),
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
