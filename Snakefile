# pagesweep. The workflow is in workflow/; this file lets `snakemake` find it from here.


include: "workflow/Snakefile"


rule default:
    default_target: True
    input:
        rules.all.input,
