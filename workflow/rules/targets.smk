# The targets that users name. They make nothing themselves.


rule all:
    input:
        study.ready,
        study.records(),
        study.study_stamp,
        f"{RESULTS}/study.lock.yaml",
        f"{RESULTS}/tables/builds.csv",
        f"{RESULTS}/figures/index.json",
        f"{RESULTS}/report.html",
        f"{study.stamps}/results-agree.json",


rule builds:
    input:
        study.ready,
        study.stamps_of("build", study.plan.variants),
        study.study_stamp,
        f"{RESULTS}/tables/builds.csv",


rule datasets:
    input:
        study.ready,
        study.stamps_of("dataset", study.datasets),
        study.stamps_of("files", study.shared_files),


rule oltp:
    input:
        study.ready,
        study.records(analytical=False),


rule olap:
    input:
        study.ready,
        study.records(analytical=True),


rule tables:
    input:
        study.ready,
        study.records(),
        study.study_stamp,
        f"{study.stamps}/results-agree.json",


rule figures:
    input:
        study.ready,
        study.records(),
        study.study_stamp,
        f"{RESULTS}/figures/index.json",


rule report:
    input:
        study.ready,
        study.records(),
        study.study_stamp,
        f"{RESULTS}/report.html",
