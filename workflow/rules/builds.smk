# Takes the `postgres` sections. Makes compiled variants in the cache, and a stamp for each.


rule begin_run:
    """Tests the machine, and says what is to come. All work waits for it."""
    input:
        study.now,
    output:
        touch(study.begun),
    log:
        f"{LOGS}/begin_run.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("begin_run")


rule fetch_source:
    input:
        by_name(study.source_inputs),
    output:
        study.stamp("source", "{name}"),
    log:
        f"{LOGS}/source/{{name}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("fetch_source")


rule install_toolchain:
    input:
        by_name(study.toolchain_inputs),
    output:
        study.stamp("toolchain", "{name}"),
    log:
        f"{LOGS}/toolchain/{{name}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("install_toolchain")


rule build_variant:
    """A build uses every core, whatever --cores says."""
    input:
        by_name(study.build_inputs),
    output:
        touch(study.stamp("build", "{name}")),
    log:
        f"{LOGS}/build/{{name}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    threads: ALL_CORES
    shell:
        job("build_variant")


rule list_builds:
    input:
        unless_sealed("list_builds", study.now, study.measured),
    output:
        f"{RESULTS}/tables/builds.csv",
    log:
        f"{LOGS}/list_builds.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("list_builds")
