"""Every kind of figure is laid out, and no text overlaps another or leaves the page."""

from dataclasses import replace
from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from explained import add_details
from pagesweep.report.figures.render import compose, plain_style
from pagesweep.report.figures.scorecard import scorecard_chart
from pagesweep.report.figures.write import plan_figures
from pagesweep.report.results import Results
from synthetic import ALL_DATA, ALL_WAL, COPY, INSERT, OLAP, RW, make_study

LONG = "a-name-that-goes-on-" * 6
QUERIES = replace(OLAP, queries=("q01", "q09"))
HOLES = {
    "timeouts": [{"step": "q09", "data_block_kb": 32}],
    "unsupported": [{"data_block_kb": 1, "wal_block_kb": 1}],
    "missing": [{"data_block_kb": 2, "wal_block_kb": 64}],
}
STORAGES = [
    {"storage": name, "filesystem": "xfs", "fs_block_kb": block}
    for name in ("plain", LONG)
    for block in (1, 4)
]
CASES = {
    "one cell": ({"workloads": [RW], "data": (4,), "wal": (8,), "rounds": 1}, ["rw-tps"]),
    "two cells": (
        {"workloads": [INSERT, COPY, QUERIES], "data": (8, 32), "wal": (8,), **HOLES},
        [
            "commits-tps",
            "commits-tps-by-clients",
            "bulk-copy-layers",
            "olap-q09-seconds",
            "scorecard",
        ],
    ),
    "all timed out": (
        {"workloads": [QUERIES], "wal": (8,), "timeouts": [{}]},
        ["olap-q01-seconds", "olap-overview"],
    ),
    "42 cells": (
        {"workloads": [RW, QUERIES], "data": ALL_DATA, "wal": ALL_WAL, "rounds": 2, **HOLES},
        ["olap-q09-seconds", "rw-latency", "rw-series-d8"],
    ),
    "long names and wild noise": (
        {
            "workloads": [RW, replace(OLAP, queries=(LONG, "short"))],
            **{"wal": (8,), "storages": STORAGES, "rounds": 2, "noise": 0.8, "name": LONG},
        },
        ["scorecard", "rw-waits", "rw-tps", "rw-tps-by-fs-block", "rw-layers", "olap-overview"],
    ),
}


def text_boxes(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = figure.findobj(Text)
    return [(text.get_text(), text.get_window_extent(renderer).padded(-1)) for text in texts]


@pytest.mark.parametrize("case", CASES)
def test_text_neither_overlaps_nor_leaves_the_page(tmp_path, case):
    options, names = CASES[case]
    charts = plan_figures(make_study(tmp_path, edit=add_details, **options).folder)
    if "scorecard" in names:
        charts["scorecard"] = scorecard_chart(Results(tmp_path))
    for name in names:
        with plain_style():
            figure = compose(charts[name])
            boxes = text_boxes(figure)
        page = figure.bbox
        outside = [t for t, b in boxes if not (page.contains(*b.min) and page.contains(*b.max))]
        edges = [(text, *box.extents) for text, box in boxes]
        overlapping = [
            (a[0], b[0])
            for a, b in combinations(edges, 2)
            if a[1] < b[3] and b[1] < a[3] and a[2] < b[4] and b[2] < a[4]
        ]
        assert (name, outside, overlapping) == (name, [], [])
