"""The kinds of figure. A new one is a module with a `charts` function, and a name in `KINDS`."""

from pagesweep.report.figures.kinds import (
    clients,
    grids,
    latency,
    layers,
    overview,
    profile,
    series,
    storage,
    variables,
    waits,
)

KINDS = (variables, overview, grids, storage, clients, waits, profile, layers, latency, series)
