from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pagesweep.compat.report.figures.results import Results, key
from pagesweep.core.columns import CellColumns
from pagesweep.report.figures.chart import Body, Chart, chart_of


def make_chart(
    results: Results,
    cells: Sequence[Mapping[str, str]],
    *,
    topic: Iterable[str],
    title: str,
    caption: Iterable[str],
    body: Body,
) -> Chart:
    columns = list(map(CellColumns.of, cells))
    assert results.model
    chart = chart_of(
        results.model, columns, topic=topic, title=title, caption=caption, body=body, metrics=[""]
    )
    compared = [*cells, *({**cell, **results.context.baseline} for cell in cells)]
    codes = {
        code.replace("_", " ")
        for names, warned in results.warnings.items()
        for cell in compared
        for code in warned.get(key(cell, names), ())
    }
    notes = chart.notes.partition(" Caution: ")[0]
    if codes:
        notes += f" Warnings on these cells (see warnings.csv): {', '.join(sorted(codes))}."
    return replace(chart, notes=notes)
