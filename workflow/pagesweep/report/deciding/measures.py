"""Each measure across all cells of its workload, and which measures are worth showing."""

from pagesweep.core.grids import grouped, step_key
from pagesweep.core.metrics import COUNTERS, describe
from pagesweep.core.steps import sum_of
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import LEFT_OUT, NO_RESULT, Results, once


@once
def readings_by_measure(results: Results) -> dict[Measure, list[Reading]]:
    """A row for every cell of the workload, with its step, so that none is dropped unsaid."""
    holes = dict.fromkeys(results.unsupported, "unsupported")
    holes |= dict.fromkeys(results.left_out, LEFT_OUT)
    by_measure = grouped(results.grids, lambda grid: grid.measure)
    readings: dict[Measure, list[Reading]] = {}
    for measure in sorted(by_measure, key=lambda m: (m.workload, step_key(m.step), m.metric)):
        rows = {c: row for grid in by_measure[measure] for c, row in grid.outcomes.items()}
        for cell in results.cells_of[measure.workload]:
            row = rows.get(cell) or Reading(cell, measure.metric, status=holes.get(cell, NO_RESULT))
            readings.setdefault(measure, []).append(
                row._replace(
                    cell=cell.at(measure.step),
                    status="timeout" if row.timeouts else row.status,
                    verdict="baseline" if cell in results.members else row.verdict,
                )
            )
    return readings


@once
def shown_measures(results: Results) -> list[Measure]:
    """The main results, and what is shown beside them. The tables hold the rest."""
    main, every = [grid.measure for grid in results.main], readings_by_measure(results)
    leading = set(main)
    there = {(m.workload, m.step) for m in every}

    def beside(m: Measure) -> bool:
        metric, total = describe(m.metric, m.step), sum_of(m.step)
        summed = m.metric in COUNTERS and total and (m.workload, total) in there
        rival = Measure(m.workload, m.step, metric.gives_way_to)
        return metric.shown and not summed and rival not in leading

    return list(dict.fromkeys([*main, *filter(beside, every)]))
