# pagesweep. The workflow is in workflow/; this file lets `snakemake` find it from here.


include: "workflow/Snakefile"


engine.default_to("all")
