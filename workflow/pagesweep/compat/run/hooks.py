"""`open_study` now sees to the start and the end of a run, so these have nothing left to do."""

from typing import Any

from pagesweep.run.layout import Layout


def start(workflow: Any, layout: Layout) -> None:
    pass


def failed(workflow: Any) -> None:
    pass
