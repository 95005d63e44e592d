from collections.abc import Iterable, Mapping, Sequence

from pagesweep.core.columns import CellColumns
from pagesweep.core.metrics import METRICS
from pagesweep.report.figures.chart import Body, Chart, chart_of
from pagesweep.report.results import Results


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
    return chart_of(
        results,
        columns,
        topic=topic,
        title=title,
        caption=caption,
        body=body,
        metrics=list(METRICS),
    )
