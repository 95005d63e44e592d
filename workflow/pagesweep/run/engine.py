"""All that pagesweep knows of Snakemake's internals. tests/workflow/test_engine.py holds each."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import snakemake
from snakemake.cli import get_argument_parser, parse_config

from pagesweep.errors import PagesweepError

OLDEST, TOO_NEW = (9, 27), (10, 0)  # as in pyproject.toml
LOCKS = Path(".snakemake/locks")
_LOOKS_ONLY = ("dryrun", "report", "lint", "dag", "rulegraph", "summary", "list_rules", "unlock")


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
        self.runs_jobs = not any(getattr(parsed, flag) for flag in _LOOKS_ONLY)
        self.stops_early = bool(parsed.until or parsed.omit_from)
        self.has_cores = bool(parsed.cores or parsed.jobs or parsed.profile)


@dataclass(frozen=True)
class Invocation:
    """How Snakemake was called. It says so only after the Snakefile has been read."""

    runs_jobs: bool
    on_cluster: bool
    forcing: bool
    targets: frozenset[str]


class Engine:
    """Snakemake's `workflow`. Make one while the Snakefile is being read."""

    def __init__(self, workflow: Any) -> None:
        self._workflow, self._module = workflow, workflow.modifier
        self._forced_by_user: set[str] = set()
        self.is_remote: bool = workflow.remote_exec  # this is a job on a cluster's node
        self.cores: int = workflow.resource_settings.cores or 1  # for a cluster, none need be given
        self.config_files = [Path(path) for path in workflow.overwrite_configfiles]
        self.overrides: dict[str, Any] = workflow.config_settings.config
        self.module_config = None if self._module.is_main_snakefile() else workflow.config
        methods = workflow.deployment_settings.deployment_method
        self.uses_conda = any(method.name == "CONDA" for method in methods)
        # A `use rule ... with:` reads the Snakefile again. This lasts from one reading to the next.
        self.kept: dict[str, Any] = vars(workflow).setdefault("pagesweep", {})

    def moves_paths(self) -> bool:
        """Whether the module has a `prefix`."""
        return bool(self._module.modify_path("results/file") != "results/file")

    def rule_name(self, name: str) -> str:
        """What `use rule * from sweep as sweep_*` has made of it."""
        return str(self._module.modify_rulename(name))

    def default_to(self, rule: str) -> None:
        """Including a file forgets its default target. That of a workflow that uses ours stays."""
        if not self._workflow.default_target and self._workflow.is_rule(self.rule_name(rule)):
            self._workflow.default_target = self.rule_name(rule)

    def call(self) -> Invocation:
        workflow, asked = self._workflow, self._workflow.dag_settings
        return Invocation(
            runs_jobs=bool(workflow.executor_plugin) and not workflow.dryrun,
            on_cluster=workflow.non_local_exec,
            forcing=bool(asked.forceall or asked.forcetargets or asked.forcerun),
            targets=frozenset(map(str, asked.targets)),
        )

    def before_planning(self, action: Callable[[], object]) -> None:
        """Once every Snakefile has been read, whichever target is asked for."""
        self._precede("_build_dag", action)

    def around_jobs(self, start: Callable[[], None], failed: Callable[[], None]) -> None:
        """As `onstart` and `onerror`, which a module lacks. Call it before planning."""
        self._precede("_onstart", start)
        self._precede("_onerror", failed)

    def _precede(self, name: str, action: Callable[[], object]) -> None:
        usual = getattr(self._workflow, name)

        def both(*arguments: Any) -> Any:
            action()
            return usual(*arguments)

        setattr(self._workflow, name, both)

    def remake(self, files: Iterable[str]) -> None:
        """Have these made again if a target needs them, whatever their times and checksums."""
        self._forced_by_user = set(self._workflow.dag.forcefiles)
        self._workflow.dag.forcefiles.update(files)

    def overlook_other_inputs(self, folder: str) -> None:
        """Another list of inputs is no reason to remake a file there, even without our profile."""
        memory = self._workflow.persistence
        usual = memory.input_changed
        memory.input_changed = lambda job: (
            () if any(path.startswith(f"{folder}/") for path in job.output) else usual(job)
        )

    def to_make(self) -> dict[str, bool]:
        """The outputs of the jobs that will run, each with whether the user has forced it."""
        dag = self._workflow.dag
        return {
            str(path): job.rule in dag.forcerules or path in self._forced_by_user
            for job in dag.needrun_jobs()
            for path in job.output
        }
