from pagesweep.study.sections import GridAxes as Grid
