# The targets that users name. They make nothing themselves.


rule all:
    input:
        records(),
        f"{RESULTS}/study.lock.yaml",
        f"{RESULTS}/tables/builds.csv",
        f"{RESULTS}/figures/index.json",
        f"{RESULTS}/report.html",
        f"{study.stamps}/results-agree.json",


rule builds:
    input:
        study.stamps_of("build", study.plan.variants),
        f"{RESULTS}/tables/builds.csv",


rule datasets:
    input:
        study.stamps_of("dataset", study.datasets),
        study.stamps_of("files", study.shared_files),


rule oltp:
    input:
        records(analytical=False),


rule olap:
    input:
        records(analytical=True),


rule tables:
    input:
        records(),
        f"{RESULTS}/tables/builds.csv",
        f"{study.stamps}/results-agree.json",


rule figures:
    input:
        records(),
        f"{RESULTS}/figures/index.json",


rule report:
    input:
        records(),
        f"{RESULTS}/report.html",
