# pagesweep. The workflow is in workflow/; this file lets `snakemake` find it from here.


include: "workflow/Snakefile"


# Including a file forgets its default target.
workflow.default_target = "all"
