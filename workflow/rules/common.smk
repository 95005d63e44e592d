# What the rules share: where files go, the command of a job, and their input functions.
#
# A job lists only those inputs that are still to be made: see pagesweep/run/dag.py.

RESULTS = str(study.plan.folder)
LOGS = f"{RESULTS}/logs"
OTHER_TABLES = "facts grids hosts measurements plan_changes plans relations results".split()
OTHER_TABLES += "scorecard settings side_results statement_summary statements trials waits".split()
OTHER_TABLES += ["profile", "screening", "wal_records"]
PYTHON_ENV = study.environment
ALL_CORES = study.threads
job = study.command


wildcard_constraints:
    name=r"[\w.-]+",


def by_name(function):
    return lambda wildcards: function(wildcards.name)


def to_prepare(*stages):
    return lambda wildcards: study.to_prepare(*stages)


def sittings(analytical):
    return lambda wildcards: study.sittings(analytical=analytical)


def all_work(wildcards):
    """The builds, loads and sittings that the targets ask for."""
    return study.all_work(checkpoints.choose_sittings)


def nothing_failed(wildcards):
    """The job that waits for all of that, further rounds too, and fails if any of it has."""
    return [study.checked] if study.run.has_work else []


def record_inputs(wildcards):
    return study.record_inputs(wildcards.trial)


def unless_sealed(rule, *files):
    """These inputs make the rule run only if its files no longer stand."""
    return lambda wildcards: [path if study.is_stale(rule) else ancient(path) for path in files]
