"""What pagesweep asks of Snakemake. It only reads; tests/workflow/test_engine.py holds each answer.

The settings are the classes of Snakemake's documented API. Its manual gives a Snakefile no way to
learn whether jobs go to a cluster, or what a module's rules were renamed to. For those two, this
reads `workflow.non_local_exec` and `rules.NAME.rule.name`.
"""

import argparse
import contextlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import snakemake
from snakemake.cli import get_argument_parser, parse_config
from snakemake.exceptions import WorkflowError

from pagesweep.errors import PagesweepError

OLDEST, TOO_NEW = (9, 27), (10, 0)  # as in pyproject.toml
TARGETS = ("all", "builds", "datasets", "oltp", "olap", "tables", "figures", "report")
LOCKS = Path(".snakemake/locks")
_RUNS_NO_JOB = """
    archive cleanup_metadata cleanup_shadow conda_cleanup_envs conda_create_envs_only
    container_cleanup_images containerize d3dag dag delete_all_output delete_temp_output
    detailed_summary dryrun filegraph generate_unit_tests lint list_changes list_conda_envs
    list_input_changes list_params_changes list_rules list_target_rules list_untracked
    print_compilation rulegraph summary touch unlock
""".split()  # noqa: SIM905


def check_version(version: str = snakemake.__version__) -> None:
    if not OLDEST <= tuple(map(int, version.split(".")[:2])) < TOO_NEW:
        wanted = f"snakemake>={OLDEST[0]}.{OLDEST[1]},<{TOO_NEW[0]}"
        raise PagesweepError(f"Snakemake {version} is not supported: `pip install '{wanted}'`.")


class Arguments:
    """A command line, as Snakemake reads it."""

    def __init__(self, words: list[str]) -> None:
        parsed = cast(argparse.Namespace, get_argument_parser().parse_args(words))
        try:
            self.config = dict(parse_config(parsed.config))
        except ValueError:
            raise PagesweepError("--config takes keys and values, like rounds=3.") from None
        self.targets = set(parsed.targets or ["all"])
        only_reports = (parsed.report or parsed.reporter) and not parsed.report_after_run
        self.runs_jobs = not (only_reports or any(getattr(parsed, flag) for flag in _RUNS_NO_JOB))
        self.stops_early = bool(parsed.until or parsed.omit_from)
        self.has_cores = bool(parsed.cores or parsed.jobs or parsed.profile)


@dataclass(frozen=True)
class Invocation:
    """How Snakemake was called. A rule of ours goes by its own name, and a file by its path."""

    targets: frozenset[str] = frozenset()
    forced: frozenset[str] = frozenset()
    force_all: bool = False
    on_cluster: bool = False
    in_module: bool = False


class Engine:
    """The globals of a Snakefile."""

    def __init__(self, workflow: Any, rules: Any, config: dict[str, Any]) -> None:
        self._workflow, self._rules = workflow, rules
        given = workflow.config_settings
        self.config_files = [Path(path) for path in given.configfiles]
        self.overrides: dict[str, Any] = given.config
        self.module_config = config if config != given.overwrite_config else None
        methods = workflow.deployment_settings.deployment_method
        self.uses_conda = any(method.name == "CONDA" for method in methods)

    def cores(self) -> int:
        """For a cluster, none need be given."""
        return self._workflow.resource_settings.cores or 1

    def first_output(self, rule: str) -> str:
        return str(getattr(self._rules, rule).output[0])

    def call(self) -> Invocation:
        """Snakemake says so only once every Snakefile has been read."""
        asked = self._workflow.dag_settings
        names = {}
        for name in (*TARGETS, "measure_batch"):
            with contextlib.suppress(WorkflowError):  # a workflow need not use all of a module
                names[getattr(self._rules, name).rule.name] = name

        def spelt(words: Any) -> frozenset[str]:
            # Another workflow may have rules with the names that ours had.
            paths = {word: os.path.relpath(word) for word in words if "/" in str(word)}
            return frozenset(names.get(word) or paths.get(word) or f"./{word}" for word in words)

        targets = spelt(asked.targets)
        return Invocation(
            targets,
            spelt(asked.forcerun) | (targets if asked.forcetargets else frozenset()),
            force_all=asked.forceall,
            on_cluster=self._workflow.non_local_exec,
            in_module=self.module_config is not None,
        )
