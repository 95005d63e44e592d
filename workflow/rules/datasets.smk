# Takes builds. Makes the data that trials start from, in the cache, and a stamp for each.


rule rehearse_workloads:
    """A brief try on the first build and on the smallest pages. All else waits for it."""
    input:
        by_name(study.rehearsal_inputs),
    output:
        touch(study.stamp("rehearsal", "{name}")),
    log:
        f"{LOGS}/rehearsal/{{name}}.log",
    conda:
        PYTHON_ENV
    shell:
        job("rehearse_workloads")


rule load_dataset:
    """A stopped cluster with pgbench's or the user's data, or an empty one."""
    input:
        by_name(study.dataset_inputs),
    output:
        touch(study.stamp("dataset", "{name}")),
    log:
        f"{LOGS}/dataset/{{name}}.log",
    conda:
        PYTHON_ENV
    shell:
        job("load_dataset")


rule generate_tpch:
    """Flat files for all variants. Loading them is part of each trial."""
    input:
        by_name(study.files_inputs),
    output:
        touch(study.stamp("files", "{name}")),
    log:
        f"{LOGS}/files/{{name}}.log",
    conda:
        PYTHON_ENV
    shell:
        job("generate_tpch")
