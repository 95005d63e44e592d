"""The kinds of figure. A new one is a module with a `charts` function, and a line in `KINDS`."""

from collections.abc import Callable, Iterable

from pagesweep.report.figures.chart import Chart
from pagesweep.report.figures.kinds import (
    bars,
    clients,
    heat_maps,
    latency,
    layers,
    overview,
    series,
    storage,
    waits,
)
from pagesweep.report.results import Results

KINDS: tuple[Callable[[Results], Iterable[Chart]], ...] = (
    overview.charts,
    heat_maps.charts,
    bars.charts,
    storage.charts,
    clients.charts,
    waits.charts,
    layers.charts,
    latency.charts,
    series.charts,
)
