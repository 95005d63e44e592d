# Takes builds and datasets. Measures, with the machine to itself, and keeps a record of each trial.
#
# Records are no outputs of the jobs that measure, or Snakemake would delete them beforehand.


rule screen_points:
    """Under `design: search`: which points of a workload's variables are to be measured."""
    input:
        by_name(study.screening_inputs),
    output:
        touch(study.stamp("screening", "{name}")),
    log:
        f"{LOGS}/screening/{{name}}.log",
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    resources:
        runtime=by_name(study.screening_minutes),
        cpus_per_task=-1,
    shell:
        job("screen_points")


rule measure_batch:
    """One sitting: the trials that a grid still needs in one round, with their baseline.

    Those that differ only in variables, and so can share their servers, are one job.
    """
    input:
        by_name(study.sitting_inputs),
    output:
        touch(study.stamp("sitting", "{name}")),
    log:
        f"{LOGS}/sitting/{{name}}.log",
    priority: by_name(study.priority)
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    resources:
        runtime=by_name(study.minutes),
        # No number of CPUs, so that on a cluster the job step gets all that the node has.
        cpus_per_task=-1,
    shell:
        job("measure_batch")


checkpoint choose_sittings:
    """Under `rounds: auto`: which grids get another round. The name counts the waves."""
    input:
        by_name(study.wave_inputs),
    output:
        study.wave,
    log:
        f"{LOGS}/choose_sittings/{{name}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    shell:
        job("choose_sittings")


rule collect_trials:
    input:
        all_work,
    output:
        touch(study.measured),
    log:
        f"{LOGS}/collect_trials.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("collect_trials")


rule check_trials:
    """Fails if a build, a load or a trial has failed. It goes last, after the report."""
    input:
        study.measured,
    output:
        touch(study.checked),
    log:
        f"{LOGS}/check_trials.log",
    priority: -1
    localrule: True
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    shell:
        job("check_trials")


rule fetch_record:
    """For asking for one trial by its record's path."""
    input:
        record_inputs,
    output:
        f"{RESULTS}/trials/{{trial,[^/]+/[^/]+/round-\\d+}}.json",
    log:
        f"{LOGS}/trials/{{trial}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    shell:
        job("fetch_record")
