# What the rules share: where files go, and the command of a job.

RESULTS = study.folder
LOGS = f"{RESULTS}/logs"
OTHER_TABLES = "facts grids hosts measurements plan_changes plans results settings trials".split()
PYTHON_ENV = "../../envs/python.yaml"
# A job that claims these runs alone. For a cluster, no number of cores need be given.
ALL_CORES = workflow.resource_settings.cores or 1


wildcard_constraints:
    name=r"[\w.-]+",


def job(name):
    """Calls the function of this name in pagesweep/run/jobs.py. With exec, signals reach it."""
    command = hooks.job_command(workflow)
    return f"exec {command} {name} {{log:q}} {{output:q}} -- {{wildcards:q}}"


def made_once(find):
    """Inputs that must exist, but whose being made anew repeats nothing."""
    return lambda wildcards: [ancient(path) for path in find(wildcards[0])]


def planned_order(wildcards):
    return study.priority(wildcards[0])
