from pagesweep.analysis.series import GridSeries as Grid
