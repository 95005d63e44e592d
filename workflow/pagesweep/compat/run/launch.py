from typing import Any

from pagesweep.run.engine import Arguments


def overrides(arguments: list[str]) -> dict[str, Any]:
    return Arguments(arguments).config


def runs_jobs(arguments: list[str]) -> bool:
    return Arguments(arguments).runs_jobs
