# Takes builds and datasets. Makes a record for each trial, with the machine to itself.
#
# A record whose trial is finished is restored, not measured. On a cluster the measuring is done in
# batches, and the two trial rules only fetch the records. Under `rounds: auto` they serve only for
# records that exist or are asked for by their paths.


rule measure_oltp:
    input:
        made_once(study.trial_inputs),
    output:
        f"{RESULTS}/trials/{{trial}}.json",
    log:
        f"{LOGS}/trials/{{trial}}.log",
    wildcard_constraints:
        trial=study.record_pattern(analytical=False),
    priority: planned_order
    localrule: True
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    shell:
        job("measure_oltp")


rule measure_olap:
    input:
        made_once(study.trial_inputs),
    output:
        f"{RESULTS}/trials/{{trial}}.json",
    log:
        f"{LOGS}/trials/{{trial}}.log",
    wildcard_constraints:
        trial=study.record_pattern(analytical=True),
    priority: planned_order
    localrule: True
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    shell:
        job("measure_olap")


rule measure_batch:
    """The trials that get compared in one round, on one node."""
    input:
        made_once(study.batch_inputs),
    output:
        temp(study.stamp("batch", "{name}")),
    log:
        f"{LOGS}/batch/{{name}}.log",
    priority: planned_order
    conda:
        PYTHON_ENV
    resources:
        runtime=lambda wildcards: study.batch_minutes(wildcards.name),
        # No number of CPUs, so that the job step gets all that the node has.
        cpus_per_task=-1,
    shell:
        job("measure_batch")


rule measure_rounds:
    """Under `rounds: auto`: batch after batch, until all is settled or the budget is spent."""
    input:
        made_once(study.rounds_inputs),
    output:
        study.stamp("rounds", "{name}"),
    log:
        f"{LOGS}/rounds/{{name}}.log",
    priority: planned_order
    conda:
        PYTHON_ENV
    threads: lambda wildcards: 1 if study.mode.batched else ALL_CORES
    resources:
        runtime=lambda wildcards: study.batch_minutes(wildcards.name),
        cpus_per_task=-1,
    shell:
        job("measure_rounds")
