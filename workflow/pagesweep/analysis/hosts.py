"""Each host's own ratios, and whether the hosts tell different stories."""

import math
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from pagesweep.analysis.intervals import ALPHA, Noise, critical, exp, pooled_noise, variance
from pagesweep.analysis.series import GridSeries
from pagesweep.core.columns import CellColumns
from pagesweep.core.grids import grouped
from pagesweep.tables.rows import Caveat, HostRow


class _Sample(NamedTuple):
    cell: CellColumns
    metric: str
    logs: dict[str, list[float]]  # of the paired ratios, by host
    noise: Noise


def compare_hosts(grids: list[GridSeries], margin: float) -> tuple[list[HostRow], list[Caveat]]:
    """The rows of `hosts.csv`, and a warning for each cell whose main result is disputed."""
    hosts = {b[1] for grid in grids for series in grid.cells.values() for b in series.ok}
    rows: list[HostRow] = []
    warnings: list[Caveat] = []
    if len(hosts) < 2:
        return rows, warnings
    # The main results share one chance of a false alarm, and the many others another.
    for headline, family in grouped(grids, lambda grid: grid.is_headline).items():
        samples = [sample for grid in family for sample in _samples(grid)]
        # With two hosts, each against the other is the same test.
        tests = sum(len(s.logs) if len(s.logs) > 2 else len(s.logs) - 1 for s in samples)
        for sample in samples:
            found = [
                HostRow(
                    sample.cell,
                    sample.metric,
                    host,
                    len(logs),
                    exp(fmean(logs)),
                    int(_stands_apart(sample, host, margin, ALPHA / max(1, tests))),
                )
                for host, logs in sample.logs.items()
            ]
            rows += found
            if headline and any(row.disagrees for row in found):
                ratios = ", ".join(f"{row.ratio:.3f} on {row.host}" for row in found)
                message = f"The ratio of {sample.metric} depends on the host: {ratios}."
                warnings.append(Caveat(sample.cell, None, "hosts_disagree", message))
    return rows, warnings


def _samples(grid: GridSeries) -> Iterator[_Sample]:
    noise = _noise_within_hosts(grid)
    for cell, pairs in grid.paired.items():
        if pairs and min(map(min, pairs.values())) > 0:
            logs: dict[str, list[float]] = {}
            for block, (value, base) in pairs.items():
                logs.setdefault(block[1], []).append(math.log(value) - math.log(base))
            yield _Sample(cell, grid.metric, dict(sorted(logs.items())), noise)


def _noise_within_hosts(grid: GridSeries) -> Noise:
    """The grid's own noise would hold the very disagreement that is looked for."""
    return pooled_noise(
        dict(values)
        for series in grid.finished.values()
        for values in grouped(series.ok.items(), lambda item: item[0][1]).values()
    )


def _stands_apart(sample: _Sample, host: str, margin: float, alpha: float) -> bool:
    here = sample.logs[host]
    rest = [log for other, logs in sample.logs.items() if other != host for log in logs]
    repeated = [logs for logs in sample.logs.values() if len(logs) > 1]
    if not rest or not repeated:
        return False
    own_freedom = sum(len(logs) - 1 for logs in repeated)
    own = sum(variance(logs) * (len(logs) - 1) for logs in repeated) / own_freedom
    freedom = max(sample.noise.freedom, own_freedom)
    # As for a ratio, the wider of what the grid's noise and the cell's own allow.
    width = math.sqrt(1 / len(here) + 1 / len(rest)) * max(
        critical(freedom, alpha) * math.sqrt(2 * sample.noise.variance),
        critical(min(freedom, 2 * (own_freedom + 1)), alpha) * math.sqrt(own),
    )
    return abs(fmean(here) - fmean(rest)) > max(width, math.log1p(margin), 1e-9)
