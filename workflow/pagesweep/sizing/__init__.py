"""`pagesweep init --quick` and `--budget`: a study that fits a machine and a time."""
