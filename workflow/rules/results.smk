# Takes the records. Makes the tables, the figures, the report and the locked study.
#
# Whether these files still stand is decided by their seals: see pagesweep/run/derived.py.


rule lock_study:
    """The folder `inputs/` is no output, or Snakemake would delete all that is in it."""
    input:
        ancient(study.sources),
        unless_sealed("lock_study", study.now),
    output:
        f"{RESULTS}/study.lock.yaml",
        f"{RESULTS}/inputs/study.yaml",
    log:
        f"{LOGS}/lock_study.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("lock_study")


rule write_tables:
    input:
        unless_sealed("write_tables", study.now, study.measured),
        f"{RESULTS}/study.lock.yaml",
    output:
        context=f"{RESULTS}/tables/study.json",
        summary=report(
            f"{RESULTS}/tables/summary.csv",
            caption="../report/summary_table.rst",
            category="Tables",
        ),
        warnings=report(
            f"{RESULTS}/tables/warnings.csv", caption="../report/warnings.rst", category="Tables"
        ),
        others=expand(f"{RESULTS}/tables/{{table}}.csv", table=OTHER_TABLES),
    log:
        f"{LOGS}/write_tables.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("write_tables")


rule check_results:
    """Fails if a query's result differs between variants."""
    input:
        rules.write_tables.output,
        unless_sealed("check_results", study.now),
    output:
        f"{RESULTS}/.stamps/results-agree.json",
    log:
        f"{LOGS}/check_results.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("check_results")


rule draw_figures:
    """The figures are no outputs, or Snakemake would delete those that need no redrawing."""
    input:
        rules.write_tables.output,
        unless_sealed("draw_figures", study.now),
    output:
        index=f"{RESULTS}/figures/index.json",
        gallery=report(
            directory(f"{RESULTS}/.stamps/gallery"),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="Figures",
        ),
    log:
        f"{LOGS}/draw_figures.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("draw_figures")


rule draw_figure:
    """For asking for one figure by its path."""
    input:
        rules.draw_figures.output.index,
    output:
        f"{RESULTS}/figures/{{name,[\\w.-]+\\.(png|svg)}}",
    log:
        f"{LOGS}/figures/{{name}}.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("draw_figure")


rule write_report:
    input:
        rules.write_tables.output,
        unless_sealed("write_report", study.now),
    output:
        page=report(f"{RESULTS}/report.html", caption="../report/page.rst", category="Findings"),
        text=report(
            f"{RESULTS}/summary.txt", caption="../report/summary_text.rst", category="Findings"
        ),
        details=f"{RESULTS}/details.txt",
        answer=f"{RESULTS}/answer.json",
    log:
        f"{LOGS}/write_report.log",
    localrule: True
    conda:
        PYTHON_ENV
    shell:
        job("write_report")
