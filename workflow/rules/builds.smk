# Takes the `postgres` sections. Makes compiled variants in the cache, and a stamp for each.


rule fetch_source:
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
        made_once(study.build_inputs),
    output:
        study.stamp("build", "{name}"),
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
        study.listed_builds,
    output:
        f"{RESULTS}/tables/builds.csv",
    log:
        f"{LOGS}/list_builds.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("list_builds")
