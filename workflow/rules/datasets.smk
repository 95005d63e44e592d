# Takes builds. Makes the data that trials start from, in the cache, and a stamp for each.


rule load_dataset:
    """A stopped cluster with pgbench's or the user's data, or an empty one."""
    input:
        made_once(study.dataset_inputs),
    output:
        study.stamp("dataset", "{name}"),
    log:
        f"{LOGS}/dataset/{{name}}.log",
    conda:
        PYTHON_ENV
    shell:
        job("load_dataset")


rule generate_tpch:
    """Flat files for all variants. Loading them is part of each trial."""
    output:
        study.stamp("files", "{name}"),
    log:
        f"{LOGS}/files/{{name}}.log",
    conda:
        PYTHON_ENV
    shell:
        job("generate_tpch")
