"""`pagesweep init --budget`: a study that fits a machine and a time."""
