# What the rules share: where files go, and the command of a job.

RESULTS = study.folder
LOGS = f"{RESULTS}/logs"
OTHER_TABLES = "facts grids hosts measurements plan_changes plans relations results".split()
OTHER_TABLES += "scorecard settings trials waits".split()
PYTHON_ENV = "../../envs/python.yaml"
ALL_CORES = engine.cores  # a job that claims these runs alone


wildcard_constraints:
    name=r"[\w.-]+",


def job(name):
    """Calls the function of this name in pagesweep/run/jobs.py. With exec, signals reach it."""
    command = hooks.job_command(workflow)
    return f"exec {command} {name} {{log:q}} {{output:q}} -- {{wildcards:q}}"


def made_once(find):
    """Inputs that must exist, but whose being made anew repeats nothing."""
    return lambda wildcards: [ancient(path) for path in find(wildcards[0])]


def records(analytical=None):
    """Listed only once the study is known not to be too large."""
    return lambda wildcards: study.records(analytical)


def planned_order(wildcards):
    return study.priority(wildcards[0])
